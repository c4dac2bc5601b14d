"""The groups that a trait divides the annotators into: their votes, and a model's nearness.

A claim about a group is about other people like these, so a jackknife over its people joins the one
over items, as one over seeds does. `NEARNESS` is the same at any equal number of votes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic, Weighted
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.people import agreement, sampling
from aeae.analysis.people.agreement import Measures
from aeae.analysis.people.shuffle import GroupDifference, group_difference
from aeae.analysis.results import GroupScores, as_json
from aeae.formats import Examples
from aeae.formats.slices import BLANK, in_order
from aeae.system.errors import counted, listed

NEARNESS = ("squared_error", "cross_entropy", "expected_accuracy", "confidence_gap")
"""The metrics that do not depend on the number of votes an item, in which groups differ."""
OF_PLURALITY = ("plurality_accuracy", "macro_f1", "kappa")
"""These do depend on it, so a group's are never set against the others'."""
ENOUGH_PEOPLE = 10
"""In a group, to generalise from."""
SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Group:
    """Its `own` votes, and those of the `others` whose group is known, on all the set's items.

    Its agreement is as if each item had `number` of its votes.
    """

    own: Examples
    others: Examples
    number: int

    @cached_property
    def people(self) -> int:
        assert self.own.votes
        return len(np.unique(self.own.votes.annotators))

    @property
    def items(self) -> int:
        """Those with enough of its votes to show their agreement."""
        return int((self.own.counts.sum(axis=1) >= self.number).sum())

    @cached_property
    def measures(self) -> Measures:
        return agreement.measures(self.own, self.number, sampling.estimates)

    @cached_property
    def shares(self) -> dict[str, Estimate]:
        """Of its votes, by label as it was typed. Among yes-or-no items, of its yeses to each."""
        found = sampling.estimates(_shares, self.own)
        return {label: share.within(0, 1) for label, share in found.items()}

    @cached_property
    def shares_less_others(self) -> dict[str, Estimate]:
        """On the items where both have a vote."""
        found = sampling.estimates(_shares_less_others, self.own, self.others)
        return {label: share.within(-1, 1) for label, share in found.items()}

    @cached_property
    def apart(self) -> Measures:
        found = sampling.estimates(_apart, self.own, self.others)
        return found | {"agreement_with_others": found["agreement_with_others"].within(0, 1)}

    def scores(self, *recipes: np.ndarray, plain: Sequence[bool] = (False, False)) -> GroupScores:
        """Of one recipe `[seeds, items, labels]`, or of one less another. NaN is no prediction.

        `plain` says of each whether it has only labels.
        """
        sides = list(zip((1, -1), recipes, plain, strict=False))
        metrics = sampling.estimates(partial(_nearness, sides, NEARNESS + OF_PLURALITY), self.own)
        if len(recipes) == 1:
            metrics = {key: own.within(*METRICS[key].bounds) for key, own in metrics.items()}
        items = int((self.own.counts.any(axis=1) & ~np.isnan(recipes[0][0, :, 0])).sum())
        less_others = sampling.estimates(partial(_nearness, sides, NEARNESS), self.own, self.others)
        return GroupScores(items, metrics, self.people, less_others)

    def to_json(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "people": self.people,
            "votes": int(self.own.counts.sum()),
            **as_json(self.measures | self.apart),
            "shares": as_json(self.shares),
            "shares_less_others": as_json(self.shares_less_others),
        }


@dataclass(frozen=True)
class Groups:
    """By the values of a `trait`. Their agreement is compared at `number` votes an item."""

    trait: str
    number: int
    by_value: dict[str, Group]
    votes: Examples

    @classmethod
    def of(cls, votes: Examples, trait: str, number: int | None = None) -> "Groups":
        """By default, `number` is the most votes that every group has on nearly all its items."""
        assert votes.votes
        column = votes.annotators.by[trait]
        values = in_order(column[np.unique(votes.votes.annotators)])
        own = [sampling.of_people(votes, column == value) for value in values]
        number = number or min(filter(None, map(agreement.usual_number, own)), default=2)
        by_value = {
            value: Group(its, sampling.of_people(votes, ~np.isin(column, [value, BLANK])), number)
            for value, its in zip(values, own, strict=True)
        }
        return cls(trait, number, by_value, votes)

    @cached_property
    def difference(self) -> GroupDifference:
        column = self.votes.annotators.by[self.trait]
        numbers = np.unique(column, return_inverse=True)[1]
        return group_difference(self.votes, np.where(column == BLANK, -1, numbers))

    def to_json(self) -> dict[str, Any]:
        return {value: group.to_json() for value, group in self.by_value.items()}

    def difference_to_json(self) -> dict[str, Any]:
        return asdict(self.difference) | {"differ": self.differ}

    @property
    def differ(self) -> bool | None:
        """None if no shuffle could show it."""
        p, least_p = self.difference.p, self.difference.least_p
        return None if p is None or least_p is None or least_p > SIGNIFICANT else p <= SIGNIFICANT

    @property
    def note(self) -> str:
        return f"By {self.trait}: {' '.join(self._sentences())}"

    def _sentences(self) -> Iterator[str]:
        test, known = self.difference, {k: v for k, v in self.by_value.items() if k != BLANK}
        people = f"{test.people:,} people"
        if test.p is None:
            yield "no item has votes from two groups, so the groups cannot be compared."
        elif self.differ is None:
            yield (
                f"{people} are too few to generalise from. No shuffle of them between the groups "
                f"could give a p under {test.least_p:.2g}, and the real groups give {test.p:.2g}."
            )
        else:
            more = "more" if self.differ else "no more"
            yield (
                f"the groups differ by {more} than a shuffle of their {people} would give "
                f"(p = {test.p:.2g})."
            )
            if small := [value for value, own in known.items() if own.people < ENOUGH_PEOPLE]:
                yield f"Under {ENOUGH_PEOPLE} people, too few to generalise from: {listed(small)}."
        if BLANK in self.by_value:
            blank = counted(self.by_value[BLANK].people, "annotator")
            yield f"The shuffle leaves out the {blank} whose {self.trait} is blank."


def groups_by_trait(votes: Examples, number: int | None = None) -> dict[str, Groups]:
    return {trait: Groups.of(votes, trait, number) for trait in votes.annotators.by}


def _by_label(votes: Examples) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each label as it was typed, its votes on each item, and the votes that it could have had."""
    totals = votes.counts.sum(axis=1)
    if votes.asked is None:
        for label, typed in votes.shown_labels.items():
            yield typed, votes.counts[:, votes.labels.index(label)], totals
        return
    for label in dict.fromkeys(votes.asked):
        is_asked = votes.asked == label
        yield label, is_asked * votes.counts[:, 1], is_asked * totals


