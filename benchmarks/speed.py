"""Training and prediction speed beside transformers and the paper's own stack.

Training is in the precision that we use by default: bf16 on a GPU, and float32 on a CPU.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import aeae.predictors  # isort: skip
import torch
from allennlp.training.callbacks import TrainerCallback

from aeae.console import show_messages
from aeae.dataset_readers import NliReader
from aeae.devices import reuse_freed_memory
from aeae.formats import Pairs
from aeae.inference.files import read_inputs
from aeae.training.config import read_config
from aeae.training.run import train
from aeae.training.workers import Job
from benchmarks import peers
from benchmarks.timing import interleaved, spread

ENCODER = os.environ.get("AEAE_ENCODER") or "distilbert/distilroberta-base"
CONFIGS = Path(__file__).parent.parent / "training_config"
# 400 pairs, in the proportions of the full corpora.
COUNTS = {"snli": 199, "mnli": 142, "anli-r1": 6, "anli-r2": 17, "anli-r3": 36}
TIMES = 4 if peers.ON_GPU else 1  # or a GPU would be timed while it warms up
MIX = [{"corpus": corpus, "count": TIMES * count} for corpus, count in COUNTS.items()]

OURS, PREDICT = "Training: aeae", "Predicting: aeae"


@TrainerCallback.register("stopwatch", exist_ok=True)
class Stopwatch(TrainerCallback):
    """From the trainer's start to the end of its last update, tokenising included."""

    seconds = 0.0

    def on_start(self, *args: Any, **kwargs: Any) -> None:
        self.start = peers.now()

    def on_batch(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        if trainer.updates_done == trainer.planned_updates:
            Stopwatch.seconds = peers.now() - self.start


def train_through(config: str) -> float:
    examples = sum(entry["count"] for entry in MIX)
    os.environ.update(AEAE_ENCODER=ENCODER, AEAE_EXAMPLES=str(examples), AEAE_SEED="0")
    overrides = {
        "train_data_path": MIX,
        "validation_data_path": None,
        "trainer.callbacks": ["stopwatch"],
    }
    with tempfile.TemporaryDirectory() as folder:
        params = read_config(CONFIGS / config, json.dumps(overrides))
        train(Job(params, Path(folder)))
    return Stopwatch.seconds


def predict(folder: str, pairs: Pairs) -> float:
    predictor = aeae.predictors.load_predictor(folder)
    reuse_freed_memory()
    start = peers.now()
    predictor.predict_pairs(pairs)
    return peers.now() - start


def matmul_peak() -> float:
    """GFLOP/s: the best that any of several large products reaches."""
    best = 0.0
    for size in (768, 1536, 2304):
        left, right, out = torch.randn(3, size, size)
        for _ in range(10):
            start = peers.now()
            torch.mm(left, right, out=out)
            best = max(best, 2 * size**3 / (peers.now() - start) / 1e9)
    return best


def forward_gflop(reader: NliReader, pairs: Pairs) -> float:
    """What we multiply: every layer but the last on all tokens, and the last on first tokens."""
    texts = list(zip(pairs.premises, pairs.hypotheses, strict=True))
    config, lengths = reader.tokenizer.config, reader.tokenizer.encode(texts).lengths
    width, layers = config.hidden_size, config.num_hidden_layers - 1
    per_token = 2 * (4 * width**2 + 2 * width * config.intermediate_size)
    attention = 4 * width * int((lengths**2).sum())
    return (layers * (per_token * int(lengths.sum()) + attention) + per_token * len(pairs)) / 1e9


def _quietly(job: Callable[[], float]) -> float:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return job()


def in_new_process(job: Callable[[], float]) -> float:
    """So that no contender inherits another's memory or settings."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["aeae.predictors", "aeae.training", "benchmarks.peers"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_quietly, job).result()


def save_classifier(folder: str, reader: NliReader) -> None:
    names = dict(enumerate(["entailment", "neutral", "contradiction"]))
    classifier = peers.AutoModelForSequenceClassification.from_pretrained(ENCODER, id2label=names)
    classifier.save_pretrained(folder)
    reader.tokenizer.tokenizer.save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    show_messages(quiet=True)
    reader = NliReader(ENCODER, seed=0)
    pairs = Pairs.of(reader.read_mix(MIX).examples)
    chaos = Pairs.of(read_inputs(["chaos-snli", "chaos-mnli"], None).examples)
    with tempfile.TemporaryDirectory() as folder:
        save_classifier(folder, reader)
        jobs = {
            **({} if peers.ON_GPU else {"peak": matmul_peak}),
            OURS: partial(train_through, "all.jsonnet"),
            "Training: Trainer, grouped by length": partial(peers.train, ENCODER, pairs, True),
            "Training: Trainer, default batching": partial(peers.train, ENCODER, pairs, False),
            "Training: `stock.jsonnet`": partial(train_through, "stock.jsonnet"),
            PREDICT: partial(predict, folder, chaos),
            "Predicting: transformers, sorted": partial(peers.predict, folder, chaos),
        }
        seconds = interleaved({k: partial(in_new_process, job) for k, job in jobs.items()}, repeats)
    peak = max(seconds.pop("peak", [0]))
    device = torch.cuda.get_device_name() if peers.ON_GPU else f"{torch.get_num_threads()} threads"
    print(f"{ENCODER}, {len(pairs):,} training pairs, {device}\n")
    print("| Work | Seconds | Times ours |\n| :-- | --: | --: |")
    for name, times in seconds.items():
        ours = seconds[OURS if name.startswith("Training") else PREDICT]
        ratios = [theirs / own for theirs, own in zip(times, ours, strict=True)]
        print(f"| {name} | {spread(times)} | {'' if times is ours else spread(ratios, 2)} |")
    if peak:
        work = {OURS: 3 * forward_gflop(reader, pairs), PREDICT: forward_gflop(reader, chaos)}
        for name, gflop in work.items():
            share = gflop / statistics.median(seconds[name]) / peak
            print(f"\n{name} reaches {share:.0%} of the peak of {peak:.0f} GFLOP/s.")


if __name__ == "__main__":
    main()
