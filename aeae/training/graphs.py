"""A batch's forward and backward pass as one CUDA graph, captured once for each shape."""

import gc
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from aeae.training.loader import Batch

Outputs = dict[str, Tensor]


@dataclass(frozen=True)
class _Captured:
    """A replay reads `inputs` and writes `outputs`, always at the same addresses."""

    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Outputs


class Graphs:
    """Stands in for `passes(batch, batches)`, which adds to gradients and metrics in place.

    Each replay takes dropout's seed from the generator. The graphs share their memory, which is
    safe as they run in turn and outputs are copied out.
    """

    def __init__(self, passes: Callable[[Batch, int], Outputs], model: torch.nn.Module) -> None:
        self._passes, self._weights = passes, list(model.parameters())
        self._modules, self._device = list(model.modules()), self._weights[0].device
        self._stream = torch.cuda.Stream(self._device)
        self._forget()

    def _forget(self) -> None:
        self._captured: dict[tuple[object, ...], _Captured] = {}
        self._pool = torch.cuda.graph_pool_handle()
        self._gradients: list[Tensor] = []  # held, so that no other tensor takes their ids
        self._captured_in: list[object] = []

    def _state(self) -> list[object]:
        """What a graph takes for granted, and a callback or a scheduler may change."""
        of_weights = ((weights.requires_grad, id(weights.grad)) for weights in self._weights)
        return [*of_weights, *(module.training for module in self._modules)]

    def zero_gradients(self) -> None:
        """In place, since a graph adds to fixed addresses. If those are stale, it starts anew."""
        if self._state() == self._captured_in:
            torch._foreach_zero_(self._gradients)
            return
        self._forget()
        for weights in self._weights:
            weights.grad = None

    def __len__(self) -> int:
        return len(self._captured)

    def __call__(self, batch: Batch, batches: int) -> Outputs:
        if "strip" not in batch["tokens"]["tokens"]:
            return self._passes(batch, batches)
        inputs = [batch["tokens"]["tokens"]["strip"], batch["label"]]
        key = (batches, *(tensor.shape for tensor in inputs))
        with torch.cuda.device(self._device):
            if key not in self._captured:
                outputs = self._warm_up(batch, batches)
                self._captured[key] = self._capture(batch, batches, inputs)
                return outputs
            captured = self._captured[key]
            for kept, new in zip(captured.inputs, inputs, strict=True):
                kept.copy_(new)
            captured.graph.replay()
        return {name: value.clone() for name, value in captured.outputs.items()}

    def _warm_up(self, batch: Batch, batches: int) -> Outputs:
        """The first batch of a shape is really run, since capturing it computes nothing."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            outputs = self._passes(batch, batches)
        torch.cuda.current_stream().wait_stream(self._stream)
        return outputs

    def _capture(self, batch: Batch, batches: int, inputs: list[Tensor]) -> _Captured:
        strip, label = (tensor.clone() for tensor in inputs)
        own = copy(batch)
        own.update(tokens={"tokens": {"strip": strip}}, label=label)
        if not self._captured:
            gc.collect()  # freeing an old graph in mid-capture would spoil the new one
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream):
            outputs = self._passes(own, batches)
        self._gradients = [weights.grad for weights in self._weights if weights.grad is not None]
        self._captured_in = self._state()
        return _Captured(graph, [strip, label], outputs)
