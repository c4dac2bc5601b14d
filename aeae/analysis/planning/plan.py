"""A pilot's widths at several sizes, as tables and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics import METRICS
from aeae.analysis.planning.pilot import Pilot, Size
from aeae.analysis.tables import Row, Table
from aeae.formats import InputError
from aeae.system.errors import listed

_FEWEST_GROUPS = 10


def sizes_to_try(
    pilot: Evaluation, seeds: list[int], items: list[int], votes: list[int]
) -> list[Size]:
    """The pilot's own, and every mix of these numbers. With none, more of one thing at a time."""
    if seeds or items or votes:
        tried: list[list[Any]] = [[*given] or [None] for given in (seeds, items, votes)]
        return [
            Size(),
            *(Size(*one) for one in product(*tried)),
        ]
    own_seeds, own_votes = min(map(len, pilot.recipes.values())), _votes(pilot)
    return [
        Size(),
        *(Size(seeds=count) for count in (3, 5, 10, 20) if count > own_seeds),
        *(Size(items=times * len(pilot.votes)) for times in (2, 4, 10)),
        *(Size(votes=count) for count in (3, 5, 10, 20, 100) if count != own_votes),
    ]


def _votes(pilot: Evaluation) -> float:
    return round(float(np.mean(pilot.votes.counts.sum(axis=1))), 1)


class Plan:
    """Each recipe less the first."""

    def __init__(self, pilot: Evaluation, sizes: Sequence[Size], keys: Sequence[str]) -> None:
        if unknown := [key for key in keys if key not in METRICS or not METRICS[key].per_item]:
            means = [key for key, metric in METRICS.items() if metric.per_item]
            raise InputError(f"Cannot plan for {listed(unknown)}. Choose from {listed(means, 99)}.")
        if pilot.votes.groups.max() + 1 < _FEWEST_GROUPS:
            raise InputError(f"A pilot needs {_FEWEST_GROUPS} or more independent items.")
        self._evaluation, self._sizes = pilot, sizes
        self._baseline, *others = pilot.recipes
        self._pilots = {
            name: {key: Pilot(pilot, name, self._baseline, key) for key in keys} for name in others
        }

    @property
    def notes(self) -> list[str]:
        seeds = min(map(len, self._evaluation.recipes.values()))
        notes = ["A difference is likely to be found if it is at least 0.7 of the width."]
        if seeds == 1:
            notes.append(
                "One seed does not show how seeds vary, so that is left out for a recipe "
                "that has one, and there are none for more seeds. "
                "Give two or more files for each recipe."
            )
        else:
            notes.append(f"The variance between seeds rests on {seeds} a recipe, so it is rough.")
        if _votes(self._evaluation) == 1:
            notes.append("One vote an item does not show what more votes would gain.")
        widths = (
            pilot.width(size)
            for own in self._pilots.values()
            for pilot in own.values()
            for size in self._sizes
        )
        if None in widths:
            notes.append(
                "There is no width for one seed, which says nothing about a recipe, nor for other "
                "numbers of votes in a metric whose meaning they change."
            )
        return notes

    def _numbers(self, size: Size, recipe: str) -> dict[str, Any]:
        gold = self._evaluation
        return {
            "seeds": size.seeds or len(gold.recipes[recipe]),
            "baseline_seeds": size.seeds or len(gold.recipes[self._baseline]),
            "items": size.items or len(gold.votes),
            "votes": size.votes or _votes(gold),
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self._baseline,
            "notes": self.notes,
            "differences": {
                name: {key: pilot.difference for key, pilot in pilots.items()}
                for name, pilots in self._pilots.items()
            },
            "plans": {
                name: [
                    self._numbers(size, name)
                    | {"widths": {key: pilot.width(size) for key, pilot in pilots.items()}}
                    for size in self._sizes
                ]
                for name, pilots in self._pilots.items()
            },
        }

    def tables(self) -> Iterator[Table]:
        for name, pilots in self._pilots.items():
            rows = [
                Row(
                    "Seeds {seeds} and {baseline_seeds}, items {items:,}, votes {votes:g}".format(
                        **self._numbers(size, name)
                    )
                    + (" (the pilot)" if size == Size() else ""),
                    [Estimate(pilot.width(size)) for pilot in pilots.values()],
                )
                for size in self._sizes
            ]
            found = [Estimate(pilot.difference) for pilot in pilots.values()]
            rows.append(Row("The pilot's difference", found, is_reference=True))
            subject = f"{name} less {self._baseline}"
            caption = f"{self._evaluation.name}: width of the 95% interval of {subject}"
            yield Table("plan", caption, [METRICS[key].title for key in pilots], rows)
