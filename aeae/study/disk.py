"""How much disk a study's unfinished runs need."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from transformers import AutoModel

from aeae.archives.names import ARCHIVE
from aeae.encoders import load_config, loading
from aeae.formats import InputError
from aeae.study.plan import Run

logger = logging.getLogger(__name__)

_COPIES_IN_TRAINING = 7
"""Of the weights: the best, and two checkpoints of three, as one replaces the other."""


@dataclass(frozen=True)
class Disk:
    """In bytes. The runs' folders `hold` some already."""

    weights: list[int]
    hold: int
    free: int
    drop_weights: bool

    @classmethod
    def of(cls, runs: Sequence[Run], folder: Path, drop_weights: bool) -> "Disk":
        weights, folder = cache(_weights), folder.absolute()
        runs = [run for run in runs if not (run.folder.model / ARCHIVE).is_file()]
        files = [file for run in runs for file in run.folder.model.glob("*") if file.is_file()]
        there = next(path for path in (folder, *folder.parents) if path.exists())
        return cls(
            sorted(
                (weights(run.config["dataset_reader"]["encoder"]) for run in runs), reverse=True
            ),
            sum(file.stat().st_size for file in files),
            shutil.disk_usage(there).free,
            drop_weights,
        )

    def peak(self, at_once: int) -> int:
        """With the largest runs in training, and the others' archives kept."""
        kept = 0 if self.drop_weights else sum(self.weights[at_once:])
        return max(_COPIES_IN_TRAINING * sum(self.weights[:at_once]) + kept - self.hold, 0)

    def describe(self, at_once: int) -> str:
        return (
            f"With {min(at_once, len(self.weights))} at a time, the runs need up to "
            f"{gigabytes(self.peak(at_once))} of disk, and {gigabytes(self.free)} is free."
        )

    def check(self, at_once: int | None) -> None:
        """None leaves it to a cluster, which may start one run at a time or all of them."""
        least, most = (at_once, at_once) if at_once else (1, len(self.weights))
        advice = "Make room, or use --drop-weights or fewer --jobs."
        if self.peak(least) > self.free:
            raise InputError(f"{self.describe(least)} {advice}")
        if self.peak(most) > self.free:
            logger.warning(f"{self.describe(most)} {advice}")


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def _weights(encoder: str) -> int:
    with loading(encoder), torch.device("meta"):
        model = AutoModel.from_config(load_config(encoder), trust_remote_code=False)
    return 4 * model.num_parameters()
