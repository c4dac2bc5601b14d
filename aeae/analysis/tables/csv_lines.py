"""The one way to write CSV. Users' text stays one cell, and never becomes a formula.

The page's download follows the same rule, in report/templates/download.js.
"""

import math
import re
from collections.abc import Iterable, Iterator

import numpy as np

UTF8_MARK = "\ufeff"
"""Begins a file that is not all ASCII. Without it, Excel reads the file in a local encoding."""
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\x85\u200b\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
"""A spreadsheet may pass over blanks before a sign, and may take a full-width sign for its own."""
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_SEPARATOR = re.compile(r'[",;\x00-\x1f\x85\u2028\u2029]')
"""All that some reader splits at. Python's `csv` would leave most of these unquoted."""


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A whole file, with the mark if it needs one."""
    text = "".join(csv_lines(rows))
    return text if text.isascii() else UTF8_MARK + text


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Each row with its line feed. Numbers are in full, and None and NaN are empty cells."""
    return (",".join(map(csv_cell, row)) + "\n" for row in rows)


def csv_cell(value: object) -> str:
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return ""
    if not isinstance(value, str):
        return str(value)
    is_formula = _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value)
    text = f"'{value}" if is_formula else value
    return '"' + text.replace('"', '""') + '"' if _SEPARATOR.search(text) else text
