"""The kinds of voter, and how likely a person's votes are under each.

An attentive person answers by their view of the item, tilted by their own leaning to some labels,
and slips at some rate. A contrary person does so too, but reads the labels in their own way. A
random person draws labels whatever the item, and a constant one always gives the same. Bayes' rule
weighs these kinds by all of a person's votes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from aeae.analysis.audit.views import Views
from aeae.formats import Examples

SLIP_RATES = np.array([0.01, 0.05, 0.15, 0.3, 0.6])
_CONTRARY_SLIP_RATE = 0.1
_FEWEST_OPPOSED, _LEAST_OPPOSITION = 3, 0.1
"""To be random or constant, a person must be outvoted on that many items. Or else that part of the
other votes, worth that many items, must differ from theirs."""
_MOST_OF_ONE_LABEL = 0.9
"""Someone who gives one label more often than this has a strong leaning, and is not random."""
_MOST_RELATION = 3.0
"""In standard errors. Someone who agrees with others more than chance, or less, is not random."""
_LEANING_STEPS = 8


@dataclass(frozen=True)
class Habits:
    """How a crowd's people differ.

    `of_kinds` are the shares who are attentive, contrary, random and constant, and `of_slip_rates`
    the shares of the attentive who slip at each rate. `leaning` is the variance of the log of their
    factors on a label's share.
    """

    of_kinds: np.ndarray
    of_slip_rates: np.ndarray
    leaning: float

    @property
    def slip_rate(self) -> float:
        return float(self.of_slip_rates @ SLIP_RATES)


BROAD = Habits(
    np.array([0.96, 0.01, 0.02, 0.01]), np.array([0.62, 0.2, 0.1, 0.035, 0.005]) / 0.96, 1.0
)
"""People are named by these, so that an unusual person in an even crowd is not accused."""


def posterior(log_likelihoods: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return softmax(log_likelihoods + np.log(prior), axis=1)


def _mirror(labels: tuple[str, ...], scale: tuple[str, ...]) -> np.ndarray:
    """Each label's counterpart from the other end of the scale."""
    opposite = dict(zip(scale, reversed(scale), strict=True))
    return np.array([labels.index(opposite[label]) for label in labels])


def slip_chance(share: np.ndarray, width: int, rate: np.ndarray | float) -> np.ndarray:
    """The chance that a vote was a slip, which falls on any of `width` labels alike."""
    return rate / width / _chance(share, width, rate)


def _chance(share: np.ndarray, width: int, rate: np.ndarray | float) -> np.ndarray:
    return rate / width + (1 - rate) * share


def _log_odds(share: np.ndarray) -> np.ndarray:
    return logit(share.clip(1e-12, 1 - 1e-12))


@dataclass(frozen=True)
class _Leanings:
    """Some people's likeliest `log_factors` `[people, labels]`, under a prior of that `variance`.

    `curvature` is that of the log likelihood in each, and `shares` `[rows]` each vote's, so tilted.
    """

    log_factors: np.ndarray
    curvature: np.ndarray
    variance: float
    shares: np.ndarray

    @property
    def freedom(self) -> float:
        """The same factor on every label changes nothing."""
        return 1 - 1 / self.curvature.shape[1]

    def cost(self) -> np.ndarray:
        """To each person's log likelihood, by Laplace's approximation."""
        room = self.freedom * np.log1p(self.curvature * self.variance)
        return (self.log_factors**2 / self.variance + room).sum(axis=1) / 2

    def moments(self) -> np.ndarray:
        """`[2, people]`. The ratio of their sums is the true variance of people's leanings."""
        precision = self.curvature + 1 / self.variance
        beyond_luck = self.log_factors**2 / self.freedom - self.curvature / precision**2
        return np.array([beyond_luck, (self.curvature / precision) ** 2]).sum(axis=2)


