"""Monte Carlo dropout (Gal and Ghahramani 2016): the mean of several passes with dropout on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from aeae.formats import InputError, Predictions
from aeae.system.console import without_messages


def mean_of_passes(
    model: torch.nn.Module, predict: Callable[[], Predictions], passes: int, seed: int
) -> Predictions:
    """`predict` is one pass of `model` over all the items."""
    if passes < 2:
        raise InputError("Monte Carlo dropout needs at least 2 passes.")
    with _dropping(model, seed):
        first = predict()
        total = first.probs.copy()
        for _ in range(passes - 1):
            with without_messages():  # the first pass has said them
                probs = predict().probs
            if np.array_equal(probs, first.probs):
                raise InputError("This model has no dropout, so its passes are all the same.")
            total += probs
    meta = first.meta | {"mc_dropout": {"passes": passes, "seed": seed}}
    return replace(first, probs=total / passes, logits=None, meta=meta)


@contextmanager
def _dropping(model: torch.nn.Module, seed: int) -> Iterator[None]:
    """The model and the caller's random numbers are left as they were."""
    device, was_training = next(model.parameters()).device, model.training
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        for module in model.modules():  # `train` would pass over an encoder that was frozen
            module.training = True
        try:
            yield
        finally:
            model.train(was_training)
