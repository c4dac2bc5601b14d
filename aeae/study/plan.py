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

from aeae.data.cache import CachedFile, FileCache
from aeae.data.entries import MixEntry, parse_mix
from aeae.data.mix import Mix, read_mix
from aeae.formats import InputError
from aeae.formats.seen import SeenCount, Use
from aeae.formats.texts import check_same_kind
from aeae.modeling.encoders import history_in, load_config, seen_by, short_name
from aeae.study.design import Condition, Design
from aeae.study.folds import Fold, check_unseen
from aeae.study.planned import Run, size_of
from aeae.study.runs import RunFolder
from aeae.study.sets import EvaluationSet, ItemSet, dev_set, evaluation_set
from aeae.system.errors import listed
from aeae.system.names import slug
from aeae.system.warnings import warn
from aeae.training.config import DEV, ROLES, TRAIN, Config, Role, config_labels, is_ours, resolved
from aeae.training.identity import Fingerprints

SEED_KEYS = ("random_seed", "numpy_seed", "pytorch_seed")


@dataclass(frozen=True)
class Shared:
    """The rows of a `role`'s corpus that are items of another set too."""

    role: str
    corpus: str
    other: str
    by_id: int
    by_text: int
    either: int


class Plan:
    """Reads and checks all the data, and writes nothing but the files in `sets`."""

    def __init__(self, design: Design, folder: Path, sets: Path) -> None:
        self.design, self.folder, self.sets = design, folder, sets
        self._labels: dict[str, tuple[str, ...]] = {}  # by task
        configs = []
        for condition in design.conditions:
            with _blaming(condition):
                configs.append(_checked(condition.config))
                self._note_labels(condition.task, config_labels(configs[-1]))
        self.golds = [evaluation_set(one, self._labels[one.task]) for one in design.evaluation]
        names = [gold.title for gold in self.golds]
        if len(set(names)) < len(names):
            raise InputError(
                f"Two evaluation sets have one name, among {listed(names)}. Give one a `name`."
            )
        self.shared: list[Shared] = []
        self.data = {gold.data for gold in self.golds}
        self.runs: list[Run] = []
        self._cache = FileCache()
        self._fingerprints = Fingerprints()
        for condition, config in zip(design.conditions, configs, strict=True):
            with _blaming(condition):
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
        first = next(
            one for one in self.runs if one.condition is run.condition and one.seed == run.seed
        )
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
        runs = self._runs_of(condition, config)
        undecided = [
            role.reader_key for role in ROLES if "keep_ties" not in config[role.reader_key]
        ]
        if any(runs[0].config[key].get("keep_ties") for key in undecided):
            without_ties = config | {key: config[key] | {"keep_ties": False} for key in undecided}
            stored = self._runs_of(condition, without_ties)
            if any(run.folder.path.exists() for run in stored):  # its seeds must be alike
                warn(
                    f"The runs of {condition.title} began without the items whose votes are tied, "
                    "and go on that way. To use those, set both readers' keep_ties to true."
                )
                runs = stored
        self.runs += runs

    def _runs_of(self, condition: Condition, config: Config) -> list[Run]:
        golds = [gold for gold in self.golds if gold.entry.task == condition.task]
        encoder = config[TRAIN.reader_key]["encoder"]
        if not (count := condition.folds):
            self._check_what_is_inherited(config, golds)
            return self._seeds_of(condition, config, golds, None)
        earlier = load_config(encoder)
        check_unseen(history_in(earlier), seen_by(earlier).learnt, encoder, golds)
        folds = [Fold(number, count, golds) for number in range(1, count + 1)]
        runs = [run for fold in folds for run in self._seeds_of(condition, config, golds, fold)]
        if all(run.config == runs[0].config for run in runs if run.seed == runs[0].seed):
            raise InputError(
                "Its data holds none of the evaluation items, so there is nothing to cross-fit. "
                "Leave out folds."
            )
        return sorted(runs, key=lambda run: self.design.seeds.index(run.seed))

    def _check_what_is_inherited(self, config: Config, golds: list[EvaluationSet]) -> None:
        """No `without` can leave out what the encoder or a teacher has learnt from already."""
        seen = seen_by(load_config(config[TRAIN.reader_key]["encoder"]))
        for entry in TRAIN.mix(config):
            if teacher := self._cache.for_training(entry, TRAIN.draw(config)).teacher:
                seen = seen.adding(Use.TRAINING, teacher.has_seen)
        for gold in golds:
            SeenCount.of(seen.uses(gold.examples.text_hashes)).check(
                "The encoder or a teacher",
                gold.title,
                self.design.overlap == "keep",
                "set overlap: 'keep'",
            )

    def _seeds_of(
        self, condition: Condition, config: Config, golds: list[EvaluationSet], fold: Fold | None
    ) -> list[Run]:
        config, labels = copy.deepcopy(config), config_labels(config)
        selects = condition.dev is None
        if config[DEV.reader_key].get("seed") is None:
            config[DEV.reader_key]["seed"] = 0  # one dev set for all the seeds
        apart: list[ItemSet] = [] if fold else [*golds]
        dev_entries = DEV.mix(config) if selects else parse_mix(condition.dev)
        dev_entries, dev_mix = self._read(DEV, dev_entries, config, apart, fold)
        dev = dev_set(dev_mix.over(labels))
        train_entries, train_mix = self._read(TRAIN, TRAIN.mix(config), config, [*apart, dev], fold)
        train = train_mix.over(labels).examples
        check_same_kind(train, dev.examples, "dev")
        for gold in golds:
            gold.check_suits(labels, train)
        config[DEV.data_key] = [entry.as_config() for entry in dev_entries] if selects else None
        config[TRAIN.data_key] = [entry.as_config() for entry in train_entries]
        size, runs = size_of(config, len(train), len(dev.examples), selects), []
        rows = np.random.default_rng(0).permutation(len(train))[:1000]
        sample = [train.texts[row] for row in rows]
        sets = [*(fold.part_of(gold) if fold else gold for gold in golds), dev]
        for seed in self.design.seeds:
            own, name = config | dict.fromkeys(SEED_KEYS, seed), condition.title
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
            taken = {one.folder for one in self.runs}
            folders = {
                name: self._folder_of(name, run.seed, run.config, run.fold)
                for name in sorted(names)
            }
            found = [
                replace(run, folder=folder, first_name=name)
                for name, folder in folders.items()
                if folder.path.exists() and folder not in taken
            ]
            self.runs[at] = max(found, key=lambda one: one.finished, default=run)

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
        reader = config[role.reader_key]
        draw = role.draw(config)
        entries, is_read_in_training = [], role is TRAIN or bool(role.mix(config))
        for entry in mix:
            file = self._cache.for_training(entry, draw)
            self.data.add(file.data)
            if file.examples.answer_rows > len(file.examples) and is_read_in_training:
                # A stored run without this key took each answer as an example, and is another run.
                reader.setdefault("merge_answers", True)
            overlapping = [other for other in others if self._note_overlap(role, file, other)]
            left_out = overlapping if self.design.overlap == "exclude" else []
            if fold and (held_out := fold.held_out_in(file)):
                left_out = [*left_out, held_out]
            paths = [str(other.write(self.sets)) for other in left_out]
            entries.append(entry.model_copy(update={"without": entry.without + paths}))
        drawn = read_mix(entries, draw, self._cache)
        if is_read_in_training and any("ties" in account for account in drawn.accounts):
            reader.setdefault("keep_ties", True)  # a stored run without this key is another run
        return entries, drawn

    def _note_overlap(self, role: Role, file: CachedFile, other: ItemSet) -> bool:
        overlap = file.keys.overlap(other.keys)
        counts = [int(mask.sum()) for mask in (overlap.by_id, overlap.by_text, overlap.either)]
        shared = Shared(role.name, file.data.name, other.name, *counts)
        if shared.either and shared not in self.shared:
            self.shared.append(shared)
        return shared.either > 0


@contextmanager
def _blaming(condition: Condition) -> Iterator[None]:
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
