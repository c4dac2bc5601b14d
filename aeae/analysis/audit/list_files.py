"""An audit's lists as CSV files that a spreadsheet can open."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np

from aeae.analysis.audit.lists import Columns, Texts, is_text_column
from aeae.analysis.tables.csv_lines import UTF8_MARK, csv_cell

MOST_CHARACTERS = 50_000_000
"""Of items' texts in one file, which repeats a text for each of its votes."""
LONGEST_CELL = 32_000
"""Excel spills a cell of over 32,767 characters into the next row."""


@dataclass(frozen=True)
class ListFile:
    """Only the first `rows_with_text` of its `rows` have their items' texts."""

    content: bytes
    rows: int
    rows_with_text: int


def list_file(columns: Columns) -> ListFile:
    """By the rule of `csv_lines`, but column by column: a list may have millions of cells."""
    import polars  # slow to import, and an audit that writes nothing does not need it

    def cells(column: np.ndarray | Texts) -> polars.Series:
        if isinstance(column, Texts):
            used, rows = np.unique(column.rows, return_inverse=True)
            escaped = [_cell(column.texts[at]) for at in used.tolist()]
            return polars.Series(escaped, dtype=polars.String).gather(rows)
        return polars.Series(column, nan_to_null=True)

    rows, with_text = len(columns["set"]), _rows_with_text(columns)
    frame = polars.DataFrame({name: cells(column) for name, column in columns.items()})
    file, texts = BytesIO(), list(filter(is_text_column, columns))
    frame[:with_text].write_csv(file, quote_style="never")
    rest = frame[with_text:].with_columns(polars.lit("").alias(name) for name in texts)
    rest.write_csv(file, quote_style="never", include_header=False)
    content = file.getvalue()
    return ListFile(content if content.isascii() else UTF8_MARK.encode() + content, rows, with_text)


def _rows_with_text(columns: Columns) -> int:
    lengths = np.zeros(len(columns["set"]), int)
    for name, column in columns.items():
        if is_text_column(name) and isinstance(column, Texts):
            lengths += np.fromiter(map(len, column.texts), int).clip(max=LONGEST_CELL)[column.rows]
    return int((lengths.cumsum() <= MOST_CHARACTERS).sum())


def _cell(text: str) -> str:
    cell = csv_cell(text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…")
    return cell if cell.isascii() else cell.encode(errors="replace").decode()
