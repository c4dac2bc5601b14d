"""Dropout that is quick on a CPU, and dense layers that are quick in float32 on AMD's."""

import torch
from torch import Tensor

_LEVELS = 2**16

_LEAST_PRODUCTS = 2**26
"""In a smaller layer, oneDNN's setting up costs what it gains."""


def dropout(values: Tensor, rate: float) -> Tensor:
    """torch draws a random double for each value; this cuts one 64-bit draw into four.

    The rate is thus rounded to a multiple of 1/65,536, and the scaling uses the rounded rate.
    """
    dropped = round(rate * _LEVELS)
    if values.device.type != "cpu" or dropped in (0, _LEVELS):
        return torch.nn.functional.dropout(values, rate)
    bits = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: values.numel()].view(values.shape)
    kept = draws.ge_(dropped - _LEVELS // 2).float()
    return (values * kept.mul_(_LEVELS / (_LEVELS - dropped))).to(values.dtype)


class Dropout(torch.nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def replace_dropout(model: torch.nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if type(module) is torch.nn.Dropout:
            model.set_submodule(name, Dropout(module.p).train(module.training))


class Linear(torch.nn.Linear):
    def forward(self, values: Tensor) -> Tensor:
        if (
            values.is_cpu
            and values.dtype == torch.float32
            and values.numel() * self.out_features >= _LEAST_PRODUCTS
            and not torch.is_autocast_enabled("cpu")
        ):
            rows = values.reshape(-1, self.in_features).to_mkldnn()
            return super().forward(rows).to_dense().view(*values.shape[:-1], -1)
        return super().forward(values)


def use_onednn(model: torch.nn.Module) -> None:
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.__class__ = Linear
