"""An audit's numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aeae.analysis.audit import agreement, spread, witnesses
from aeae.analysis.audit.annotators import Annotator, annotators, repeated_answers
from aeae.analysis.audit.data_map import DataMap, data_map
from aeae.analysis.audit.suspects import Suspicion, suspicion
from aeae.analysis.audit.witnesses import VoteSet, Witness
from aeae.analysis.intervals import Estimate
from aeae.corpora.provenance import SYNTHETIC
from aeae.formats.slices import in_order
from aeae.system.errors import counted, shown

Measures = dict[str, Estimate]
_NO_ANSWER = re.compile(r"[-–—._?]+")


@dataclass(frozen=True)
class SetAudit(VoteSet):
    """One set, with each witness's opinion of its items.

    `number` is how many votes an item it is compared at, in the bins `ranges`.
    """

    witnesses: list[Witness]
    opinions: list[np.ndarray]
    number: int
    ranges: list[tuple[int, int]]

    @cached_property
    def measures(self) -> Measures:
        return agreement.measures(self.votes)

    @cached_property
    def at_equal_votes(self) -> Measures:
        return agreement.measures(self.votes, self.number)

    @cached_property
    def spread(self) -> list[Estimate]:
        return spread.spread(self.votes, self.number, self.ranges)

    @cached_property
    def slices(self) -> dict[str, dict[str, tuple[int, Measures]]]:
        """By field and value: the items that have enough votes, and their measures at `number`."""
        votes, enough = self.votes, self.votes.counts.sum(axis=1) >= self.number

        def of(own: np.ndarray) -> tuple[int, Measures]:
            rows = np.flatnonzero(own & enough)
            return len(rows), agreement.measures(votes.take(rows), self.number)

        return {
            field: {value: of(column == value) for value in in_order(column)}
            for field, column in votes.fields.items()
        }

    @cached_property
    def suspicion(self) -> Suspicion:
        return suspicion(self.votes, self.opinions)

    @property
    def models(self) -> list[tuple[str, int]]:
        """Each one that helps to rank the votes, and how many of the items it covers."""
        covered = (int((~np.isnan(q[:, 0])).sum()) for q in self.opinions)
        return list(zip((one.name for one in self.witnesses), covered, strict=True))

    @property
    def votes_by_label(self) -> dict[str, int]:
        totals = dict(zip(self.votes.labels, self.votes.counts.sum(axis=0).tolist(), strict=True))
        return {typed: totals[label] for label, typed in self.votes.shown_labels.items()}

    @cached_property
    def annotators(self) -> list[Annotator]:
        return annotators(self.votes)

    @cached_property
    def data_map(self) -> DataMap | None:
        seen = [witnesses.sightings(one, self) for one in self.witnesses if one.sightings]
        return data_map(self.votes, *map(np.concatenate, zip(*seen, strict=True))) if seen else None

    @cached_property
    def notes(self) -> list[str]:
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        totals = self.votes.counts.sum(axis=1)
        for mark in filter(_NO_ANSWER.fullmatch, self.votes.labels):
            yield (
                f"{shown(mark)} counts as a label. If it marks a missing answer, drop it with "
                f"'--gold-map={mark}='."
            )
        if single := int((totals < 2).sum()):
            yield f"There is only one vote, and so no agreement, on {counted(single, 'item')}."
        if few := int(((totals >= 2) & (totals < self.number)).sum()):
            yield f"Comparisons at {self.number} votes leave out items with fewer: {few:,} of them."
        if "interval_alpha" in self.measures and (scale := self.votes.scale):
            yield (
                f"Alpha by distance takes the labels as a scale, from {scale[0]} to {scale[-1]}. "
                "If they are only codes, ignore it."
            )
        if any(covered < len(totals) for _, covered in self.models):
            yield "Some items lack a model's opinion. Their scores do not compare with the others'."
        if repeated := repeated_answers(self.votes):
            yield (
                f"One person has several votes on an item, {counted(repeated, 'time')}: several "
                "labels or answers. Those count as different people's, which biases every measure."
            )
        elif agreement.more_votes_less_agreement(self.votes):
            yield (
                "Items with more votes agree less, as when another person is asked only after a "
                "split. If so, every measure here is biased: audit only each item's first votes."
            )
        if self.data_map and (once := int((self.data_map.sightings == 1).sum())):
            yield f"The data map leaves out {counted(once, 'item')} that training saw only once."

    def to_json(self) -> dict[str, Any]:
        totals = self.votes.counts.sum(axis=1)
        bins = zip(self.ranges, self.spread, strict=True)
        return {
            "data": self.data and vars(self.data),
            "items": len(totals),
            "votes": int(totals.sum()),
            "votes_by_label": self.votes_by_label,
            "models": [{"name": name, "items": items} for name, items in self.models],
            **_as_json(self.measures),
            "at_equal_votes": {"items": int((totals >= self.number).sum())}
            | _as_json(self.at_equal_votes),
            "spread": [{"low": low, "high": high} | one.to_json() for (low, high), one in bins],
            "by": {
                field: {value: {"items": n} | _as_json(own) for value, (n, own) in values.items()}
                for field, values in self.slices.items()
            },
            "annotators": {
                one.name: {"items": one.items, "agreement": one.agreement.to_json(), "gap": one.gap}
                for one in self.annotators
            },
            "notes": self.notes,
        }


@dataclass(frozen=True)
class Audit:
    """`sets` by name. They are compared as if each item had `number` votes."""

    sets: dict[str, SetAudit]
    number: int
    warnings: tuple[str, ...] = ()

    @property
    def stamp(self) -> str:
        """What a table or figure must say when it travels alone."""
        files = [(one.name, one.data) for one in self.sets.values() if one.data]
        parts = [f"The data is {SYNTHETIC}"] * any(data.is_synthetic for _, data in files)
        parts += [f"{name}: {data.choices}" for name, data in files if data.choices]
        return ". ".join(parts)

    @cached_property
    def differences(self) -> dict[str, Measures]:
        """Each later set less the first, at equal votes. The sets are taken to be independent."""
        first, *others = self.sets.values()
        return {
            one.name: {
                key: agreement.independent_difference(value, first.at_equal_votes[key])
                for key, value in one.at_equal_votes.items()
                if key in first.at_equal_votes
            }
            for one in others
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "equal_votes": self.number,
            "sets": {name: one.to_json() for name, one in self.sets.items()},
            "differences": {name: _as_json(own) for name, own in self.differences.items()},
            "warnings": list(self.warnings),
        }


def _as_json(measures: Measures) -> dict[str, Any]:
    return {key: value.to_json() for key, value in measures.items()}
