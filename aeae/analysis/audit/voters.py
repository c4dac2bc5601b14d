"""Judging a whole crowd: who is careless, and the chance that each vote was.

A person is named by their chance of being of that kind (see `voter_kinds`), under fixed `BROAD`
habits. To be random or contrary, they must also agree less than the other voters on their items, by
two standard errors. Votes are scored under habits that are fitted to the crowd instead.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import softmax

from aeae.analysis.audit.ballots import Ballots
from aeae.analysis.audit.camps import divisions
from aeae.analysis.audit.chance import BeyondChance, beyond_chance
from aeae.analysis.audit.views import Views, fit_views, nearness, sample_of
from aeae.analysis.audit.voter_kinds import (
    BROAD,
    SLIP_RATES,
    Habits,
    Judged,
    Records,
    posterior,
    slip_chance,
)
from aeae.formats import Examples

Pattern = Literal["contrary", "random", "constant"]
Patterns = dict[int, Pattern]
"""By their numbers, of the annotators who have one."""

_SURE = np.array([0.95, 0.95, 0.5])
"""The chances over which a person is named. That someone gave only one label is also plain fact."""
FEWEST_TO_JUDGE = 10
_MOST_CONTRARY = 2
"""More people than this, and than is usual in a crowd of the size, are a minority with a view."""
_LEAST_LEANING, _EM_STEPS = 1e-6, 100


@dataclass(frozen=True)
class Voters:
    """`trust` `[annotators + 1]` is how much each person's votes count, and then nobody's.

    `judged` is of each of the `views`' ballots. `chance` is None if no vote names its voter.
    """

    views: Views
    trust: np.ndarray
    judged: Judged
    patterns: Patterns
    chance: BeyondChance | None


def fit_voters(votes: Examples, prior: np.ndarray) -> Voters:
    """`prior` `[items, labels]` is the Dirichlet of each item's shares, before its votes."""
    ballots, near = Ballots.of(votes), nearness(votes)
    sample, trust = sample_of(ballots, votes), np.ones(ballots.nobody + 1)
    if ballots.people[0] == ballots.nobody:
        views = fit_views(ballots, sample, prior, near, trust, [])
        return Voters(views, trust, _as_anybodys(views, BROAD), {}, None)
    # People who always give the same label agree with each other, but are no camp.
    varied = (label_counts(votes) > 0).sum(axis=1) > 1
    views = fit_views(ballots, sample, prior, near, trust, list(divisions(votes, varied)))
    chance = beyond_chance(ballots)
    kinds, habits, is_a_view = _crowd(votes, views, chance)
    trust[:-1] = kinds[:, 0] + is_a_view * kinds[:, 1]
    # Now the careless no longer sway what is expected of the rest.
    camps = [views.division] if views.division else []
    views = fit_views(ballots, sample, prior, near, trust, camps)
    judged, named = _as_anybodys(views, habits), np.zeros((ballots.nobody, len(_SURE)), bool)
    for rows in ballots.named_blocks():
        records = Records(votes, views, chance, rows)
        named[records.present] = records.kinds(BROAD)[:, 1:] > _SURE
        named[records.present, 0] &= records.is_clear_key & (not is_a_view)
        own = records.judged(judged.share[rows], habits, is_a_view)
        judged.careless[rows], judged.share[rows] = own.careless, own.share
        judged.offset[rows] = own.offset
    named[:, 1] &= chance.stands_out[:-1]
    return Voters(views, trust, judged, _patterns(ballots, named), chance)


def _as_anybodys(views: Views, habits: Habits) -> Judged:
    """The ballots, as they are judged if they name nobody."""
    share, heeds = views.share_of_own_label(), habits.of_kinds[:2].sum()
    careless = slip_chance(share, views.prior.shape[1], 1 - heeds * (1 - habits.slip_rate))
    return Judged(careless, share, np.zeros(len(share)))


def _patterns(ballots: Ballots, named: np.ndarray) -> Patterns:
    """Of those who are `named` `[annotators, patterns]`, and gave enough answers."""
    sizes = np.bincount(ballots.people, minlength=ballots.nobody + 1)[:-1, None]
    enough = sizes >= FEWEST_TO_JUDGE * (ballots.questions.max() + 1)
    return {person: get_args(Pattern)[at] for person, at in np.argwhere(named & enough).tolist()}


def label_counts(votes: Examples) -> np.ndarray:
    """Each person's votes: `[annotators, labels]`."""
    counts = np.zeros((len(votes.annotators.names), len(votes.labels)), int)
    if votes.votes:
        np.add.at(counts, (votes.votes.annotators, votes.votes.labels), 1)
    return counts


def _crowd(votes: Examples, views: Views, chance: BeyondChance) -> tuple[np.ndarray, Habits, bool]:
    """The chances of each person's kinds, how much people differ, and if the contrary are several.

    Where they differ little, a person's record is mostly luck, and should move their scores little.
    """
    count = views.ballots.nobody
    by_kind, by_rate = np.zeros((count, 4)), np.zeros((count, len(SLIP_RATES)))
    voted, moments, has_key = np.zeros(count), np.zeros(2), np.zeros(count, bool)
    for rows in views.ballots.named_blocks():
        records = Records(votes, views, chance, rows)
        voted[records.present], by_kind[records.present] = 1, records.by_kind
        by_rate[records.present] = records.by_slip_rate(records.broad.shares)
        has_key[records.present] = records.is_clear_key
        moments += records.broad.moments() @ (records.kinds(BROAD)[:, 0] * ~records.one_label)
    kinds = posterior(by_kind, BROAD.of_kinds)
    habits = Habits(
        _mixture(by_kind, voted, BROAD.of_kinds),
        _mixture(by_rate, voted * kinds[:, 0], BROAD.of_slip_rates),
        max(moments[0] / max(moments[1], 1), _LEAST_LEANING),
    )
    contrary = (has_key | (kinds[:, 1] > 0.5)).sum()
    return kinds, habits, contrary > max(_MOST_CONTRARY, BROAD.of_kinds[1] * count)


def _mixture(log_likelihoods: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The share of people in each class, by EM. The `prior` counts as one more person."""
    shares, likelihoods = prior, softmax(log_likelihoods, axis=1)
    for _ in range(_EM_STEPS):
        people = shares * (weights / (likelihoods @ shares) @ likelihoods) + prior
        shares = people / people.sum()
    return shares
