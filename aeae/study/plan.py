"""From a design to its runs: their configs, their sizes, and the folders that they belong in."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from allennlp.common import Params
from more_itertools import map_reduce

from aeae.analysis.loading.seen import has_seen
from aeae.data.cache import CachedFile, FileCache
from aeae.data.entries import MixEntry, parse_mix
from aeae.data.mix import Mix, read_mix
from aeae.formats import Examples, InputError
from aeae.formats.items import check_same_kind
from aeae.formats.seen import MOST_SEEN, SeenCount, Use
from aeae.modeling.encoders import history_in, load_config, seen_by, short_name
from aeae.study.design import Condition, Design
from aeae.study.folds import Fold
from aeae.study.runs import RunFolder
from aeae.study.sets import DevSet, EvaluationSet, ItemSet, dev_set, evaluation_set
from aeae.system.errors import listed
from aeae.system.names import slug
from aeae.system.warnings import warn
from aeae.training.config import DEV, ROLES, TRAIN, Config, Role, config_labels, is_ours, resolved
from aeae.training.identity import Fingerprints
from aeae.training.loop import updates_per_round
from aeae.training.migration import with_keys_that_matter

_SEED_KEYS = ("random_seed", "numpy_seed", "pytorch_seed")


@dataclass(frozen=True)
class SharedRows:
    """The rows of a `role`'s corpus that are items of an `other` set too."""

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
    """`first_name` is what the condition was called when the run's folder was made.

    `sample` holds some of its training rows. A run with a `fold` predicts only that.
    """

    condition: Condition
    seed: int
    config: Config
    size: Size
    dev: DevSet
    sets: list[ItemSet]
    folder: RunFolder
    first_name: str
    sample: Examples
    fold: Fold | None = None

    def __str__(self) -> str:
        return f"{self.condition.title}, seed {self.seed}{f', {self.fold}' if self.fold else ''}"

    @property
    def finished(self) -> bool:
        return not self.unpredicted

    @property
    def unpredicted(self) -> list[ItemSet]:
        return [items for items in self.sets if not self.folder.has_predicted(items.file_name)]


