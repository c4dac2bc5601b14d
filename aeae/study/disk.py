"""How much disk a study's unfinished runs need."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from transformers import AutoModel

from aeae.formats import InputError
from aeae.modeling.encoders import load_config, loading
from aeae.study.planned import Run
from aeae.system.warnings import warn

_COPIES_IN_TRAINING = 7
"""Of the weights: the best, and two checkpoints of three, as one replaces the other."""


@dataclass(frozen=True)
class Disk:
    """In bytes: what each run's folder may yet grow by in training, and once it is finished."""

    growth: list[tuple[int, int]]
    free: int

    @classmethod
    def of(cls, runs: Sequence[Run], folder: Path, drop_weights: bool) -> "Disk":
        weights, folder = cache(_weights), folder.absolute()

        def growth(run: Run) -> tuple[int, int]:
            size = 0 if run.folder.is_trained else weights(run.config["dataset_reader"]["encoder"])
            held = sum(file.stat().st_size for file in run.folder.model.glob("*.th"))
            kept = 0 if drop_weights else size
            return max(_COPIES_IN_TRAINING * size - held, 0), max(kept - held, 0)

        there = next(path for path in (folder, *folder.parents) if path.exists())
        return cls(list(map(growth, runs)), shutil.disk_usage(there).free)

    def peak(self, at_once: int) -> int:
        """With the hungriest runs in training, and the others finished."""
        more = sorted((training - finished for training, finished in self.growth), reverse=True)
        return sum(finished for _, finished in self.growth) + sum(more[:at_once])

    def describe(self, at_once: int) -> str:
        verdict = " That is too little." if self.peak(at_once) > self.free else ""
        return (
            f"With {min(at_once, len(self.growth))} at a time, the runs need up to "
            f"{gigabytes(self.peak(at_once))} of disk, and {gigabytes(self.free)} is free.{verdict}"
        )

    def check(self, at_once: int | None) -> None:
        """None leaves it to a cluster, which may start one run at a time or all of them."""
        least, most = (at_once, at_once) if at_once else (1, len(self.growth))
        advice = "Make room, or use --drop-weights or fewer --jobs."
        if self.peak(least) > self.free:
            raise InputError(f"{self.describe(least)} {advice}")
        if self.peak(most) > self.free:
            warn(f"{self.describe(most)} {advice}")


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def _weights(encoder: str) -> int:
    with loading(encoder), torch.device("meta"):
        model = AutoModel.from_config(load_config(encoder), trust_remote_code=False)
    return 4 * model.num_parameters()
