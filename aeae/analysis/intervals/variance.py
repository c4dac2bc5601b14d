"""The variance of a statistic, from items and from seeds.

Leaving a group out of a sum is a subtraction, so a whole jackknife costs one pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from aeae.analysis.intervals.statistics import Statistic

LEVEL = 0.95
FEWEST_FOR_A_CONTRAST = 8


@dataclass(frozen=True)
class SeedVariance:
    """Of one recipe's mean over its `seeds`: that `between` them, and the `residual` part of it
    that comes from their differing item by item, which the items' variance has counted too."""

    seeds: int
    between: float
    residual: float


@dataclass(frozen=True)
class Variance:
    """Of an estimate, by its source. Its least well covered side rests on `fewest_groups`.

    Bias may have made it `too_high` or `too_low` by so much.
    """

    items: float
    sides: list[SeedVariance]
    groups: int
    fewest_groups: float
    too_high: float = 0
    too_low: float = 0

    def half_width(self, more: float = 0) -> float:
        """Of the interval, by Student's t with Satterthwaite's degrees of freedom."""
        items = self.items + more
        total = items + sum(max(side.between - side.residual, 0) for side in self.sides)
        uncertainty = items**2 / (self.groups - 1)
        uncertainty += sum(side.between**2 / (side.seeds - 1) for side in self.sides)
        freedom = max(total**2 / uncertainty, 1) if uncertainty > 0 else 1
        return float(stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(total))


@dataclass(frozen=True)
class _Jackknife:
    """Each seed's value `[seeds]`, its value `without` each group `[seeds, groups]`, and which
    groups are `present` in the statistic `[seeds, groups]`. Of all the `seeds`, those with no
    value are left out."""

    values: np.ndarray
    without: np.ndarray
    present: np.ndarray
    seeds: int
    bias: float


def _jackknife(statistic: Statistic, groups: np.ndarray) -> _Jackknife:
    sums = [
        np.stack([np.bincount(groups, weights=seed) for seed in np.atleast_2d(term)])
        for term in statistic.terms
    ]
    totals = [term.sum(axis=1, keepdims=True) for term in sums]
    values = statistic.of_sums(totals)[:, 0]
    without = statistic.of_sums([total - term for total, term in zip(totals, sums, strict=True)])
    defined = np.isfinite(values)
    return _Jackknife(
        values[defined], without[defined], sums[0] > 0, len(values), statistic.bias(*sums)
    )


def decomposed(
    weighted: Sequence[tuple[float, Statistic]], group_of: np.ndarray
) -> tuple[float | None, Variance | None]:
    """A contrast's value and its variance. Each is None where the items cannot give it."""
    sides = [(weight, _jackknife(statistic, group_of)) for weight, statistic in weighted]
    if any(len(side.values) == 0 for _, side in sides):
        return None, None
    value = float(sum(weight * side.values.mean() for weight, side in sides))
    present = np.any([side.present.any(axis=0) for _, side in sides], axis=0)
    groups, fewest = int(present.sum()), min(side.present.sum(axis=1).mean() for _, side in sides)
    lone_seed = any(len(side.values) == 1 < side.seeds for _, side in sides)
    is_finite = all(np.isfinite(side.without).all() for _, side in sides)
    needed = max(one.fewest_groups for _, one in weighted)
    if len(sides) > 1:
        needed = max(needed, FEWEST_FOR_A_CONTRAST)
    if fewest < needed or lone_seed or not is_finite:
        return value, None

    def item_variance(without: Any) -> Any:
        return (groups - 1) * without[..., present].var(axis=-1)

    def seed_variance(weight: float, side: _Jackknife) -> SeedVariance:
        seeds = len(side.values)
        residual = item_variance(side.without - side.without.mean(axis=0)).mean() / (seeds - 1)
        return SeedVariance(
            seeds, weight**2 * side.values.var(ddof=1) / seeds, weight**2 * residual
        )

    items = item_variance(sum(weight * side.without.mean(axis=0) for weight, side in sides))
    of_seeds = [seed_variance(weight, side) for weight, side in sides if len(side.values) > 1]
    biases = np.array([weight * side.bias for weight, side in sides])
    too_high, too_low = float(biases.clip(min=0).sum()), -float(biases.clip(max=0).sum())
    return value, Variance(items, of_seeds, groups, fewest, too_high, too_low)
