"""Every statistic of a recipe, or of the difference between two."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.floor_range import floor_ranges
from aeae.analysis.metrics.held_out import HeldOut
from aeae.analysis.metrics.references import REFERENCES, uniform
from aeae.analysis.metrics.strata import CONFIDENCE, bin_of
from aeae.analysis.results import Bin, Human, Scores, Slice
from aeae.formats import Examples

Bounds = tuple[float, float]
Summarise = Callable[[Bounds, Sequence[Statistic]], Estimate]
"""Makes an estimate of a statistic that lies within bounds, given it for each side."""


def score_sides(evaluation: Evaluation, *names: str) -> Scores:
    """Of one recipe, or of one less another, with the gold's slices."""

    def of(gold: Evaluation) -> tuple[Summarise, list[Distributions]]:
        return _with_interval(gold.votes.groups), list(map(gold.distributions, names))

    by = {
        field: {
            value: Slice(len(part.votes), _metrics(*of(part)))
            for value, part in evaluation.slices(field).items()
        }
        for field in evaluation.votes.fields
    }
    return replace(_tabulate(*of(evaluation), len(evaluation.votes)), by=by)


def _with_interval(groups: np.ndarray) -> Summarise:
    def summarise(bounds: Bounds, statistics: Sequence[Statistic]) -> Estimate:
        if len(statistics) == 1:
            return intervals.estimate(statistics[0], groups).within(*bounds)
        return intervals.difference(statistics[0], statistics[1], groups)

    return summarise


def reference_rows(votes: Examples) -> dict[str, Scores]:
    return {key: _reference_row(votes, key) for key in REFERENCES}


def _reference_row(votes: Examples, key: str) -> Scores:
    """By a key of `REFERENCES`. Only the floor's metrics have ranges."""
    items = REFERENCES[key].distributions(votes)
    scores = reference_scores(votes, items)
    if key != "floor" or items is None:
        return scores
    metrics = dict(scores.metrics)
    for metric, (low, high) in floor_ranges(votes, items).items():
        if (mean := metrics[metric].mean) is not None:
            # Stretched to hold the mean, whose fitted prior need not be one that fits well.
            metrics[metric] = Estimate(mean, (min(low, mean), max(high, mean)))
    return replace(scores, metrics=metrics)


def reference_scores(votes: Examples, items: Distributions | None) -> Scores:
    """Values without intervals: they are yardsticks for this set, and no claim about another."""
    if items is None:  # the usual keys and bins, with no values
        return _tabulate(lambda *_: Estimate(), [uniform(votes)], len(votes))

    def summarise(_: Bounds, statistics: Sequence[Statistic]) -> Estimate:
        return intervals.point(statistics[0])

    intercepts = {key: intervals.point(intervals.line(*xy(key, items), at=0)) for key in SLOPES}
    return replace(_tabulate(summarise, [items], len(votes)), intercepts=intercepts)


def human_rows(evaluation: Evaluation, like: Scores) -> tuple[Human, dict[str, Human]]:
    """A held-out annotator alone, and beside each recipe. It has the keys and bins of `like`."""
    blank = Human(
        0,
        1,
        dict.fromkeys(like.metrics, Estimate()),
        {
            key: [replace(bin, mean=None, ci=None, count=0) for bin in bins]
            for key, bins in like.strata.items()
        },
        dict.fromkeys(like.slopes, Estimate()),
    )
    if (held_out := HeldOut.of(evaluation.votes)) is None:
        return blank, dict.fromkeys(evaluation.recipes, blank)
    theirs, groups = held_out.of_annotator(), evaluation.votes.groups
    metrics = blank.metrics | {key: intervals.point(own) for key, own in theirs.items()}
    alone = replace(blank, items=held_out.items, metrics=metrics)

    def beside(recipe: str) -> Human:
        ours = held_out.of_model(evaluation.distributions(recipe).choice)
        return replace(
            alone,
            model={key: intervals.point(own) for key, own in ours.items()},
            difference={key: intervals.difference(ours[key], theirs[key], groups) for key in ours},
        )

    return alone, {recipe: beside(recipe) for recipe in evaluation.recipes}


def _tabulate(summarise: Summarise, sides: Sequence[Distributions], items: int) -> Scores:
    """Summarise every statistic. `items` counts the gold's, which draws hold many times."""
    strata = {key: list(_bins(summarise, key, sides, items)) for key in STRATA}
    slopes = {
        key: summarise((-math.inf, math.inf), [slope(key, side) for side in sides])
        for key in SLOPES
    }
    return Scores(items, len(sides[0].q), _metrics(summarise, sides), strata, slopes)


def _metrics(summarise: Summarise, sides: Sequence[Distributions]) -> dict[str, Estimate]:
    return {
        key: summarise(metric.bounds, [metric.statistic(side) for side in sides])
        for key, metric in METRICS.items()
    }


def _bins(
    summarise: Summarise, stratum: str, sides: Sequence[Distributions], items: int
) -> Iterator[Bin]:
    key, axis = STRATA[stratum]
    metric, edges = METRICS[key], axis.edges(len(sides[0].labels))
    if axis is CONFIDENCE and any(side.is_plain for side in sides):
        yield from (Bin(low=low, high=high, count=0) for low, high in pairwise(edges.tolist()))
        return
    binned = [
        (metric.values(side), bin_of(axis.values(side), edges), metric.possible(side))
        for side in sides
    ]
    for number, (low, high) in enumerate(pairwise(edges.tolist())):
        statistics = [intervals.mean(y, bins == number, possible) for y, bins, possible in binned]
        value = summarise(metric.bounds, statistics)
        share = statistics[0].terms[0].mean()
        count = math.ceil(round(share * items, 6))
        yield Bin(value.mean, value.ci, low=low, high=high, count=count)


def slope(stratum: str, items: Distributions) -> Statistic:
    [statistic] = fitted_line(stratum, items, [None])
    return statistic


def fitted_line(
    stratum: str, items: Distributions, places: Iterable[float | None]
) -> Iterator[Statistic]:
    """Its height at each place. None stands for its slope."""
    (x, y), possible = xy(stratum, items), METRICS[STRATA[stratum][0]].possible(items)
    return (intervals.line(x, y, at, possible) for at in places)


def xy(stratum: str, items: Distributions) -> tuple[np.ndarray, np.ndarray]:
    """A stratum's axis and its metric, item by item."""
    metric, axis = STRATA[stratum]
    return axis.values(items), METRICS[metric].values(items)
