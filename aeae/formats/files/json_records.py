"""Records from JSON Lines, from a JSON array, or from one object keyed by id."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from aeae.formats.files.text import MAX_LINE, Records, as_text, lines, open_bytes
from aeae.system.errors import InputError, shown

MAX_DOCUMENT = 32 * 2**20
"""Characters in a file that is one JSON object, which has to be parsed whole."""

KEY = "(key)"
"""In a JSON object of records, the field that holds a record's own key."""

_SPACE = re.compile(r"\s*")


@contextmanager
def parsing(path: Path, line: int = 0, start: int = 0) -> Iterator[None]:
    """Turn a JSON fault into our error. The parse begins at index `start`, on `line` if known."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}{f', line {line}' if line else ''}: {error}.") from None
    except json.JSONDecodeError as error:
        line = max(line, 1) + error.doc.count("\n", start, min(error.pos, len(error.doc.rstrip())))
        raise InputError(f"{path}, line {line}: broken JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{path}, line {line or 1}: the JSON is nested too deeply.") from None
    except ValueError:
        raise InputError(f"{path}, line {line or 1}: a number has too many digits.") from None


def json_records(text: IO[str], path: Path, is_header: Callable[[str], bool]) -> Records:
    head = text.read(MAX_LINE).lstrip()
    text.seek(0)
    if head.startswith("["):
        return _array(text, path)
    first = head.partition("\n")[0]
    try:
        keyed = _is_keyed(json.loads(first))
    except (ValueError, RecursionError):  # an object over many lines, or a broken first row
        keyed = bool(re.match(r'\{\s*"[^"\n]*"\s*:\s*\{', head))
    if keyed and not re.match(r"[^\n]*\n\s*\{", head):
        return _keyed(text, path, is_header)
    return json_lines(text, path)


def _is_keyed(value: Any) -> bool:
    return bool(value) and all(isinstance(item, dict) for item in value.values())


def json_lines(text: IO[str], path: Path) -> Records:
    for number, line in enumerate(lines(text, path), 1):
        if line.isspace() or line.startswith(("#", "//")):
            continue
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError):
            with parsing(path, number):  # entered only on a fault: it costs as much as a parse
                raise
        yield f"line {number}", record


def _array(text: IO[str], path: Path) -> Records:
    """One element at a time, so that an array may be as long as a corpus."""
    decode = _DECODER.raw_decode
    buffer, at, line = "", 0, 1

    def advance(to: int) -> str:
        """Move to the first character from `to` on that is no space, and return it."""
        nonlocal buffer, at, line
        while True:
            end = _SPACE.match(buffer, to).end()  # type: ignore[union-attr]
            line, at = line + buffer.count("\n", at, end), end
            if len(buffer) - at >= MAX_LINE or not (more := text.read(MAX_LINE)):
                return buffer[at : at + 1]
            buffer, at, to = buffer[at:] + more, 0, 0

    advance(0)
    mark = advance(at + 1)
    while mark != "]":
        try:
            with parsing(path, line, at):
                record, end = decode(buffer, at)
        except InputError as error:
            if len(buffer) - at < MAX_LINE or "is repeated" in str(error):
                raise
            raise InputError(f"{error} An element's limit is {MAX_LINE:,} characters.") from None
        yield f"line {line}", record
        mark = advance(end)
        if mark not in (",", "]"):
            raise InputError(f"{path}, line {line}: broken JSON (expected ',' or ']').")
        if mark == ",":
            advance(at + 1)
    if advance(at + 1):
        raise InputError(f"{path}, line {line}: broken JSON (more follows the array's end).")


def _keyed(text: IO[str], path: Path, is_header: Callable[[str], bool]) -> Records:
    source = text.read(MAX_DOCUMENT + 1)
    if len(source) > MAX_DOCUMENT:
        raise InputError(
            f"{path}: one JSON object is limited to {MAX_DOCUMENT:,} characters. Use JSON Lines."
        )
    with parsing(path):
        items = _DECODER.decode(source)
    if _holds_columns(items, is_header):
        first = next(iter(items.values()))
        items = {key: {name: cells[key] for name, cells in items.items()} for key in first}
    for key, record in items.items():
        yield f"item {shown(key)}", record | {KEY: key} if isinstance(record, dict) else record


def _holds_columns(items: dict[str, Any], is_header: Callable[[str], bool]) -> bool:
    """As pandas writes a table by default: `{column: {row: value}}`."""
    if not _is_keyed(items) or not any(map(is_header, items)):
        return False
    rows = next(iter(items.values())).keys()
    return all(cells.keys() == rows for cells in items.values()) and not any(map(is_header, rows))


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        first, second, *_ = (shown(value) for name, value in pairs if name == key)
        raise InputError(
            f"the id or key {shown(key)} is repeated, as {first} and as {second}. Keep one"
        )
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


def read_json(path: Path) -> Any:
    """A small JSON file of our own, such as a calibrator. NaN and Infinity read as None."""
    with open_bytes(path) as file:
        source = as_text(file).read(MAX_DOCUMENT)
    with parsing(path):
        return json.loads(source, parse_constant=lambda _: None)