class Records:
    """The ballots of the people `present`, whom `people` `[rows]` numbers from 0.

    `others` `[rows, labels]` counts the other votes on each one's item, and `counts`
    `[people, labels]` each person's own. `by_person` `[people, rows]` sums over a person's ballots,
    and `by_kind` `[people, kinds]` is the log likelihood of them all.
    """

    def __init__(self, votes: Examples, views: Views, rows: slice) -> None:
        ballots = views.ballots
        self.present, self.people = np.unique(ballots.people[rows], return_inverse=True)
        items, sizes, self.labels = ballots.items[rows], ballots.sizes[rows], ballots.labels[rows]
        self.rows, self.width = np.arange(len(items)), len(votes.labels)
        self.mirror = _mirror(votes.labels, votes.scale) if votes.scale and self.width > 2 else None
        self.shares, self.others = views.shares(rows), votes.counts[items].astype(float)
        self.others[self.rows, self.labels] -= sizes
        crowd = self.others if views.kernel is None else self.others @ views.kernel
        crowd = crowd + views.prior[items] * views.of_prior[rows, None].clip(max=1)
        self.crowd = crowd / crowd.sum(axis=1, keepdims=True)
        # All of a person's votes on one item are one piece of evidence.
        answer_of = np.unique(self.people * len(votes) + items, return_inverse=True)[1]
        self.evidence = sizes / np.bincount(answer_of, sizes)[answer_of]
        self.by_person = csr_array((self.evidence, (self.people, self.rows)))
        self.counts = np.zeros((len(self.present), self.width))
        np.add.at(self.counts, (self.people, self.labels), self.evidence)
        self.one_label = (self.counts > 0).sum(axis=1) == 1
        self.questions = ballots.questions.max() + 1
        self.one_answer = self.one_label | self._never_varies(ballots.questions[items])
        self.plain = self.shares[self.rows, self.labels]
        self.broad = self._leanings(BROAD.leaning)
        self.reading, contrary = self._own_reading()
        self.by_kind = np.column_stack([self._attentive(), contrary, *self._heedless()])

    def by_slip_rate(self, shares: np.ndarray) -> np.ndarray:
        """The log likelihood `[people, rates]`, from each vote's share `[rows]`."""
        return self.by_person @ np.log(_chance(shares[:, None], self.width, SLIP_RATES))

    def kinds(self, habits: Habits) -> np.ndarray:
        """Each person's chance of being of each kind."""
        return posterior(self.by_kind, habits.of_kinds)

    def judged(self, share: np.ndarray, habits: Habits) -> tuple[np.ndarray, np.ndarray]:
        """These ballots' `careless` and `share`. The given `share` ignores the voter's leanings."""
        tilted = self._leanings(habits.leaning).shares
        share = expit(_log_odds(share) + _log_odds(tilted) - _log_odds(self.plain))
        of_rate = posterior(self.by_slip_rate(tilted), habits.of_slip_rates)[self.people]
        slipped = (of_rate * slip_chance(share[:, None], self.width, SLIP_RATES)).sum(axis=1)
        attentive, contrary, random, constant = self.kinds(habits)[self.people].T
        careless = attentive * slipped + random + constant
        careless += contrary * slip_chance(self.reading, self.width, habits.slip_rate)
        return careless, share + contrary * (self.reading - share)

    def _never_varies(self, questions: np.ndarray) -> np.ndarray:
        """Whether each person always chose the same labels, where an answer may hold several."""
        if self.questions == 1:
            return self.one_label
        asked = self.people * self.questions + questions
        answered = np.unique(asked * self.width + self.labels) // self.width
        varied = answered[1:][np.diff(answered) == 0] // self.questions
        return np.bincount(varied, minlength=len(self.present)) == 0

    def _attentive(self) -> np.ndarray:
        """Each person's log likelihood if they are attentive.

        Leanings have a cost, which on a hard task would make an ordinary person look random. So a
        person may also be plain, with no leanings and the fewest slips.
        """
        of_rates = np.log(BROAD.of_slip_rates)
        leaning = logsumexp(self.by_slip_rate(self.broad.shares) + of_rates, axis=1)
        plain = self.by_slip_rate(self.plain)[:, 0] + of_rates[0]
        return np.maximum(plain, leaning - self.broad.cost())

    def _leanings(self, variance: float) -> _Leanings:
        """By Newton's method, for each label apart.

        A person who gives only one label gets none: a leaning so strong that no item matters is
        what a constant answerer has.
        """
        logs, free = np.zeros(self.counts.shape), ~self.one_label[:, None]
        for step in range(_LEANING_STEPS + 1):
            tilted = self.shares * np.exp(logs)[self.people]
            tilted /= (tilted @ np.ones(self.width))[:, None]
            expected = self.by_person @ tilted
            curvature = (expected - self.by_person @ tilted**2) * self.width / (self.width - 1)
            if step < _LEANING_STEPS:
                slope = self.counts - expected - logs / variance
                logs += free * (slope / (curvature + 1 / variance)).clip(-1, 1)
        return _Leanings(logs, curvature, variance, tilted[self.rows, self.labels])

    def _own_reading(self) -> tuple[np.ndarray, np.ndarray]:
        """Each vote's share if its voter is contrary, and each person's log likelihood then.

        Such a person answers each of the crowd's labels with the one of their own that
        most goes with it. On a scale, they may instead have turned it round.
        """
        cells, cell_of = np.unique(self.people * self.width + self.labels, return_inverse=True)
        owner = cells // self.width
        firsts = np.flatnonzero(np.diff(owner, prepend=-1))
        together = csr_array((self.evidence, (cell_of, self.rows))) @ self.crowd
        habit = self.counts.ravel()[cells] / self.counts.sum(axis=1)[owner]
        excess = together - habit[:, None] * np.add.reduceat(together, firsts)[owner]
        best = excess > np.maximum.reduceat(excess, firsts)[owner] - 1e-9
        key = best / np.add.reduceat(best, firsts)[owner]
        readings = [(key[cell_of] * self.crowd).sum(axis=1)]
        costs = [self.width * np.log(self.width)]  # it is one of that many keys
        if self.mirror is not None:
            readings.append(self.crowd[self.rows, self.mirror[self.labels]])
            costs.append(0)
        shares = np.column_stack(readings)
        by_way = self.by_person @ np.log(_chance(shares, self.width, _CONTRARY_SLIP_RATE)) - costs
        share = (softmax(by_way, axis=1)[self.people] * shares).sum(axis=1)
        return share, np.where(self.one_label, -np.inf, logsumexp(by_way, axis=1))

    def _heedless(self) -> tuple[np.ndarray, np.ndarray]:
        """Each person's log likelihood if they are random, and if they are constant.

        A random person is as likely to draw the labels evenly as by any shares of their own.
        """
        width, answers = self.width, self.counts.sum(axis=1)
        own_shares = gammaln(width) - gammaln(width + answers) + gammaln(self.counts + 1).sum(1)
        random = np.logaddexp(own_shares, -answers * np.log(width)) - np.log(2)
        constant = -np.log(width) * np.where(self.one_label, 1, self.questions)
        tested = self._was_tested()
        return (
            np.where(tested & self._may_be_random(), random, -np.inf),
            np.where(tested & self.one_answer, constant, -np.inf),
        )

    def _was_tested(self) -> np.ndarray:
        """Whether other people gave enough answers that differ from each person's.

        Likelihoods alone would accuse someone whose items all had one answer, which all gave.
        """
        totals, answers = self.others.sum(axis=1), self.counts.sum(axis=1).round(9)
        dissent = (totals - self.others[self.rows, self.labels]) / totals.clip(min=1)
        outvoted, opposed = (self.by_person @ np.column_stack([dissent > 0.5, dissent])).round(9).T
        often_opposed = opposed >= np.maximum(_FEWEST_OPPOSED, _LEAST_OPPOSITION * answers)
        return (outvoted >= _FEWEST_OPPOSED) | often_opposed

    def _may_be_random(self) -> np.ndarray:
        """Whether each person's labels vary, and agree with the others' about as chance would."""
        habits = self.counts / self.counts.sum(axis=1, keepdims=True)
        others = self.others / self.others.sum(axis=1, keepdims=True).clip(min=1)
        weighted = habits[self.people] * others
        by_chance = weighted.sum(axis=1)
        excess = self.by_person @ (others[self.rows, self.labels] - by_chance)
        variance = self.by_person @ ((weighted * others).sum(axis=1) - by_chance**2)
        varies = habits.max(axis=1).round(9) <= _MOST_OF_ONE_LABEL
        return varies & (excess**2 <= _MOST_RELATION**2 * variance)
