"""What a study's unfinished runs would cost in time, memory and disk."""

import json
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress, groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from aeae.analysis.tables import Row, Table
from aeae.formats import Examples, InputError
from aeae.modeling.devices import autocast
from aeae.modeling.encoders import load_config, loading
from aeae.study.plan import Run, named_in_errors
from aeae.system.console import without_messages
from aeae.system.warnings import gathering, warn
from aeae.training.config import DEV, TRAIN
from aeae.training.trainer import ResumableTrainer
from aeae.training.workers import started_trainer

# isort: split
from allennlp.common.util import peak_cpu_memory

logger = logging.getLogger(__name__)

_UPDATES_ON_A_CPU, _UPDATES_ON_A_GPU = 4, 25
_ITEMS_TO_SCORE = 32
_SECONDS_TO_START = 10
"""For a worker to import torch. It is not timed, since this process has imported that already."""
_COPIES_IN_TRAINING = 7
"""Of the weights: the best, and two checkpoints of three, as one replaces the other."""
_COPIES_WITH_LORA = 3
"""Frozen weights have no state in the optimiser. The adapters' own size is left out."""


@dataclass(frozen=True)
class Speed:
    """Seconds for loading the model, an update, a checkpoint less the disk's part, a dev item and
    a predicted item.

    `gpu_memory` is in bytes, and 0 on a CPU. With `encodes_once`, an update is the head's alone.
    """

    load: float
    update: float
    checkpoint: float
    dev_item: float
    predicted_item: float
    device: str
    precision: str
    gpu_memory: int
    encodes_once: bool = False


def seconds(run: Run, speed: Speed) -> float:
    """If it does not stop early. Its worker loads the model to train it, and again to predict."""
    size, rounds = run.size, run.config["trainer"]["num_epochs"]
    dev = size.selects * size.dev
    encoded = size.rows + dev if speed.encodes_once else rounds * dev
    training = size.updates * speed.update + rounds * speed.checkpoint + encoded * speed.dev_item
    predicting = sum(len(items.examples) for items in run.unpredicted) * speed.predicted_item
    if run.folder.is_trained:
        return _SECONDS_TO_START + speed.load + predicting
    return _SECONDS_TO_START + 2 * speed.load + training + predicting


def estimate(runs: Sequence[Run]) -> str:
    """A table and a few sentences, from a few timed updates of each condition."""
    rows, speeds, total = [], [], 0.0
    for title, group in groupby(runs, lambda run: run.condition.title):
        seeds = list(group)
        logger.info(f"Timing {title}.")
        with named_in_errors(seeds[0].condition), without_messages(), gathering() as warnings:
            speeds.append(speed := _measured(seeds[0]))
        for warning in warnings:  # each once, however many conditions give it
            warn(warning)
        own = [seconds(run, speed) for run in seeds]
        total += sum(own)
        cells = [speed.precision, f"{speed.update:.3f}", _hours(max(own))]
        cells += [str(len(own)), _hours(sum(own))]
        rows.append(Row(title, cells))
    columns = ["Precision", "Seconds an update", "Hours a run", "Runs left", "Hours"]
    devices = " and ".join(dict.fromkeys(speed.device for speed in speeds))
    table = Table("cost", f"Estimated time on {devices}", columns, rows)
    memory = f"{_gigabytes(peak_cpu_memory()[0])} of memory"
    if on_gpu := max(speed.gpu_memory for speed in speeds):
        memory += f" and {_gigabytes(on_gpu)} on its GPU"
    return (
        f"{table.to_text()}\n\n"
        f"That is about {_hours(total)} hours, one run after another, if none stops early.\n"
        f"A run takes about {memory}, and more for a batch of long items."
    )


def _measured(run: Run) -> Speed:
    """On texts as long as the run's, and on the device that it would take.

    Every part is built, so this finds the faults in its config too.
    """
    config = run.config
    on_gpu = torch.cuda.is_available() and config["trainer"].get("cuda_device") != -1
    accumulated = config["trainer"].get("num_gradient_accumulation_steps", 1)
    updates = _UPDATES_ON_A_GPU if on_gpu else _UPDATES_ON_A_CPU
    sample = _typical(run.sample, updates * accumulated * config["data_loader"]["batch_size"])
    labels = max((items.examples.labels for items in run.sets), key=len)
    predicted = Examples.concatenate([items.examples.with_labels(labels) for items in run.sets])
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        apart = replace(sample.take(np.array([0])), texts=[("dev", *sample.texts[0][1:])])
        train = _write_votes(sample, Path(scratch, "train.jsonl"))
        dev = _write_votes(apart, Path(scratch, "dev.jsonl"))
        on_the_sample = config | {
            TRAIN.data_key: train,
            DEV.data_key: dev if run.size.selects else None,
            TRAIN.reader_key: config[TRAIN.reader_key] | {"examples": None},
            "data_loader": config["data_loader"] | {"examples_per_round": None},
        }
        start = time.perf_counter()
        with started_trainer(on_the_sample) as trainer:
            return _timed(trainer, time.perf_counter() - start, run.dev.examples, predicted)


