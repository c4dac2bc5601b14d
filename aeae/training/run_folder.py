"""A run's folder: whether a run may start or go on in it."""

import re
import shutil
from pathlib import Path

from aeae.archives.names import (
    ARCHIVE,
    BEST,
    CHECKPOINT,
    CONFIG,
    CURVES,
    RECORD,
)
from aeae.formats import InputError, dynamics
from aeae.formats.errors import listed
from aeae.formats.locks import LOCK
from aeae.formats.output import PARTIAL

_RESULTS = {ARCHIVE, CHECKPOINT, BEST}
_SET_UP = re.compile(
    rf"{CONFIG}|{RECORD}|{CURVES}|{dynamics.FOLDER}|meta.json|metrics.*json|out.*log|log|"
    rf"vocabulary|encoder|.*{PARTIAL}"
)


def check_usable(folder: Path, recover: bool, force: bool) -> None:
    if recover and force:
        raise InputError("Give --recover or --force, not both.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with -s.")
    names = [path.name for path in _contents(folder) if not path.name.endswith(PARTIAL)]
    if names and not (folder / LOCK).exists() and not {CONFIG, RECORD} <= set(names):
        raise InputError(f"{folder} is not a run's folder, and holds {listed(sorted(names), 3)}.")
    if not (recover or force) and not _RESULTS.isdisjoint(names):
        raise InputError(
            f"{folder} already holds a run. Add --recover to go on with it, --force to replace "
            "it, or -s to name another folder."
        )


def has_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in _RESULTS)


def clear(folder: Path, inputs: list[Path], force: bool) -> None:
    """Remove what an earlier start left; with `force`, everything. Results go first."""
    doomed = [path for path in _contents(folder) if force or _SET_UP.fullmatch(path.name)]
    for source in inputs:
        if any(source.resolve().is_relative_to(path.resolve()) for path in doomed):
            raise InputError(f"{folder} holds this run's input {source}. Name another with -s.")
    for path in sorted(doomed, key=lambda path: path.name not in _RESULTS):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name != LOCK] if folder.is_dir() else []
