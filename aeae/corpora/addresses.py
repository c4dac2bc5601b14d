"""Fetching what an address names, over a connection that may break."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from aeae.system.console import progress_bar
from aeae.system.errors import InputError
from aeae.system.warnings import warn

if TYPE_CHECKING:  # requests and cached_path are slow to import, and seldom needed
    from requests import Response

logger = logging.getLogger(__name__)

TIMEOUTS = (5, 10)
"""Seconds to wait for a connection, and for the next bytes."""
PAUSES = (1, 2, 4)
"""Seconds before each new try. A try that gets further than any before starts them again."""

_BUSY = (408, 429, 500, 502, 503, 504)
_PARTIAL_CONTENT, _BAD_RANGE = 206, 416

T = TypeVar("T")


class _Interrupted(InputError):
    """A failure that another try may get past."""


def fetched(source: str) -> str:
    """The path of a copy in AllenNLP's cache. What is no address comes back as it is."""
    if "://" not in source:
        return source
    from cached_path import cached_path

    cache = Path(os.environ.get("ALLENNLP_CACHE_ROOT", Path.home() / ".allennlp")) / "cache"
    try:
        if source.startswith(("http://", "https://")):
            return str(_current_copy(source, cache))
        return str(cached_path(source, cache_dir=cache))
    except FileNotFoundError:
        cause = "there is no such file"
    except (InputError, OSError, ValueError) as error:
        cause = str(error)
    raise InputError(
        f"Cannot fetch {source}: {cause}. Check the address, or give the path of a copy."
    )


def _current_copy(url: str, cache: Path) -> Path:
    from cached_path import find_latest_cached, resource_to_filename

    def ask() -> str:
        with _get(url) as response:
            _check_status(response)
            return _version(response)

    try:
        version = _with_retries(url, ask)
    except _Interrupted as error:
        if not (earlier := find_latest_cached(url, cache)):
            raise
        warn(f"{url}: {error}. Using the copy fetched before, which may be out of date.")
        return earlier
    path = cache / resource_to_filename(url, version)
    if not (version and path.is_file()):
        with downloaded(url, cache, path.name) as copy:
            copy.replace(path)
    return path


@contextmanager
def downloaded(url: str, folder: Path, name: str) -> Iterator[Path]:
    """The whole file, for the length of a block. The error says only what went wrong.

    What an unfinished download got is left in `folder`, and the next one goes on from there.
    It is moved, and never written in place, so that two processes cannot both add to it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    left = folder / f".{name}.unfinished"
    with tempfile.TemporaryDirectory(dir=folder, prefix=".download-") as scratch:
        part = _Part(Path(scratch) / "part", name)
        with suppress(FileNotFoundError):
            left.replace(part.folder)
        logger.info(f"Downloading {url}")
        try:
            _with_retries(url, lambda: part.finish(url), part.size)
        except BaseException:
            if part.size() and part.origin():
                with suppress(OSError):  # another process has left its own
                    part.folder.rename(left)
            raise
        yield part.file


class _Part:
    """A file's first bytes, and a note of the address and the version that they came from."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.file, self.note = folder, folder / name, folder / f"{name}.origin"
        folder.mkdir()

    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    def origin(self) -> str:
        return self.note.read_text("utf-8") if self.note.exists() else ""

    def finish(self, url: str) -> None:
        """Ask for the rest. Bytes of two versions are never joined."""
        if start := self.size() if self.origin() else 0:
            with _get(url, Range=f"bytes={start}-") as response:
                if response.status_code not in (_PARTIAL_CONTENT, _BAD_RANGE):
                    return self._write(url, response, 0)
                follows = response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
                if follows and _origin(url, response) == self.origin():
                    return self._write(url, response, start)
        with _get(url) as response:
            return self._write(url, response, 0)

    def _write(self, url: str, response: "Response", start: int) -> None:
        _check_status(response)
        rest = int(response.headers.get("Content-Length", 0))
        with (
            self.file.open("ab" if start else "wb") as file,
            progress_bar(rest and start + rest, "B", start) as bar,
        ):
            self.note.write_text(_origin(url, response), "utf-8")
            bar.unit_scale = True
            for chunk in response.iter_content(2**16):
                bar.update(file.write(chunk))


def _get(url: str, **headers: str) -> "Response":
    import requests

    headers["Accept-Encoding"] = "identity"
    return requests.get(url, headers=headers, stream=True, timeout=TIMEOUTS)


def _check_status(response: "Response") -> None:
    if not response.ok:
        kind = _Interrupted if response.status_code in _BUSY else InputError
        raise kind(f"the server answered {response.status_code} {response.reason}")


def _version(response: "Response") -> str:
    """What changes when the file does. Empty if the server does not say."""
    return response.headers.get("ETag") or response.headers.get("Last-Modified", "")


def _origin(url: str, response: "Response") -> str:
    """Empty if the bytes cannot be added to: a range counts them as they are sent, not unpacked."""
    version = _version(response)
    return f"{url} {version}" if version and "Content-Encoding" not in response.headers else ""


def _with_retries(url: str, attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
    pauses, furthest = list(PAUSES), progress()
    while True:
        try:
            with _in_plain_words():
                return attempt()
        except _Interrupted as error:
            if progress() > furthest:
                pauses, furthest = list(PAUSES), progress()
            if not pauses:
                raise
            logger.info(f"{url}: {error}. Trying again.")
            time.sleep(pauses.pop(0))


@contextmanager
def _in_plain_words() -> Iterator[None]:
    from requests import exceptions

    try:
        yield
    except exceptions.SSLError as error:
        raise _Interrupted(f"the secure connection failed ({error})") from None
    except exceptions.ChunkedEncodingError:
        raise _Interrupted("the connection broke before the end of the file") from None
    except (exceptions.ConnectionError, exceptions.Timeout):
        raise _Interrupted("the server does not answer") from None
    except exceptions.RequestException as error:
        raise InputError(f"the download failed ({error})") from None
