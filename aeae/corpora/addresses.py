"""Fetching what an address names, over a connection that may break.

pooch makes each transfer. It cannot go on from the middle of a file, or notice that one with no
checksum has changed, so that much is done here.
"""

import glob
import hashlib
import logging
import math
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from tqdm.utils import CallbackIOWrapper

from aeae.system.console import progress_bar
from aeae.system.errors import InputError
from aeae.system.warnings import warn

if TYPE_CHECKING:  # requests, pooch and cached_path are slow to import, and seldom needed
    from requests import Response

logger = logging.getLogger(__name__)

TIMEOUTS = (5, 10)
"""Seconds to wait for a connection, and for the next bytes."""
PAUSES = (1, 2, 4)
"""Seconds before each new try. A try that gets further than any before starts them again."""

_BUSY = (408, 429, 500, 502, 503, 504)
_PARTIAL_CONTENT, _BAD_RANGE = 206, 416
_UNCOMPRESSED = {"Accept-Encoding": "identity"}

T = TypeVar("T")


class _Interrupted(InputError):
    """A failure that another try may get past."""


def without_credentials(message: str) -> str:
    """Each address in it without its user's name and password."""
    return re.sub(r"://[^/\s]*@", "://", message)


def fetched(source: str) -> str:
    """The path of a copy in AllenNLP's cache. What is no address comes back as it is.

    The copy is used again while the server gives the same `ETag` or `Last-Modified`, and with a
    warning if the server cannot be reached.
    """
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
    except (OSError, ValueError) as error:
        cause = str(error)
    fault = f"Cannot fetch {source}: {cause}. Check the address, or give the path of a copy."
    raise InputError(without_credentials(fault))


def _current_copy(url: str, cache: Path) -> Path:
    import requests
    from cached_path import find_latest_cached, resource_to_filename

    def ask_for_version() -> str:
        with requests.get(url, headers=_UNCOMPRESSED, stream=True, timeout=TIMEOUTS) as response:
            response.raise_for_status()
            return _version(response)

    try:
        version = _with_retries(ask_for_version)
    except _Interrupted as error:
        if not (earlier := find_latest_cached(url, cache)):
            raise
        fault = f"{url}: {error}. Using the copy fetched before, which may be out of date."
        warn(without_credentials(fault))
        return earlier
    path = cache / resource_to_filename(url, version)
    if not (version and path.is_file()):
        with downloaded(url, cache, path.name) as copy:
            copy.replace(path)
    return path


def _version(response: "Response") -> str:
    """What changes when the file does. Empty if the server does not say."""
    return response.headers.get("ETag") or response.headers.get("Last-Modified", "")


@contextmanager
def downloaded(url: str, folder: Path, name: str) -> Iterator[Path]:
    """The whole file, for the length of a block. The error says only what went wrong.

    What an unfinished download got is left in `folder`, and the next one goes on from there.
    It is moved, and never written in place, so that two processes cannot both add to it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".download-") as scratch:
        transfer = _Transfer(url, Path(scratch) / name)
        for left in folder.glob(f".{glob.escape(name)}.*.unfinished"):
            with suppress(FileNotFoundError):  # another process was quicker
                left.replace(transfer.file)
                transfer.origin = left.name.split(".")[-2]
        logger.info(f"Downloading {without_credentials(url)}")
        try:
            _with_retries(transfer.finish, transfer.size)
        except BaseException:
            if transfer.origin and transfer.size():
                transfer.file.replace(folder / f".{name}.{transfer.origin}.unfinished")
            raise
        yield transfer.file


class _Transfer:
    """`origin` is a hash of the address and the version that the bytes in `file` came from.

    It is empty if they cannot be added to. Bytes of two versions are never joined.
    """

    def __init__(self, url: str, file: Path) -> None:
        self.url, self.file, self.origin = url, file, ""

    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    def finish(self) -> None:
        from pooch import HTTPDownloader

        start = self.size() if self.origin else 0
        headers = _UNCOMPRESSED | ({"Range": f"bytes={start}-"} if start else {})
        with self.file.open("ab") as file, progress_bar(0, "B", delay=math.inf) as bar:

            def before_the_body(response: "Response", **_: Any) -> None:
                if start and response.status_code in (_PARTIAL_CONTENT, _BAD_RANGE):
                    self._check_that_it_follows(response, start)
                elif response.ok and not response.is_redirect:  # it sends the whole file
                    file.truncate(0)
                    self.origin = self._origin_of(response)
                else:
                    return
                rest = int(response.headers.get("Content-Length", 0))
                bar.n = bar.initial = self.size()
                bar.total, bar.unit_scale, bar.delay = rest and bar.n + rest, True, 0

            hooks = {"response": before_the_body}
            get = HTTPDownloader(chunk_size=2**16, headers=headers, timeout=TIMEOUTS, hooks=hooks)
            get(self.url, CallbackIOWrapper(bar.update, file, "write"), None)

    def _check_that_it_follows(self, response: "Response", start: int) -> None:
        follows = response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if not follows or self._origin_of(response) != self.origin:
            self.origin = ""
            raise _Interrupted("the file has changed since its download began")

    def _origin_of(self, response: "Response") -> str:
        # A range counts bytes as they are sent, and a compressed body is stored unpacked.
        if not _version(response) or "Content-Encoding" in response.headers:
            return ""
        return hashlib.sha256(f"{self.url} {_version(response)}".encode()).hexdigest()[:16]


def _with_retries(attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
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
            logger.info(f"Trying again, since {error}.")
            time.sleep(pauses.pop(0))


@contextmanager
def _in_plain_words() -> Iterator[None]:
    from requests import exceptions

    try:
        yield
    except exceptions.HTTPError as error:
        assert error.response is not None
        status, reason = error.response.status_code, error.response.reason
        kind = _Interrupted if status in _BUSY else InputError
        raise kind(f"the server answered {status} {reason}") from None
    except exceptions.SSLError as error:
        raise _Interrupted(f"the secure connection failed ({error})") from None
    except exceptions.ChunkedEncodingError:
        raise _Interrupted("the connection broke before the end of the file") from None
    except (exceptions.ConnectionError, exceptions.Timeout):
        raise _Interrupted("the server does not answer") from None
    except exceptions.RequestException as error:
        raise InputError(without_credentials(f"the download failed ({error})")) from None
