"""The verb `plan`: how wide a difference's interval would be, with other seeds, items and votes.

The pilot's variance is split by its source, and each part is scaled. How items differ shrinks with
more items; the sampling of the votes with items and votes; how seeds differ item by item with items
and seeds; and how seeds differ overall with seeds alone.
"""

from __future__ import annotations  # so that help() shows the types by their names

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from aeae.analysis.arguments import LoadOptions, check_keywords
from aeae.analysis.intervals import (
    FEWEST_FOR_A_CONTRAST,
    Estimate,
    SeedVariance,
    Variance,
    decomposed,
    extreme_moves,
    reach,
)
from aeae.analysis.loading import Evaluation, Gold, Recipe, load
from aeae.analysis.metrics import METRICS, Distributions
from aeae.analysis.metrics.temperature import floored_log
from aeae.analysis.tables import Row, Table
from aeae.analysis.tables.terminal import wrapped
from aeae.formats import InputError
from aeae.system.errors import listed
from aeae.system.results import Result, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

_USUAL_FOR_LABELS = ("expected_accuracy", "plurality_accuracy")
_USUAL_METRICS = ("kl", "squared_error", "expected_accuracy", "confidence_gap")
_FEWEST_GROUPS = 10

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
            self._moves = extreme_moves(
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
    if key not in _SCORE_OF_A_VOTE or not (own.totals > 1).any():
        return None
    gains = _SCORE_OF_A_VOTE[key](own).mean(axis=0) - _SCORE_OF_A_VOTE[key](base).mean(axis=0)
    spread = (own.p * (gains - (own.p * gains).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
    return spread * own.totals / np.where(own.totals > 1, own.totals - 1, np.nan)


def _scaled(side: SeedVariance, seeds: int, growth: float) -> SeedVariance:
    """More items average away how seeds differ item by item, but not how they differ overall."""
    overall = max(side.between - side.residual, 0) * side.seeds / seeds
    residual = side.residual * side.seeds / seeds / growth
    return SeedVariance(seeds, overall + residual, residual)


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """For each recipe less the baseline, the pilot's `differences` by metric, and its `plans`.

    Each of those has `seeds`, `baseline_seeds`, `items`, `votes`, and `widths` by metric. The first
    is the pilot itself. A width runs from one end of the 95% interval to the other, and is None
    where the pilot cannot tell. `votes` is None for gold with only shares.
    """

    gold: str
    baseline: str
    differences: dict[str, dict[str, float | None]]
    plans: dict[str, list[dict[str, Any]]]
    notes: list[str]
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "notes": self.notes,
            "differences": self.differences,
            "plans": self.plans,
            "warnings": list(self.warnings),
        }

    def to_frame(self) -> DataFrame:
        """A row for each recipe and size, with a column of widths for each metric."""
        index = ["seeds", "baseline_seeds", "items", "votes"]
        rows = [
            {"recipe": name} | {key: size[key] for key in index} | size["widths"]
            for name, sizes in self.plans.items()
            for size in sizes
        ]
        return data_frame(rows, ["recipe", *index]).astype(float)

    def to_text(self) -> str:
        tables = [self._table(name).to_text() for name in self.plans]
        return "\n\n".join([*tables, wrapped(*self.notes)])

    def _table(self, recipe: str) -> Table:
        rows: list[Row] = []
        for size in self.plans[recipe]:
            name = "Seeds {seeds} and {baseline_seeds}, items {items:,}".format(**size)
            name += f", votes {size['votes']:g}" if size["votes"] else ""
            name += "" if rows else " (the pilot)"
            rows.append(Row(name, list(map(Estimate, size["widths"].values()))))
        found = self.differences[recipe]
        rows.append(Row("The pilot's difference", list(map(Estimate, found.values())), True))
        caption = f"{self.gold}: width of the 95% interval of {recipe} less {self.baseline}"
        return Table("plan", caption, [METRICS[key].title for key in found], rows)


def plan(
    gold: Gold,
    recipes: Mapping[str, Recipe],
    *,
    seeds: int | Sequence[int] = (),
    items: int | Sequence[int] = (),
    votes: int | Sequence[int] = (),
    metric: str | Sequence[str] | None = None,
    **options: Unpack[LoadOptions],
) -> Plan:
    """From a pilot, how precise each recipe's difference from the first would be at other sizes.

    Every mix of `seeds`, `items` and `votes` is tried, or with none, more of one thing at a time.
    `metric` is a key or several. `load` explains the other arguments.

    More seeds need a pilot with two or more of each recipe. Other numbers of votes need two votes
    on some items, and are planned only for `kl`, `cross_entropy`, `squared_error`,
    `expected_accuracy`, `confidence_gap` and `perplexity`: in any other metric, the number of votes
    changes the difference itself.
    """
    check_keywords(options)
    if not isinstance(recipes, Mapping) or len(recipes) < 2:
        raise InputError("A plan is for a difference, so it needs two or more recipes by name.")
    keys = [metric] if isinstance(metric, str) else metric or _USUAL_METRICS
    means = [key for key in METRICS if METRICS[key].per_item]
    if unknown := [key for key in keys if key not in means]:
        raise InputError(f"Cannot plan for {listed(unknown)}. Choose from {listed(means, 99)}.")
    numbers = [_whole_numbers(given) for given in (seeds, items, votes)]
    evaluation = load(gold, recipes, plain=True, **options)
    if evaluation.plain:
        keys = keys if metric else _USUAL_FOR_LABELS
        if lacking := [key for key in keys if not METRICS[key].label_suffices]:
            raise InputError(
                f"{listed(evaluation.plain)} gave plain labels, and {listed(lacking)} needs "
                f"probabilities. Choose from {listed(_USUAL_FOR_LABELS)}."
            )
    if evaluation.votes.groups.max() + 1 < _FEWEST_GROUPS:
        raise InputError(f"A pilot needs {_FEWEST_GROUPS} or more independent items.")

    sizes, own_votes = _sizes_to_try(evaluation, numbers), _mean_votes(evaluation)
    baseline, *others = evaluation.recipes
    differences, plans = {}, {}
    for name in others:
        pilots = {key: Pilot(evaluation, name, baseline, key) for key in keys}
        differences[name] = {key: pilot.difference for key, pilot in pilots.items()}
        plans[name] = [
            {
                "seeds": size.seeds or len(evaluation.recipes[name]),
                "baseline_seeds": size.seeds or len(evaluation.recipes[baseline]),
                "items": size.items or len(evaluation.votes),
                "votes": size.votes or own_votes,
                "widths": {key: pilot.width(size) for key, pilot in pilots.items()},
            }
            for size in sizes
        ]
    notes = _notes(evaluation, plans)
    return Plan(evaluation.name, baseline, differences, plans, notes, evaluation.warnings)


def _whole_numbers(given: int | Sequence[int]) -> list[int]:
    numbers = np.atleast_1d(given).tolist()
    if not all(isinstance(number, int) and 0 < number <= 10**9 for number in numbers):
        raise InputError(f"Expected whole numbers from 1 up, as in 500,2000; found {given}.")
    return numbers


def _sizes_to_try(pilot: Evaluation, numbers: list[list[int]]) -> list[Size]:
    """The pilot's own comes first."""
    if any(numbers):
        tried: list[Sequence[int | None]] = [given or (None,) for given in numbers]
        return [Size(), *(Size(*mix) for mix in product(*tried))]
    seeds, votes = min(map(len, pilot.recipes.values())), _mean_votes(pilot)
    return [
        Size(),
        *(Size(seeds=count) for count in (3, 5, 10, 20) if count > seeds),
        *(Size(items=times * len(pilot.votes)) for times in (2, 4, 10)),
        *(Size(votes=count) for count in (3, 5, 10, 20, 100) if votes and count != votes),
    ]


def _mean_votes(pilot: Evaluation) -> float | None:
    votes = pilot.votes
    return round(float(votes.counts.sum(axis=1).mean()), 1) if votes.has_totals else None


def _notes(pilot: Evaluation, plans: Mapping[str, list[dict[str, Any]]]) -> list[str]:
    seeds = min(map(len, pilot.recipes.values()))
    notes = ["A difference is likely to be found if it is at least 0.7 of the width."]
    if seeds == 1:
        notes.append(
            "One seed does not show how seeds vary, so that is left out for a recipe "
            "that has one, and there are none for more seeds. "
            "Give two or more files for each recipe."
        )
    else:
        notes.append(f"The variance between seeds rests on {seeds} a recipe, so it is rough.")
    if _mean_votes(pilot) == 1:
        notes.append("One vote an item does not show what more votes would gain.")
    if not pilot.votes.has_totals:
        notes.append(
            "The gold has shares and no vote totals, so there is no squared error, and no width "
            "for other numbers of votes."
        )
    if any(None in size["widths"].values() for sizes in plans.values() for size in sizes):
        notes.append(
            "There is no width for one seed, which says nothing about a recipe, nor for other "
            "numbers of votes in a metric whose meaning they change."
        )
    return notes
