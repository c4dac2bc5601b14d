"""From a file, a folder or a data frame to a `Table`. Contents decide the type, and not names."""

import gc
import io
import json
import os
import re
import sys
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from more_itertools import chunked

from aeae.formats.files import Data, File
from aeae.formats.spreadsheets import IsField, read_delimited, read_workbook
from aeae.formats.tables import FILE, KEY, Place, Places, Table
from aeae.formats.values import JSON, bare
from aeae.system.errors import InputError, listed, shown
from aeae.system.names import named_after

VALUE = "(value)"
"""Holds what a JSON object has under each key, where that is no record of a few fields."""

_MOST_FIELDS = 5000
_AROUND_DATA = {"data", "columns", "index", "schema"}
_JSON_LINES = re.compile(r"(?:(?:#|//).*\n\s*)+\{.*\}|\{.*\}[ \t]*\n\s*[^\s,}]")
_JSON = re.compile(r"\{|\[(?!\w[\w ]*\] *\w)")  # but `[Pilot] votes` is a title
_TEXT_ABOVE_JSON = re.compile(r'([^\t\n]*)\n\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')


def as_source(data: Data) -> Data:
    """A path is read, once. Anything else that `read_table` takes stays as it is."""
    if isinstance(data, str | os.PathLike):
        return File.read(data)
    if not (isinstance(data, File | Table) or is_frame(data) or is_dataset(data)):
        raise InputError(f"Expected a path, a DataFrame or a dataset; found {shown(data)}.")
    return data


