"""The sets of items that a study's runs predict: evaluation sets, and dev sets."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aeae.corpora import DataFile, locate, read_corpus
from aeae.data.folds import FOLDS
from aeae.data.overlap import ItemKeys
from aeae.formats import NLI_LABELS, Examples, InputError
from aeae.formats.columns import Columns
from aeae.formats.errors import listed
from aeae.formats.names import slug
from aeae.formats.options import Reading
from aeae.formats.output import replacing
from aeae.formats.reader import Purpose
from aeae.study.design import EvaluationEntry


@dataclass(frozen=True)
class ItemSet:
    name: str
    examples: Examples

    @cached_property
    def keys(self) -> ItemKeys:
        return ItemKeys(self.examples)

    def _rows(self) -> Iterator[dict[str, str]]:
        for uid, (premise, hypothesis) in zip(self.examples.uids, self.examples.texts, strict=True):
            yield {"uid": uid, "premise": premise, "hypothesis": hypothesis}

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


class DevSet(ItemSet):
    def _rows(self) -> Iterator[dict[str, str]]:
        for row, label in zip(super()._rows(), self.examples.hard_labels, strict=True):
            yield row | {"label": self.examples.labels[label]}


def evaluation_set(entry: EvaluationEntry) -> EvaluationSet:
    """A sample is the same for every run, and a smaller one lies inside a larger."""
    path, columns = locate(entry.corpus), Columns(entry.columns)
    reading = Reading(entry.labels, columns, entry.where, entry.map)
    votes, data = read_corpus(entry.corpus, Purpose.SCORE, reading)
    columns.check_all_seen()
    if not set(votes.labels) <= set(NLI_LABELS):
        raise InputError(f"{path} has the labels {listed(votes.labels)}, which are not NLI's.")
    if any(len(text) != 2 for text in votes.texts):
        raise InputError(f"{path} needs a premise and a hypothesis for every item.")
    name = data.title
    if entry.count is not None and entry.count < len(votes):
        order = np.random.default_rng(0).permutation(len(votes))
        votes = votes.take(np.sort(order[: entry.count]))
        name += " sample"
    if entry.temperature_from is None and votes.groups.max() + 1 < FOLDS:
        raise InputError(f"{path} needs {FOLDS} or more premises, to cross-fit a temperature.")
    votes = replace(votes.with_labels(NLI_LABELS), numbered=False)
    return EvaluationSet(name, votes, entry, data)


def dev_set(examples: Examples) -> DevSet:
    """With ids made distinct, since a mix may repeat them."""
    seen: Counter[str] = Counter()
    uids = []
    for uid in examples.uids:
        seen[uid] += 1
        uids.append(uid if seen[uid] == 1 else f"{uid} ({seen[uid]})")
    return DevSet("dev", replace(examples, uids=uids))
