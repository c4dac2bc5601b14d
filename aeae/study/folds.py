"""Cross-fitted training: each run leaves out one fold of the evaluation items, and predicts it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aeae.analysis.calibration.fitting import described_set
from aeae.analysis.loading.join import probs_in_order
from aeae.data.cache import CachedFile
from aeae.data.folds import assign_folds
from aeae.formats import Predictions
from aeae.formats.seen import Use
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
        """The file's rows that are this fold's items, or share a premise or a group with part."""
        kin = np.any([file.keys.related(self.part_of(gold).keys) for gold in self.golds], axis=0)
        return ItemSet("held out", file.examples.take(np.flatnonzero(kin))) if kin.any() else None


def joined(gold: EvaluationSet, parts: Sequence[Predictions]) -> Predictions:
    """One seed's predictions of each fold, in the order of the gold's items."""
    first, items = parts[0], gold.examples
    labels = items.labels if items.has_choices else first.labels
    on = described_set(gold.title, len(gold.examples), gold.data)
    step = {"method": METHOD, "on": [on], "folds": len(parts)}
    meta = {key: value for key, value in first.meta.items() if key != "data"} | {
        "training_data": [
            source | {"fold": number}
            for number, part in enumerate(parts, 1)
            for source in part.meta.get("training_data", [])
        ],
        "truncated": sum(part.meta.get("truncated", 0) for part in parts),
        "calibrators": [*first.meta.get("calibrators", []), step],
    }
    whole = Predictions(
        [uid for part in parts for uid in part.uids],
        labels,
        np.concatenate([probs_in_order(part, labels, first.source) for part in parts]),
        meta=meta,
        text_hashes=np.concatenate([part.text_hashes for part in parts]),
        uses=np.concatenate([part.uses for part in parts]) | Use.CROSS_FITTING,
    )
    row_of = whole.index()
    return replace(whole.take([row_of[uid] for uid in items.uids]), choice_ranks=items.choice_ranks)
