"""The one engine behind every interval. Nothing in it is random.

A statistic is a function of sums over items. Leaving a group out of a sum is a subtraction, so a
whole jackknife costs one pass. docs/metrics.md gives the method, and docs/validation.md its
coverage.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95
FEWEST_FOR_A_CONTRAST = 8
MANY_GROUPS = 100
"""With as many, one more group counts only if it would move the value far."""


@dataclass(frozen=True)
class Estimate:
    """A value, `mean`, and the two ends of its 95% interval, `ci`. Each is None where undefined.

    In the finite-vote floor, `ci` is instead the range that the votes allow.
    """

    mean: float | None = None
    ci: tuple[float, float] | None = None

    def to_json(self) -> dict[str, Any]:
        return {"mean": self.mean, "ci": self.ci and list(self.ci)}

    def to_row(self, names: Sequence[str] = ("mean", "ci_low", "ci_high")) -> dict[str, float]:
        """The value and its interval's ends under three `names`, with NaN for what is undefined."""
        numbers = np.array([self.mean, *(self.ci or (None, None))], float)
        return dict(zip(names, numbers.tolist(), strict=True))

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


Weighted = Sequence[tuple[float, Statistic]]
"""The sum of statistics, each times its weight."""


def mean(
    values: np.ndarray, where: np.ndarray | bool = True, possible: Sequence[float] = ()
) -> Statistic:
    """The mean of the values that are `where` and are not NaN."""
    known = ~np.isnan(values)
    where = known if where is True else where & known
    return Statistic(
        [where, where * (values if known.all() else np.where(known, values, 0))],
        lambda n, total: total / n,
        values=values,
        possible=possible,
    )


def ratio(sums: np.ndarray, counts: np.ndarray, possible: Sequence[float] = ()) -> Statistic:
    """The mean over votes, where each item has the sum of so many. It may have none."""
    return Statistic(
        [counts > 0, counts, sums],
        lambda _, n, total: total / n,
        values=sums / np.where(counts, counts, np.nan),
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


def estimate(statistic: Statistic, groups: np.ndarray) -> Estimate:
    """`groups` `[items]` numbers the groups of dependent items from 0."""
    return contrast([(1, statistic)], groups)


def difference(statistic: Statistic, baseline: Statistic, groups: np.ndarray) -> Estimate:
    """One recipe less another: paired over items, and independent over seeds."""
    return contrast([(1, statistic), (-1, baseline)], groups)


def contrast(
    weighted: Weighted, groups: np.ndarray, more: Sequence["SeedVariance"] = ()
) -> Estimate:
    """A weighted sum of several recipes' statistics. `more` is of other samples, such as people."""
    value, variance = decomposed(weighted, groups)
    if value is None or variance is None:
        return Estimate(value)
    variance = replace(variance, sides=[*variance.sides, *more])
    below, above = reach(variance, extreme_moves(weighted, groups, value, variance.fewest_groups))
    return Estimate(value, (value - below, value + above))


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


def jackknifed(weighted: Weighted, groups: np.ndarray) -> tuple[float, np.ndarray]:
    """A contrast's value, and its value without each group. Each is NaN where it is undefined."""
    sides = [(weight, _jackknife(statistic, groups)) for weight, statistic in weighted]
    if any(len(side.values) == 0 for _, side in sides):
        return np.nan, np.full(1, np.nan)
    value = sum(weight * side.values.mean() for weight, side in sides)
    return value, np.sum([weight * side.without.mean(axis=0) for weight, side in sides], axis=0)


def decomposed(weighted: Weighted, group_of: np.ndarray) -> tuple[float | None, Variance | None]:
    """A contrast's value and its variance. Each is None where the items cannot give it."""
    sides = [(weight, _jackknife(statistic, group_of)) for weight, statistic in weighted]
    if any(len(side.values) == 0 for _, side in sides):
        return None, None
    value = float(sum(weight * side.values.mean() for weight, side in sides))
    present = np.any([side.present.any(axis=0) for _, side in sides], axis=0)
    groups, fewest = int(present.sum()), min(side.present.sum(axis=1).mean() for _, side in sides)
    lone_seed = any(len(side.values) == 1 < side.seeds for _, side in sides)
    is_finite = all(np.isfinite(side.without).all() for _, side in sides)
    needed = max(statistic.fewest_groups for _, statistic in weighted)
    if len(sides) > 1:
        needed = max(needed, FEWEST_FOR_A_CONTRAST)
    if fewest < needed or lone_seed or not is_finite:
        return value, None

    def item_variance(without: Any) -> Any:
        return (groups - 1) * without.compress(present, axis=-1).var(axis=-1)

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


def reach(variance: Variance, moves: Sequence[float]) -> tuple[float, float]:
    """How far the interval goes below the value and above it, given one more group's `moves`."""
    below = above = half = variance.half_width()
    for move in moves:
        if variance.fewest_groups < MANY_GROUPS or abs(move) > half / 3:
            wider = variance.half_width(more=move**2)
            below, above = max(below, wider - move), max(above, wider + move)
    return float(below + variance.too_high), float(above + variance.too_low)


def extreme_moves(
    weighted: Weighted, group_of: np.ndarray, value: float, groups: float
) -> list[float]:
    """How far one more group would move the value, if it were at an extreme.

    A few items often lack the rare ones that carry much of a mean, and then look too alike. The
    extremes are the least and the most that a group of the set scores, or that is `possible`. For
    an accuracy those are 0 and 1, and the interval is near Clopper and Pearson's. A line gets the
    extra group at each of its ends.
    """
    sides = [(weight, side.values) for weight, side in weighted if side.values is not None]
    if len(sides) < len(weighted):
        return []
    each: Any = sum(weight * np.atleast_2d(values).mean(axis=0) for weight, values in sides)
    known = ~np.isnan(each) if np.isnan(each).any() else slice(None)
    with np.errstate(invalid="ignore"):
        means = np.bincount(group_of[known], each[known]) / np.bincount(group_of[known])
    extremes = _extremes(weighted, means)
    if (fit := weighted[0][1].line) is None:
        return [(extreme - value) / (groups + 1) for extreme in extremes]
    (x, at), size = fit, len(each) / groups
    fitted = line(x, each, at)
    sums, centre = [term.sum() for term in fitted.terms], x.mean()
    corners = [(end - centre, y) for end in (x.min(), x.max()) for y in extremes]
    added = size * np.array([(1, dx, y, dx * dx, dx * y) for dx, y in corners])
    return (fitted.of_sums(list((sums + added).T)) - value).tolist()


def _extremes(weighted: Weighted, each: np.ndarray) -> tuple[float, float]:
    """Given `each` group's mean in the contrast, or NaN."""
    seen = float(np.nanmin(each)), float(np.nanmax(each))
    sides = [(weight, side.possible) for weight, side in weighted if side.possible]
    possible = [sum(weight * own[end] for weight, own in sides) for end in (0, -1)] if sides else []
    # As in accuracy, after a temperature.
    never_differ = seen == (0, 0) and np.isfinite(each).sum() >= 50
    if len(weighted) > 1 and not never_differ:  # one side may be right where another is wrong
        possible += [
            sign * weight * (own[-1] - own[0]) for weight, own in sides for sign in (1, -1)
        ]
    return min([*seen, *possible]), max([*seen, *possible])
