"""From statistics to their 95% intervals."""

from collections.abc import Sequence

import numpy as np

from aeae.analysis.intervals.statistics import Estimate, Statistic
from aeae.analysis.intervals.unseen import steps
from aeae.analysis.intervals.variance import Variance, decomposed

MANY_GROUPS = 100
"""With as many, one more group counts only if it would move the value far."""


def estimate(statistic: Statistic, groups: np.ndarray) -> Estimate:
    """`groups` `[items]` numbers the groups of dependent items from 0."""
    return contrast([(1, statistic)], groups)


def difference(statistic: Statistic, baseline: Statistic, groups: np.ndarray) -> Estimate:
    """One recipe less another: paired over items, and independent over seeds."""
    return contrast([(1, statistic), (-1, baseline)], groups)


def contrast(weighted: Sequence[tuple[float, Statistic]], groups: np.ndarray) -> Estimate:
    """A weighted sum of several recipes' statistics."""
    value, variance = decomposed(weighted, groups)
    if value is None or variance is None:
        return Estimate(value)
    below, above = reach(variance, steps(weighted, groups, value, variance.fewest_groups))
    return Estimate(value, (value - below, value + above))


def reach(variance: Variance, moves: Sequence[float]) -> tuple[float, float]:
    """How far the interval goes below the value and above it, given one more group's `moves`."""
    below = above = half = variance.half_width()
    for move in moves:
        if variance.fewest_groups < MANY_GROUPS or abs(move) > half / 3:
            wider = variance.half_width(more=move**2)
            below, above = max(below, wider - move), max(above, wider + move)
    return float(below + variance.too_high), float(above + variance.too_low)
