"""Rows from a file of any format that we read. The contents decide the format, not the name."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from aeae.formats.columns import ColumnNames, Row, RowMaker
from aeae.formats.errors import InputError
from aeae.formats.json_records import Records, json_records
from aeae.formats.table_records import delimited_records, parquet_records
from aeae.formats.text import MAX_LINE, as_text, open_bytes

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".parquet")

_UNREADABLE = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Save the sheet as CSV, or unzip it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x93NUMPY": "a NumPy array, which has no ids. Give it to aeae.analysis from Python",
}

T = TypeVar("T")


def parse_rows(
    path: Path,
    parse: Callable[[Row], T],
    columns: ColumnNames = None,
    labels: Sequence[str] | None = None,
    model: str | None = None,
) -> Iterator[tuple[str, T]]:
    """Each row's place and `parse(row)`. An error from `parse` gains the file and the place."""
    layout = RowMaker(columns, labels)
    place = None
    for place, record in _records(path, layout, model):
        try:
            parsed = parse(layout.row(record))
        except InputError as error:
            raise InputError(f"{path}, {place}: {error}.") from None
        yield place, parsed
    if place is None:
        raise InputError(f"{path}: the file has no rows of data.")


def _records(path: Path, columns: RowMaker, model: str | None) -> Records:
    with open_bytes(path) as file:
        magic = file.peek(8)
        for start, kind in _UNREADABLE.items():
            if magic.startswith(start):
                raise InputError(f"{path}: this is {kind}.")
        if magic.startswith(b"PAR1"):
            yield from parquet_records(file, path)
            return
        text = as_text(file)
        head = text.read(MAX_LINE).lstrip()[:200].lower()
        text.seek(0)
        if not head:
            raise InputError(f"{path}: the file is empty.")
        if head.startswith(("<!doctype", "<html", "<head", "<?xml", "<body", "<!--")):
            raise InputError(f"{path}: this is an HTML page, not data. Download the file again.")
        if "\0" in head:
            raise InputError(f"{path}: this is binary data, not JSON, CSV, TSV or Parquet.")
        if head[0] in "{[" and not re.match(r"\[\w[\w ]*\] *\w", head):  # as in a title
            yield from json_records(text, path, model)
        else:
            yield from delimited_records(text, path, columns.is_header)
