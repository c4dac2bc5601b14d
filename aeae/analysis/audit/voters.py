"""Judging a whole crowd: who is careless, and the chance that each vote was."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from scipy.special import softmax

from aeae.analysis.audit.camps import divisions
from aeae.analysis.audit.views import Ballots, Views, fit_views, nearness
from aeae.analysis.audit.voter_kinds import (
    BROAD,
    SLIP_RATES,
    Habits,
    Records,
    posterior,
    slip_chance,
)
from aeae.formats import Examples

Pattern = Literal["constant", "random"]
Patterns = dict[int, Pattern]
"""By their numbers, of the annotators who have one."""

_SURE_OF_RANDOM, _SURE_OF_CONSTANT = 0.95, 0.5
"""The chances over which a person is named. That someone gave only one label is also plain fact."""
_FEWEST_TO_NAME = 10
_LEAST_LEANING, _EM_STEPS = 1e-6, 100
_CELLS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Voters:
    """`random` and `constant` `[annotators]` are the chances that each person is so.

    For each of the `views`' ballots, `careless` is the chance that it took no heed of the item,
    and `share` is that of its label among the answers that its voter might give with care.
    """

    views: Views
    random: np.ndarray
    constant: np.ndarray
    careless: np.ndarray
    share: np.ndarray

    @property
    def patterns(self) -> Patterns:
        ballots = self.views.ballots
        sizes = np.bincount(ballots.people, minlength=ballots.nobody + 1)[:-1]
        enough = sizes >= _FEWEST_TO_NAME * (ballots.questions.max() + 1)
        named = [self.constant > _SURE_OF_CONSTANT, self.random > _SURE_OF_RANDOM]
        kinds: tuple[Pattern, ...] = get_args(Pattern)
        return {
            person: kind
            for kind, people in zip(kinds, named, strict=True)
            for person in np.flatnonzero(people & enough).tolist()
        }


def fit_voters(votes: Examples, prior: np.ndarray) -> Voters:
    """`prior` `[items, labels]` is the Dirichlet of each item's shares, before its votes."""
    ballots, near = Ballots.of(votes), nearness(votes)
    trust, habits, camps = np.ones(ballots.nobody + 1), BROAD, []
    if ballots.people[0] < ballots.nobody:
        # People who always give the same label agree with each other, but are no camp.
        varied = (label_counts(votes) > 0).sum(axis=1) > 1
        views = fit_views(ballots, prior, near, trust, list(divisions(votes, varied)))
        trust[:-1], habits = _crowd(votes, views)
        camps = [views.division] if views.division else []
    # Now the careless no longer sway what is expected of the rest.
    views = fit_views(ballots, prior, near, trust, camps)
    share, width = views.share_of_own_label(), len(votes.labels)
    # A vote that names nobody may be anybody's.
    heeds = habits.of_kinds[:2].sum()
    careless = slip_chance(share, width, 1 - heeds * (1 - habits.slip_rate))
    random, constant = np.zeros((2, ballots.nobody))
    for rows in _blocks(ballots, width):
        records = Records(votes, views, rows)
        random[records.present], constant[records.present] = records.kinds(BROAD)[:, 2:].T
        careless[rows], share[rows] = records.judged(share[rows], habits)
    return Voters(views, random, constant, careless, share)


def label_counts(votes: Examples) -> np.ndarray:
    """Each person's votes: `[annotators, labels]`."""
    counts = np.zeros((len(votes.annotators.names), len(votes.labels)), int)
    if votes.votes:
        np.add.at(counts, (votes.votes.annotators, votes.votes.labels), 1)
    return counts


def _crowd(votes: Examples, views: Views) -> tuple[np.ndarray, Habits]:
    """The chance that each person heeds the items, and how much these people really differ.

    Where they differ little, a person's record is mostly luck, and should move their scores little.
    """
    count, width = views.ballots.nobody, len(votes.labels)
    by_kind, by_rate = np.zeros((count, 4)), np.zeros((count, len(SLIP_RATES)))
    voted, moments = np.zeros(count), np.zeros(2)
    for rows in _blocks(views.ballots, width):
        records = Records(votes, views, rows)
        voted[records.present], by_kind[records.present] = 1, records.by_kind
        by_rate[records.present] = records.by_slip_rate(records.broad.shares)
        moments += records.broad.moments() @ (records.kinds(BROAD)[:, 0] * ~records.one_label)
    kinds = posterior(by_kind, BROAD.of_kinds)
    return kinds[:, :2].sum(axis=1), Habits(
        _mixture(by_kind, voted, BROAD.of_kinds),
        _mixture(by_rate, voted * kinds[:, 0], BROAD.of_slip_rates),
        max(moments[0] / max(moments[1], 1), _LEAST_LEANING),
    )


def _mixture(log_likelihoods: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The share of people in each class, by EM. The `prior` counts as one more person."""
    shares, likelihoods = prior, softmax(log_likelihoods, axis=1)
    for _ in range(_EM_STEPS):
        people = shares * (weights / (likelihoods @ shares) @ likelihoods) + prior
        shares = people / people.sum()
    return shares


def _blocks(ballots: Ballots, width: int) -> Iterator[slice]:
    """The named ballots, by whole people, in parts small enough to hold with every label."""
    named = int(np.searchsorted(ballots.people, ballots.nobody))
    firsts = ballots.people[: named : max(_CELLS_AT_ONCE // width, 1)]
    edges = np.unique([*np.searchsorted(ballots.people, firsts), named])
    return (slice(start, end) for start, end in pairwise(edges))
