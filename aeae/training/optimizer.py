"""AdamW in one kernel."""

from itertools import chain
from typing import Any, Optional

import torch
from allennlp.training.optimizers import Optimizer, make_parameter_groups


@Optimizer.register("fused_adamw")
class FusedAdamW(Optimizer, torch.optim.AdamW):
    """torch's fused AdamW, on a CPU or a GPU. The parameters are those of AllenNLP's `adamw`."""

    def __init__(
        self,
        model_parameters: list[tuple[str, torch.nn.Parameter]],
        parameter_groups: Optional[list[tuple[list[str], dict[str, Any]]]] = None,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(groups, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, fused=True)
        self._dense: dict[torch.Tensor, torch.Tensor] = {}

    def step(self, closure: Any = None) -> Any:
        """A sparse gradient is added into zeros that are kept, and its rows are then cleared.

        The update is the dense one. What is saved is zeroing a whole embedding table each step.
        """
        written = []
        for weights in chain.from_iterable(group["params"] for group in self.param_groups):
            if weights.grad is not None and weights.grad.is_sparse:
                if weights not in self._dense:
                    self._dense[weights] = torch.zeros_like(weights)
                rows, values = weights.grad._indices()[0], weights.grad._values()
                weights.grad = self._dense[weights].index_add_(0, rows, values)
                written.append((weights, rows))
        loss = super().step(closure)
        for weights, rows in written:
            self._dense[weights].index_fill_(0, rows, 0)
            weights.grad = None
        return loss
