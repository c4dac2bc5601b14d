"""The kinds of voter, and how likely a person's votes are under each.

An attentive person answers by their view of the item, tilted by their own leaning to some labels,
and slips at some rate. A contrary person answers by the item too, but with some labels swapped. A
random person draws labels whatever the item, and a constant one always gives the same. Bayes' rule
weighs these kinds by all of a person's votes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from aeae.analysis.audit.ballots import row_sums
from aeae.analysis.audit.chance import CLEARLY, BeyondChance, against_shuffles, association
from aeae.analysis.audit.views import Views, places
from aeae.formats import Examples

SLIP_RATES = np.array([0.01, 0.05, 0.15, 0.3, 0.6])
_FEWEST_OPPOSED, _LEAST_OPPOSITION = 3, 0.1
"""To be random or constant, a person must be outvoted on that many items. Or else that part of the
other votes, worth that many items, must differ from theirs."""
_MOST_OF_ONE_LABEL = 0.9
"""Someone who gives one label more often than this has a strong leaning, and is not random."""
_LEANING_STEPS, _SETTLED = 8, 0.01
_OFFSET_STEPS, _OFFSET_COST = 4, 2.0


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


def _swaps(together: np.ndarray) -> np.ndarray:
    """The crowd's label that each of a person's stands for.

    `together` `[own, crowd's]` is how much two labels go together. Only labels that change places
    count, so that someone who merges two labels, or is a step stricter, has swapped none.
    """
    labels, answer = np.arange(len(together)), together.round(9).argmax(axis=0)
    in_cycles = answer
    for _ in range(len(labels).bit_length()):
        in_cycles = in_cycles[in_cycles]
    labels[answer[in_cycles]] = in_cycles
    return labels


def _moved(shares: np.ndarray, at: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each row of `shares`, moved along the scale by its offset. What passes an end stays there."""
    order, width = at.argsort(), len(at)
    steps = np.interp(at + offsets[:, None], at[order], np.arange(width))
    below = steps.astype(int).clip(max=width - 2)
    firsts, upper = width * np.arange(len(shares))[:, None], shares * (steps - below)
    moved = np.bincount((firsts + order[below]).ravel(), (shares - upper).ravel(), shares.size)
    moved += np.bincount((firsts + order[below + 1]).ravel(), upper.ravel(), shares.size)
    return moved.reshape(shares.shape)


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


@dataclass(frozen=True)
class Judged:
    """Each array is `[ballots]`.

    `careless` is the chance that it does not say what its voter made of the item, and `share` is
    that of its label among the answers that they might give with care. `offset` is how much higher
    than others they answer, as a part of the scale's length.
    """

    careless: np.ndarray
    share: np.ndarray
    offset: np.ndarray


