"""A run's folder: whether a run may start or go on in it, and replacing the run that it holds."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from aeae.data import dynamics
from aeae.formats import InputError
from aeae.modeling.encoders import ENCODER_FOLDER, SEEN_FILE
from aeae.system.archives import ARCHIVE, BEST, CHECKPOINT, CONFIG, CURVES, METRICS, RECORD
from aeae.system.errors import listed
from aeae.system.folders import LOCK, MOVING_IN, REPLACEMENT, RUN, check_kind, claimed, kind_of
from aeae.system.output import PARTIAL

logger = logging.getLogger(__name__)

_WEIGHTS = (ARCHIVE, CHECKPOINT, BEST, "model_state_e*_b*.th", "training_state_e*_b*.th")
_SET_UP = (
    CONFIG, RECORD, CURVES, METRICS, SEEN_FILE, "meta.json", "metrics_epoch_[0-9]*.json",
    "out.log", "out_worker[0-9]*.log", "log/*/events.out.tfevents.*",
    "vocabulary/*.txt", f"vocabulary/{LOCK}", f"{ENCODER_FOLDER}/*",
    f"{dynamics.FOLDER}/mix.json", f"{dynamics.FOLDER}/update-*.jsonl", f".*{PARTIAL}",
)  # fmt: skip
"""With the weights, all that a run writes. Any other file in its folder is the user's."""


def check_usable(folder: Path, recover: bool, force: bool) -> None:
    """If a command was killed as it put a complete run in the old one's place, finish that too."""
    if recover and force:
        raise InputError("Give --recover or --force, not both. --recover goes on with either run.")
    check_kind(folder, RUN)
    names = sorted(path.name for path in folder.glob("*") if path.suffix != PARTIAL)
    if (others := [name for name in names if name != LOCK]) and kind_of(folder) != RUN:
        raise InputError(f"{folder} is not a run's folder, and holds {listed(others, 3)}.")
    if not (recover or force) and (has_weights(folder) or has_weights(folder / REPLACEMENT)):
        raise InputError(
            f"{folder} already holds a run. Add --recover to go on with it, --force to replace "
            "it, or -s to name another folder."
        )
    if (folder / MOVING_IN).is_dir():
        with _locked(folder):
            _move_in(folder)


def has_weights(folder: Path) -> bool:
    return any(_files(folder, _WEIGHTS))


def files_of_a_run(folder: Path) -> set[Path]:
    return set(_files(folder, _WEIGHTS + _SET_UP))


def latest_run(folder: Path) -> Path:
    """The one that `--recover` goes on with."""
    return folder / REPLACEMENT if has_weights(folder / REPLACEMENT) else folder


def check_inputs(folder: Path, inputs: Iterable[Path]) -> None:
    """That a new run in the folder would remove none of its own inputs."""
    doomed = [path.resolve() for path in files_of_a_run(folder)]
    for source in inputs:
        is_the_folder = source.resolve() == folder.resolve()
        if is_the_folder or any(source.resolve() in (path, path.parent) for path in doomed):
            raise InputError(f"{folder} holds this run's input {source}. Name another with -s.")


@contextmanager
def place_to_train(folder: Path, recover: bool, is_staged: bool) -> Iterator[Path]:
    """Locks the folder, and gives the place for the run: the folder itself, or one inside it.

    A run that `is_staged` takes the earlier one's place only if the block ends without an error.
    """
    with _locked(folder):
        staged = folder / REPLACEMENT
        if not (is_staged or (recover and latest_run(folder) == staged)):
            yield folder
            return
        if not recover and staged.exists():
            shutil.rmtree(staged)
        logger.info(
            f"Training in {staged}. The earlier run stays until this one is complete. "
            "If it stops, give --recover in place of --force."
        )
        yield staged
        _remove(folder, _files(folder, _WEIGHTS[1:] + _SET_UP))
        staged.rename(folder / MOVING_IN)
        _move_in(folder)


def clear(folder: Path) -> None:
    """Remove what a start that saved no weights has left."""
    _remove(folder, _files(folder, _SET_UP))


def _locked(folder: Path) -> AbstractContextManager[object]:
    return claimed(folder, f"Another process is training in {folder}.")


def _move_in(folder: Path) -> None:
    """The archive comes last."""
    complete = folder / MOVING_IN
    files = [path for path in complete.rglob("*") if not path.is_dir()]
    for path in sorted(files, key=lambda path: path.name == ARCHIVE):
        target = folder / path.relative_to(complete)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    shutil.rmtree(complete)


def _files(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern) if not path.is_dir()]


def _remove(folder: Path, files: list[Path]) -> None:
    for path in files:
        path.unlink()
    parents = {parent for path in files for parent in path.relative_to(folder).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):  # it holds a file of the user's
            (folder / parent).rmdir()
