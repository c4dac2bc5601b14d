"""Sets of labels that hold a random person's vote so often, by conformal prediction on the votes.

A set has the item's top label, and every other whose probability reaches a threshold.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aeae.analysis.metrics.distributions import DIGITS


@dataclass(frozen=True)
class SetRule:
    coverage: float
    threshold: float

    @classmethod
    def fit(cls, coverage: float, p: np.ndarray, q: np.ndarray) -> Self:
        """The highest threshold that would cover so much, even with one more item that it missed.

        `q` `[items, labels]` must owe nothing to those items' votes, whose shares are `p`.
        """
        ranked = _with_top_label_sure(q).ravel()
        order = np.argsort(-ranked, kind="stable")
        is_enough = p.ravel()[order].cumsum() >= coverage * (len(p) + 1) - 1e-9
        return cls(coverage, float(ranked[order][is_enough].max(initial=0)))

    def sets(self, q: np.ndarray, offered: np.ndarray) -> np.ndarray:
        """`[items, labels]`: which are in each item's set. A choice that it lacks never is."""
        return (_with_top_label_sure(q) >= self.threshold) & offered


def _with_top_label_sure(q: np.ndarray) -> np.ndarray:
    q = q.round(DIGITS)
    return np.where(q == q.max(axis=1, keepdims=True), 1, q)