@contextmanager
def without_collecting() -> Iterator[None]:
    """Parsing makes millions of objects and no cycles, and Python would scan them over and over."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@without_collecting()
def read_table(source: Data, is_field: IsField | None) -> Table:
    if isinstance(source, File):
        table = _of_folder(source, is_field) if source.parts else _of_file(source, is_field)
    elif isinstance(source, Table):
        table = source
    else:
        table = _of_frame(source) if is_frame(source) else _of_dataset(source)
    if not len(table):
        raise InputError(f"{table.source}: the file has no rows of data.")
    return table


def _of_file(file: File, is_field: IsField | None) -> Table:
    if file.content.startswith(b"PK\x03\x04"):
        return read_workbook(file, is_field)
    if file.content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file.path}: an old Excel workbook. Save it as .xlsx or as CSV.")
    if file.content.startswith(b"PAR1"):
        return _of_parquet(file)
    if file.content.startswith(b"\x93NUMPY"):
        return _of_array(file)
    text = file.text()
    start = (text.read(2**16) + text.readline(2**22) + text.read(2**10)).lstrip()
    text.seek(0)
    if start[:9].lower().startswith(("<!doctype", "<html", "<head", "<?xml", "<body", "<!--")):
        raise InputError(f"{file.path}: this is an HTML page, not data. Download the file again.")
    if "\0" in start[:200]:
        raise InputError(f"{file.path}: binary data, and not text, Excel or Parquet.")
    if _JSON_LINES.match(start):
        table = _of_json_lines(text, file.path)
        file.content = b""  # parsed, it need take no more memory
        return table
    if _JSON.match(start):
        return _of_json(text.read(), file.path, is_field)
    if above := _TEXT_ABOVE_JSON.match(start):
        raise InputError(f"{file.path}: the line {shown(above[1])} stands above JSON. Remove it.")
    return read_delimited(file, is_field)


def from_records(records: Iterable[Any], source: str, place: Place | None = None) -> Table:
    place = place or Places(source, "row", range(1, sys.maxsize))
    cells: dict[str, list[Any]] = {}
    rows = 0
    for chunk in chunked(records, 4096):
        if set(map(type, chunk)) != {dict}:
            at = [type(record) is dict for record in chunk].index(False)
            found = shown(chunk[at])
            raise InputError(f"{place(rows + at)}: expected an object of fields, found {found}.")
        for name in dict.fromkeys(chain.from_iterable(chunk)):
            if name not in cells:
                cells[name] = [None] * rows
        if len(cells) > _MOST_FIELDS:
            raise InputError(f"{source}: over the limit of {_MOST_FIELDS:,} different fields.")
        for name, column in cells.items():
            column.extend([record.get(name) for record in chunk])
        rows += len(chunk)
    spellings: dict[str, str] = {}
    twice = [name for name in cells if spellings.setdefault(name.lower().strip(), name) != name]
    faults = {
        own: f"{source}: the column {shown(name)} is repeated, in another spelling."
        for name in twice
        for own in (name, spellings[name.lower().strip()])
    }
    return Table(source, cells, place, np.arange(1, rows + 1), faults)


@contextmanager
def _parsing(path: Path, line: int = 0) -> Iterator[None]:
    """`line` is 0 for a whole document."""
    place = f"{path}, line {line}" if line else path
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {line or error.lineno}: broken JSON ({error.msg})."
        ) from None
    except RecursionError:
        raise InputError(f"{place}: the JSON is nested too deeply.") from None
    except ValueError:
        raise InputError(f"{place}: a number has too many digits.") from None


def _of_json_lines(text: IO[str], path: Path) -> Table:
    numbers = array("q")

    def records() -> Iterator[Any]:
        stripped = enumerate((line.strip("\ufeff \t\n") for line in text), 1)
        for chunk in chunked((pair for pair in stripped if pair[1][:1] not in "#/"), 4096):
            numbers.extend(number for number, _ in chunk)
            yield from _decoded(chunk, path)

    return from_records(records(), str(path), Places(str(path), "line", numbers))


def _decoded(lines: list[tuple[int, str]], path: Path) -> list[Any]:
    """Parsed together, the records share their keys, which halves their memory."""
    try:
        records = JSON.decode("[" + ",\n".join(line for _, line in lines) + "]")
        if len(records) == len(lines):
            return records
    except (ValueError, RecursionError):
        pass  # one by one, they show the line at fault
    records = []
    for number, line in lines:
        with _parsing(path, number):
            records.append(JSON.decode(line))
    return records


def _of_json(text: str, path: Path, is_field: IsField | None) -> Table:
    """An array of records, an object of records by their keys, or one record."""
    with _parsing(path):
        document = JSON.decode(text)
    if isinstance(document, list):
        return from_records(document, str(path))
    if isinstance(document.get("data"), list) and document.keys() <= _AROUND_DATA:
        return _of_pandas(document, path)
    are_records = all(isinstance(record, dict) for record in document.values())
    inner = set(chain.from_iterable(document.values())) if are_records else set()
    if is_field and any(map(is_field, document)) and not any(map(is_field, inner)):
        if not (
            are_records
            and len(document) > 1
            and all(own.keys() == inner for own in document.values())
        ):
            return from_records([document], str(path), Places(str(path), "line", [1]))
        rows = next(iter(document.values()))  # pandas writes {column: {row: value}} by default
        document = {key: {name: own[key] for name, own in document.items()} for key in rows}
    if not are_records or len(set(chain.from_iterable(document.values()))) > _MOST_FIELDS // 2:
        document = {key: {VALUE: value} for key, value in document.items()}
    return keyed_table(document, str(path))


def _of_pandas(document: dict[str, Any], path: Path) -> Table:
    """As `to_json` writes a frame with the orient `table`, or `split`."""
    rows, index = document["data"], document.get("index")
    try:
        if "columns" in document:
            rows = [dict(zip(map(str, document["columns"]), row, strict=True)) for row in rows]
        if index and index != list(range(len(rows))):
            rows = [row | {KEY: key} for row, key in zip(rows, index, strict=True)]
    except (TypeError, ValueError):
        raise InputError(f"{path}: its data does not fit its columns and its index.") from None
    return from_records(rows, str(path))


def keyed_table(records: dict[str, Any], source: str) -> Table:
    table = from_records(records.values(), source, Places(source, "item", list(records)))
    return table.with_columns({KEY: list(records)})


def _of_parquet(file: File) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{file.path}: to read Parquet, run `pip install pyarrow`.") from None
    try:
        table = pyarrow.parquet.ParquetFile(io.BytesIO(file.content)).read()
        return _of_columns(table.to_pydict(), str(file.path), table.schema.metadata)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{file.path}: the Parquet file is damaged ({error}).") from None


def _of_array(file: File) -> Table:
    try:
        matrix = np.load(io.BytesIO(file.content))
        columns = {str(at): matrix[:, at].tolist() for at in range(matrix.shape[1])}
    except (ValueError, IndexError, EOFError, MemoryError):
        raise InputError(f"{file.path}: expected a NumPy array of rows and columns.") from None
    return _of_columns(columns, str(file.path))


def _of_columns(cells: dict[str, list[Any]], source: str, metadata: Any = None) -> Table:
    """Integer labels get the names that Hugging Face's Arrow `metadata` gives them."""
    for column, names in _class_names(metadata).items():
        cells[column] = [
            [names.get(part, part) for part in cell]
            if type(cell) is list
            else names.get(cell, cell)
            for cell in cells[column]
        ]
    numbers = np.arange(len(next(iter(cells.values()), []))) + 1
    return Table(source, cells, Places(source, "row", numbers), numbers)


