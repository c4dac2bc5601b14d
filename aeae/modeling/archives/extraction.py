"""Extracting a `.tar.gz` safely, and only if it is whole.

tarfile's `data` filter came with Python 3.11.4, and Debian 12 has 3.11.2, so its rules are here.
This imports only the standard library.
"""

import gzip
import os
import shutil
import tarfile
from pathlib import Path

_CHUNK = 2**20


def extract(path: Path, folder: Path) -> None:
    """Nothing is written outside `folder` or points out of it. Owners and modes are not kept."""
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            _extract_member(archive, member, folder.resolve())
        while stream.read(_CHUNK):  # gzip checks its CRC at the end, which tarfile never reaches
            pass


def _extract_member(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    def inside(path: Path) -> Path:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(folder):
            raise tarfile.TarError(f"{member.name} leads outside the destination")
        return real

    target = inside(folder / member.name.lstrip("/"))
    target.parent.mkdir(parents=True, exist_ok=True)
    if member.isdir():
        target.mkdir(exist_ok=True)
    elif member.issym():
        target.symlink_to(inside(target.parent / member.linkname))
    elif member.islnk():
        if (original := inside(folder / member.linkname)) != target:  # or it was added twice
            shutil.copyfile(original, target)
    elif member.isfile() and (content := archive.extractfile(member)):
        with target.open("wb") as file:
            shutil.copyfileobj(content, file, _CHUNK)
    else:
        raise tarfile.TarError(f"{member.name} is a special file")
