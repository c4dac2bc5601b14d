"""How often sets of labels hold a person's vote, and how large they are."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics.strata import AGREEMENT, bin_of
from aeae.formats import Examples


@dataclass(frozen=True)
class SetScores:
    """On so many `items`, each of which weighs the same."""

    items: int
    coverage: Estimate
    size: Estimate

    def to_json(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "coverage": self.coverage.to_json(),
            "size": self.size.to_json(),
        }


@dataclass(frozen=True)
class Coverage:
    """On the `whole` set, and on the items whose top label's share lies between two edges."""

    whole: SetScores
    by_agreement: dict[tuple[float, float], SetScores]

    @classmethod
    def of(cls, votes: Examples, sets: np.ndarray) -> Self:
        """`sets` `[seeds, items, labels]` says which labels are in each."""
        held, sizes = (sets * votes.shares).sum(axis=-1), sets.sum(axis=-1).astype(float)
        edges = AGREEMENT.edges(len(votes.labels))
        bins = bin_of(votes.shares.max(axis=1), edges)

        def mean(values: np.ndarray, where: np.ndarray, bounds: tuple[float, float]) -> Estimate:
            statistic = intervals.mean(values, where, bounds)
            return intervals.estimate(statistic, votes.groups).within(*bounds)

        def on(where: np.ndarray) -> SetScores:
            size = mean(sizes, where, (sizes.min(), len(votes.labels)))
            return SetScores(int(where.sum()), mean(held, where, (0, 1)), size)

        strata = {ends: on(bins == at) for at, ends in enumerate(pairwise(edges.tolist()))}
        return cls(on(np.ones(len(votes), bool)), strata)

    def to_json(self) -> dict[str, Any]:
        strata = self.by_agreement.items()
        return self.whole.to_json() | {
            "by_agreement": [
                {"low": low, "high": high} | own.to_json() for (low, high), own in strata
            ]
        }
