"""Prediction-powered estimates of each label's share (Angelopoulos, Duchi and Zrnic 2023).

The sample's mean of `p - λq` plus `λ` times the corpus's mean of `q` is right on average,
however bad `q` is. `λ` is chosen to make it vary least.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic
from aeae.analysis.results import as_json

_FEW_ERRORS = 2.5
_FALSE_ALARMS = 1e-3
"""At most this share of random samples is said not to be random."""


@dataclass(frozen=True)
class Shares:
    """Of a corpus of `items`, of which `labelled` have votes. Each dict is by label.

    The model was `worth` so many more labelled items.
    """

    items: int
    labelled: int
    shares: dict[str, Estimate]
    votes_only: dict[str, Estimate]
    model_only: dict[str, float]
    worth: float | None

    @classmethod
    def of(
        cls, labels: list[str], p: np.ndarray, groups: np.ndarray, q: np.ndarray, corpus: np.ndarray
    ) -> "Shares":
        """`p` and `q` `[labelled, labels]` are the sample's, and `corpus` is every item's `q`."""
        shares, votes_only, variances = {}, {}, np.zeros(2)
        for at, label in enumerate(labels):
            both = (
                _powered(p[:, at], q[:, at], corpus[:, at]),
                intervals.mean(p[:, at], possible=(0, 1)),
            )
            found = [intervals.estimate(one, groups) if len(p) else Estimate() for one in both]
            shares[label], votes_only[label] = map(_as_a_share, found)
            if found[0].ci:
                variances += [np.ptp(one.ci or 0) ** 2 for one in found]
        worth = max(len(p) * (variances[1] / variances[0] - 1), 0) if variances[0] > 1e-12 else None
        model_only = dict(zip(labels, corpus.mean(axis=0).tolist(), strict=True))
        worth = worth and min(float(worth), len(corpus) - len(p))
        return cls(len(corpus), len(p), shares, votes_only, model_only, worth)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"shares": as_json(self.shares), "votes_only": as_json(self.votes_only)}


def _as_a_share(found: Estimate) -> Estimate:
    if found.mean is None:
        return found
    return Estimate(min(max(found.mean, 0.0), 1.0), found.ci).within(0, 1)


def _powered(p: np.ndarray, q: np.ndarray, corpus: np.ndarray) -> Statistic:
    """`λ` is inside it, so that the interval allows for its being fitted too.

    Where the sample shows hardly any error, the interval allows for one more at its worst.
    """
    q, spread, ends = q - corpus.mean(), corpus.var(), np.array([corpus.max(), corpus.min()])

    def weight(n: Any, sp: Any, sq: Any, spq: Any, sqq: Any) -> np.ndarray:
        # A sample may miss a rare label's high predictions, and its own variance would inflate λ.
        variance = np.maximum(sqq / n - (sq / n) ** 2, spread / 2) + 1e-12
        return ((spq / n - sp * sq / n**2) / variance).clip(min=0)

    def combine(n: Any, sp: Any, sq: Any, *products: Any) -> np.ndarray:
        return (sp - weight(n, sp, sq, *products) * sq) / n

    terms = [np.ones(len(p)), p, q, p * q, q * q]
    statistic = Statistic(terms, combine, values=p, possible=(0, 1))
    if not len(p):
        return statistic
    fitted = weight(*map(np.sum, terms))
    errors, worst = p - fitted * q, [0, 1] - fitted * (ends - corpus.mean())
    if errors.var() * len(p) < _FEW_ERRORS * (np.ptp(worst) / 2) ** 2:
        return replace(statistic, values=errors, possible=worst.tolist())
    return statistic


def least_random(features: dict[str, np.ndarray], rows: np.ndarray, draws: int) -> str | None:
    """The feature whose mean on `rows` is furthest beyond what so many random `draws` could give.

    Bernstein's bound holds for a rare label too, where the normal curve would raise false alarms.
    """

    def surprise(name: str) -> float:
        values = features[name] - features[name].mean()
        gap, unseen = abs(values[rows].mean()), 1 - len(rows) / len(values)
        return (
            draws * gap**2 / (2 * values.var() * unseen + 2 * abs(values).max() * gap / 3 + 1e-12)
        )

    worst = max(features, key=surprise)
    return worst if surprise(worst) > np.log(2 * len(features) / _FALSE_ALARMS) else None
