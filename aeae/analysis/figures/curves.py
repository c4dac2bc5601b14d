"""The numbers behind the six figures, so that drawing computes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import SLOPES, STRATA, references
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.strata import CONFIDENCE
from aeae.analysis.results import Bin, Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.scores import fitted_line, xy

MOST_POINTS = 2500
_GRID = 400


@dataclass(frozen=True)
class Curve:
    """A line and its 95% band: `[points]` each, with NaN where there is no value."""

    x: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, x: Sequence[float] | np.ndarray, values: Sequence[Estimate]) -> "Curve":
        rows = [(value.mean, *(value.ci or (None, None))) for value in values]
        return cls(np.array(x), *np.array(rows, dtype=float).T)

    def __bool__(self) -> bool:
        """Whether there is anything to draw. Gold with only shares has no floor, for one."""
        return not np.isnan(self.y).all()

    @classmethod
    def of_bins(cls, bins: Sequence[Bin]) -> "Curve":
        """With few votes every other bin is empty, and a line that stopped there would vanish."""
        filled = [bin for bin in bins if bin.mean is not None] or bins
        return cls.of([(bin.low + bin.high) / 2 for bin in filled], filled)


Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Series:
    """One recipe in one panel. A density is a grid and its heights."""

    curve: Curve
    x_density: Points | None = None
    y_density: Points | None = None
    scatter: Points | None = None
    if_right: Curve | None = None


@dataclass(frozen=True)
class Panel:
    """One gold set in one figure. `guides` are straight reference lines, by name."""

    title: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    recipes: dict[str, Series]
    humans: Series
    floor: Curve
    guides: dict[str, Points]


def panel(card: Scorecard, stratum: str) -> Panel:
    gold = card.evaluation
    edges = STRATA[stratum][1].edges(len(gold.votes.labels))
    synthetic = gold.data is not None and gold.data.is_synthetic
    title = f"{gold.name} (synthetic)" if synthetic else gold.name
    make = _scatter_panel if stratum in SLOPES else _binned_panel
    return make(card, stratum, title, (float(edges[0]), float(edges[-1])))


def _binned_panel(card: Scorecard, stratum: str, title: str, span: tuple[float, float]) -> Panel:
    gold, axis = card.evaluation, STRATA[stratum][1]
    recipes = {
        name: Series(
            Curve.of_bins(scores.strata[stratum]),
            density(axis.values(gold.distributions(name)), span) if axis is CONFIDENCE else None,
            if_right=Curve.of_bins(card.if_right[name].strata[stratum]),
        )
        for name, scores in card.scores.items()
    }
    people = references.humans(gold.votes)
    curve = Curve.of_bins(card.humans.strata[stratum])
    ends, chance = np.array(span), np.full(2, 1 / len(gold.votes.labels))
    guides = {"Diagonal": (ends, ends)} if axis is CONFIDENCE else {"Chance": (ends, chance)}
    humans = Series(curve, density(axis.values(people), span))
    floor = Curve.of_bins(card.references["floor"].strata[stratum])
    return Panel(title, span, (0, 1), recipes, humans, floor, guides)


def _reference_line(scores: Scores, stratum: str, x: np.ndarray) -> Curve:
    """Over the range of the items' `x`."""
    ends, slope = np.array([x.min(), x.max()]), scores.slopes[stratum].mean
    intercept = scores.intercepts.get(stratum, Estimate()).mean
    if slope is None or intercept is None:
        return Curve.of(ends, [Estimate()] * 2)
    return Curve.of(ends, [Estimate(intercept + slope * end) for end in ends])


def _scatter_panel(card: Scorecard, stratum: str, title: str, span: tuple[float, float]) -> Panel:
    gold = card.evaluation
    items = {name: gold.distributions(name) for name in gold.recipes}
    people = references.humans(gold.votes)
    x, human_y = xy(stratum, people)
    y_range = span
    if stratum == "kl":  # a few huge values would flatten the rest
        top = max(float(np.quantile(xy(stratum, own)[1], 0.995)) for own in items.values())
        y_range = (0, max(top, 0.1))
    recipes = {
        name: replace(
            _fitted(stratum, own, gold.votes.groups, y_range),
            if_right=_reference_line(card.if_right[name], stratum, x),
        )
        for name, own in items.items()
    }
    ends = np.array(span)
    ideal = Curve.of(ends, [Estimate(0 if stratum == "kl" else end) for end in ends])
    humans = Series(ideal, density(x, span), None if stratum == "kl" else density(human_y, span))
    floor = _reference_line(card.references["floor"], stratum, x)
    return Panel(title, span, y_range, recipes, humans, floor, {})


def _fitted(
    stratum: str, items: Distributions, groups: np.ndarray, y_range: tuple[float, float]
) -> Series:
    """The scatter shows one seed's value for each item, taking the seeds in turn."""
    x, y = xy(stratum, items)
    grid = np.linspace(x.min(), x.max(), 17)
    heights = fitted_line(stratum, items, grid)
    curve = Curve.of(grid, [intervals.estimate(height, groups) for height in heights])
    shown = np.linspace(0, len(x) - 1, min(len(x), MOST_POINTS)).astype(int)
    scatter = x[shown], y[np.arange(len(shown)) % len(y), shown]
    return Series(curve, None, density(y, y_range), scatter)


def density(values: np.ndarray, span: tuple[float, float]) -> Points:
    """A Gaussian kernel estimate with Scott's bandwidth, reflected at the ends of the span."""
    inside = values[(values > span[0] - 1e-9) & (values < span[1] + 1e-9)].clip(*span)
    counts, edges = np.histogram(inside, _GRID, span)
    step = edges[1] - edges[0]
    bandwidth = max(inside.std() * values.shape[-1] ** -0.2, 4 * step) if inside.size else step
    heights = gaussian_filter1d(counts / (values.size * step), bandwidth / step, mode="reflect")
    return edges[:-1] + step / 2, heights