class Plan:
    """Reads and checks all the data, and writes nothing but the files in `sets`."""

    def __init__(self, design: Design, folder: Path, sets: Path) -> None:
        self.design, self.folder, self.sets = design, folder, sets
        self._labels: dict[str, tuple[str, ...]] = {}  # by task
        configs = []
        for condition in design.conditions:
            with named_in_errors(condition):
                configs.append(_checked(condition.config))
                self._note_labels(condition.task, config_labels(configs[-1]))
        self.golds = [
            evaluation_set(entry, self._labels[entry.task]) for entry in design.evaluation
        ]
        names = [gold.title for gold in self.golds]
        if len(set(names)) < len(names):
            raise InputError(
                f"Two evaluation sets have one name, among {listed(names)}. Give one a `name`."
            )
        self.shared: list[SharedRows] = []
        self.data = {gold.data for gold in self.golds}
        self.runs: list[Run] = []
        self._cache = FileCache()
        self._fingerprints = Fingerprints()
        for condition, config in zip(design.conditions, configs, strict=True):
            with named_in_errors(condition):
                self._check_what_is_inherited(condition, config)
                self._add(condition, config)
        self._find_renamed()
        del self._cache  # it holds every corpus

    @property
    def encoders(self) -> list[str]:
        names = (run.config["dataset_reader"]["encoder"] for run in self.runs)
        return list(dict.fromkeys(map(short_name, names)))

    @property
    def pending(self) -> list[Run]:
        return [run for run in self.runs if not run.finished]

    def finished_conditions(self) -> dict[str, dict[str, list[list[Run]]]]:
        """The runs of each finished seed, by condition and task.

        A seed needs all its folds, and a condition needs a seed in every task.
        """
        seeds: dict[str, dict[str, list[list[Run]]]] = {name: {} for name in self.design.names}
        by_seed = map_reduce(self.runs, lambda run: (run.condition.title, run.seed))
        for runs in by_seed.values():
            if all(run.finished for run in runs):
                condition = runs[0].condition
                seeds[condition.name].setdefault(condition.task, []).append(runs)
        return {name: own for name, own in seeds.items() if len(own) == len(self._labels)}

    def joined_folder(self, run: Run) -> Path:
        """For the predictions of all the folds of its seed. It is named after the first."""
        folds = [other for other in self.runs if other.condition is run.condition]
        first = next(other for other in folds if other.seed == run.seed)
        return self.folder / "joined" / first.folder.path.name.replace("-fold-1-", "-")

    def of_track(self, track: str) -> "Plan":
        own = copy.copy(self)
        own.design = self.design.of_track(track)
        own.runs = [run for run in self.runs if run.condition.track == track]
        return own

    def _note_labels(self, task: str, labels: tuple[str, ...]) -> None:
        if set(self._labels.setdefault(task, labels)) != set(labels):
            raise InputError(
                f"Its labels are {listed(labels)}, and an earlier condition's are "
                f"{listed(self._labels[task])}. Give each its task, or list all the "
                "labels in vocabulary.tokens_to_add.labels."
            )

    def _add(self, condition: Condition, config: Config) -> None:
        """A condition that release 9ca052d began without tied items goes on without them."""
        shared_before = list(self.shared)
        runs = self._runs_of(condition, config)
        undecided = [
            role.reader_key for role in ROLES if "keep_ties" not in config[role.reader_key]
        ]
        if any(runs[0].config[key].get("keep_ties") for key in undecided):
            without_ties = config | {key: config[key] | {"keep_ties": False} for key in undecided}
            # Planning notes the overlap. Only that of the runs that are used may stay.
            shared_with_ties, self.shared = self.shared, shared_before
            stored = self._runs_of(condition, without_ties)
            if any(run.folder.path.exists() for run in stored):  # its seeds must be alike
                warn(
                    f"The runs of {condition.title} began without the items whose votes are tied, "
                    "and go on that way. To use those, set both readers' keep_ties to true."
                )
                runs = stored
            else:
                self.shared = shared_with_ties
        self.runs += runs

    def _golds_of(self, condition: Condition) -> list[EvaluationSet]:
        return [gold for gold in self.golds if gold.entry.task == condition.task]

    def _runs_of(self, condition: Condition, config: Config) -> list[Run]:
        golds = self._golds_of(condition)
        if not (count := condition.folds):
            return self._seeds_of(condition, config, golds, None)
        folds = [Fold(number, count, golds) for number in range(1, count + 1)]
        runs = [run for fold in folds for run in self._seeds_of(condition, config, golds, fold)]
        if all(run.config == runs[0].config for run in runs if run.seed == runs[0].seed):
            raise InputError(
                "Its data holds none of the evaluation items, so there is nothing to cross-fit. "
                "Leave out folds."
            )
        return sorted(runs, key=lambda run: self.design.seeds.index(run.seed))

    def _check_what_is_inherited(self, condition: Condition, config: Config) -> None:
        """No `without` can leave out what the encoder or a teacher has learnt from already.

        Cross-fitting allows none of that, in dev either, whatever the study does with overlap.
        """
        encoder = load_config(config[TRAIN.reader_key]["encoder"])
        seen, histories = seen_by(encoder), [history_in(encoder)]
        mixes = {TRAIN: TRAIN.mix(config), DEV: _dev_mix(condition, config)}
        for role in ROLES if condition.folds else [TRAIN]:
            for entry in mixes[role]:
                if teacher := self._cache.for_training(entry, role.draw(config)).teacher:
                    seen = seen.adding(Use.TRAINING, teacher.has_seen)
                    histories.append(teacher.summary)
        who, is_kept = "The encoder or a teacher", self.design.overlap == "keep"
        for gold in self._golds_of(condition):
            count = SeenCount.of(seen.uses(gold.examples.text_hashes))
            knows_the_file = any(has_seen(history, gold.data) for history in histories)
            if condition.folds and (knows_the_file or count.learnt > MOST_SEEN * count.items):
                raise InputError(
                    f"{who} was fitted to the votes of {gold.title}, and would pass on those that "
                    "are held out."
                )
            count.check(who, gold.title, is_kept, "set overlap: 'keep'")

    def _seeds_of(
        self, condition: Condition, config: Config, golds: list[EvaluationSet], fold: Fold | None
    ) -> list[Run]:
        config, labels = copy.deepcopy(config), config_labels(config)
        selects = condition.dev is None
        if config[DEV.reader_key].get("seed") is None:
            config[DEV.reader_key]["seed"] = 0  # one dev set for all the seeds
        apart: list[ItemSet] = [] if fold else [*golds]
        dev_entries, dev_mix = self._read(DEV, _dev_mix(condition, config), config, apart, fold)
        dev = dev_set(dev_mix.over(labels))
        train_entries, train_mix = self._read(TRAIN, TRAIN.mix(config), config, [*apart, dev], fold)
        train = train_mix.over(labels).examples
        check_same_kind(train, dev.examples, "dev")
        for gold in golds:
            gold.check_suits(labels, train)
        config[DEV.data_key] = [entry.as_config() for entry in dev_entries] if selects else None
        config[TRAIN.data_key] = [entry.as_config() for entry in train_entries]
        size, runs = _size_of(config, len(train), len(dev.examples), selects), []
        rows = np.random.default_rng(0).permutation(len(train))[:1000]
        sample = train.take(rows)
        sets = [*(fold.part_of(gold) if fold else gold for gold in golds), dev]
        for seed in self.design.seeds:
            own, name = config | dict.fromkeys(_SEED_KEYS, seed), condition.title
            folder = self._folder_of(name, seed, own, fold)
            runs.append(Run(condition, seed, own, size, dev, sets, folder, name, sample, fold))
        return runs

    def _folder_of(self, name: str, seed: int, config: Config, fold: Fold | None) -> RunFolder:
        place = f"{slug(name)}-seed-{seed}{f'-fold-{fold.number}' if fold else ''}"
        return RunFolder(self.folder / "runs" / f"{place}-{self._fingerprints.of(name, config)}")

    def _find_renamed(self) -> None:
        """A run with no folder takes one that was made for it under another name, if it is free."""
        names = set()
        for path in self.folder.glob("runs/*/"):
            with suppress(InputError):  # no run's folder, or one that was never assigned
                names.add(RunFolder(path).condition)
        for at, run in enumerate(self.runs):
            if run.folder.path.exists():
                continue
            taken = {other.folder for other in self.runs}
            folders = {
                name: self._folder_of(name, run.seed, run.config, run.fold)
                for name in sorted(names)
            }
            found = [
                replace(run, folder=folder, first_name=name)
                for name, folder in folders.items()
                if folder.path.exists() and folder not in taken
            ]
            self.runs[at] = max(found, key=lambda other: other.finished, default=run)

    def _read(
        self,
        role: Role,
        mix: list[MixEntry],
        config: Config,
        others: Sequence[ItemSet],
        fold: Fold | None,
    ) -> tuple[list[MixEntry], Mix]:
        """The mix's entries, each without the sets that it overlaps, and what they give.

        What a `fold` holds out is left out whatever the study does with overlap.
        """
        entries, draw = [], role.draw(config)
        for entry in mix:
            file = self._cache.for_training(entry, draw)
            self.data.add(file.data)
            overlapping = [other for other in others if self._note_overlap(role, file, other, fold)]
            left_out = overlapping if self.design.overlap == "exclude" else []
            if fold and (held_out := fold.held_out_in(file)):
                left_out = [*left_out, held_out]
            paths = [str(other.write(self.sets)) for other in left_out]
            entries.append(entry.model_copy(update={"without": entry.without + paths}))
        drawn = read_mix(entries, draw, self._cache)
        if role.mix(config):  # or else training never reads it
            config[role.reader_key] = with_keys_that_matter(
                config[role.reader_key], drawn.summaries
            )
        return entries, drawn

    def _note_overlap(
        self, role: Role, file: CachedFile, other: ItemSet, fold: Fold | None
    ) -> bool:
        """Each fold has a dev set of its own."""
        overlap = file.keys.overlap(other.keys)
        counts = [int(mask.sum()) for mask in (overlap.by_id, overlap.by_text, overlap.either)]
        name = f"{other.name}, {fold}" if fold else other.name
        shared = SharedRows(role.name, file.data.name, name, *counts)
        if shared.either and shared not in self.shared:
            self.shared.append(shared)
        return shared.either > 0


@contextmanager
def named_in_errors(condition: Condition) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the condition {condition.title}: {error}") from None


def _checked(config: Config) -> dict[str, Any]:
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
    if not all(isinstance(config[role.reader_key].get("encoder"), str) for role in ROLES):
        raise InputError("A reader needs an encoder.")
    return config


def _dev_mix(condition: Condition, config: Config) -> list[MixEntry]:
    return DEV.mix(config) or parse_mix(condition.dev)


def _size_of(config: Config, rows: int, dev: int, selects: bool) -> Size:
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
