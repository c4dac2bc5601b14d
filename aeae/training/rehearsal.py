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

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError

from aeae.formats import NLI_LABELS, InputError
from aeae.training.config import ROLES, Config
from aeae.training.upstream import forget_cached_encoders
from aeae.training.workers import Job


def rehearse(job: Job) -> None:
    """The job's folder is not touched, and a run that follows is as it would have been."""
    params = job.params.duplicate()
    for key in ("evaluation", "include_in_archive"):
        params.pop(key, None)
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        replace(job, params=params, folder=Path(scratch), dry_run=True).run()
    forget_cached_encoders()  # loading one draws random numbers, and copying one does not
    gc.collect()


def rehearse_without_data(configs: dict[str, Config]) -> None:
    """On the CPU, with three pairs for data. A fault's message begins with its config's key.

    Configs that differ only in their data are built once.
    """
    built = []
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch, without_notes():
        pairs = Path(scratch) / "pairs.jsonl"
        rows = [{"premise": label, "hypothesis": label, "label": label} for label in NLI_LABELS]
        pairs.write_text("".join(json.dumps(row) + "\n" for row in rows))
        for place, given in configs.items():
            config = given | {role.data_key: str(pairs) for role in ROLES if role.mix(given)}
            config["trainer"] = given["trainer"] | {"cuda_device": -1}
            if config not in built:
                built.append(config)
                try:
                    rehearse(Job(Params(copy.deepcopy(config)), Path(scratch)))
                except (InputError, ConfigurationError) as error:
                    raise InputError(f"{place}: {error}") from None


@contextmanager
def without_notes() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(before)
