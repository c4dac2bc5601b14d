"""The one engine behind every interval. docs/intervals.md derives it and measures its coverage.

A statistic is a function of sums over items, so leaving a group out is a subtraction, and a
whole jackknife costs one pass. Nothing is random.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. Each is None where it is undefined."""

    mean: float | None = None
    ci: tuple[float, float] | None = None

    def to_json(self) -> dict[str, Any]:
        return {"mean": self.mean, "ci": self.ci and list(self.ci)}

    def within(self, low: float, high: float) -> "Estimate":
        """With the interval cut to the values that the statistic can take."""
        if self.mean is None or self.ci is None:
            return self
        low, high = min(low, self.mean), max(high, self.mean)
        return Estimate(self.mean, (max(self.ci[0], low), min(self.ci[1], high)))


@dataclass(frozen=True)
class Statistic:
    """`combine` of the sums of `terms`, which broadcast to `[seeds, items]`.

    The first term is 1 for each item that takes part, and 0 for the rest.
    """

    terms: Sequence[np.ndarray]
    combine: Callable[..., np.ndarray]

    def of_sums(self, sums: Sequence[np.ndarray]) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(sums[0] > 0, self.combine(*sums), np.nan)


def mean(values: np.ndarray, where: np.ndarray | bool = True) -> Statistic:
    """The mean of the values that are `where` and are not NaN."""
    where = where & ~np.isnan(values)
    return Statistic([where, np.where(where, values, 0)], lambda n, total: total / n)


def line(x: np.ndarray, y: np.ndarray, at: float | None = None) -> Statistic:
    """The slope of the least-squares line, or its height `at` some x."""
    centre = x.mean()
    x = x - centre

    def combine(n: Any, sx: Any, sy: Any, sxx: Any, sxy: Any) -> np.ndarray:
        spread = sxx - sx * sx / n
        slope = np.where(spread > 1e-12 * n, (sxy - sx * sy / n) / spread, np.nan)
        return slope if at is None else sy / n + slope * (at - centre - sx / n)

    return Statistic([np.ones_like(x), x, y, x * x, x * y], combine)


def point(statistic: Statistic) -> Estimate:
    """The value alone, averaged over the seeds that have one."""
    values = statistic.of_sums([np.atleast_2d(term).sum(axis=1) for term in statistic.terms])
    values = values[np.isfinite(values)]
    return Estimate(float(values.mean())) if len(values) else Estimate()


def estimate(statistic: Statistic, groups: np.ndarray) -> Estimate:
    """`groups` `[items]` numbers the groups of dependent items from 0."""
    return _interval([(1, _jackknife(statistic, groups))])


def difference(statistic: Statistic, baseline: Statistic, groups: np.ndarray) -> Estimate:
    """One recipe less another: paired over items, and independent over seeds."""
    return contrast([(1, statistic), (-1, baseline)], groups)


def contrast(weighted: Sequence[tuple[float, Statistic]], groups: np.ndarray) -> Estimate:
    """A weighted sum of several recipes' statistics."""
    return _interval([(weight, _jackknife(statistic, groups)) for weight, statistic in weighted])


@dataclass(frozen=True)
class _Jackknife:
    """Each seed's value `[seeds]`, its value `without` each group `[seeds, groups]`, and which
    groups are `present` in the statistic `[groups]`. Of all the `seeds`, those with no value are
    left out."""

    values: np.ndarray
    without: np.ndarray
    present: np.ndarray
    seeds: int


def _jackknife(statistic: Statistic, groups: np.ndarray) -> _Jackknife:
    sums = [
        np.stack([np.bincount(groups, weights=seed) for seed in np.atleast_2d(term)])
        for term in statistic.terms
    ]
    totals = [term.sum(axis=1, keepdims=True) for term in sums]
    values = statistic.of_sums(totals)[:, 0]
    without = statistic.of_sums([total - term for total, term in zip(totals, sums, strict=True)])
    defined = np.isfinite(values)
    return _Jackknife(values[defined], without[defined], sums[0].sum(axis=0) > 0, len(values))


def _interval(sides: list[tuple[float, _Jackknife]]) -> Estimate:
    if any(len(side.values) == 0 for _, side in sides):
        return Estimate()
    value = float(sum(weight * side.values.mean() for weight, side in sides))
    present = np.any([side.present for _, side in sides], axis=0)
    groups = int(present.sum())
    lone_seed = any(len(side.values) == 1 < side.seeds for _, side in sides)
    if groups < 2 or lone_seed or not all(np.isfinite(side.without).all() for _, side in sides):
        return Estimate(value)

    def item_variance(without: Any) -> Any:
        return (groups - 1) * without[..., present].var(axis=-1)

    variance = item_variance(sum(weight * side.without.mean(axis=0) for weight, side in sides))
    uncertainty = variance**2 / (groups - 1)  # Satterthwaite's denominator
    for weight, side in sides:
        if (seeds := len(side.values)) > 1:
            between = weight**2 * side.values.var(ddof=1) / seeds
            # Seeds also differ item by item, which both the jackknife and `between` have counted.
            residual = item_variance(side.without - side.without.mean(axis=0)).mean() / (seeds - 1)
            variance += max(between - weight**2 * residual, 0)
            uncertainty += between**2 / (seeds - 1)
    freedom = max(variance**2 / uncertainty, 1) if uncertainty > 0 else 1
    half = float(stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(variance))
    return Estimate(value, (value - half, value + half))
