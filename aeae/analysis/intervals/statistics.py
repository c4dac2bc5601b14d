"""A statistic as a function of sums over items, and its value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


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
        return Estimate(self.mean, (float(max(self.ci[0], low)), float(min(self.ci[1], high))))


@dataclass(frozen=True)
class Statistic:
    """`combine` of the sums of `terms`, which broadcast to `[seeds, items]`.

    The first term is 1 for each item that takes part, and 0 for the rest. With fewer than
    `fewest_groups` groups there is no interval. From the terms' sums by group, `bias` says how far
    noise may have raised the statistic.

    A mean or a line has the `values` of all the set's items, whether or not they take part, and
    others that are `possible`. A `line` has its x, and the place where its height is taken.
    """

    terms: Sequence[np.ndarray]
    combine: Callable[..., np.ndarray]
    bias: Callable[..., float] = lambda *sums: 0
    fewest_groups: int = 3
    values: np.ndarray | None = None
    possible: Sequence[float] = ()
    line: tuple[np.ndarray, float | None] | None = None

    def of_sums(self, sums: Sequence[np.ndarray]) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(sums[0] > 0, self.combine(*sums), np.nan)


def mean(
    values: np.ndarray, where: np.ndarray | bool = True, possible: Sequence[float] = ()
) -> Statistic:
    """The mean of the values that are `where` and are not NaN."""
    where = where & ~np.isnan(values)
    return Statistic(
        [where, np.where(where, values, 0)],
        lambda n, total: total / n,
        values=values,
        possible=possible,
    )


def line(
    x: np.ndarray, y: np.ndarray, at: float | None = None, possible: Sequence[float] = ()
) -> Statistic:
    """The slope of the least-squares line, or its height `at` some x."""
    centre = x.mean()
    dx = x - centre

    def combine(n: Any, sx: Any, sy: Any, sxx: Any, sxy: Any) -> np.ndarray:
        spread = sxx - sx * sx / n
        slope = np.where(spread > 1e-12 * n, (sxy - sx * sy / n) / spread, np.nan)
        return slope if at is None else sy / n + slope * (at - centre - sx / n)

    return Statistic(
        [np.ones_like(x), dx, y, dx * dx, dx * y],
        combine,
        values=y,
        possible=possible,
        line=(x, at),
    )


def point(statistic: Statistic) -> Estimate:
    """The value alone, averaged over the seeds that have one."""
    values = statistic.of_sums([np.atleast_2d(term).sum(axis=1) for term in statistic.terms])
    values = values[np.isfinite(values)]
    return Estimate(float(values.mean())) if len(values) else Estimate()
