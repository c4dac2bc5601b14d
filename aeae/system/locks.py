"""One process at a time in a folder."""

from contextlib import AbstractContextManager
from pathlib import Path

from aeae.system.errors import InputError

LOCK = ".lock"


def claimed(folder: Path, refusal: str) -> AbstractContextManager[object]:
    """Make the folder, and hold it against other processes for the length of a block."""
    from filelock import FileLock, Timeout  # slow to import, and scoring needs no lock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"{refusal} {way_out(folder)}") from None


def way_out(folder: Path) -> str:
    """A file server may keep the lock of a machine that has died."""
    return f"If that process is dead, as after a node's crash, delete {folder / LOCK}."
