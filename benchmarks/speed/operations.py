"""What the host does in one update of RoBERTa-large on a GPU's path, counted without a GPU.

The pairs are synthetic, and as long as the `all` mix's. It counts in float32, so bf16's casts come
on top. A replayed graph replaces the capturable operations. AdamW stays outside the graph, as one
fused call that never waits, so that any optimiser, schedule or clipping works.
"""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.speed.meta_device import on_meta  # isort: skip
import torch
from allennlp.training import GradientDescentTrainer
from torch.utils._python_dispatch import TorchDispatchMode

from aeae.system.console import show_messages
from aeae.training.trainer import ResumableTrainer
from benchmarks.commands import print_table
from benchmarks.speed import stand_ins
from benchmarks.speed.training import config_of


class Counting(TorchDispatchMode):
    """A read from the device is answered with 0."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.__name__.partition(".")[0]
        is_meta = bool(args) and torch.is_tensor(args[0]) and args[0].is_meta
        if is_meta and name == "_local_scalar_dense":
            self.counts["Waits"] += 1
            return 0
        if is_meta and name == "_to_copy" and kwargs.get("device") == torch.device("cpu"):
            self.counts["Waits"] += 1
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        result = func(*args, **kwargs)
        if name == "_to_copy" and not is_meta and result.is_meta:
            self.counts["Copies in"] += 1
        elif not func.is_view and any(map(_is_on_device, [result, *args])):
            self.counts["Operations"] += 1
        return result


def _is_on_device(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else value
    return torch.is_tensor(first) and first.is_meta


def fused_attention(query: Any, key: Any, value: Any, mask: Any, rate: float) -> Any:
    """One operation, as on a GPU. The `meta` device would spell it out."""
    bias = mask.to(query.dtype).expand(*query.shape[:-1], -1)
    return torch.ops.aten._scaled_dot_product_efficient_attention(
        query, key, value, bias, True, rate
    )[0]


def fused_dropout(values: Any, rate: float) -> Any:
    return torch.native_dropout(values, rate, True)[0]


def shapes(trainer: ResumableTrainer) -> int:
    """Of a round's batches: the packed length, and the padded one."""
    found = set()
    for [batch] in trainer.groups_of_round(0):
        inputs = batch["tokens"]["tokens"]
        found.add(
            inputs["strip"].shape if "strip" in inputs else (batch.tokens, inputs["mask"].shape)
        )
    return len(found)


@patch("torch.nn.functional.scaled_dot_product_attention", fused_attention)
@patch("torch.nn.functional.dropout", fused_dropout)
def row(name: str, is_ours: bool) -> list[str]:
    with on_meta(config_of("all.jsonnet")) as trainer:
        trainer.callbacks.clear()
        trainer.data_loader.gives_strips = is_ours
        [batch] = first = next(trainer.groups_of_round(0))
        trainer.update(first)  # the optimiser makes its state
        trainer.updates_done = trainer.updates_of_round = trainer.data_loader.round = 0
        with Counting() as whole:
            if is_ours:
                trainer.run_updates(trainer.groups_of_round(0), 0)
            else:
                GradientDescentTrainer._train_epoch(trainer, 0)
        trainer.optimizer.zero_grad()
        with Counting() as passes:
            trainer.passes(batch, 1)
        each = {key: count / trainer.updates_per_round for key, count in whole.counts.items()}
        return [
            name,
            f"{each['Operations']:,.0f}",
            f"{passes.counts['Operations']:,}" if is_ours else "none",
            f"{each['Copies in']:.0f}",
            f"{each['Waits']:.2f}",
            f"{shapes(trainer)}",
        ]


def main() -> None:
    show_messages(quiet=True)
    with tempfile.TemporaryDirectory() as folder:
        stand_ins.use(Path(folder), stand_ins.LARGE | {"hidden_size": 32})
        rows = [
            row("AllenNLP's loop, on padded batches", is_ours=False),
            row("aeae's loop, on strips", is_ours=True),
        ]
    columns = ["An update", "Operations", "Of those, capturable", "Copies in", "Waits", "Shapes"]
    print_table(columns, rows)


if __name__ == "__main__":
    main()
