"""Cross-fitted training: each run leaves out one fold of the evaluation items, and predicts it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aeae.analysis.calibration.fitting import described_set
from aeae.analysis.loading.join import probs_in_order
from aeae.analysis.loading.seen import has_seen
from aeae.data.cache import CachedFile
from aeae.data.folds import assign_folds
from aeae.formats import InputError, Predictions
from aeae.study.sets import EvaluationSet, ItemSet

METHOD = "training"
"""What a joined file's meta calls it, among the steps that were fitted to votes."""


@dataclass(frozen=True)
class Fold:
    """Fold `number`, counting from 1, `of` those that each of the `golds` is split into."""

    number: int
    of: int
    golds: Sequence[EvaluationSet]

    def __str__(self) -> str:
        return f"fold {self.number} of {self.of}"

    def items_of(self, gold: EvaluationSet) -> np.ndarray:
        return np.flatnonzero(assign_folds(gold.examples, self.of) + 1 == self.number)

    def part_of(self, gold: EvaluationSet) -> ItemSet:
        return ItemSet(f"{gold.name} {self}", gold.examples.take(self.items_of(gold)))

    def held_out_in(self, file: CachedFile) -> ItemSet | None:
        """The file's rows that are this fold's items, or share a premise or a group with one."""
        if file.teacher:
            check_unseen(file.teacher, f"The teacher {file.teacher['name']}", self.golds)
        kin = np.any([file.keys.kin(self.part_of(gold).keys) for gold in self.golds], axis=0)
        return ItemSet("held out", file.examples.take(np.flatnonzero(kin))) if kin.any() else None


def check_unseen(meta: dict[str, Any], who: str, golds: Sequence[EvaluationSet]) -> None:
    """Of a model that a cross-fitted run learns from."""
    for gold in golds:
        if has_seen(meta, gold.data):
            raise InputError(
                f"{who} was fitted to the votes of {gold.title}, and would pass on those that "
                "are held out."
            )


def joined(gold: EvaluationSet, parts: Sequence[Predictions]) -> Predictions:
    """One seed's predictions of each fold, in the order of the gold's items."""
    first = parts[0]
    row_of = {uid: row for row, uid in enumerate(uid for one in parts for uid in one.uids)}
    probs = np.concatenate([probs_in_order(one, first.labels, first.source) for one in parts])
    on = described_set(gold.title, len(gold.examples), gold.data)
    step = {"method": METHOD, "on": [on], "folds": len(parts)}
    meta = {key: value for key, value in first.meta.items() if key != "data"} | {
        "training_data": [
            source | {"fold": number}
            for number, one in enumerate(parts, 1)
            for source in one.meta.get("training_data", [])
        ],
        "truncated": sum(one.meta.get("truncated", 0) for one in parts),
        "calibrators": [*first.meta.get("calibrators", []), step],
    }
    uids = gold.examples.uids
    probs = probs[[row_of[uid] for uid in uids]]
    return replace(first, uids=uids, probs=probs, logits=None, meta=meta, places=())
