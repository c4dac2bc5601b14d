"""How far each person agrees with others beyond what their own label shares would by chance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, ndtr

from aeae.analysis.audit.ballots import Ballots, row_sums

CLEARLY = 3.0
"""In standard errors."""


@dataclass(frozen=True)
class BeyondChance:
    """Each array is `[people]`, in answers, and the last person is nobody.

    Of a person's `answers` on shared items, `excess` more agree than would by chance, where `room`
    more could. `error` is its standard error if their labels were shuffled. `usual` is the excess
    that they would have if they did as well as the other voters on their items do overall.
    """

    answers: np.ndarray
    excess: np.ndarray
    error: np.ndarray
    room: np.ndarray
    usual: np.ndarray

    @property
    def is_unrelated(self) -> np.ndarray:
        return abs(self.excess).round(9) <= CLEARLY * self.error

    @property
    def falls_short(self) -> np.ndarray:
        """Whether each does worse than the voters beside them.

        Two people who only meet each other do equally well, so the votes cannot say who is off.
        """
        return (self.usual - self.excess).round(9) > 0

    @property
    def stands_out(self) -> np.ndarray:
        """Whether each falls short by over two standard errors."""
        return (self.usual - self.excess - 2 * self.error).round(9) > 0


def beyond_chance(ballots: Ballots) -> BeyondChance:
    count, questions = ballots.nobody + 1, ballots.questions.max() + 1
    sums, others = np.zeros((3, count)), np.zeros(len(ballots.people))
    for rows in ballots.blocks():
        votes = ballots.others(rows)
        others[rows] = row_sums(votes)
        people = ballots.people[rows]
        # Where an answer holds several labels, a person has a habit for each of them.
        habit_of = (people - people[0]) * questions + ballots.questions[ballots.items[rows]]
        evidence = ballots.evidence[rows] * (others[rows] > 0)
        shares = votes / others[rows, None].clip(min=1)
        found = against_shuffles(habit_of, ballots.labels[rows], shares, evidence)
        owners = people[0] + np.arange(found.shape[1]) // questions
        sums += [np.bincount(owners, values, count) for values in found]
    excess, variance, room = sums
    evidence = ballots.evidence * (others > 0)
    answers = np.bincount(ballots.people, evidence, count)
    rates = (excess / answers.clip(min=1))[ballots.people]
    own = rates * (row_sums(ballots.counts)[ballots.items] - others)
    beside = np.bincount(ballots.items, rates * ballots.sizes)[ballots.items] - own
    usual = np.bincount(ballots.people, evidence * beside / others.clip(min=1), count)
    return BeyondChance(answers, excess, np.sqrt(variance), room, usual)


def association(
    labels: np.ndarray, shares: np.ndarray, evidence: np.ndarray
) -> tuple[np.ndarray, bool]:
    """How one person's labels go with the crowd's, `[own, crowd's]`, and whether any clearly do.

    Someone who is two steps stricter may never agree, and still follows the items. The test is an
    analysis of variance of the crowd's `shares` by the person's label, after Satterthwaite.
    """
    width, answers = shares.shape[1], evidence.sum()
    centred = shares - evidence @ shares / answers
    together = (np.eye(width)[labels].T * evidence) @ centred
    sizes, covariance = (
        np.bincount(labels, evidence, width),
        centred.T * evidence @ centred / answers,
    )
    spread, given = covariance.trace(), sizes > 0
    if spread < 1e-12:
        return together, False
    scale = (covariance**2).sum() / spread
    between = row_sums(together[given] ** 2) @ (1 / sizes[given])
    luck = chdtrc((given.sum() - 1) * spread / scale, between / scale)
    return together, luck < 2 * ndtr(-CLEARLY)


def against_shuffles(
    people: np.ndarray, labels: np.ndarray, shares: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """`[3, people]`: the excess, its variance, and the room, as `BeyondChance` has them.

    Each vote has a person, a label, a weight, and the others' `shares` `[votes, labels]`.
    """
    rows, width = np.arange(len(labels)), shares.shape[1]
    by_person = csr_array((evidence, (people, rows)))
    answers = by_person.sum(axis=1)
    counts = np.bincount(people * width + labels, evidence, len(answers) * width)
    habits = counts.reshape(-1, width) / answers[:, None].clip(min=1e-9)
    means = by_person @ shares / answers[:, None].clip(min=1e-9)
    centred = shares - means.take(people, axis=0)
    weighted = habits.take(people, axis=0) * centred
    variance = by_person @ (row_sums(weighted * centred) - row_sums(weighted) ** 2)
    room = answers * (1 - row_sums(habits * means))
    return np.array([by_person @ centred[rows, labels], variance.clip(min=0), room])