def _shares(votes: Examples) -> dict[str, Weighted]:
    return {
        label: [(1, intervals.ratio(counts, totals, possible=(0, 1)))]
        for label, counts, totals in _by_label(votes)
    }


def _shares_less_others(own: Examples, others: Examples) -> dict[str, Weighted]:
    both = zip(_by_label(own), _by_label(others), strict=True)
    return {
        label: [(1, intervals.mean(counts / totals - theirs / their_totals))]
        for (label, counts, totals), (_, theirs, their_totals) in both
    }


def _apart(own: Examples, others: Examples) -> dict[str, Weighted]:
    """The squared distance between the two sides' true shares has no bias, as `squared_error`."""
    across = (own.shares * others.shares).sum(axis=1)
    within = sum(agreement.pair_agreement(side.counts) for side in (own, others))
    return {
        "agreement_with_others": [(1, intervals.mean(across, possible=(0, 1)))],
        "distance_from_others": [(1, intervals.mean(within - 2 * across))],
    }


def _nearness(
    sides: Sequence[tuple[int, np.ndarray, bool]],
    keys: Sequence[str],
    own: Examples,
    others: Examples | None = None,
) -> dict[str, Weighted]:
    """With `others`, each metric on the group's votes less the same on theirs, item by item.

    A side is a recipe's weight, its predictions, and whether they are plain labels.
    """
    found: dict[str, list[tuple[float, Statistic]]] = {key: [] for key in keys}
    for weight, q, is_plain in sides:
        ours = Distributions.of(own, q, is_plain)
        theirs = None if others is None else Distributions.of(others, q, is_plain)
        for key, weighted in found.items():
            if key in OF_PLURALITY:
                weighted.append((weight, METRICS[key].statistic(ours)))
                continue
            values = METRICS[key].values(ours) - (METRICS[key].values(theirs) if theirs else 0)
            weighted.append((weight, intervals.mean(values)))
    return dict(found)
