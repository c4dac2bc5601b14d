"""What an audit returns: its numbers, and their forms as JSON, data frames and text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aeae.analysis.audit.annotators import Annotator, Note, annotators, notes_on
from aeae.analysis.audit.confusions import Confusions, confusions
from aeae.analysis.audit.lists import LISTS, ambiguous_items, whole_list
from aeae.analysis.audit.ranking import RankedVotes, ranked_votes
from aeae.analysis.audit.suspects import DataMap, Suspicion
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading.models import VoteSet
from aeae.analysis.people import agreement
from aeae.analysis.people.agreement import TITLES, Measures
from aeae.analysis.people.counts import repeated_answers
from aeae.analysis.people.groups import Groups
from aeae.analysis.results import GroupScores, as_json
from aeae.analysis.scorecard import YES_OR_NO
from aeae.analysis.tables import Row, Table
from aeae.analysis.tables.groups import nearness_tables, vote_tables
from aeae.analysis.tables.terminal import wrapped
from aeae.corpora.provenance import SYNTHETIC
from aeae.formats import InputError
from aeae.formats.slices import in_order
from aeae.system.errors import counted, listed, shown
from aeae.system.names import slug, unique_name
from aeae.system.results import Result, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

_NO_ANSWER = re.compile(r"[-–—._?]+")


@dataclass(frozen=True)
class SetAudit(VoteSet):
    """One set. `number` is how many votes an item it is compared at, in the bins `ranges`.

    `opinions` has the name of each model that helps to rank the votes, and its probabilities
    `[items, labels]`, with NaN for an item that it lacks. `groups` are by the annotators' traits.

    In its JSON, `alpha`, `interval_alpha`, `agreement`, `unanimous` and each bin of `spread` have a
    `mean` and a `ci`. Alpha has no interval if all the items are alike, or if under ten groups have
    a vote for any label but the commonest. Beside them stand `data`, `items`, `votes`,
    `votes_by_label`, `models`, `at_equal_votes`, `by`, `group_difference` and `notes`.

    Each of its `annotators` has `items` (those that someone else voted on too), `agreement`, `gap`,
    `gap_ci`, `pattern` and `votes_by_label`. The gap is taken on items with two other votes or
    more. People with under ten items come last, as too few to judge.
    """

    number: int
    ranges: list[tuple[int, int]]
    opinions: list[tuple[str, np.ndarray]]
    suspicion: Suspicion
    data_map: DataMap | None
    groups: dict[str, Groups]

    @property
    def models(self) -> list[tuple[str, int]]:
        """Each one's name, and how many of the items it covers."""
        return [(name, int(np.isfinite(q[:, 0]).sum())) for name, q in self.opinions]

    @cached_property
    def nearness(self) -> dict[str, dict[str, dict[str, GroupScores]]]:
        """By trait, model and group."""
        models: dict[str, np.ndarray] = {}
        for place, (name, q) in enumerate(self.opinions, 1):
            models[unique_name(name, models, place, "{} ({})")] = q[None]
        return {
            trait: {
                name: {value: group.scores(q) for value, group in groups.by_value.items()}
                for name, q in models.items()
            }
            for trait, groups in self.groups.items()
        }

    @cached_property
    def measures(self) -> Measures:
        return agreement.measures(self.votes)

    @property
    def has_equal_votes(self) -> bool:
        return bool((self.totals == self.number).all())

    @cached_property
    def at_equal_votes(self) -> Measures:
        if self.has_equal_votes:
            return self.measures
        return agreement.measures(self.votes, self.number)

    @cached_property
    def spread(self) -> list[Estimate]:
        return agreement.spread(self.votes, self.number, self.ranges)

    @cached_property
    def slices(self) -> dict[str, dict[str, tuple[int, Measures]]]:
        """By field and value: the items that have enough votes, and their measures at `number`."""

        def of(members: np.ndarray) -> tuple[int, Measures]:
            rows = np.flatnonzero(members & (self.totals >= self.number))
            return len(rows), agreement.measures(self.votes.take(rows), self.number)

        return {
            field: {value: of(column == value) for value in in_order(column)}
            for field, column in self.votes.fields.items()
        }

    @cached_property
    def annotators(self) -> list[Annotator]:
        return annotators(self.votes, self.suspicion)

    @cached_property
    def ranked(self) -> RankedVotes:
        return ranked_votes(self)

    @cached_property
    def confusions(self) -> Confusions:
        return confusions(self.votes, self.others_labels)

    @cached_property
    def others_labels(self) -> np.ndarray:
        assert self.suspicion.ballots
        return self.suspicion.ballots.others_labels()

    @property
    def votes_by_label(self) -> dict[str, int]:
        totals = dict(zip(self.votes.labels, self.votes.counts.sum(axis=0).tolist(), strict=True))
        return {typed: totals[label] for label, typed in self.votes.shown_labels.items()}

    @property
    def notes(self) -> list[str]:
        return [note.to_text() for note in self.notes_in_parts]

    @cached_property
    def notes_in_parts(self) -> list[Note]:
        notes = [*map(Note, self._notes_on_the_votes()), *notes_on(self.annotators)]
        if self.data_map and (once := int((self.data_map.sightings == 1).sum())):
            items = counted(once, "item")
            notes.append(Note(f"The data map leaves out {items} that training saw only once."))
        return notes

    def _notes_on_the_votes(self) -> Iterator[str]:
        totals = self.totals
        if self.votes.asked is not None:
            yield (
                f"{YES_OR_NO} The whole set's alpha pools the labels, and so is raised by any "
                "difference between their rates. Quote each label's own, from the slices by label."
            )
        yield from (groups.note for groups in self.groups.values())
        for mark in filter(_NO_ANSWER.fullmatch, self.votes.labels):
            yield (
                f"{shown(mark)} counts as a label. If it marks a missing answer, drop it with "
                f"'--gold-map={mark}='."
            )
        if single := int((totals < 2).sum()):
            yield f"There is only one vote, and so no agreement, on {counted(single, 'item')}."
        if few := int(((totals >= 2) & (totals < self.number)).sum()):
            yield f"Comparisons at {self.number} votes leave out items with fewer: {few:,} of them."
        if len(scale := self.votes.scale or ()) > 2:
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

    @property
    def summary(self) -> str:
        """Its size, its votes by label, and how many items are ambiguous, in two lines."""
        span = " to ".join(f"{end:,}" for end in np.unique([self.totals.min(), self.totals.max()]))
        votes = listed(
            (f"{count:,} for {label}" for label, count in self.votes_by_label.items()), 8
        )
        return (
            f"{self.name}: {counted(len(self.votes), 'item')}, "
            f"of which {len(ambiguous_items(self)):,} likely ambiguous\n"
            f"{counted(self.totals.sum(), 'vote')}, {span} an item: {votes}"
        )

    def slice_tables(self) -> list[Table]:
        found = [
            _table(
                f"by-{slug(field)}",
                f"{self.name} by {field}, at {counted(self.number, 'vote')} an item",
                {value: measures for value, (_, measures) in slices.items()},
                {"Items": [items for items, _ in slices.values()]},
            )
            for field, slices in self.slices.items()
        ]
        for trait, groups in self.groups.items():
            found += vote_tables(groups, self.name)
            if self.opinions:
                found += nearness_tables(trait, self.name, self.nearness[trait])
        return found

    def _groups_to_json(self, trait: str) -> dict[str, Any]:
        models = self.nearness[trait].items()
        return {
            value: own | {"models": {name: scores[value].to_json() for name, scores in models}}
            for value, own in self.groups[trait].to_json().items()
        }

    def to_json(self) -> dict[str, Any]:
        bins = zip(self.ranges, self.spread, strict=True)
        return {
            "data": self.data and asdict(self.data),
            "items": len(self.votes),
            "votes": int(self.totals.sum()),
            "votes_by_label": self.votes_by_label,
            "models": [{"name": name, "items": items} for name, items in self.models],
            **as_json(self.measures),
            "at_equal_votes": {"items": int((self.totals >= self.number).sum())}
            | as_json(self.at_equal_votes),
            "spread": [{"low": low, "high": high} | own.to_json() for (low, high), own in bins],
            "by": {
                field: {value: {"items": n} | as_json(own) for value, (n, own) in slices.items()}
                for field, slices in self.slices.items()
            }
            | {trait: self._groups_to_json(trait) for trait in self.groups},
            "group_difference": {
                trait: groups.difference_to_json() for trait, groups in self.groups.items()
            },
            "annotators": {own.name: own.to_json() for own in self.annotators},
            "notes": self.notes,
        }


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """`sets` by name. They are compared as if each item had `number` votes.

    `path` is that of the page, if one was written. The JSON has `sets` (see `SetAudit`),
    `equal_votes`, `differences`, `notes` and `warnings`.
    """

    sets: dict[str, SetAudit]
    number: int
    warnings: tuple[str, ...] = ()
    path: Path | None = None

    @property
    def is_synthetic(self) -> bool:
        return any(own.data and own.data.is_synthetic for own in self.sets.values())

    @property
    def stamp(self) -> str:
        """What a table or figure must say when it travels alone."""
        files = [(own.name, own.data) for own in self.sets.values() if own.data]
        parts = [f"{name}: {data.changes}" for name, data in files if data.changes]
        return ". ".join([f"The data is {SYNTHETIC}"] * self.is_synthetic + parts)

    @property
    def notes(self) -> list[str]:
        return [f"{name}: {note}" for name, own in self.sets.items() for note in own.notes]

    @cached_property
    def differences(self) -> dict[str, Measures]:
        """Each later set less the first, at equal votes. The sets are taken to be independent."""
        first, *others = self.sets.values()
        return {
            own.name: {
                key: agreement.independent_difference(value, first.at_equal_votes[key])
                for key, value in own.at_equal_votes.items()
                if key in first.at_equal_votes
            }
            for own in others
        }

    def agreement_table(self, with_sizes: bool) -> Table:
        totals = [own.totals for own in self.sets.values()]
        fewest, most = [int(own.min()) for own in totals], [int(own.max()) for own in totals]
        sizes = {"Items": list(map(len, totals))}
        if fewest == most:
            sizes |= {"Votes an item": most}
        else:
            sizes |= {"Fewest votes an item": fewest, "Most votes an item": most}
        measures = {name: own.measures for name, own in self.sets.items()}
        return _table("agreement", "Agreement", measures, sizes if with_sizes else {})

    def comparison_tables(self) -> list[Table]:
        """The table at equal votes is left out where it would repeat that of agreement."""
        found, at = [], f"at {counted(self.number, 'vote')} an item"
        if not all(own.has_equal_votes for own in self.sets.values()):
            equal = {name: own.at_equal_votes for name, own in self.sets.items()}
            found.append(_table("agreement-at-equal-votes", f"Agreement {at}", equal, {}))
        if self.differences:
            caption = f"Each set less {next(iter(self.sets))}, {at}"
            found.append(_table("differences", caption, self.differences, {}, signed=True))
        return found

    def to_json(self) -> dict[str, Any]:
        return {
            "equal_votes": self.number,
            "sets": {name: own.to_json() for name, own in self.sets.items()},
            "differences": {name: as_json(own) for name, own in self.differences.items()},
            "notes": self.notes,
            "warnings": list(self.warnings),
        }

    def to_frame(self, part: str = "agreement") -> "DataFrame":
        """`mean`, `ci_low` and `ci_high` by set and measure, or with `"by"` for each slice.

        `part` may also be a whole list, with the columns of its CSV file:

        - `"suspects"`: `uid`, `label`, `annotator`, `votes` (for that label), `score`, `item_votes`
            and `all_votes`. A set that names its voters has a row for each vote. Any other has one
            for each label that got a vote, and no `annotator`.
        - `"ambiguous"`: `uid`, `votes`, `score`, and `annotators`, which says who chose what.
        - `"annotators"`: `annotator`, `items`, `agreement`, `ci_low`, `ci_high`, `gap`,
            `gap_ci_low`, `gap_ci_high`, `pattern` and `all_votes`.
        - `"confusions"`: `annotator`, `label`, `others_label`, `votes` and `out_of`, and among
            yes-or-no items the label that they are `about`. Items where the others tie are left
            out.
        - `"data-map"`: `uid`, `sightings`, `confidence`, `variability`, `correctness` and
            `all_votes`.

        Each has a column `set`. A list of items ends with their `text`, or `text_1`, `text_2` and
        so on. Labels are spelt as in the file, but `1.0` is `1` and NLI's letters are written out.
        """
        sets = self.sets.values()
        if part in LISTS:
            return data_frame(whole_list(part, sets))
        if part == "agreement":
            rows = [row for own in sets for row in _as_rows(own.measures, set=own.name)]
            return data_frame(rows, ["set", "measure"])
        if part != "by":
            raise InputError(f"The part is one of agreement, by, {listed(LISTS)}; not {part!r}.")
        rows = [
            row
            for own in sets
            for field, slices in own.slices.items()
            for value, (items, measures) in slices.items()
            for row in _as_rows(measures, set=own.name, field=field, value=value, items=items)
        ]
        rows += [
            row
            for own in sets
            for trait, groups in own.groups.items()
            for value, group in groups.by_value.items()
            for row in _as_rows(
                group.measures | group.apart,
                set=own.name,
                field=trait,
                value=value,
                items=group.items,
            )
        ]
        if not rows:
            raise InputError("There are no slices. Name a field when you audit, as in by='genre'.")
        return data_frame(rows, ["set", "field", "value", "measure"])

    def to_text(self) -> str:
        """The sets' sizes and their agreement, and any slices and notes."""
        tables = [self.agreement_table(with_sizes=False), *self.comparison_tables()]
        tables += [table for own in self.sets.values() for table in own.slice_tables()]
        parts = [own.summary for own in self.sets.values()] + [own.to_text() for own in tables]
        parts += [wrapped(*self.notes), self.stamp, str(self.path or "")]
        return "\n\n".join(filter(None, parts))


def _table(
    key: str,
    caption: str,
    measures: Mapping[str, Measures],
    counts: Mapping[str, Sequence[int]],
    signed: bool = False,
) -> Table:
    """A row for each of `measures`. The columns `counts` come first."""
    keys = [key for key in TITLES if any(key in own for own in measures.values())]
    rows = [
        Row(name, [*first, *(own.get(key, Estimate()) for key in keys)])
        for (name, own), *first in zip(measures.items(), *counts.values(), strict=True)
    ]
    columns = [*counts, *(TITLES[key] for key in keys)]
    return Table(key, f"{caption}, with 95% intervals", columns, rows, signed)


def _as_rows(measures: Measures, **first: object) -> Iterator[dict[str, Any]]:
    for key, value in measures.items():
        yield first | {"measure": key} | value.to_row()
