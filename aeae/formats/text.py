"""From a file's bytes to its lines."""

import codecs
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from aeae.formats.errors import InputError

_NOT_LETTERS = re.compile(r"[\W_]+")

MAX_LINE = 4 * 2**20
"""Characters in a line, or in one element of a JSON array."""


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("aeae-windows-1252", _as_windows_1252)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's contents, unzipped if gzipped. Faults in reading them become our own errors."""
    try:
        with path.open("rb") as file:
            if not file.seekable():
                raise InputError(f"{path} is a pipe. Save its contents as a file first.")
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is cut off or damaged ({error}).") from None
    except UnicodeError:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None


def as_text(file: Any) -> IO[str]:
    if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return io.TextIOWrapper(file, "utf-16")
    return io.TextIOWrapper(file, "utf-8-sig", errors="aeae-windows-1252")


def lines(text: IO[str], path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{path}, line {number}: over the limit of {MAX_LINE:,} characters.")
        yield line


def checksum(path: Path) -> str:
    """The SHA-256 of the file's contents, unzipped, so that gzipping it changes nothing."""
    with open_bytes(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def plain(*sentences: Any) -> str:
    """For comparing: without case, spacing and punctuation, in which releases of a corpus vary."""
    return "\t".join(_NOT_LETTERS.sub("", one.casefold()) or one for one in sentences)
