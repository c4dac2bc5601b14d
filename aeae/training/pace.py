"""How fast a config trains and predicts on this machine, from a few updates."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from aeae.modeling.devices import autocast
from aeae.modeling.encoding import Texts
from aeae.training.config import DEV, TRAIN, Config, config_labels
from aeae.training.rehearsal import started_trainer
from aeae.training.trainer import ResumableTrainer

_UPDATES_ON_A_CPU, _UPDATES_ON_A_GPU = 4, 25
_ITEMS_TO_SCORE = 32


@dataclass(frozen=True)
class Pace:
    """Seconds for an update, a checkpoint less the disk's part, a dev item and a predicted item.

    `gpu_memory` is in bytes, and 0 on a CPU. With `encodes_once`, an update is the head's alone.
    """

    update: float
    checkpoint: float
    dev_item: float
    predicted_item: float
    device: str
    precision: str
    gpu_memory: int
    encodes_once: bool = False


def pace(config: Config, train: Texts, dev: Texts, predicted: Texts) -> Pace:
    """On texts that are as long as these, and on the device that the config would take."""
    on_gpu = torch.cuda.is_available() and config["trainer"].get("cuda_device") != -1
    accumulated = config["trainer"].get("num_gradient_accumulation_steps", 1)
    updates = _UPDATES_ON_A_GPU if on_gpu else _UPDATES_ON_A_CPU
    sample = _typical(train, updates * accumulated * config["data_loader"]["batch_size"])
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        own = _on(sample, config, Path(scratch) / "sample.jsonl")
        with started_trainer(own) as trainer:
            return _timed(trainer, dev, predicted)


def _typical(texts: Texts, count: int) -> Texts:
    """From the middles of `count` equal parts, in order of length."""
    ordered = sorted(texts, key=lambda item: sum(map(len, item)))
    return [ordered[int((at + 0.5) * len(ordered) / count)] for at in range(count)]


def _on(texts: Texts, config: Config, file: Path) -> Config:
    """The config, with these as its only data."""
    labels, names = config_labels(config), {1: ["text"], 2: ["premise", "hypothesis"]}
    rows = [
        dict(
            zip(names[len(item)], item, strict=True),
            uid=at,
            votes=dict.fromkeys(labels, 1) | {labels[0]: 2},
        )
        for at, item in enumerate(texts)
    ]
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return config | {
        TRAIN.data_key: str(file),
        DEV.data_key: None,
        TRAIN.reader_key: config[TRAIN.reader_key] | {"examples": None},
        "data_loader": config["data_loader"] | {"examples_per_round": None},
    }


def _timed(trainer: ResumableTrainer, dev: Texts, predicted: Texts) -> Pace:
    device, model = trainer.cuda_device, trainer.model
    on_gpu = device.type == "cuda"

    def seconds_each(work: Callable[[Any], object], inputs: Sequence[Any]) -> float:
        start = time.perf_counter()
        for one in inputs:
            work(one)
        if on_gpu:
            torch.cuda.synchronize(device)
        return (time.perf_counter() - start) / len(inputs)

    def seconds_an_item(texts: Texts, precision: str) -> float:
        encoded = trainer.data_loader.reader.tokenizer.encode(_typical(texts, _ITEMS_TO_SCORE))
        # A model that pads is given batches of like length, as it is in a real set.
        size = _ITEMS_TO_SCORE if getattr(model, "packed", False) or on_gpu else 4
        batches = [encoded.inputs(rows, device) for rows in encoded.by_length(size)]
        with torch.no_grad(), autocast(precision, device):
            times = [seconds_each(lambda one: model(**one), batches) for _ in range(1 + on_gpu)]
        return times[-1] / size

    trainer.callbacks.clear()  # they expect a run that has started
    model.train()
    groups = list(trainer.groups_of_round(0))
    seconds_each(trainer.update, groups if on_gpu else groups[:1])  # to warm up
    update = seconds_each(trainer.update, groups)
    state = [model.state_dict(), trainer.optimizer.state_dict()]
    checkpoint = seconds_each(partial(torch.save, f=os.devnull), [state])
    model.eval()
    return Pace(
        update,
        checkpoint,
        seconds_an_item(dev, trainer.precision),
        seconds_an_item(predicted, "float32"),
        torch.cuda.get_device_name(device) if on_gpu else f"{torch.get_num_threads()} CPU threads",
        trainer.precision,
        torch.cuda.max_memory_reserved(device) if on_gpu else 0,
        trainer.data_loader.vectors is not None,
    )
