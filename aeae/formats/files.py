"""A file's bytes and its text. Each file is read once, so it may be a pipe."""

import gzip
import hashlib
import io
import json
import os
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from aeae.system.errors import InputError
from aeae.system.names import exists

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".parquet", ".xlsx")
MAX_BYTES = 2**31

Data = Any
"""A path, a pandas DataFrame or a Hugging Face dataset."""


@dataclass
class File:
    """`content` is unzipped, so that gzipping a file changes nothing. A folder has `parts`."""

    path: Path
    sha256: str
    content: bytes = b""
    encoding: str | None = None  # if it is text
    parts: tuple["File", ...] = ()

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "File":
        path = Path(path)
        if path.is_dir():
            parts = tuple(map(cls.read, _data_files(path)))
            listing = [(part.path.relative_to(path).parts, part.sha256) for part in parts]
            return cls(path, hashlib.sha256(json.dumps(listing).encode()).hexdigest(), parts=parts)
        content = _content_of(path)
        with ThreadPoolExecutor(1) as pool:  # hashing runs outside Python's lock
            hashed, encoding = pool.submit(hashlib.sha256, content), _encoding_of(content)
        return cls(path, hashed.result().hexdigest(), content, encoding)

    def text(self) -> IO[str]:
        if not self.encoding:
            raise InputError(f"{self.path}: not text in UTF-8, UTF-16 or Windows-1252.")
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding.replace("_8", "_8_sig"))


def _content_of(path: Path) -> bytes:
    with _unzipped(path) as file:
        check_size(path, size := path.stat().st_size)
        content = io.BytesIO(file.read(size))  # all of it, unless it is zipped or a pipe
        while block := file.read(2**22):
            content.seek(0, os.SEEK_END)
            content.write(block)
            check_size(path, content.tell())
    return content.getvalue()


def _encoding_of(content: bytes) -> str | None:
    # With no threshold it lists all that decode. Its best guess misreads `a€` in UTF-8.
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=inf)
    found = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in encodings if name in found), None)


def _data_files(folder: Path) -> list[Path]:
    """Those in it, and in its own folders."""
    files = [
        path
        for path in sorted([*folder.glob("*"), *folder.glob("*/*")])
        if path.is_file() and path.name.lower().removesuffix(".gz").endswith(SUFFIXES)
        if not any(part.startswith((".", "~", "__")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"{folder} is a folder with no file of data.")
    check_size(folder, sum(file.stat().st_size for file in files))
    return files


@contextmanager
def _unzipped(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is cut off or damaged ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES / 2**30:g} GiB, unzipped.")


def checksum(path: Path) -> str:
    """As `File.sha256`, for a file of any size."""
    if path.is_dir():
        return File.read(path).sha256
    with _unzipped(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_json(path: Path) -> Any:
    """A small JSON file of our own, such as a calibrator. NaN and Infinity read as None."""
    text = File.read(path).text()
    try:
        return json.load(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON ({error}).") from None


def split_model(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """`FILE#MODEL` names one model in a file of ChaosNLI's scoreboard."""
    if "#" not in str(source) or exists(Path(source)):
        return Path(source), None
    file, _, model = str(source).rpartition("#")
    return Path(file), model
