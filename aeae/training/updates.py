"""One update: how many a round has, and what each one draws at random."""

import math

import numpy as np
import torch


def updates_per_round(examples: int, batch_size: int, batches_per_update: int) -> int:
    return math.ceil(examples / (batch_size * batches_per_update))


def seed_dropout(seed: int, update: int, rank: int, device: torch.device) -> None:
    """From these alone, so that no random state needs saving."""
    entropy = np.random.SeedSequence([seed, 2, update, rank])
    own_seed = int(entropy.generate_state(1)[0])
    torch.default_generator.manual_seed(own_seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(own_seed)
