"""An audit's lists as CSV files that a spreadsheet can open."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from aeae.analysis.audit.lists import Columns, is_text_column
from aeae.analysis.tables.csv_lines import UTF8_MARK, csv_cell

MOST_CHARACTERS = 50_000_000
"""Of items' texts in one file, which repeats a text for each of its votes."""
LONGEST_CELL = 32_000
"""Excel spills a cell of over 32,767 characters into the next row."""
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class ListFile:
    """Only the first `rows_with_text` of its `rows` have their items' texts."""

    content: bytes
    rows: int
    rows_with_text: int


def list_file(columns: Columns) -> ListFile:
    """By the rule of `csv_lines`, but column by column: a list may have millions of cells."""
    rows, with_text = len(columns["set"]), _rows_with_text(columns)
    cells = [
        _cells(column[:with_text]) + [b""] * (rows - with_text)
        if is_text_column(name)
        else _cells(column)
        for name, column in columns.items()
    ]
    parts = [",".join(columns).encode()]
    for first in range(0, rows, _ROWS_AT_ONCE):
        part = zip(*(column[first : first + _ROWS_AT_ONCE] for column in cells), strict=True)
        parts.append(b"\n".join(map(b",".join, part)))
    if not all(map(bytes.isascii, parts)):
        parts[0] = UTF8_MARK.encode() + parts[0]
    return ListFile(b"\n".join([*parts, b""]), rows, with_text)


def _rows_with_text(columns: Columns) -> int:
    lengths = np.zeros(len(columns["set"]), int)
    for name in filter(is_text_column, columns):
        lengths += np.fromiter(map(len, columns[name].tolist()), int).clip(max=LONGEST_CELL)
    return int((lengths.cumsum() <= MOST_CHARACTERS).sum())


def _cells(column: np.ndarray) -> list[bytes]:
    if column.dtype != object:
        distinct, places = np.unique(column, return_inverse=True)
        numbers = np.array([str(number).encode() for number in distinct.tolist()], object)
        numbers[np.isnan(distinct)] = b""
        return numbers[places].tolist()
    return list(map(cache(_text_cell), column.tolist()))


def _text_cell(text: str) -> bytes:
    cut = text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"
    return csv_cell(cut).encode(errors="replace")
