"""The kinds of folder that commands write, and their locks. None writes into another kind."""

import json
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from aeae.system.errors import InputError

STUDY, RUN, REPORT, AUDIT, MODEL = "study", "run", "report", "audit", "model"

LOCK = ".lock"
STUDY_MARK = "study.json"
OWN_FILES = (
    STUDY_MARK, "metrics.json", "config.json", "run.json", "meta.json", "index.html",
    "model.tar.gz", "best.th", "checkpoint.th", "model.safetensors",
)  # fmt: skip
"""Without these, a folder of ours could not be opened again."""
_PARTS_OF_A_STUDY = ("runs", "sets", "joined", "tracks", "slurm", "earlier-report")
REPLACEMENT, MOVING_IN = ".replacement", ".moving-in"
"""In a run's folder: the run that is to take its place, while it trains and once it is complete."""


def check_kind(folder: Path, kind: str | None) -> None:
    """That `folder` is of this kind, or of none."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    real = folder.resolve()
    for part in (real, *real.parents):
        if part.name in _PARTS_OF_A_STUDY and kind_of(part.parent) == STUDY:
            raise InputError(
                f"{folder} is part of the study in {part.parent}. Name another folder."
            )
    if (found := kind_of(folder)) not in (None, kind):
        raise InputError(f"{folder} holds an earlier {found}. Name another folder.")


def kind_of(folder: Path) -> str | None:
    if "aeae_study" in _object_in(folder / STUDY_MARK):
        return STUDY
    if "aeae" in (metrics := _object_in(folder / "metrics.json")):
        return metrics.get("kind", REPORT)
    if "model_type" in (config := _object_in(folder / "config.json")):
        return MODEL
    was_begun = any((folder / name).exists() for name in ("meta.json", "run.json", LOCK))
    is_being_replaced = (folder / REPLACEMENT).is_dir() or (folder / MOVING_IN).is_dir()
    return RUN if ("trainer" in config and was_begun) or is_being_replaced else None


def _object_in(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if file.is_file() and isinstance(value := json.loads(file.read_bytes()), dict):
            return value
    return {}


def claimed(folder: Path, refusal: str) -> AbstractContextManager[object]:
    """Make the folder, and hold it against other processes for the length of a block."""
    from filelock import FileLock, Timeout  # slow to import, and scoring needs no lock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"{refusal} {stale_lock_advice(folder)}") from None


def stale_lock_advice(folder: Path) -> str:
    """A file server may keep the lock of a machine that has died."""
    return f"If that process is dead, as after a node's crash, delete {folder / LOCK}."
