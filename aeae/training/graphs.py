"""A batch's forward and backward pass as one CUDA graph, captured once for each shape."""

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
    """Stands in for `passes(batch, batches)`, which adds to gradients and tallies in place.

    Those tensors must never be replaced. Each replay takes dropout's seed from the generator.
    The graphs share their memory, which is safe as they run in turn and outputs are copied out.
    """

    def __init__(self, passes: Callable[[Batch, int], Outputs], device: torch.device) -> None:
        self._passes, self._device = passes, device
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._captured: dict[tuple[object, ...], _Captured] = {}

    def __len__(self) -> int:
        return len(self._captured)

    def __call__(self, batch: Batch, batches: int) -> Outputs:
        if "strip" not in batch["tokens"]["tokens"]:
            return self._passes(batch, batches)
        inputs = [batch["tokens"]["tokens"]["strip"], batch["label"]]
        key = (batches, *(one.shape for one in inputs))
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
        strip, label = (one.clone() for one in inputs)
        own = copy(batch)
        own.update(tokens={"tokens": {"strip": strip}}, label=label)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream):
            outputs = self._passes(own, batches)
        return _Captured(graph, [strip, label], outputs)
