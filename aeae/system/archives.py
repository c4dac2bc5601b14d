"""The files of a run and of its archive, and extracting one safely.

This imports only the standard library, since a study's worker starts without torch.
"""

import gzip
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

ARCHIVE = "model.tar.gz"
CONFIG = "config.json"
METRICS = "metrics.json"
RECORD = "run.json"
RECORD_FORMAT = 1

CURVES = "curves.png"
BEST = "best.th"
CHECKPOINT = "checkpoint.th"
WEIGHTS = "weights.th"
"""What the archive calls the best weights."""

_CHUNK = 2**20
_MARKED_AS_FOLDER = 0x10


def extract(path: Path, folder: Path) -> None:
    """Nothing is written outside `folder` or points out of it. Owners and modes are not kept.

    tarfile's `data` filter came with Python 3.11.4, and Debian 12 has 3.11.2, hence our own rules.
    """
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


def is_damaged(path: Path) -> bool:
    """For a file of tensors. torch writes it as a zip, and reads it without checking its CRCs.

    A file that torch wrote with no CRCs, as it did before 1.6, passes unchecked.
    """
    with path.open("rb") as file:
        if file.read(2) != b"PK" and not zipfile.is_zipfile(file):  # damage spares one end
            return False
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                # No CRC covers this bit, and torch would leave such a tensor's memory unfilled.
                if any(member.external_attr & _MARKED_AS_FOLDER for member in members):
                    return True
                return any(member.CRC for member in members) and archive.testzip() is not None
        except Exception:  # zipfile answers a damaged header with errors of many kinds
            return True
