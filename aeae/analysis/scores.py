"""Every statistic of a recipe, or of the difference between two."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.evaluation import Evaluation, load
from aeae.analysis.intervals import Estimate, Statistic
from aeae.analysis.items import Items
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.references import REFERENCES
from aeae.analysis.strata import bin_of
from aeae.formats import InputError, Votes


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


def score(gold: Any, predictions: Any, **options: Any) -> Scores:
    """One recipe's scores, with 95% intervals and reference rows. Arguments are as for `load`."""
    evaluation = load(gold, {"the recipe": predictions}, **options)
    scores = score_recipe(evaluation, "the recipe")
    return replace(scores, references=reference_scores(evaluation.votes))


def compare(gold: Any, recipes: Mapping[str, Any], **options: Any) -> Comparison:
    """Paired differences from the first recipe. Arguments are as for `load`."""
    return compare_recipes(load(gold, recipes, **options))


def score_recipe(evaluation: Evaluation, recipe: str) -> Scores:
    return score_items(evaluation.items(recipe), evaluation.votes.groups)


def score_items(items: Items, groups: np.ndarray) -> Scores:
    def summarise(bounds: tuple[float, float], statistic: Statistic) -> Estimate:
        return intervals.estimate(statistic, groups).within(*bounds)

    return _tabulate(summarise, items)


def compare_recipes(evaluation: Evaluation) -> Comparison:
    if len(evaluation.recipes) < 2:
        raise InputError("A comparison needs two or more recipes.")
    baseline, *others = evaluation.recipes
    base, groups = evaluation.items(baseline), evaluation.votes.groups

    def summarise(_: Any, own: Statistic, theirs: Statistic) -> Estimate:
        return intervals.difference(own, theirs, groups)

    differences = {name: _tabulate(summarise, evaluation.items(name), base) for name in others}
    seeds = {name: len(probs) for name, probs in evaluation.recipes.items()}
    return Comparison(len(evaluation.votes), baseline, seeds, differences)


def reference_scores(votes: Votes) -> dict[str, Scores]:
    """Values without intervals: they are yardsticks for this set, and no claim about another."""
    return {
        key: _tabulate(lambda _, one: intervals.point(one), make(votes), items=len(votes))
        for key, (_, make) in REFERENCES.items()
    }


def _tabulate(summarise: Callable[..., Estimate], *sides: Items, items: int = 0) -> Scores:
    """Apply `summarise(bounds, *statistics)` to every statistic, with one from each side."""
    first = sides[0]
    items = items or len(first.p)  # the floor holds each item many times
    metrics = {
        key: summarise(metric.bounds, *map(metric.statistic, sides))
        for key, metric in METRICS.items()
    }
    strata: dict[str, list[Bin]] = {key: [] for key in STRATA}
    for key, (metric, axis) in STRATA.items():
        edges = axis.edges(first.labels).tolist()
        for at, statistics in enumerate(zip(*(_binned(key, side) for side in sides), strict=True)):
            value = summarise(METRICS[metric].bounds, *statistics)
            count = math.ceil(round(statistics[0].terms[0].mean() * items, 6))
            strata[key].append(Bin(**vars(value), low=edges[at], high=edges[at + 1], count=count))
    slopes = {
        key: summarise((-math.inf, math.inf), *(intervals.line(*xy(key, side)) for side in sides))
        for key in SLOPES
    }
    return Scores(items, len(first.q), metrics, strata, slopes)


def xy(stratum: str, items: Items) -> tuple[np.ndarray, np.ndarray]:
    """A stratum's axis and its metric, item by item."""
    metric, axis = STRATA[stratum]
    return axis.values(items), METRICS[metric].values(items)


def _binned(stratum: str, items: Items) -> Iterator[Statistic]:
    x, y = xy(stratum, items)
    edges = STRATA[stratum][1].edges(items.labels)
    bins = bin_of(x, edges)
    return (intervals.mean(y, bins == number) for number in range(len(edges) - 1))
