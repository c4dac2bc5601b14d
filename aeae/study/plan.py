"""From a design to its runs: their configs, their sizes, and the folders that they belong in."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from allennlp.common import Params

from aeae.dataset_readers.mix import Mix, Shelf, Source, parse_sources, read_mix
from aeae.encoders import short_name
from aeae.formats import InputError
from aeae.formats.errors import listed
from aeae.formats.names import slug
from aeae.study.design import Condition, Design
from aeae.study.fingerprints import Fingerprints
from aeae.study.runs import RunFolder
from aeae.study.sets import EvaluationSet, ItemSet, dev_set, evaluation_set
from aeae.training.config import is_ours, resolved


@dataclass(frozen=True)
class Shared:
    """The rows of a `role`'s corpus that are items of another set too."""

    role: str
    corpus: str
    other: str
    by_id: int
    by_text: int
    either: int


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
    condition: str
    seed: int
    config: dict[str, Any]
    size: Size
    dev: ItemSet
    sets: list[ItemSet]
    folder: RunFolder

    def __str__(self) -> str:
        return f"{self.condition}, seed {self.seed}"

    @property
    def finished(self) -> bool:
        return all(self.folder.has_predicted(one.file_name) for one in self.sets)


class Plan:
    """Reads and checks all the data, and writes nothing but the files in `sets`."""

    def __init__(self, design: Design, folder: Path, sets: Path) -> None:
        self.design, self.folder, self.sets = design, folder, sets
        self.golds: list[EvaluationSet] = list(map(evaluation_set, design.evaluation))
        names = [slug(gold.name) for gold in self.golds]
        if len(set(names)) < len(names):
            raise InputError(
                f"Two evaluation sets have one name, among {listed(names)}. Rename one."
            )
        self.shared: list[Shared] = []
        self.data = {gold.data for gold in self.golds}
        self.runs: list[Run] = []
        self._shelf = Shelf()
        self._fingerprints = Fingerprints()
        for condition in design.conditions:
            try:
                self._add(condition)
            except InputError as error:
                raise InputError(f"In the condition {condition.name}: {error}") from None
        del self._shelf

    @property
    def encoders(self) -> list[str]:
        names = (run.config["dataset_reader"]["encoder"] for run in self.runs)
        return list(dict.fromkeys(map(short_name, names)))

    def _add(self, condition: Condition) -> None:
        config = _checked(condition.config)
        selects = condition.dev is None
        reader = config["validation_dataset_reader"]
        if reader.get("seed") is None:
            reader["seed"] = 0  # one dev set for all the seeds
        given = config["validation_data_path"] if selects else condition.dev
        entries = self._apart("dev", given, reader, list(self.golds))
        dev = dev_set(self._read(entries, reader).pairs)
        config["validation_data_path"] = entries if selects else None
        sets: list[ItemSet] = [*self.golds, dev]
        reader = config["dataset_reader"]
        config["train_data_path"] = self._apart("train", config["train_data_path"], reader, sets)
        rows = len(self._read(config["train_data_path"], reader).pairs)
        size = _size(config, rows, len(dev.pairs), selects)
        for seed in self.design.seeds:
            own = config | dict.fromkeys(("random_seed", "numpy_seed", "pytorch_seed"), seed)
            name = (
                f"{slug(condition.name)}-seed-{seed}-{self._fingerprints.of(condition.name, own)}"
            )
            folder = RunFolder(self.folder / "runs" / name)
            self.runs.append(Run(condition.name, seed, own, size, dev, sets, folder))

    def _apart(
        self, role: str, mix: Any, reader: dict[str, Any], others: list[ItemSet]
    ) -> list[dict[str, Any]]:
        """The mix's entries, each `without` the sets that it overlaps, unless overlap is kept."""
        entries = []
        for source in parse_sources(mix):
            file, data = self._shelf.read(source, reader.get("split", "train"))
            self.data.add(data)
            without = list(source.without)
            for other in others:
                overlap = file.overlap(other.comparable)
                counts = (
                    int(mask.sum()) for mask in (overlap.by_id, overlap.by_text, overlap.rows)
                )
                shared = Shared(role, data.name, other.name, *counts)
                self.shared += [shared] if shared.either and shared not in self.shared else []
                if shared.either and self.design.overlap == "exclude":
                    without.append(str(other.write(self.sets)))
            default = vars(Source(""))
            entry = vars(source) | {"without": without or ()}
            entries.append({key: value for key, value in entry.items() if value != default[key]})
        return entries

    def _read(self, entries: list[dict[str, Any]], reader: dict[str, Any]) -> Mix:
        caps = [reader[key] for key in ("examples", "max_instances") if reader.get(key) is not None]
        if not all(type(cap) is int and cap > 0 for cap in caps):
            raise InputError(f"Expected at least one example, found {caps[0]}.")
        split, seed = reader.get("split", "train"), reader.get("seed") or 0
        return read_mix(parse_sources(entries), split, seed, min(caps, default=None), self._shelf)


def _checked(config: dict[str, Any]) -> dict[str, Any]:
    params = Params(copy.deepcopy(config))
    if not is_ours(params):
        raise InputError('A study needs the trainer "resumable", as `recipe.config` gives it.')
    if config.get("train_data_path") is None:
        raise InputError("The config has no train_data_path.")
    if "distributed" in config or config["trainer"].get("cuda_device") not in (None, -1):
        raise InputError("A study gives each run one GPU. Leave out distributed and cuda_device.")
    config = resolved(params).as_dict(quiet=True)
    if not isinstance(config.get("data_loader"), dict):
        raise InputError("The config needs an object for data_loader.")
    for reader in (config["dataset_reader"], config["validation_dataset_reader"]):
        seed = reader.get("seed") or 0
        if not isinstance(reader.get("encoder"), str) or type(seed) is not int or seed < 0:
            raise InputError(
                "A reader needs an encoder, and any seed of its own is a whole number."
            )
    return config


def _size(config: dict[str, Any], rows: int, dev: int, selects: bool) -> Size:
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
    return Size(rows, each * rounds, math.ceil(each / batch / accumulated) * rounds, dev, selects)
