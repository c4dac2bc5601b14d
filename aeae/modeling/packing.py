"""Where each item lies among a batch's tokens, once those are laid end to end."""

from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from aeae.modeling.devices import to_device


class Packing:
    """Moves between `[pairs, longest, ...]` and `[tokens, ...]`, with no wait on the device."""

    def __init__(self, lengths: list[int], longest: int, device: torch.device) -> None:
        mask = np.arange(longest) < np.array(lengths)[:, None]
        real, firsts = np.flatnonzero(mask), np.cumsum(lengths) - lengths
        self.mask, self.real, self.firsts, self.positions = (
            to_device(torch.from_numpy(array), device)
            for array in (mask, real, firsts, real % longest)
        )
        self.runs = [(len(list(run)), length) for length, run in groupby(lengths)]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.real)

    def pad(self, packed: Tensor) -> Tensor:
        blank = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return blank.index_copy_(0, self.real, packed).unflatten(0, self.mask.shape)


class Strip:
    """All the tokens as one sequence, in which masks keep the pairs apart.

    No shape depends on a pair's length, and nothing comes from the host, so the work on one batch
    can be replayed on another. `owners` numbers each token's pair; padding has the next number.
    """

    def __init__(self, owners: Tensor, positions: Tensor, pairs: int) -> None:
        numbers = torch.arange(pairs, device=owners.device)
        self.positions = positions
        self.firsts = torch.searchsorted(owners, numbers)
        self.mask = owners == numbers[:, None]
        apart = owners != owners[:, None]
        self._bias = torch.zeros_like(apart, dtype=torch.float32).masked_fill_(apart, -torch.inf)

    def bias(self, dtype: torch.dtype) -> Tensor:
        """To add to attention's scores. It is cast once, and not in each layer."""
        self._bias = self._bias.to(dtype)
        return self._bias

    def pad(self, packed: Tensor) -> Tensor:
        """Every pair is given all the tokens, and `mask` picks out its own."""
        return packed[None]
