"""A stand-in for CUDA graphs on a CPU, with their rules.

Capturing notes each operation and leaves no trace of having run it. A replay runs the same
operations on the same tensors, and none of the Python that led to them.
"""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps, self.overwritten = [], []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert func is not torch.ops.aten._local_scalar_dense.default, "a capture may not read"
        if func._schema.is_mutable:
            self.overwritten.append((args[0].detach(), args[0].detach().clone()))
        result = func(*args, **kwargs or {})
        if not func.is_view:
            outputs = [one.detach() if torch.is_tensor(one) else one for one in tree_leaves(result)]
            self.steps.append((func, args, kwargs or {}, outputs))
        return result

    @torch.no_grad()
    def replay(self):
        for func, args, kwargs, outputs in self.steps:
            for kept, new in zip(outputs, tree_leaves(func(*args, **kwargs)), strict=True):
                if kept is not None:
                    kept.copy_(new)


@contextmanager
def capturing(graph, pool, stream):
    with torch.random.fork_rng(devices=[]), graph:
        yield
    for tensor, before in reversed(graph.overwritten):
        tensor.copy_(before)


def install(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", capturing)
    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("stream", "device"):
        monkeypatch.setattr(torch.cuda, name, nullcontext)