def _typical(items: Examples, count: int) -> Examples:
    """From the middles of `count` equal parts, in order of length."""
    order = np.argsort([sum(map(len, texts)) for texts in items.texts], kind="stable")
    return items.take(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])


def _write_votes(items: Examples, file: Path) -> str:
    """Made-up ones, for every label. Returns the file's path."""
    with file.open("w") as lines:
        for item, offered in enumerate(items.offered):
            votes = dict.fromkeys(compress(items.labels, offered), 1) | {items.labels[0]: 2}
            print(json.dumps({"uid": item, **items.record(item), "votes": votes}), file=lines)
    return str(file)


def _timed(trainer: ResumableTrainer, load: float, dev: Examples, predicted: Examples) -> Speed:
    device, model = trainer.cuda_device, trainer.model
    on_gpu = device.type == "cuda"

    def seconds_each(work: Callable[[Any], object], inputs: Sequence[Any]) -> float:
        start = time.perf_counter()
        for value in inputs:
            work(value)
        if on_gpu:
            torch.cuda.synchronize(device)
        return (time.perf_counter() - start) / len(inputs)

    def seconds_an_item(items: Examples, precision: str) -> float:
        encoded = trainer.data_loader.reader.tokenizer.encode_items(
            _typical(items, _ITEMS_TO_SCORE)
        )
        # A model that pads is given batches of like length, as it is in a real set.
        size = _ITEMS_TO_SCORE if getattr(model, "packed", False) or on_gpu else 4
        batches = [encoded.inputs(rows, device) for rows in encoded.by_length(size)]
        with torch.no_grad(), autocast(precision, device):
            for _ in range(1 + on_gpu):  # a GPU first warms up
                each = seconds_each(lambda batch: model(**batch), batches)
        return each * len(batches) / _ITEMS_TO_SCORE

    trainer.callbacks.clear()  # they expect a run that has started
    model.train()
    groups = list(trainer.groups_of_round(0))
    seconds_each(trainer.update, groups if on_gpu else groups[:1])  # to warm up
    update = seconds_each(trainer.update, groups)
    state = [model.state_dict(), trainer.optimizer.state_dict()]
    checkpoint = seconds_each(partial(torch.save, f=os.devnull), [state])
    model.eval()
    return Speed(
        load,
        update,
        checkpoint,
        seconds_an_item(dev, trainer.precision),
        seconds_an_item(predicted, "float32"),
        torch.cuda.get_device_name(device) if on_gpu else f"{torch.get_num_threads()} CPU threads",
        trainer.precision,
        torch.cuda.max_memory_reserved(device) if on_gpu else 0,
        trainer.data_loader.vectors is not None,
    )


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
            copies = _COPIES_WITH_LORA if "lora" in run.config["model"] else _COPIES_IN_TRAINING
            return max(copies * size - held, 0), max(kept - held, 0)

        there = next(path for path in (folder, *folder.parents) if path.exists())
        return cls(list(map(growth, runs)), shutil.disk_usage(there).free)

    def peak(self, at_once: int) -> int:
        """With the hungriest runs in training, and the others finished."""
        more = sorted((training - finished for training, finished in self.growth), reverse=True)
        return sum(finished for _, finished in self.growth) + sum(more[:at_once])

    def describe(self, at_once: int) -> str:
        peak = self.peak(at_once)
        verdict = " That is too little." if peak > self.free else ""
        return (
            f"With {min(at_once, len(self.growth))} at a time, the runs need up to "
            f"{_gigabytes(peak)} of disk, and {_gigabytes(self.free)} is free.{verdict}"
        )

    def check(self, at_once: int | None) -> None:
        """None leaves it to a cluster, which may start one run at a time or all of them."""
        least, most = (at_once, at_once) if at_once else (1, len(self.growth))
        advice = "Make room, or use --drop-weights or fewer --jobs."
        if self.peak(least) > self.free:
            raise InputError(f"{self.describe(least)} {advice}")
        if self.peak(most) > self.free:
            warn(f"{self.describe(most)} {advice}")


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def _weights(encoder: str) -> int:
    with loading(encoder), torch.device("meta"):
        model = AutoModel.from_config(load_config(encoder), trust_remote_code=False)
    return 4 * model.num_parameters()


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.01 else "<0.01"
