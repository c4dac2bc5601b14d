"""How wide the interval of a difference would be, with other numbers of seeds, items and votes.

The pilot's variance is split by its source, and each part is scaled. docs/planning.md has more.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aeae.analysis.intervals.engine import reach
from aeae.analysis.intervals.unseen import steps
from aeae.analysis.intervals.variance import (
    FEWEST_FOR_A_CONTRAST,
    SeedVariance,
    Variance,
    decomposed,
)
from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics import METRICS, Distributions
from aeae.analysis.metrics.temperature import floored_log

_SCORE_OF_A_VOTE: dict[str, Callable[[Distributions], np.ndarray]] = {
    "expected_accuracy": lambda items: items.choice,
    "confidence_gap": lambda items: -items.choice,
    "kl": lambda items: -floored_log(items.q),
    "cross_entropy": lambda items: -floored_log(items.q),
    "squared_error": lambda items: -2 * items.q,
    "perplexity": lambda items: np.zeros(items.q.shape),
}
"""Two recipes' difference in these is a mean over votes, and this is what each label's vote adds
`[seeds, items, labels]`. In any other metric, the number of votes changes what is measured."""


@dataclass(frozen=True)
class Size:
    """Of a study. `seeds` is for each recipe. None means as in the pilot."""

    seeds: int | None = None
    items: int | None = None
    votes: int | None = None


class Pilot:
    """One recipe less a baseline, in one metric."""

    def __init__(self, evaluation: Evaluation, recipe: str, baseline: str, key: str) -> None:
        own, base = map(evaluation.distributions, (recipe, baseline))
        weighted = [(1, METRICS[key].statistic(own)), (-1, METRICS[key].statistic(base))]
        self.difference, self._variance = decomposed(weighted, evaluation.votes.groups)
        self._moves: list[float] = []
        if self.difference is not None and self._variance:
            self._moves = steps(
                weighted, evaluation.votes.groups, self.difference, self._variance.groups
            )
        self._key, self._totals = key, own.totals
        self._of_one_vote = _variance_of_one_vote(own, base, key)

    def width(self, size: Size) -> float | None:
        """From one end of the 95% interval to the other. None if the pilot cannot tell."""
        pilot = self._variance
        if pilot is None or not self._can_tell(size, len(pilot.sides)):
            return None
        growth = (size.items or len(self._totals)) / len(self._totals)
        sides = [_scaled(side, size.seeds or side.seeds, growth) for side in pilot.sides]
        shared = pilot.items - sum(side.residual for side in pilot.sides) + self._from_votes(size)
        items = max(shared, 0) / growth + sum(side.residual for side in sides)
        if (groups := round(pilot.groups * growth)) < FEWEST_FOR_A_CONTRAST:
            return None
        moves = [move * (pilot.groups + 1) / (groups + 1) for move in self._moves]
        return sum(reach(Variance(items, sides, groups, groups), moves))

    def _can_tell(self, size: Size, sides_with_seeds: int) -> bool:
        """One seed gives a narrow interval about two models, which is no interval about recipes."""
        if size.seeds is not None and sides_with_seeds != (0 if size.seeds == 1 else 2):
            return False
        if size.votes == 1 and self._key == "squared_error":
            return False
        return size.votes is None or self._of_one_vote is not None

    def _from_votes(self, size: Size) -> float:
        """The change in the variance of the mean over the pilot's items."""
        if size.votes is None or self._of_one_vote is None:
            return 0
        known = np.isfinite(self._of_one_vote)
        each = np.where(known, self._of_one_vote, self._of_one_vote[known].mean())
        return float((each * (1 / size.votes - 1 / self._totals)).mean() / len(each))


def _variance_of_one_vote(own: Distributions, base: Distributions, key: str) -> np.ndarray | None:
    """In each item's difference, without bias. NaN for an item with a single vote."""
    if key not in _SCORE_OF_A_VOTE or own.totals.max() == 1:
        return None
    gains = _SCORE_OF_A_VOTE[key](own).mean(axis=0) - _SCORE_OF_A_VOTE[key](base).mean(axis=0)
    spread = (own.p * (gains - (own.p * gains).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
    return spread * own.totals / np.where(own.totals > 1, own.totals - 1, np.nan)


def _scaled(side: SeedVariance, seeds: int, growth: float) -> SeedVariance:
    """More items average away how seeds differ item by item, but not how they differ overall."""
    overall = max(side.between - side.residual, 0) * side.seeds / seeds
    residual = side.residual * side.seeds / seeds / growth
    return SeedVariance(seeds, overall + residual, residual)
