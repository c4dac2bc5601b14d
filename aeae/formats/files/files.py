"""Choosing a file's container. Its contents decide, and not its name."""

import re
from collections.abc import Callable
from pathlib import Path

from aeae.formats.files.in_memory import InMemory
from aeae.formats.files.json_records import json_lines, json_records
from aeae.formats.files.parquet_records import parquet_records
from aeae.formats.files.table_records import delimited_records
from aeae.formats.files.text import MAX_LINE, Records, as_text, open_bytes
from aeae.system.errors import InputError, shown

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".parquet")

_UNREADABLE = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Save the sheet as CSV, or unzip it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x93NUMPY": "a NumPy array, which has no ids. Give it to aeae.analysis from Python",
}
_COMMENTS_ABOVE_JSON_LINES = re.compile(r"(?:(?:#|//).*\n\s*)+\{.*\}")
_TEXT_ABOVE_JSON = re.compile(r'(.*)\n\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')


def read_records(path: Path | InMemory, is_header: Callable[[str], bool]) -> Records:
    """`is_header` tells a column's name from the words of a title above a table's header."""
    if isinstance(path, InMemory):
        yield from path.records()
        return
    with open_bytes(path) as file:
        magic = file.peek(8)
        for mark, kind in _UNREADABLE.items():
            if magic.startswith(mark):
                raise InputError(f"{path}: this is {kind}.")
        if magic.startswith(b"PAR1"):
            yield from parquet_records(file, path)
            return
        text = as_text(file)
        start = text.read(MAX_LINE).lstrip()
        head = start[:200].lower()
        text.seek(0)
        if not head:
            raise InputError(f"{path}: the file is empty.")
        if head.startswith(("<!doctype", "<html", "<head", "<?xml", "<body", "<!--")):
            raise InputError(f"{path}: this is an HTML page, not data. Download the file again.")
        if "\0" in head:
            raise InputError(f"{path}: this is binary data, not JSON, CSV, TSV or Parquet.")
        if head[0] in "{[" and not re.match(r"\[\w[\w ]*\] *\w", head):  # as in a title
            yield from json_records(text, path, is_header)
        elif _COMMENTS_ABOVE_JSON_LINES.match(start):
            yield from json_lines(text, path)
        elif (above := _TEXT_ABOVE_JSON.match(start)) and not any(
            map(is_header, above[1].split("\t"))
        ):
            raise InputError(f"{path}: the line {shown(above[1])} stands above JSON. Remove it.")
        else:
            yield from delimited_records(text, path, is_header)
