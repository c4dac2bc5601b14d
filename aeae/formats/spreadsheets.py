"""Tables from rows of cells: CSV, TSV and Excel."""

import codecs
import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from aeae.formats.files import MAX_BYTES, File, check_size
from aeae.formats.tables import Column, Places, Table
from aeae.formats.values import is_number
from aeae.system.errors import InputError, listed, shown

IsField = Callable[[str], bool]
"""Tells a column's name from the words of a title. None stands for a table with no header."""

_Rows = Iterator[tuple[int, list[str]]]
"""Each after the number of its first line."""

_TITLE_ROWS, _SAMPLE_ROWS = 30, 100
LEAST_FOR_POLARS = 2**20
"""Bytes. A smaller file is read in less time than Polars takes to import."""
_BLOCK = 2**19  # it stays in the processor's cache
_QUOTED = r'"(?:[^"]|"")*"'


def read_delimited(file: File, is_field: IsField | None) -> Table:
    csv.field_size_limit(MAX_BYTES - 1)
    lines = list(islice(file.text(), _SAMPLE_ROWS)) or ["\n"]

    def merit(delimiter: str) -> tuple[tuple[int, int, int], str, int]:
        reader = csv.reader(lines, delimiter=delimiter)
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        header, known = _find_header(rows, is_field)
        width = len(rows[header])
        even_rows = sum(len(row) == width > 1 for row in rows)
        return (known, even_rows, width), delimiter, (0, *ends)[header]

    _, delimiter, start = max(map(merit, ",\t;|"), key=lambda found: found[0])
    # SNLI's and GLUE's TSV files quote nothing, and their sentences hold unmatched quotes.
    quotes = delimiter != "\t" or '"' in lines[start]
    regular = _regular(file, delimiter, quotes) if start == 0 else None
    columns, numbers, widths = regular or _columns(_rows(file, delimiter, quotes, start), file)
    return _table(f"{file.path}", "line", columns, numbers, widths, is_field, delimiter in ";\t")


def read_workbook(file: File, is_field: IsField | None) -> Table:
    import fastexcel

    try:
        members = zipfile.ZipFile(io.BytesIO(file.content)).infolist()
        check_size(file.path, sum(member.file_size for member in members))
        book = fastexcel.read_excel(file.content)
        options: dict[str, Any] = {"header_row": None, "skip_rows": 0, "dtypes": "string"}
        sheets = [book.load_sheet(name, **options) for name in book.sheet_names]
        filled = [sheet for sheet in sheets if sheet.width > 1 and sheet.visible == "visible"]
        frame = (filled or sheets)[0].to_polars().fill_null("")
    except (zipfile.BadZipFile, fastexcel.FastExcelError, IndexError):
        raise InputError(f"{file.path}: a zip archive, or a damaged Excel workbook.") from None
    if len(filled) > 1:
        names = listed(sheet.name for sheet in filled)
        raise InputError(f"{file.path} has tables in the sheets {names}. Save one by itself.")
    rows = list(map(list, frame.iter_rows())) or [[]]
    start, _ = _find_header(rows[:_SAMPLE_ROWS], is_field)
    columns, numbers, widths = _columns(islice(enumerate(rows, 1), start, None), file)
    return _table(f"{file.path}", "row", columns, numbers, widths, is_field, True)


def _find_header(rows: Sequence[list[str]], is_field: IsField | None) -> tuple[int, int]:
    """Its index, and how many fields it names. A title above it does not fill the table's width."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [at for at, row in enumerate(rows) if any(row)] or [0]
    wide = [at for at in filled if sum(map(bool, rows[at])) > 1]
    if not (is_field and wide):
        return filled[0], 0
    [(usual, _)] = Counter(len(rows[at]) for at in reversed(wide)).most_common(1)
    width = max(place for at in wide for place, cell in enumerate(rows[at], 1) if cell)
    candidates = [at for at in wide if at < _TITLE_ROWS and len(rows[at]) >= min(usual, width)]
    full = [at for at in candidates if len(rows[at]) >= width and all(rows[at][1:width])]
    for at in candidates:
        below = set(chain.from_iterable(row for row in rows[at + 1 :] if row != rows[at]))
        if known := sum(is_field(cell) and cell not in below for cell in rows[at]):
            return at, known
        if full[1:2] == [at]:
            break
    first = rows[wide[0]]
    lacks_row_names = len(first) == usual - 1 and all(first)  # as R writes a header
    later = set(chain.from_iterable(rows[at] for at in wide[2:])) - {""}
    if lacks_row_names and (any(map(is_field, first)) or not later.isdisjoint(rows[wide[1]])):
        return wide[0], 0
    return (full or wide)[0], 0


_Columns = tuple[list[Any], np.ndarray, np.ndarray]
"""The columns, with the header in them; and each row's line and its number of cells."""


