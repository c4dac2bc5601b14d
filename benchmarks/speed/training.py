"""Training and prediction speed beside transformers and the paper's own stack."""

import argparse
import json
import math
import multiprocessing
import os
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import aeae.predictors  # isort: skip
import torch
from allennlp.common import Params
from allennlp.training.callbacks import TrainerCallback

from aeae.formats import Examples
from aeae.inference.files import read_inputs
from aeae.modeling.devices import cpu_has_bf16, reuse_freed_memory
from aeae.modeling.readers import NliReader
from aeae.system.console import show_messages
from aeae.training.config import Config, read_config
from aeae.training.run import train_job
from aeae.training.trainer import READ_EVERY_ON_A_GPU
from aeae.training.workers import Job
from benchmarks.commands import ROOT
from benchmarks.speed import peers
from benchmarks.speed.timing import interleaved, print_contest, ratio

CONFIGS = ROOT / "training_config"
# 400 pairs, in the proportions of the full corpora.
COUNTS = {"snli": 199, "mnli": 142, "anli-r1": 6, "anli-r2": 17, "anli-r3": 36}
TIMES = 8 if peers.ON_GPU else 1
MIX = [{"corpus": corpus, "count": TIMES * count} for corpus, count in COUNTS.items()]
PAIRS = TIMES * sum(COUNTS.values())
TIMED_UPDATES = PAIRS // 8 - peers.WARM_UP

Jobs = dict[str, Callable[[], float]]


def encoder() -> str:
    return os.environ.get("AEAE_ENCODER") or "distilbert/distilroberta-base"


@TrainerCallback.register("stopwatch", exist_ok=True)
class Stopwatch(TrainerCallback):
    """From the end of the warm-up to the end of the last update."""

    seconds = 0.0

    def on_start(self, *args: Any, **kwargs: Any) -> None:
        self.start = peers.now()

    def on_batch(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        if trainer.updates_done == peers.WARM_UP:
            self.start = peers.now()
        if trainer.updates_done == trainer.planned_updates:
            Stopwatch.seconds = peers.now() - self.start


def config_of(name: str, **trainer: Any) -> Config:
    """For one pass over the mix."""
    overrides = {"train_data_path": MIX, "validation_data_path": None}
    overrides |= {f"trainer.{key}": value for key, value in trainer.items()}
    with patch.dict(os.environ, AEAE_ENCODER=encoder(), AEAE_EXAMPLES=str(PAIRS), AEAE_SEED="0"):
        return read_config(CONFIGS / name, json.dumps(overrides)).as_dict(quiet=True)


def train_through(name: str, **trainer: Any) -> float:
    as_without_callbacks = {"read_every": READ_EVERY_ON_A_GPU if peers.ON_GPU else 1}
    config = config_of(name, callbacks=["stopwatch"], **as_without_callbacks, **trainer)
    with tempfile.TemporaryDirectory() as folder:
        train_job(Job(Params(config), Path(folder)))
    return Stopwatch.seconds


def trainers(precision: str, pairs: Examples) -> Jobs:
    """Ours comes first, and the others are measured against it."""
    ours = partial(train_through, "all.jsonnet", precision=precision)
    peer = partial(peers.train, encoder(), pairs, bf16=precision == "bf16")
    jobs: Jobs = {"aeae, captured": partial(ours, capture=True)} if peers.ON_GPU else {}
    jobs |= {"aeae": ours, "Trainer, default batching": peer}
    if peers.ON_GPU:
        jobs["Trainer, without cuDNN's attention"] = partial(peer, cudnn=False)
    jobs["Trainer, grouped by length"] = partial(peer, grouped=True, cudnn=False)
    if precision == "float32":
        jobs["`stock.jsonnet`"] = partial(train_through, "stock.jsonnet")
    return jobs


def predict(folder: str, pairs: Examples) -> float:
    predictor = aeae.predictors.load_predictor(folder)
    reuse_freed_memory()
    start = peers.now()
    predictor.predict_all(pairs)
    return peers.now() - start


def _quietly(job: Callable[[], float]) -> float:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return job()


def in_new_process(job: Callable[[], float]) -> float:
    """So that no contender inherits another's memory or settings."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["aeae.predictors", "aeae.training", "benchmarks.speed.peers"])
    with ProcessPoolExecutor(1, context) as pool:
        result = pool.submit(_quietly, job)
        if fault := result.exception():  # the others' times are still worth having
            traceback.print_exception(fault)
        return math.nan if fault else result.result()


def save_classifier(folder: str, reader: NliReader) -> None:
    names = dict(enumerate(["entailment", "neutral", "contradiction"]))
    classifier = peers.AutoModelForSequenceClassification.from_pretrained(encoder(), id2label=names)
    classifier.save_pretrained(folder)
    reader.tokenizer.tokenizer.save_pretrained(folder)


def compare(repeats: int) -> bool:
    """Whether every contender finished."""
    reader = NliReader(encoder(), seed=0)
    pairs = reader.read_mix(MIX).examples
    chaos = read_inputs(["chaos-snli", "chaos-mnli"], None).examples
    precisions = ["float32"] * (not peers.ON_GPU) + ["bf16"] * (peers.ON_GPU or cpu_has_bf16())
    with tempfile.TemporaryDirectory() as folder:
        save_classifier(folder, reader)
        contests = {
            f"Training in {precision}": trainers(precision, pairs) for precision in precisions
        }
        contests["Predicting"] = {
            "aeae": partial(predict, folder, chaos),
            "transformers, sorted": partial(peers.predict, folder, chaos),
        }
        jobs = {
            f"{contest}: {name}": partial(in_new_process, job)
            for contest, own in contests.items()
            for name, job in own.items()
        }
        seconds = interleaved(jobs, repeats)
    device = torch.cuda.get_device_name() if peers.ON_GPU else f"{torch.get_num_threads()} threads"
    print(f"{encoder()}, {TIMED_UPDATES} timed updates, {device}\n")
    for contest, own in contests.items():
        times = {name: seconds[f"{contest}: {name}"] for name in own}
        if contest == "Predicting":
            print_contest(contest, "Seconds", times)
        else:
            print_contest(contest, "ms an update", times, 1000 / TIMED_UPDATES)
    if len(precisions) > 1:
        gain = ratio(*(seconds[f"Training in {precision}: aeae"] for precision in precisions))
        print(f"aeae is {gain} times as fast in bf16 as in float32.")
    return not math.isnan(sum(map(sum, seconds.values())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    show_messages(quiet=True)
    sys.exit(not compare(parser.parse_args().repeats))


if __name__ == "__main__":
    main()
