"""Records from CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from aeae.formats.files.text import MAX_LINE, Records, lines
from aeae.system.errors import InputError, shown

_TITLE_LINES = 30
_ESCAPED = re.compile(r'"(?:[^"]|"")*+"')


class AbsentCell(str):
    """A blank in place of a cell that its row ends before. Whoever needs it raises `complaint`."""

    complaint: str

    def __new__(cls, complaint: str) -> "AbsentCell":
        cell = super().__new__(cls)
        cell.complaint = complaint
        return cell


def delimited_records(text: IO[str], path: Path, is_known: Callable[[str], bool]) -> Records:
    """`is_known` tells a column's name from the words of a title above the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    source = lines(text, path)
    head = list(islice(source, _TITLE_LINES))
    skipped, delimiter = _find_header(head, is_known)
    body = chain(head[skipped:], source)
    # SNLI's and GLUE's TSV files quote nothing, and their sentences hold unmatched quotes.
    unquoted = delimiter == "\t" and '"' not in head[skipped]
    rows = _split_on_tabs(body) if unquoted else _split_as_csv(body, delimiter, path, skipped)
    header = next(rows)[1]
    if twice := [name for name, count in Counter(header).items() if count > 1 and name.strip()]:
        raise InputError(f"{path}, line {skipped + 1}: the column {shown(twice[0])} is repeated.")
    for number, cells in rows:
        if not "".join(cells).strip():
            continue
        if len(cells) == len(header):
            yield f"line {skipped + number}", dict(zip(header, cells, strict=True))
            continue
        advice = ". If cells hold tabs or line breaks, save the file as CSV" if unquoted else ""
        misfit = f"{len(cells)} cells, but the header has {len(header)}{advice}"
        if "".join(cells[len(header) :]).strip():
            raise InputError(f"{path}, line {skipped + number}: {misfit}.")
        absent = [AbsentCell(misfit)] * (len(header) - len(cells))
        yield f"line {skipped + number}", dict(zip(header, cells + absent, strict=False))


def _find_header(head: list[str], is_known: Callable[[str], bool]) -> tuple[int, str]:
    """The index of the header's line, and its delimiter."""

    def counts(line: str, delimiter: str) -> tuple[int, int]:
        cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
        filled = sum(map(bool, cells))
        return sum(map(is_known, cells)) if filled > 1 else 0, filled

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        number, delimiter = candidate
        known, filled = counts(head[number], delimiter)
        below = [line for line in head[number + 1 :] if line.strip()][:2]
        # A title may use a column's name, but the header and the row below it are wider.
        if len(below) == 2 and '"' not in below[0] and counts(below[0], delimiter)[0]:
            width_below = min(line.count(delimiter) for line in below)
            known = known if width_below <= head[number].count(delimiter) else 0
        return known, filled if known else min(filled, 2), -number

    return max(((number, mark) for number in range(len(head)) for mark in "\t,;|"), key=merit)


def _split_on_tabs(body: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(body, 1):
        cells = line.rstrip("\n").split("\t")
        if '""' in line:  # a spreadsheet doubles the quotes in a cell, and quotes the cell
            cells = [
                cell[1:-1].replace('""', '"') if '""' in cell and _ESCAPED.fullmatch(cell) else cell
                for cell in cells
            ]
        yield number, cells


def _split_as_csv(
    body: Iterator[str], delimiter: str, path: Path, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(body, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {skipped + start}: broken CSV ({error}). Look for an unmatched quote."
        ) from None
