"""Building every part of a run without training, to find the faults in its config."""

import copy
import gc
import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import prepare_environment

from aeae.compat.bars import without_allennlp_bars
from aeae.formats import InputError
from aeae.modeling.devices import reuse_freed_memory
from aeae.system.console import without_messages
from aeae.training.config import ROLES, Config, config_labels
from aeae.training.trainer import ResumableTrainer
from aeae.training.upstream import forget_cached_encoders
from aeae.training.workers import Job


def rehearse(job: Job) -> None:
    """The job's folder is not touched, and a run that follows is as it would have been."""
    params = _for_training(job.params)
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        replace(job, params=params, folder=Path(scratch), dry_run=True).run()
    forget_cached_encoders()  # loading one draws random numbers, and copying one does not
    gc.collect()


def _for_training(given: Params) -> Params:
    """A copy, without the keys that are for after training."""
    params = given.duplicate()
    for key in ("evaluation", "include_in_archive"):
        params.pop(key, None)
    return params


@contextmanager
def started_trainer(config: Config) -> Iterator[ResumableTrainer]:
    """The trainer of a resolved config, ready for updates, in a folder that is thrown away."""
    params = _for_training(Params(config))
    prepare_environment(params)
    reuse_freed_memory()
    gc.collect()  # an earlier trainer may still hold a GPU's memory
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch, without_allennlp_bars():
        trainer = TrainModel.from_params(params, serialization_dir=scratch, local_rank=0).trainer
        yield trainer
    trainer.graphs = None
    forget_cached_encoders()


def rehearse_without_data(configs: dict[str, Config]) -> None:
    """On the CPU, with a pair for each label. A fault's message begins with its config's key.

    Configs that differ only in their data are built once.
    """
    built = []
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch, without_messages(logging.INFO):
        pairs = Path(scratch) / "pairs.jsonl"
        for place, given in configs.items():
            labels = config_labels(given)
            rows = [{"premise": "a", "hypothesis": "b", "votes": {one: 2}} for one in labels]
            pairs.write_text("".join(json.dumps(row) + "\n" for row in rows))
            config = given | {role.data_key: str(pairs) for role in ROLES if role.mix(given)}
            config["trainer"] = given["trainer"] | {"cuda_device": -1, "allow_seen": True}
            if config not in built:
                built.append(config)
                try:
                    rehearse(Job(Params(copy.deepcopy(config)), Path(scratch)))
                except (InputError, ConfigurationError) as error:
                    raise InputError(f"{place}: {error}") from None
