"""The sets of items that a study's runs predict: evaluation sets, and dev sets."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aeae.analysis.calibration.cross_fitting import FOLDS
from aeae.analysis.loading.evaluation import title_of
from aeae.corpora import DataFile, describe, locate
from aeae.dataset_readers.overlap import Comparable
from aeae.formats import NLI_LABELS, InputError, Pairs, Votes, read_votes
from aeae.formats.columns import Columns
from aeae.formats.errors import listed
from aeae.formats.names import slug
from aeae.formats.output import replacing
from aeae.formats.pairs import NO_LABEL, collect_pairs
from aeae.study.design import Gold


@dataclass(frozen=True)
class ItemSet:
    name: str
    pairs: Pairs

    @cached_property
    def comparable(self) -> Comparable:
        return Comparable(self.pairs)

    @cached_property
    def content(self) -> bytes:
        pairs = self.pairs
        labels = [{} if at == NO_LABEL else {"label": NLI_LABELS[at]} for at in pairs.labels]
        rows = zip(pairs.uids, pairs.premises, pairs.hypotheses, labels, strict=True)
        return "".join(
            json.dumps({"uid": uid, "premise": premise, "hypothesis": hypothesis, **label}) + "\n"
            for uid, premise, hypothesis, label in rows
        ).encode()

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
    gold: Gold
    votes: Votes
    data: DataFile


def evaluation_set(gold: Gold) -> EvaluationSet:
    """A sample is the same for every run, and a smaller one lies inside a larger."""
    path, columns = locate(gold.corpus), Columns(gold.columns)
    votes = read_votes(path, gold.labels, columns)
    columns.check_all_seen()
    if not set(votes.labels) <= set(NLI_LABELS):
        raise InputError(f"{path} has the labels {listed(votes.labels)}, which are not NLI's.")
    if any(len(text) != 2 for text in votes.texts):
        raise InputError(f"{path} needs a premise and a hypothesis for every item.")
    data = describe(path, len(votes))
    name = title_of(data)
    if gold.count is not None and gold.count < len(votes):
        votes = votes.take(np.sort(np.random.default_rng(0).permutation(len(votes))[: gold.count]))
        name += " sample"
    if gold.temperature_from is None and votes.groups.max() + 1 < FOLDS:
        raise InputError(f"{path} needs {FOLDS} or more premises, to cross-fit a temperature.")
    rows = zip(votes.uids, votes.texts, strict=True)
    pairs = collect_pairs((uid, text[0], text[1], NO_LABEL, (0, 0, 0)) for uid, text in rows)
    votes = replace(votes.with_labels(NLI_LABELS), numbered=False)
    return EvaluationSet(name, pairs, gold, votes, data)


def dev_set(pairs: Pairs) -> ItemSet:
    """With ids made distinct, since a mix may repeat them."""
    seen: Counter[str] = Counter()
    uids = []
    for uid in pairs.uids:
        seen[uid] += 1
        uids.append(uid if seen[uid] == 1 else f"{uid} ({seen[uid]})")
    return ItemSet("dev", replace(pairs, uids=uids))
