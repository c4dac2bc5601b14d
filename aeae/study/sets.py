"""The sets of items that a study's runs predict: evaluation sets, and dev sets."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from aeae.corpora import DataFile, locate, read_corpus
from aeae.data.folds import FOLDS
from aeae.data.mix import Mix
from aeae.data.overlap import ItemKeys
from aeae.formats import NLI_LABELS, Examples, InputError
from aeae.formats.fields import Columns
from aeae.formats.items import check_same_kind
from aeae.formats.labels import NO_LABEL
from aeae.formats.reader import Purpose
from aeae.formats.slices import check_found, field_names
from aeae.study.design import EvaluationEntry
from aeae.system.errors import listed
from aeae.system.names import slug
from aeae.system.output import replacing


@dataclass(frozen=True)
class ItemSet:
    name: str
    examples: Examples

    @cached_property
    def keys(self) -> ItemKeys:
        return ItemKeys(self.examples)

    def _rows(self) -> Iterator[dict[str, Any]]:
        for item, uid in enumerate(self.examples.uids):
            yield {"uid": uid, **self.examples.record(item)}

    @cached_property
    def content(self) -> bytes:
        """Its hash names files in a study's folder, so these bytes must never change."""
        return "".join(json.dumps(row) + "\n" for row in self._rows()).encode()

    @cached_property
    def file_name(self) -> str:
        """Other items get another name, so no prediction is ever taken for theirs."""
        return f"{slug(self.name)}-{hashlib.sha256(self.content).hexdigest()[:12]}.jsonl"

    def write(self, folder: Path) -> Path:
        path = folder / self.file_name
        if not path.is_file() or path.read_bytes() != self.content:
            with replacing(path, binary=True) as file:
                file.write(self.content)
        return path


@dataclass(frozen=True)
class EvaluationSet(ItemSet):
    entry: EvaluationEntry
    data: DataFile

    @property
    def title(self) -> str:
        """What reports call it. Files go by `name`, so a new title needs no new prediction."""
        return self.entry.name or self.name

    def check_suits(self, labels: tuple[str, ...], train: Examples) -> None:
        """Before any training, that a model with these labels can be scored here."""
        if not (self.examples.has_choices or set(self.examples.labels) <= set(labels)):
            model = "NLI's" if set(labels) == set(NLI_LABELS) else f"the model's, {listed(labels)}"
            raise InputError(
                f"{self.entry.corpus} has the labels {listed(self.examples.labels)}, "
                f"which are not {model}."
            )
        check_same_kind(train, self.examples, self.entry.corpus)


@dataclass(frozen=True)
class DevSet(ItemSet):
    """`targets` `[items, labels]` is what a temperature is fitted to."""

    targets: np.ndarray

    def _rows(self) -> Iterator[dict[str, Any]]:
        for row, label in zip(super()._rows(), self.examples.hard_labels, strict=True):
            yield row | {"label": "-" if label == NO_LABEL else self.examples.labels[label]}


def evaluation_set(entry: EvaluationEntry, labels: tuple[str, ...]) -> EvaluationSet:
    """A sample is the same for every run, and a smaller one lies inside a larger.

    `labels` are the models', which settle what a column or an answer is.
    """
    path = locate(entry.corpus)
    reading = entry.reading(likely_labels=labels, by=field_names(entry.by))
    votes, data = read_corpus(entry.corpus, Purpose.SCORE, reading)
    Columns.of(reading.columns).check_all_seen()
    check_found(reading.by, [(str(path), votes.fields)])
    if not votes.suits_a_model:
        raise InputError(f"{path} needs a premise and a hypothesis, or one text, for every item.")
    name = data.title
    if entry.count is not None and entry.count < len(votes):
        order = np.random.default_rng(0).permutation(len(votes))
        votes = votes.take(np.sort(order[: entry.count]))
        name += " sample"
    if entry.temperature_from is None and votes.groups.max() + 1 < FOLDS:
        raise InputError(
            f"{path} needs {FOLDS} or more premises or texts, to cross-fit a temperature."
        )
    return EvaluationSet(name, replace(votes, numbered=False), entry, data)


def dev_set(mix: Mix) -> DevSet:
    """With ids made distinct, since a mix may repeat them."""
    seen: Counter[str] = Counter()
    uids = []
    for uid in mix.examples.uids:
        seen[uid] += 1
        uids.append(uid if seen[uid] == 1 else f"{uid} ({seen[uid]})")
    return DevSet("dev", replace(mix.examples, uids=uids), mix.targets())
