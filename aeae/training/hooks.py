"""Importing this adds three steps to AllenNLP's `train_model`, which has no place for them.

A config of ours is resolved. A run with any trainer keeps the record of the items that it has
seen, if a reader of ours reads them. And the archive gets the files that we add to a run's folder.
"""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from allennlp.commands import train as stock
from allennlp.common import Params
from allennlp.training import util

from aeae.data.mix import Mix
from aeae.formats.files import read_json
from aeae.modeling.encoders import ENCODER_FOLDER, SEEN_FILE
from aeae.modeling.readers import VotesReader
from aeae.system.archives import BEST, CONFIG, RECORD
from aeae.training.config import resolved
from aeae.training.loader import PairLoader
from aeae.training.trainer import ResumableTrainer, seen_items

_REFUSE_SEEN_DEV = "AEAE_REFUSE_SEEN_DEV"
"""A variable, to reach the processes that AllenNLP starts. Without it, a run only warns."""

_create_folder = util.create_serialization_dir
_build = stock.TrainModel.from_partial_objects.__func__
_archive = stock.archive_model


@contextmanager
def refusing_seen_dev(refuse: bool) -> Iterator[None]:
    """Whether a run with one of AllenNLP's trainers stops if it learns from its dev items."""
    os.environ[_REFUSE_SEEN_DEV] = "1" if refuse else ""
    try:
        yield
    finally:
        del os.environ[_REFUSE_SEEN_DEV]


def _resolve_and_create_folder(params: Params, folder: str, recover: bool, force: bool) -> None:
    """A run that began with its config unresolved goes on that way."""
    stored = Path(folder, CONFIG)
    if not (recover and stored.is_file() and read_json(stored) == params.as_dict(quiet=True)):
        resolved(params)
    _create_folder(params, folder, recover, force)


@wraps(_build)  # AllenNLP reads a config by this signature
def _build_and_record_seen(cls: type, **parts: Any) -> stock.TrainModel:
    built, reader = _build(cls, **parts), parts["dataset_reader"]
    if isinstance(reader, VotesReader) and not isinstance(built.trainer, ResumableTrainer):
        train = _mix(getattr(built.trainer, "data_loader", None), reader, parts["train_data_path"])
        dev, dev_reader = None, parts.get("validation_dataset_reader") or reader
        if parts.get("validation_data_path") and isinstance(dev_reader, VotesReader):
            loader = getattr(built.trainer, "_validation_data_loader", None)
            dev = _mix(loader, dev_reader, parts["validation_data_path"])
        seen, _ = seen_items(built.model, reader, train, dev, not os.environ.get(_REFUSE_SEEN_DEV))
        seen.save(Path(built.serialization_dir, SEEN_FILE))
    return built


def _mix(loader: object, reader: VotesReader, data_path: object) -> Mix:
    """AllenNLP's own loaders keep only tokens, so for them it is read again."""
    return loader.mix if isinstance(loader, PairLoader) else reader.read_mix(data_path)


def _archive_with_our_files(
    folder: str, weights: str = BEST, include_in_archive: list[str] | None = None
) -> str:
    """AllenNLP takes the files' paths as patterns, and passes over those that match nothing."""
    home = Path(folder).absolute()
    ours = [glob.escape(str(home / name)) for name in (RECORD, ENCODER_FOLDER, SEEN_FILE)]
    return _archive(home, weights, include_in_archive=[*(include_in_archive or []), *ours])


util.create_serialization_dir = _resolve_and_create_folder
stock.TrainModel.from_partial_objects = classmethod(_build_and_record_seen)
stock.archive_model = _archive_with_our_files
