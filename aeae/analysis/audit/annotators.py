"""Each annotator's agreement with the others who voted on the same items."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from aeae.analysis.audit.ballots import Ballots, row_sums
from aeae.analysis.audit.chance import BeyondChance
from aeae.analysis.audit.lists import spelt_labels
from aeae.analysis.audit.suspects import Suspicion
from aeae.analysis.audit.voters import FEWEST_TO_JUDGE, Pattern, Patterns, label_counts
from aeae.analysis.intervals import LEVEL, MANY_GROUPS, Estimate
from aeae.formats import Examples
from aeae.system.errors import counted, listed

_NOTES = {
    "constant": "always gave one answer, even where the others chose another",
    "random": "gave answers that look random, with no clear relation to the others'",
    "contrary": "may have read the labels or the scale the other way round from the others",
}
_POSSIBLE_GAPS = (-1, 0.5)
"""The highest is that of siding with one of two others who differ."""
_CROWDS_WEIGHT = 3.0
"""In answers that would differ by chance: how far a person is taken to be like the whole crowd."""


@dataclass(frozen=True)
class Annotator:
    """`agreement` is the chance that one of their votes is the same as another person's.

    Some people get harder items, so `gap` is that chance less the one between two of the others.
    It takes both on the same items: those with two other votes or more.
    `label_counts` are their votes for each of `labels`: those of the set, as they were typed.
    """

    name: str
    items: int
    agreement: Estimate
    gap: Estimate
    pattern: Pattern | None
    label_counts: tuple[int, ...]
    labels: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "agreement": self.agreement.to_json(),
            "gap": self.gap.mean,
            "gap_ci": self.gap.to_json()["ci"],
            "pattern": self.pattern,
            "votes_by_label": dict(zip(self.labels, self.label_counts, strict=True)),
        }


class Note(NamedTuple):
    """A sentence with any annotators' `names` in the middle, which a page makes into links."""

    before: str
    names: tuple[str, ...] = ()
    after: str = ""

    def to_text(self) -> str:
        return f"{self.before}{listed(self.names)}{self.after}" if self.names else self.before


def notes_on(people: list[Annotator]) -> list[Note]:
    """The sentences that name the people who have a pattern."""
    notes = []
    for pattern, what in _NOTES.items():
        if names := sorted(person.name for person in people if person.pattern == pattern):
            notes.append(Note(f"{counted(len(names), 'annotator')} {what}: ", tuple(names), "."))
    return notes


def annotators(votes: Examples, suspicion: Suspicion) -> list[Annotator]:
    """Those who most need a look come first. Items that nobody else voted on do not count."""
    if suspicion.chance is None or suspicion.ballots is None:
        return []
    names, patterns = votes.annotators.names, suspicion.patterns
    people, items, agree, others_agree = _answers(suspicion.ballots)
    shared, has_gap = ~np.isnan(agree), ~np.isnan(others_agree)
    sizes = np.bincount(people[shared], minlength=len(names))
    groups, gap = votes.groups[items], agree - others_agree
    shares = _estimates(people[shared], groups[shared], agree[shared], len(names), (0, 1))
    gaps = _estimates(people[has_gap], groups[has_gap], gap[has_gap], len(names), _POSSIBLE_GAPS)
    counts = label_counts(votes)
    labels = tuple(spelt_labels(votes))
    order = _in_order(votes, patterns, suspicion.chance)
    return [
        Annotator(
            names[at],
            int(sizes[at]),
            shares[at],
            gaps[at],
            patterns.get(at),
            tuple(counts[at].tolist()),
            labels,
        )
        for at in order
        if counts[at].any()
    ]


def _in_order(votes: Examples, patterns: Patterns, chance: BeyondChance) -> list[int]:
    """First those with a pattern, and last those with too few answers to judge.

    Within that, people go by the most that their agreement beyond chance may be, as a part of what
    it could be. That is Cohen's kappa, drawn towards the crowd's, plus two standard errors.
    """
    names, (questions, _) = votes.annotators.names, votes.questions
    crowds = chance.excess.sum() / max(chance.room.sum(), 1)
    most = chance.excess + 2 * chance.error + _CROWDS_WEIGHT * crowds
    # Rounded, so that ties go by name and not by the noise of floating point.
    kappa = (most / (chance.room + _CROWDS_WEIGHT)).round(7)
    too_few = chance.answers.round(7) < FEWEST_TO_JUDGE * len(questions)
    return sorted(
        range(len(names)), key=lambda at: (at not in patterns, too_few[at], kappa[at], names[at])
    )


def _answers(ballots: Ballots) -> tuple[np.ndarray, ...]:
    """An answer is all of one person's votes on one item. Each array is `[answers]`.

    They are its person, its item, the chance that a vote of it agrees with another person's, and
    the chance that two other people's agree. A chance is NaN where the others are too few.
    """
    agree, others_agree = np.full((2, len(ballots.people)), np.nan)
    for rows in ballots.named_blocks():
        others = ballots.others(rows)
        totals = row_sums(others)
        with np.errstate(invalid="ignore"):
            agree[rows] = others[np.arange(len(others)), ballots.labels[rows]] / totals
            others_agree[rows] = row_sums(others * (others - 1)) / (totals * (totals - 1))
    agree = np.bincount(ballots.answer_of, ballots.evidence * agree)
    firsts = np.flatnonzero(np.diff(ballots.answer_of, prepend=-1))
    return ballots.people[firsts], ballots.items[firsts], agree, others_agree[firsts]


def _means(people: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Of each of `count` people's values, or NaN."""
    with np.errstate(invalid="ignore"):
        return np.bincount(people, values, count) / np.bincount(people, minlength=count)


def _estimates(
    people: np.ndarray,
    groups: np.ndarray,
    values: np.ndarray,
    count: int,
    possible: tuple[float, float],
) -> list[Estimate]:
    """The mean of each person's values with its interval, for all `count` people at once.

    A crowd is too large for a call of the interval engine each. A test holds the two together.
    """
    means, sizes = _means(people, values, count), np.bincount(people, minlength=count)
    keys = people * (groups.max(initial=0) + 1) + groups
    _, firsts, cell_of = np.unique(keys, return_index=True, return_inverse=True)
    owner = people[firsts]  # a cell is one person's part of one group
    own_groups = np.bincount(owner, minlength=count)
    with np.errstate(divide="ignore", invalid="ignore"):
        moved = np.bincount(cell_of, means[people] - values) / (sizes[owner] - np.bincount(cell_of))
        squares = (moved - _means(owner, moved, count)[owner]) ** 2
    variance = (own_groups - 1) * _means(owner, squares, count)  # the jackknife's
    student = stdtrit(own_groups - 1, (1 + LEVEL) / 2)
    below = above = half = student * np.sqrt(variance)
    for extreme in possible:  # one more group might be there
        move = (extreme - means) / (own_groups + 1)
        matters = (own_groups < MANY_GROUPS) | (abs(move) > half / 3)
        wider = np.where(matters, student * np.sqrt(variance + move**2), -np.inf)
        below, above = np.maximum(below, wider - move), np.maximum(above, wider + move)
    spans = np.column_stack([means - below, means + above]).clip(*possible).tolist()
    return [
        Estimate(_or_none(mean), (low, high) if has_interval else None)
        for mean, (low, high), has_interval in zip(means, spans, own_groups >= 3, strict=True)
    ]


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