class Records:
    """The ballots of the people `present`, whom `people` `[rows]` numbers from 0.

    `others` `[rows, labels]` counts the other votes on each one's item, and `counts`
    `[people, labels]` each person's own. `by_person` `[people, rows]` sums over a person's ballots,
    and `by_kind` `[people, kinds]` is the log likelihood of them all. `is_clear_key` `[people]`
    says that their answers fit clearly better when they are read the other way round.
    """

    def __init__(self, votes: Examples, views: Views, chance: BeyondChance, rows: slice) -> None:
        ballots = views.ballots
        self.present, self.people = np.unique(ballots.people[rows], return_inverse=True)
        items, self.labels = ballots.items[rows], ballots.labels[rows]
        self.rows, self.width, self.places = np.arange(len(items)), len(votes.labels), places(votes)
        self.shares, self.others = views.shares(rows), ballots.others(rows)
        self.evidence = ballots.evidence[rows]
        self.by_person = csr_array((self.evidence, (self.people, self.rows)))
        self.counts = np.zeros((len(self.present), self.width))
        np.add.at(self.counts, (self.people, self.labels), self.evidence)
        self.one_label = (self.counts > 0).sum(axis=1) == 1
        self.questions = ballots.questions.max() + 1
        self.one_answer = self.one_label | self._never_varies(ballots.questions[items])
        self.plain = self.shares[self.rows, self.labels]
        self.broad = self._leanings(self.shares, BROAD.leaning)
        attentive = self._heedful(self.plain, self.broad)
        may_be_random = (chance.is_unrelated & chance.falls_short)[self.present]
        self.reading, contrary = self.plain, np.full(len(self.present), -np.inf)
        self.is_clear_key = np.zeros(len(self.present), bool)
        if (stands_out := chance.stands_out[self.present] & ~self.one_label).any():
            crowd = views.crowd(rows)
            read, costs, follows = self._readings(crowd, stands_out)
            leanings = self._leanings(read, BROAD.leaning)
            self.reading, may_be_random = leanings.shares, may_be_random & ~follows
            contrary = self._heedful(read[self.rows, self.labels], leanings) - costs
            gain, variance, _ = against_shuffles(
                self.people, self.labels, read - crowd, self.evidence
            )
            self.is_clear_key = gain > CLEARLY * np.sqrt(variance)
        self.by_kind = np.column_stack([attentive, contrary, *self._heedless(may_be_random)])

    def by_slip_rate(self, shares: np.ndarray) -> np.ndarray:
        """The log likelihood `[people, rates]`, from each vote's share `[rows]`."""
        return self.by_person @ np.log(_chance(shares[:, None], self.width, SLIP_RATES))

    def kinds(self, habits: Habits) -> np.ndarray:
        """Each person's chance of being of each kind."""
        return posterior(self.by_kind, habits.of_kinds)

    def judged(self, share: np.ndarray, habits: Habits, is_a_view: bool) -> Judged:
        """The given `share` ignores the voter's leanings. To be contrary may be a shared view."""
        offsets = self._offsets()[self.people]
        shares = self.shares if self.places is None else _moved(self.shares, self.places, offsets)
        tilted = self._leanings(shares, habits.leaning).shares
        share = expit(_log_odds(share) + _log_odds(tilted) - _log_odds(self.plain))
        of_rate = posterior(self.by_slip_rate(tilted), habits.of_slip_rates)[self.people]
        slipped = row_sums(of_rate * slip_chance(share[:, None], self.width, SLIP_RATES))
        attentive, contrary, random, constant = self.kinds(habits)[self.people].T
        misread = slip_chance(self.reading, self.width, habits.slip_rate) if is_a_view else 1
        careless = attentive * slipped + contrary * misread + random + constant
        return Judged(careless, share + contrary * (self.reading - share), attentive * offsets)

    def _offsets(self) -> np.ndarray:
        """How much higher than others each person answers, as far as that explains their votes."""
        offsets, at = np.zeros(len(self.present)), self.places
        if at is None:
            return offsets
        answers = self.counts.sum(axis=1)
        for _ in range(_OFFSET_STEPS):  # the ends of the scale hide a part of the offset
            expected = row_sums(self.shares * (at + offsets[self.people, None]).clip(0, 1))
            offsets += self.by_person @ (at[self.labels] - expected) / answers
        moved = _moved(self.shares, at, offsets[self.people])[self.rows, self.labels]
        after, before = (
            logsumexp(self.by_slip_rate(shares), axis=1, b=BROAD.of_slip_rates)
            for shares in (moved, self.plain)
        )
        return offsets * expit(after - before - np.log(answers) / 2 - _OFFSET_COST)

    def _never_varies(self, questions: np.ndarray) -> np.ndarray:
        """Whether each person always chose the same labels, where an answer may hold several."""
        if self.questions == 1:
            return self.one_label
        asked = self.people * self.questions + questions
        answered = np.unique(asked * self.width + self.labels) // self.width
        varied = answered[1:][np.diff(answered) == 0] // self.questions
        return np.bincount(varied, minlength=len(self.present)) == 0

    def _heedful(self, plain: np.ndarray, leanings: _Leanings) -> np.ndarray:
        """Each person's log likelihood if they heed the items, from each vote's `plain` share.

        Leanings have a cost, which on a hard task would make an ordinary person look random. So a
        person may also be plain, with no leanings and the fewest slips.
        """
        of_rates = np.log(BROAD.of_slip_rates)
        leaning = logsumexp(self.by_slip_rate(leanings.shares) + of_rates, axis=1)
        if_plain = self.by_person @ np.log(_chance(plain, self.width, SLIP_RATES[0])) + of_rates[0]
        return np.maximum(if_plain, leaning - leanings.cost())

    def _leanings(self, shares: np.ndarray, variance: float) -> _Leanings:
        """By Newton's method, for each label apart.

        A person who gives only one label gets none: a leaning so strong that no item matters is
        what a constant answerer has.
        """
        logs, free = np.zeros(self.counts.shape), ~self.one_label[:, None]
        for left in range(_LEANING_STEPS, -1, -1):
            tilted = shares * np.exp(logs).take(self.people, axis=0)
            tilted /= row_sums(tilted)[:, None]
            expected = self.by_person @ tilted
            curvature = (expected - self.by_person @ tilted**2) * self.width / (self.width - 1)
            step = free * (self.counts - expected - logs / variance) / (curvature + 1 / variance)
            # Each person stops by themselves, so that who shares their block makes no difference.
            step *= abs(step).max(axis=1, keepdims=True) > _SETTLED
            if not left or not step.any():
                break
            logs += step.clip(-1, 1)
        return _Leanings(logs, curvature, variance, tilted[self.rows, self.labels])

    def _readings(self, crowd: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, ...]:
        """The `crowd`'s shares as those `people` would label them if they were contrary.

        With them come the cost of each one's key, and whether they follow the crowd in any way.
        """
        read, costs, follows = crowd.copy(), np.full(len(people), np.inf), np.zeros_like(people)
        for person in np.flatnonzero(people):
            own = slice(*np.searchsorted(self.people, [person, person + 1]))
            together, follows[person] = association(
                self.labels[own], crowd[own], self.evidence[own]
            )
            key, costs[person] = self._key(own, crowd[own], _swaps(together))
            read[own] = crowd[own][:, key]
        return read, costs, follows

    def _key(self, own: slice, shares: np.ndarray, swaps: np.ndarray) -> tuple[np.ndarray, float]:
        """The crowd's label that each of one person's stands for, and that key's cost.

        They have made those `swaps` or turned a scale round, or else the cost is infinite.
        """
        labels, evidence, rows = self.labels[own], self.evidence[own], self.rows[own] - own.start
        swapped_any = (swaps != np.arange(self.width)).any()
        keys = [(swaps, gammaln(self.width + 1) if swapped_any else np.inf)]  # of so many orders
        if self.places is not None:
            order = self.places.argsort()
            keys.append((order[::-1][order.argsort()], 0))
        fits = [
            evidence @ np.log(_chance(shares[rows, key[labels]], self.width, BROAD.slip_rate))
            - cost
            for key, cost in keys
        ]
        return keys[np.argmax(fits)]

    def _heedless(self, may_be_random: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's log likelihood if they are random, and if they are constant.

        A random person is as likely to draw the labels evenly as by any shares of their own.
        """
        width, answers = self.width, self.counts.sum(axis=1)
        own_shares = gammaln(width) - gammaln(width + answers) + gammaln(self.counts + 1).sum(1)
        random = np.logaddexp(own_shares, -answers * np.log(width)) - np.log(2)
        constant = -np.log(width) * np.where(self.one_label, 1, self.questions)
        tested = self._was_tested()
        varies = (self.counts.max(axis=1) / answers).round(9) <= _MOST_OF_ONE_LABEL
        return (
            np.where(tested & varies & may_be_random, random, -np.inf),
            np.where(tested & self.one_answer, constant, -np.inf),
        )

    def _was_tested(self) -> np.ndarray:
        """Whether other people gave enough answers that differ from each person's.

        Likelihoods alone would accuse someone whose items all had one answer, which all gave.
        """
        totals, answers = row_sums(self.others), self.counts.sum(axis=1).round(9)
        dissent = (totals - self.others[self.rows, self.labels]) / totals.clip(min=1)
        outvoted, opposed = (self.by_person @ np.column_stack([dissent > 0.5, dissent])).round(9).T
        often_opposed = opposed >= np.maximum(_FEWEST_OPPOSED, _LEAST_OPPOSITION * answers)
        return (outvoted >= _FEWEST_OPPOSED) | often_opposed