def _class_names(metadata: Any) -> dict[str, dict[Any, Any]]:
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        inner = {
            column: feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            for column, feature in features.items()
        }
        return {
            name: {-1: None} | dict(enumerate(own["names"]))
            for name, own in inner.items()
            if "names" in own
        }
    except (TypeError, LookupError, ValueError, AttributeError):
        return {}


def is_frame(value: object) -> bool:
    return all(hasattr(value, name) for name in ("columns", "index", "notna"))


def is_dataset(value: object) -> bool:
    return hasattr(value, "column_names") and hasattr(value, "with_format")


def has_ids_as_index(frame: Any) -> bool:
    """An unnamed index of numbers only counts rows."""
    return frame.index.nlevels == 1 and (
        frame.index.name is not None or frame.index.dtype.kind not in "iuf"
    )


def _of_frame(frame: Any) -> Table:
    if has_ids_as_index(frame) and frame.index.name not in frame.columns:
        frame = frame.reset_index(names=frame.index.name or KEY)
    elif frame.index.nlevels > 1:
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"the DataFrame: the column {shown(twice)} is repeated.")
    cells = {}
    for name, column in frame.items():
        own = column.astype(object).where(column.notna(), None).tolist()
        cells[str(name)] = own if set(map(type, own)) <= {str, int, float} else _plain(own)
    return _of_columns(cells, "the DataFrame")


def _plain(value: Any) -> Any:
    """As JSON would hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def _of_dataset(dataset: Any) -> Table:
    if isinstance(dataset, dict):
        raise InputError(f"The dataset has the splits {listed(dataset)}. Choose one.")
    cells = from_records(dataset.with_format(None), "the dataset").cells
    metadata = dataset.features.arrow_schema.metadata if dataset.features else None
    return _of_columns(cells, "the dataset", metadata)


def _of_folder(folder: File, is_field: IsField | None) -> Table:
    """Its files' rows, one after another. A file goes by its name, or by that of its own folder."""
    spellings: dict[str, str] = {}
    records, tables = [], [read_table(file, is_field) for file in folder.parts]
    for file, table in zip(folder.parts, tables, strict=True):
        name = (
            named_after(file.path.name)
            if file.path.parent == folder.path
            else file.path.parent.name
        )
        names = [spellings.setdefault(bare(own), own) for own in table.cells]
        rows = zip(*(table.peek(own).cells for own in table.cells), strict=True)
        records += [dict(zip(names, row, strict=True)) | {FILE: name} for row in rows]
    starts = np.cumsum([0, *map(len, tables)])

    def place(row: int) -> str:
        at = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[at].place(row - starts[at])

    cells = from_records(records, str(folder.path)).cells
    faults = {
        spellings[bare(own)]: fault for table in tables for own, fault in table.faults.items()
    }
    commas = any(table.may_have_decimal_commas for table in tables)
    numbers, has_types = np.arange(len(records)) + 1, all(table.has_types for table in tables)
    return Table(str(folder.path), cells, place, numbers, faults, commas, has_types)
