"""Fetching a download, checking it, and taking the splits out of it."""

import hashlib
import os
import shutil
import zipfile
import zlib
from contextlib import nullcontext
from pathlib import Path

from aeae.corpora.addresses import downloaded
from aeae.corpora.splits import Download
from aeae.formats.files import checksum
from aeae.system.errors import InputError
from aeae.system.output import replacing
from aeae.system.warnings import warn


def receipt(path: Path) -> Path:
    """Where the checksum of a file that came from a verified download is noted."""
    return path.with_name(f".{path.name}.official")


def address(download: Download) -> str:
    if download.url is None:
        return download.origin
    mirror = os.environ.get("AEAE_MIRROR")
    return f"{mirror.rstrip('/')}/{download.name}" if mirror else download.url


def is_offline() -> bool:
    return os.environ.get("AEAE_OFFLINE", "") not in ("", "0")


def check_online() -> None:
    if is_offline():
        raise InputError("AEAE_OFFLINE is set, so nothing is downloaded")


def install(download: Download, targets: dict[Path, str | None], folder: Path) -> None:
    """Write each member to its target, from `folder`'s copy of the download or from the network.

    The error says only what went wrong: the caller knows what the user should do about it.
    """
    try:
        if (folder / download.name).is_file():
            _unpack(download, folder / download.name, targets)
            return
        if download.url is None:
            lack = "address" if download.sha256 else "checksum"
            raise InputError(f"aeae has no {lack} for it, so it is not downloaded")
        check_online()
        with downloaded(address(download), folder, download.name) as copy:
            _unpack(download, copy, targets)
    except OSError as error:
        raise InputError(f"{folder} cannot be written to ({error.strerror})") from None


def _unpack(download: Download, path: Path, targets: dict[Path, str | None]) -> None:
    with path.open("rb") as file:
        if file.peek(64).lstrip().startswith(b"<"):
            raise InputError(f"{download.name} came as an HTML page, so the link is probably dead")
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if download.sha256 is None:
        warn(f"{download.name} has no published checksum. This copy's is {found}.")
    elif found != download.sha256:
        raise InputError(f"{download.name} has the checksum {found}, not {download.sha256}")
    try:
        with zipfile.ZipFile(path) if any(targets.values()) else nullcontext() as archive:
            for target, member in targets.items():
                # Members are read by the names that we expect, so none can choose where it lands.
                source = archive.open(member) if archive and member else path.open("rb")
                with source, replacing(target, binary=True) as out:
                    shutil.copyfileobj(source, out)
                if download.sha256:
                    receipt(target).write_text(checksum(target))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise InputError(f"{download.name} is damaged or incomplete ({error})") from None