def _regular(file: File, delimiter: str, quotes: bool) -> _Columns | None:
    """Polars is ten times as fast as `csv`, but misreads short rows and stray quotes in silence.

    So its result is kept only where the file is shown to have neither, and the two agree.
    """
    if len(file.content) < LEAST_FOR_POLARS:
        return None
    if file.encoding == "utf_8":
        raw = file.content.removeprefix(codecs.BOM_UTF8)
        if found := _by_polars(raw, delimiter, quotes, is_tidy=False):
            return found
    return _by_polars(_tidied(file, delimiter, quotes), delimiter, quotes, is_tidy=True)


def _by_polars(raw: bytes, delimiter: str, quotes: bool, is_tidy: bool) -> _Columns | None:
    import polars

    if not quotes and b'"' in raw:
        return None
    with ThreadPoolExecutor(1) as pool:
        checked = pool.submit(_lines_if_sound, raw, delimiter)
        try:
            as_read = polars.read_csv(
                raw, has_header=False, separator=delimiter, infer_schema=False
            )
        except polars.exceptions.PolarsError:
            return None
    if (line_count := checked.result()) is None:
        return None
    frame, cells = as_read.fill_null(""), polars.all().str

    def in_each_row(text: str) -> np.ndarray:
        counts = polars.sum_horizontal(cells.count_matches(text, literal=True))
        return frame.select(counts).to_series().to_numpy().astype(np.int64)

    def in_any_cell(test: polars.Expr) -> np.ndarray:
        return frame.select(polars.any_horizontal(test)).to_series().to_numpy()

    if as_read.to_series(-1).has_nulls():  # an empty last cell, or a short row
        between = len(frame) * (frame.width - 1)
        if raw.count(delimiter.encode()) != between + in_each_row(delimiter).sum():
            return None
    lines, has_breaks = np.arange(len(frame)) + 1, line_count != len(frame)
    if has_breaks:
        lines[1:] += in_each_row("\n").cumsum()[:-1]
    if not is_tidy and (
        in_any_cell(cells.starts_with(" ") | cells.starts_with("\ufeff")).any()
        or (has_breaks and in_each_row("\r").any())
    ):
        return None
    kept = frame.to_series().is_between(polars.lit("!"), polars.lit("~")).to_numpy()
    if not kept.all():  # a row that starts with a visible ASCII character is not blank
        kept = in_any_cell(cells.strip_chars_start() != "")
    columns = (frame if kept.all() else frame.filter(kept)).get_columns()
    return (columns, lines[kept], np.array([frame.width])) if kept.any() else None


def _tidied(file: File, delimiter: str, quotes: bool) -> bytes:
    """In UTF-8, without what `_rows` drops: carriage returns, marks and spaces before a cell."""
    text = file.text().read().removeprefix("\ufeff").replace("\n\ufeff", "\n")
    if quotes:
        parts = text.split('"')
        outside = re.sub(f"([{delimiter}\n]) +", r"\1", '"'.join(parts[::2])).lstrip(" ")
        parts[::2] = outside.split('"')
        text = '"'.join(parts)
    return text.encode()


def _lines_if_sound(raw: bytes, delimiter: str) -> int | None:
    """Their number, if each quote opens or closes a cell or is doubled, and no CR is alone."""
    codes, may_adjoin = np.frombuffer(raw, np.uint8), np.zeros(256, bool)
    may_adjoin[list(f'{delimiter}"\r\n'.encode())] = True
    lines, quotes = raw.startswith(b"\n") + (not raw.endswith(b"\n")), 0
    for start in range(0, len(codes), _BLOCK):
        block = codes[start : start + _BLOCK]
        marks = np.flatnonzero(block == ord('"')) + start
        opening, closing = marks[quotes % 2 :: 2], marks[1 - quotes % 2 :: 2]
        beside = codes.take(np.append(opening - 1, closing + 1), mode="clip")
        ends_next = codes[start + 1 : start + 1 + _BLOCK] == ord("\n")
        is_alone = (block[: len(ends_next)] == ord("\r")) > ends_next
        if is_alone.any() or not may_adjoin.take(beside).all():
            return None
        lines, quotes = lines + int(np.count_nonzero(ends_next)), quotes + len(marks)
    return None if quotes % 2 or raw.endswith(b"\r") else lines


