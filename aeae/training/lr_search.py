"""The loss as the learning rate rises, in a short run that is thrown away."""

import math
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

import numpy as np
from allennlp.commands.find_learning_rate import search_learning_rate
from allennlp.common import Params
from allennlp.common import logging as allennlp_logging

from aeae.system.console import progress_bar
from aeae.training.loop import Loop
from aeae.training.workers import random_states_restored, started_trainer

_WARM_UP = 10
"""As in AllenNLP, the loss of these first updates is never taken for the lowest."""


def search(
    params: Params,
    start: float,
    end: float,
    steps: int,
    linear: bool,
    stopping_factor: float | None,
) -> tuple[list[float], list[float]]:
    """Each rate, and the training loss just before the update that uses it.

    It ends early at a loss that is not finite, or over `stopping_factor` times the lowest.
    """
    with random_states_restored(), started_trainer(_for_a_search(params)) as trainer:
        if isinstance(trainer, Loop):
            rates = (np.linspace if linear else np.geomspace)(start, end, steps + 1).tolist()
            found = _losses(trainer, rates)
        else:
            rates, all_losses = search_learning_rate(
                trainer, start, end, steps, linear, stopping_factor
            )
            found = iter(all_losses)
        losses: list[float] = []
        for loss in found:
            lowest = min(losses[_WARM_UP + 1 :], default=math.inf)
            if not math.isfinite(loss) or (stopping_factor and loss > stopping_factor * lowest):
                break
            losses.append(loss)
    return rates[: len(losses)], losses


def _for_a_search(params: Params) -> dict[str, Any]:
    """On one device, with nothing that sets the rate, reports on a run or reads held-out data."""
    config = params.duplicate().as_dict(quiet=True)
    config.pop("distributed", None)
    if config.get("datasets_for_vocab_creation") == []:
        config.pop("validation_data_path", None)
    trainer = config.setdefault("trainer", {})
    for key in ("learning_rate_scheduler", "momentum_scheduler", "callbacks", "capture"):
        trainer.pop(key, None)
    trainer["num_epochs"] = 1  # or a frozen encoder would first encode the whole mix
    return config


def _losses(trainer: Loop, rates: list[float]) -> Iterator[float]:
    """Of the very updates that training would make."""
    trainer.model.train()
    groups = chain.from_iterable(map(trainer.groups_of_round, count()))
    for_a_log = allennlp_logging.FILE_FRIENDLY_LOGGING
    with progress_bar(len(rates), "update", for_a_log=for_a_log) as bar:
        for rate, batches in zip(rates, groups, strict=False):
            for group in trainer.optimizer.param_groups:
                group["lr"] = rate
            outputs, _ = trainer.update(batches)
            bar.update()
            yield sum(output["loss"].item() for output in outputs) / len(outputs)
