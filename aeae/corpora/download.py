"""Fetching a corpus's download, checking it, and taking the splits out of it."""

import os
import shutil
import zipfile
import zlib
from contextlib import nullcontext
from pathlib import Path

from aeae.corpora.addresses import downloaded, without_credentials
from aeae.corpora.catalog import Download
from aeae.formats.files import checksum
from aeae.system.errors import InputError
from aeae.system.output import replacing
from aeae.system.warnings import warn

Targets = dict[Path, str | None]
"""Where each member of a zip archive goes. None stands for the download itself."""


def receipt(path: Path) -> Path:
    """Where the checksum of a file that came from a verified download is noted."""
    return path.with_name(f".{path.name}.official")


def is_offline() -> bool:
    return os.environ.get("AEAE_OFFLINE", "") not in ("", "0")


def install(corpus: str, download: Download, targets: Targets, folder: Path, by_hand: str) -> None:
    """Write the targets, from `folder`'s copy of the download or from the network.

    If that fails, the user is told to put the download at `by_hand`.
    """
    url, mirror = download.url, os.environ.get("AEAE_MIRROR")
    if url and mirror:
        url = f"{mirror.rstrip('/')}/{download.name}"
    try:
        if (folder / download.name).is_file():
            return _unpack(download, folder / download.name, targets)
        if url is None:
            raise InputError("aeae has no address for it, so it is not downloaded")
        if is_offline():
            raise InputError("AEAE_OFFLINE is set, so nothing is downloaded")
        with downloaded(url, folder, download.name) as copy:
            return _unpack(download, copy, targets)
    except OSError as error:
        cause = f"{folder} cannot be written to ({error.strerror})"
    except InputError as error:
        cause = str(error)
    raise InputError(
        f"{corpus} is missing, and {cause}. Get {download.name} from "
        f"{without_credentials(url or download.origin)} and put it at {by_hand}"
    )


def _unpack(download: Download, path: Path, targets: Targets) -> None:
    from pooch import file_hash

    with path.open("rb") as file:
        if file.peek(64).lstrip().startswith(b"<"):
            raise InputError(f"{download.name} came as an HTML page, so the link is probably dead")
    found = file_hash(str(path))  # of the bytes as they came, even if they are gzipped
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