def _rows(file: File, delimiter: str, quotes: bool, skipped: int) -> _Rows:
    # Files that were joined keep their byte order marks.
    lines = (line.removeprefix("\ufeff") for line in islice(file.text(), skipped, None))
    if not quotes:  # but a spreadsheet doubles the quotes in a cell, and quotes the cell
        for number, line in enumerate(lines, skipped + 1):
            yield number, [_unescaped(cell) for cell in line.rstrip("\n").split("\t")]
        return
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.path}, line {number}: broken CSV ({error}). Look for an unmatched quote."
        ) from None


def _unescaped(cell: str) -> str:
    is_escaped = '""' in cell and re.fullmatch(_QUOTED, cell)
    return cell[1:-1].replace('""', '"') if is_escaped else cell


def _columns(rows: Iterable[tuple[int, list[str]]], file: File) -> _Columns:
    filled = [(number, cells) for number, cells in rows if "".join(cells).strip()]
    if not filled:
        raise InputError(f"{file.path}: the file is empty.")
    numbers, table = zip(*filled, strict=True)
    width, widths = len(table[0]), np.array(list(map(len, table)))
    for row in np.flatnonzero(widths > width):
        if "".join(table[row][width:]).strip():
            raise InputError(
                f"{file.path}, line {numbers[row]}: {widths[row]} cells, but the header has "
                f"{width}."
                + " If the first names the row, give it a header."
                * bool(min(widths[1:]) > width)
            )
    columns = islice(zip_longest(*table, fillvalue=""), width)
    return list(map(list, columns)), np.array(numbers), widths


def _table(
    source: str,
    unit: str,
    columns: list[Any],
    lines: np.ndarray,
    widths: np.ndarray,
    is_field: IsField | None,
    may_have_decimal_commas: bool,
) -> Table:
    has_header = is_field is not None
    header = [column[0].strip() if has_header else str(at) for at, column in enumerate(columns, 1)]
    first = int(has_header)
    if has_header and len(lines) > 2 and columns[0][2].startswith('{"ImportId"'):
        first = 3  # Qualtrics writes each question's wording and code under its name
    cells: dict[str, Any] = {}
    faults: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for at, (name, column) in enumerate(zip(header, columns, strict=True)):
        name = name or f"Unnamed: {at}"
        if (earlier := spellings.setdefault(name.lower(), name)) in cells:
            name = f"{name} ({at + 1})"
            repeated = f"{source}, {unit} {lines[0]}: the column {shown(earlier)} is repeated."
            faults |= dict.fromkeys([earlier, name], repeated)
        if (short := widths <= at).any():
            faults[name] = (
                f"{source}, {unit} {lines[short.argmax()]}: {widths[short.argmax()]} cells, but "
                f"the header has {len(header)}."
            )
        cells[name] = column[first:]
    place, numbers = Places(source, unit, lines[first:]), np.arange(1, len(lines) - first + 1)
    known = [name for name in cells if is_field and is_field(name)]
    with ThreadPoolExecutor(2) as pool:  # they will be needed, and Polars can do two at once
        ready = list(pool.map(lambda name: Column.of(name, cells[name], place), known))
    cells |= dict(zip(known, ready, strict=True))
    table = Table(source, cells, place, numbers, faults, may_have_decimal_commas, has_types=False)
    if not has_header or len(header) < 2 or all(map(is_number, filter(None, header))):
        return table
    shortest = min(ready or [table.peek(next(iter(cells)))], key=lambda own: len(own.values))
    may_be_joined = not set(map(_folded, header)).isdisjoint(map(_folded, shortest.values))
    if not may_be_joined:
        return table
    return _without_later_headers(table, list(map(_folded, header)), is_known=bool(known))


def _folded(cell: str) -> str:
    return cell.strip().lower()


def _without_later_headers(table: Table, header: list[str], is_known: bool) -> Table:
    """Files that were joined keep theirs. Names that have no role may be labels as well."""
    columns, is_kept = list(map(table.peek, table.cells)), np.ones(len(table), bool)
    are_names = [column.array(lambda cell: _folded(cell) in header) for column in columns]
    is_header = np.all(are_names, axis=0)
    has_a_name = np.any(np.logical_and(are_names, [own.array(bool) for own in columns]), axis=0)
    if not is_known and (is_header.all() or (has_a_name & ~is_header).any()):
        return table
    for row in np.flatnonzero(is_header):
        if (names := [_folded(column.cell(row)) for column in columns]) == header:
            is_kept[row] = False
        elif sorted(names) == sorted(header):
            raise InputError(
                f"{table.place(row)}: the header comes again, in another order. Put the columns "
                "of the files that were joined in one order."
            )
    return table if is_kept.all() else table.take(np.flatnonzero(is_kept))
