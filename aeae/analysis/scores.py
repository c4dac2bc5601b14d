"""Every statistic of a recipe, or of the difference between two."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.metrics.strata import bin_of
from aeae.formats import Examples, InputError

Bounds = tuple[float, float]
Summarise = Callable[[Bounds, Sequence[Statistic]], Estimate]
"""Makes an estimate of a statistic that lies within bounds, given it for each side."""


@dataclass(frozen=True, kw_only=True)
class Bin(Estimate):
    """A stratum. Where its members depend on the seed, `count` is their mean number."""

    low: float
    high: float
    count: int

    def to_json(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "count": self.count, **super().to_json()}


@dataclass(frozen=True)
class Scores:
    """By the keys of docs/metrics.md. `references` holds the same for the reference rows."""

    items: int
    seeds: int
    metrics: dict[str, Estimate]
    strata: dict[str, list[Bin]]
    slopes: dict[str, Estimate]
    references: dict[str, "Scores"] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        own = {
            "items": self.items,
            "seeds": self.seeds,
            "metrics": {key: value.to_json() for key, value in self.metrics.items()},
            "strata": {key: [one.to_json() for one in bins] for key, bins in self.strata.items()},
            "slopes": {key: value.to_json() for key, value in self.slopes.items()},
        }
        references = {key: value.to_json() for key, value in self.references.items()}
        return own | ({"references": references} if references else {})


@dataclass(frozen=True)
class Comparison:
    """Each recipe less the baseline. `scope` says in words what the intervals are a claim about."""

    items: int
    baseline: str
    seeds: dict[str, int]
    differences: dict[str, Scores]

    @property
    def scope(self) -> str:
        return scope(self.seeds)

    def to_json(self) -> dict[str, Any]:
        each = {name: scores.to_json() for name, scores in self.differences.items()}
        return {
            "items": self.items,
            "baseline": self.baseline,
            "seeds": self.seeds,
            "scope": self.scope,
            "differences": {name: scores["metrics"] for name, scores in each.items()},
            "strata": {name: scores["strata"] for name, scores in each.items()},
            "slopes": {name: scores["slopes"] for name, scores in each.items()},
        }


def scope(seeds: Mapping[str, int]) -> str:
    single = [name for name, count in seeds.items() if count == 1]
    if not single:
        return "Intervals cover variation between seeds and between items: they are about recipes."
    if len(seeds) == 1:
        return (
            "With one seed, intervals cover items only: they are about this model, not its recipe."
        )
    if len(single) == len(seeds):
        models = "these two models" if len(seeds) == 2 else "these models"
        return (
            f"With one seed a side, intervals cover items only: the claim is about {models}, "
            "and not their recipes."
        )
    return (
        f"Intervals cover seeds and items, but with one seed of {', '.join(single)}, "
        "a claim is about that model and not its recipe."
    )


def score_recipe(items: Distributions, groups: np.ndarray) -> Scores:
    def summarise(bounds: Bounds, statistics: Sequence[Statistic]) -> Estimate:
        return intervals.estimate(statistics[0], groups).within(*bounds)

    return _tabulate(summarise, [items], len(groups))


def compare_recipes(evaluation: Evaluation) -> Comparison:
    if len(evaluation.recipes) < 2:
        raise InputError("A comparison needs two or more recipes.")
    baseline, *others = evaluation.recipes
    base, groups = evaluation.distributions(baseline), evaluation.votes.groups

    def summarise(_: Bounds, statistics: Sequence[Statistic]) -> Estimate:
        return intervals.difference(statistics[0], statistics[1], groups)

    differences = {
        name: _tabulate(summarise, [evaluation.distributions(name), base], len(groups))
        for name in others
    }
    seeds = {name: len(probs) for name, probs in evaluation.recipes.items()}
    return Comparison(len(evaluation.votes), baseline, seeds, differences)


def reference_scores(votes: Examples) -> dict[str, Scores]:
    """Values without intervals: they are yardsticks for this set, and no claim about another."""

    def summarise(_: Bounds, statistics: Sequence[Statistic]) -> Estimate:
        return intervals.point(statistics[0])

    return {
        key: _tabulate(summarise, [reference.distributions(votes)], len(votes))
        for key, reference in REFERENCES.items()
    }


def _tabulate(summarise: Summarise, sides: Sequence[Distributions], items: int) -> Scores:
    """Summarise every statistic. `items` counts the gold's, which the floor holds many times."""
    metrics = {
        key: summarise(metric.bounds, [metric.statistic(side) for side in sides])
        for key, metric in METRICS.items()
    }
    strata = {key: list(_bins(summarise, key, sides, items)) for key in STRATA}
    slopes = {
        key: summarise((-math.inf, math.inf), [slope(key, side) for side in sides])
        for key in SLOPES
    }
    return Scores(items, len(sides[0].q), metrics, strata, slopes)


def _bins(
    summarise: Summarise, stratum: str, sides: Sequence[Distributions], items: int
) -> Iterator[Bin]:
    metric, axis = STRATA[stratum]
    edges = axis.edges(len(sides[0].labels))
    points = [xy(stratum, side) for side in sides]
    binned = [(bin_of(x, edges), y) for x, y in points]
    for number, (low, high) in enumerate(pairwise(edges.tolist())):
        statistics = [intervals.mean(y, bins == number) for bins, y in binned]
        value = summarise(METRICS[metric].bounds, statistics)
        share = statistics[0].terms[0].mean()
        count = math.ceil(round(share * items, 6))
        yield Bin(value.mean, value.ci, low=low, high=high, count=count)


def slope(stratum: str, items: Distributions) -> Statistic:
    return intervals.line(*xy(stratum, items))


def xy(stratum: str, items: Distributions) -> tuple[np.ndarray, np.ndarray]:
    """A stratum's axis and its metric, item by item."""
    metric, axis = STRATA[stratum]
    return axis.values(items), METRICS[metric].values(items)
