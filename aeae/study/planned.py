"""One run as a plan has it: what it trains on and predicts, and how large it is."""

from dataclasses import dataclass
from typing import Any

from aeae.formats import InputError
from aeae.study.design import Condition
from aeae.study.folds import Fold
from aeae.study.runs import RunFolder
from aeae.study.sets import DevSet, ItemSet
from aeae.training.config import Config
from aeae.training.updates import updates_per_round


@dataclass(frozen=True)
class Size:
    """`seen` and `updates` are upper limits if the run `selects` its best round."""

    rows: int
    seen: int
    updates: int
    dev: int
    selects: bool


@dataclass(frozen=True)
class Run:
    """`first_name` is what the condition was called when the run's folder was made.

    `sample` holds the texts of some of its training rows. A run with a `fold` predicts only that.
    """

    condition: Condition
    seed: int
    config: Config
    size: Size
    dev: DevSet
    sets: list[ItemSet]
    folder: RunFolder
    first_name: str
    sample: list[tuple[str, ...]]
    fold: Fold | None = None

    def __str__(self) -> str:
        return f"{self.condition.title}, seed {self.seed}{f', {self.fold}' if self.fold else ''}"

    @property
    def finished(self) -> bool:
        return all(self.folder.has_predicted(one.file_name) for one in self.sets)


def size_of(config: Config, rows: int, dev: int, selects: bool) -> Size:
    loader, trainer = config["data_loader"], config["trainer"]
    numbers: list[Any] = [
        loader.get("examples_per_round") or rows,
        loader.get("batch_size"),
        trainer.get("num_gradient_accumulation_steps", 1),
        trainer.get("num_epochs"),
    ]
    if not all(type(number) is int and number > 0 for number in numbers):
        raise InputError("The batch size, and the size and number of rounds, must be at least 1.")
    each, batch, accumulated, rounds = numbers
    return Size(
        rows, each * rounds, updates_per_round(each, batch, accumulated) * rounds, dev, selects
    )
