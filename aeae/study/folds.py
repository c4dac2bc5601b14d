"""Cross-fitted training: each run leaves out one fold of the evaluation items, and predicts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeae.analysis.calibration.fitting import described_set
from aeae.analysis.loading.join import probs_in_order
from aeae.analysis.loading.seen import has_seen
from aeae.data.cache import CachedFile
from aeae.data.folds import assign_folds
from aeae.formats import InputError, Predictions
from aeae.formats.seen import MOST_SEEN, Use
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
        if teacher := file.teacher:
            who = f"The teacher {teacher.account['name']}"
            check_unseen(teacher.account, teacher.has_seen, who, self.golds)
        kin = np.any([file.keys.kin(self.part_of(gold).keys) for gold in self.golds], axis=0)
        return ItemSet("held out", file.examples.take(np.flatnonzero(kin))) if kin.any() else None


def check_unseen(
    meta: dict[str, Any], hashes: np.ndarray, who: str, golds: Sequence[EvaluationSet]
) -> None:
    """Of a model that a cross-fitted run learns from, and the items that it has learnt from."""
    for gold in golds:
        share = np.isin(gold.examples.text_hashes, hashes).mean()
        if share > MOST_SEEN or has_seen(meta, gold.data):
            raise InputError(
                f"{who} was fitted to the votes of {gold.title}, and would pass on those that "
                "are held out."
            )


def joined(gold: EvaluationSet, parts: Sequence[Predictions]) -> Predictions:
    """One seed's predictions of each fold, in the order of the gold's items."""
    first = parts[0]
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
    whole = Predictions(
        [uid for one in parts for uid in one.uids],
        first.labels,
        np.concatenate([probs_in_order(one, first.labels, first.source) for one in parts]),
        meta=meta,
        text_hashes=np.concatenate([one.text_hashes for one in parts]),
        uses=np.concatenate([one.uses for one in parts]) | Use.CROSS_FITTING,
    )
    row_of = whole.index()
    return whole.take([row_of[uid] for uid in gold.examples.uids])
