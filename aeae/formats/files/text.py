"""From a file's bytes to its lines."""

import codecs
import gzip
import hashlib
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from aeae.formats.files.pipes import keeping_pipes, rereadable
from aeae.system.errors import InputError

MAX_LINE = 4 * 2**20
"""Characters in a line, or in one element of a JSON array."""


Records = Iterator[tuple[str, Any]]
"""Each record, after its place in the file: `line 7`."""


def _as_windows_1252(error: Any) -> tuple[str, int]:
    if error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


# Excel saves Windows-1252. A detector would judge by a sample, and may misread what comes later.
codecs.register_error("windows-1252", _as_windows_1252)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's contents, unzipped if gzipped. Faults in reading them become our own errors."""
    try:
        with keeping_pipes():  # an open copy stays readable once it is removed
            file = rereadable(path).open("rb")
        with file:
            if not file.seekable():
                raise InputError(
                    f"{path} is no file and no pipe. Save its contents as a file first."
                )
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is cut off or damaged ({error}).") from None
    except UnicodeError:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None


def as_text(file: Any) -> IO[str]:
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="windows-1252")


def lines(text: IO[str], path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{path}, line {number}: over the limit of {MAX_LINE:,} characters.")
        yield line


def checksum(path: Path) -> str:
    """The SHA-256 of the file's contents, unzipped, so that gzipping it changes nothing."""
    with open_bytes(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
