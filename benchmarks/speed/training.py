"""Training and prediction speed beside transformers and the paper's own stack.

Each contender runs in a new process. `stock.jsonnet` runs with our loader and memory settings.
On a CPU, bf16 gains only 1.4 to 1.5 times, because the products are then about half of an update:
casting takes about a quarter, and AdamW an eighth. In prediction, batches are sorted and have
little padding to skip, so that without oneDNN only the shorter last layer gains anything.

In the LoRA parts, aeae and the Trainer get the same pairs, batch size, learning rate and adapters.
Accuracy comes from one seed, so on 1,000 dev pairs a difference of 0.03 may be chance. Memory is
the whole process's peak. The gain is mostly from skipping padding, and so is smaller on SNLI, whose
pairs are of like length.
"""

import argparse
import json
import math
import multiprocessing
import os
import resource
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import aeae.predictors  # isort: skip
import torch
from allennlp.common import Params
from allennlp.training.callbacks import TrainerCallback

from aeae.formats import Examples
from aeae.formats.files import read_json
from aeae.inference.files import read_inputs
from aeae.modeling.devices import cpu_has_bf16, reuse_freed_memory
from aeae.modeling.lora import LEARNING_RATE, Lora
from aeae.modeling.readers import NliReader
from aeae.system.console import show_messages
from aeae.training.config import Config, read_config
from aeae.training.run import train_job
from aeae.training.trainer import READ_EVERY_ON_A_GPU
from aeae.training.workers import Job
from benchmarks.commands import ROOT, print_table
from benchmarks.speed import peers
from benchmarks.speed.timing import interleaved, print_contest, ratio, spread

CONFIGS = ROOT / "training_config"
# 400 pairs, in the proportions of the full corpora.
COUNTS = {"snli": 199, "mnli": 142, "anli-r1": 6, "anli-r2": 17, "anli-r3": 36}
TIMES = 8 if peers.ON_GPU else 1
MIX = [{"corpus": corpus, "count": TIMES * count} for corpus, count in COUNTS.items()]
PAIRS = TIMES * sum(COUNTS.values())
TIMED_UPDATES = PAIRS // 8 - peers.WARM_UP

FULL_RATE = 5e-5
"""For all the weights, in a run as short as these. The recipe's rate is for 62,500 updates."""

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


def _quietly(job: Callable[[], Any]) -> Any:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return job()


def in_new_process(job: Callable[[], Any], failed: Any = math.nan) -> Any:
    """So that no contender inherits another's memory or settings."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["aeae.predictors", "aeae.training", "benchmarks.speed.peers"])
    with ProcessPoolExecutor(1, context) as pool:
        result = pool.submit(_quietly, job)
        if fault := result.exception():  # the others' times are still worth having
            traceback.print_exception(fault)
        return failed if fault else result.result()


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


@dataclass(frozen=True)
class Task:
    """One pass over `mix`, with the same data and settings for us and for the Trainer."""

    title: str
    mix: list[dict[str, Any]]
    dev: list[dict[str, Any]] | None
    batch_size: int
    precision: str = "bf16" if peers.ON_GPU or cpu_has_bf16() else "float32"

    @property
    def timed_updates(self) -> int:
        pairs = sum(entry["count"] for entry in self.mix)
        return math.ceil(pairs / self.batch_size) - peers.WARM_UP

    def ours(self, lora: dict[str, Any] | None) -> tuple[float, float | None]:
        """The seconds of its updates, and its dev accuracy."""
        overrides = {
            "train_data_path": self.mix,
            "validation_data_path": self.dev,
            "model.lora": lora,
            "data_loader.batch_size": self.batch_size,
            "data_loader.examples_per_round": None,
            "trainer.num_epochs": 1,
            "trainer.optimizer.lr": LEARNING_RATE if lora else FULL_RATE,
            "trainer.learning_rate_scheduler.cut_frac": 0.1,
            "trainer.precision": self.precision,
            "trainer.callbacks": ["stopwatch"],
        }
        with (
            patch.dict(os.environ, AEAE_ENCODER=encoder(), AEAE_EXAMPLES="", AEAE_SEED="0"),
            tempfile.TemporaryDirectory() as folder,
        ):
            train_job(
                Job(read_config(CONFIGS / "all.jsonnet", json.dumps(overrides)), Path(folder))
            )
            metrics = read_json(Path(folder, "metrics.json"))
        return Stopwatch.seconds, metrics.get("best_validation_accuracy")

    def contenders(self, grouped: bool) -> dict[str, Callable[[], tuple[float, float | None]]]:
        reader, lora = NliReader(encoder(), seed=0), Lora().model_dump()
        pairs, dev = (
            reader.read_mix(mix).examples if mix else None for mix in (self.mix, self.dev)
        )
        peer = partial(peers.train_and_score, encoder(), pairs, dev, self.precision == "bf16")
        peer = partial(peer, lora=lora, batch_size=self.batch_size, rate=LEARNING_RATE, warm_up=0.1)
        jobs = {
            "aeae, LoRA": partial(self.ours, lora),
            "aeae, all weights": partial(self.ours, None),
            "Trainer with peft": peer,
        }
        return (
            jobs | {"Trainer with peft, grouped by length": partial(peer, grouped=True)}
            if grouped
            else jobs
        )


def _with_memory(
    job: Callable[[], tuple[float, float | None]],
) -> tuple[float, float | None, float]:
    """And the process's peak, in GB."""
    return *job(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def compare_lora(task: Task, repeats: int) -> bool:
    """Whether every contender finished. Where there is dev, the runs are long, and so fewer."""
    jobs = task.contenders(grouped=task.dev is None)
    times: dict[str, list[float]] = {name: [] for name in jobs}
    others = {}
    for _, (name, job) in product(range(repeats), jobs.items()):
        seconds, accuracy, memory = in_new_process(partial(_with_memory, job), [math.nan] * 3)
        times[name].append(1000 * seconds / task.timed_updates)
        others[name] = [f"{memory:.2f}", *([f"{accuracy:.3f}"] if task.dev else [])]
        print(f"{name}: {seconds:.1f}", file=sys.stderr)
    columns = [f"{task.title}, in {task.precision}", "ms an update", "Relative to the first"]
    columns += ["Peak GB", *["Dev accuracy"] * bool(task.dev)]
    first = next(iter(times.values()))
    print_table(
        columns,
        ([name, spread(own), ratio(own, first), *others[name]] for name, own in times.items()),
    )
    return not math.isnan(sum(map(sum, times.values())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["full", "lora", "lora-accuracy"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3, help="of all but lora-accuracy")
    parser.add_argument("--pairs", type=int, default=4000, help="that lora-accuracy trains on")
    args = parser.parse_args()
    show_messages(quiet=True)
    snli = [{"corpus": "snli", "count": args.pairs}]
    dev = [{"corpus": "snli/dev", "count": args.pairs // 4}]
    comparisons = {
        "full": partial(compare, args.repeats),
        "lora": partial(compare_lora, Task("The `all` mix", MIX, None, 8), args.repeats),
        "lora-accuracy": partial(compare_lora, Task("SNLI", snli, dev, 16), repeats=1),
    }
    finished = [comparisons[part]() for part in args.parts]
    sys.exit(not all(finished))


if __name__ == "__main__":
    main()
