"""Dense layers that are quick in float32 on AMD's CPUs."""

import torch
from torch import Tensor

_LEAST_PRODUCTS = 2**26
"""In a smaller layer, oneDNN's setting up costs what it gains."""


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
