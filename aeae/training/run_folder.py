"""A run's folder: whether a run may start or go on in it."""

import copy
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from allennlp.common import Params

from aeae.corpora import locate
from aeae.dataset_readers.mix import Source, checksums_of_without, parse_sources
from aeae.formats import InputError
from aeae.formats.errors import listed
from aeae.formats.json_records import read_json
from aeae.formats.output import PARTIAL
from aeae.formats.text import checksum
from aeae.training.archive import ARCHIVE, CONFIG, read_record
from aeae.training.checkpointer import CHECKPOINT
from aeae.training.record import RECORD
from aeae.training.trainer import BEST

LOCK = ".lock"
_DATA = {
    "train": ("train_data_path", "dataset_reader"),
    "dev": ("validation_data_path", "validation_dataset_reader"),
}
_RESULTS = {ARCHIVE, CHECKPOINT, BEST}
_SET_UP = re.compile(
    rf"{CONFIG}|{RECORD}|meta.json|metrics.*json|out.*log|log|vocabulary|encoder|.*{PARTIAL}"
)
FREE_TO_CHANGE = ("trainer.cuda_device", "trainer.checkpointer.", "distributed.primary_")


def data_files(config: dict[str, Any]) -> dict[str, list[Path]]:
    """The `train` and `dev` files of a config, downloaded if need be."""
    return {
        role: [
            locate(one.corpus, config[reader].get("split", "train")) for one in _mix(config, key)
        ]
        for role, (key, reader) in _DATA.items()
    }


def _mix(config: dict[str, Any], key: str) -> list[Source]:
    return parse_sources(config[key]) if config.get(key) is not None else []


def check_same_run(folder: Path, config: dict[str, Any], files: dict[str, list[Path]]) -> None:
    """Refuse to go on with another config or other data. Where the data lies does not matter."""
    if not (record := read_record(folder)):
        return  # it was stopped before its first step, so it can simply start again
    now, then = _essentials(config), _essentials(read_json(folder / CONFIG))
    changes = [
        f"{key} was {then.get(key)} and is {now.get(key)}"
        for key in sorted(now.keys() | then.keys())
        if now.get(key) != then.get(key)
    ]
    if changes:
        raise InputError(f"Cannot recover {folder}: the config has changed. {'; '.join(changes)}.")
    for role, paths in files.items():
        for path, source in zip(paths, record[role], strict=True):
            if checksum(path) != source["sha256"]:
                raise InputError(
                    f"Cannot recover {folder}: the data has changed. The checksum of {path} is "
                    f"not that of the {source['name']} which the run began with."
                )
        for entry, source in zip(_mix(config, _DATA[role][0]), record[role], strict=True):
            if checksums_of_without(entry) != source.get("without", []):
                raise InputError(
                    f"Cannot recover {folder}: the data has changed. What `without` leaves out of "
                    f"{source['name']} is not what it was when the run began."
                )


def _essentials(config: dict[str, Any]) -> dict[str, Any]:
    config = copy.deepcopy(config)
    for key, _ in _DATA.values():
        if config.get(key) is not None:
            sources = [asdict(replace(one, corpus="", without=())) for one in _mix(config, key)]
            config[key] = {str(number): source for number, source in enumerate(sources)}
    flat = Params(config).as_flat_dict()
    if "distributed.cuda_devices" in flat:
        flat["distributed.cuda_devices"] = f"{len(flat['distributed.cuda_devices'])} devices"
    return {key: value for key, value in flat.items() if not key.startswith(FREE_TO_CHANGE)}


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
