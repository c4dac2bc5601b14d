"""What kind of voter each person is, and so the chance that each of their votes was careless.

An attentive person answers by their view of the item, tilted by their own leaning to some labels,
and slips at some rate. A contrary person does so too, but reads the labels in their own way. A
random person draws labels whatever the item, and a constant one always gives the same. Bayes' rule
weighs these kinds by all of a person's votes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, gammaln, logit, softmax

from aeae.analysis.audit.camps import divisions
from aeae.analysis.audit.views import Ballots, Views, fit_views, nearness
from aeae.formats import Examples

Pattern = Literal["constant", "random"]
Patterns = dict[int, Pattern]
"""By their numbers, of the annotators who have one."""

_SURE_OF_RANDOM, _SURE_OF_CONSTANT = 0.95, 0.5
"""The chances over which a person is named. That someone gave only one label is also plain fact."""
_FEWEST_TO_NAME = 10
_SLIP_RATES = np.array([0.01, 0.05, 0.15, 0.3, 0.6])
_OF_SLIP_RATES = np.array([0.62, 0.2, 0.1, 0.035, 0.005])
_OF_CONTRARY, _OF_RANDOM, _OF_CONSTANT = 0.01, 0.02, 0.01
"""With `_OF_SLIP_RATES`, the chance of each kind before a person's votes are seen."""
_CONTRARY_SLIP_RATE = 0.1
_LEANING = 1.0
"""The standard deviation, among people, of the log of the factor on a label's share."""
_FEWEST_OPPOSED, _LEAST_OPPOSITION = 3, 0.1
"""To be random or constant, a person must be outvoted on that many items. Or else that part of the
other votes, worth that many items, must differ from theirs."""
_MOST_OF_ONE_LABEL = 0.9
"""Someone who gives one label more often than this has a strong leaning, and is not random."""
_MOST_RELATION = 3.0
"""In standard errors. Someone who agrees with others more than chance, or less, is not random."""
_LEANING_STEPS = 8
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
        enough = np.bincount(ballots.people, minlength=ballots.nobody + 1)[:-1] >= _FEWEST_TO_NAME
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
    labels_used = (label_counts(votes) > 0).sum(axis=1)
    # People who always give the same label agree with each other, but are no camp.
    camps = list(divisions(votes, labels_used > 1)) if votes.votes else []
    first = _judged(votes, fit_views(ballots, prior, near, np.ones(ballots.nobody + 1), camps))
    if not votes.votes:
        return first
    # Again, now that the careless no longer sway what is expected of the rest.
    trust = np.append(1 - first.random - first.constant, 1).clip(min=0)
    chosen = [first.views.division] if first.views.division else []
    return _judged(votes, fit_views(ballots, prior, near, trust, chosen))


def label_counts(votes: Examples) -> np.ndarray:
    """Each person's votes: `[annotators, labels]`."""
    counts = np.zeros((len(votes.annotators.names), len(votes.labels)), int)
    if votes.votes:
        np.add.at(counts, (votes.votes.annotators, votes.votes.labels), 1)
    return counts


def _judged(votes: Examples, views: Views) -> Voters:
    ballots, width = views.ballots, len(votes.labels)
    share = views.share_of_own_label()
    # A vote that names nobody may be anybody's.
    careless = _slipped(share, width, _OF_SLIP_RATES @ _SLIP_RATES / _OF_SLIP_RATES.sum())
    random, constant = np.zeros((2, ballots.nobody))
    for rows in _blocks(ballots, width):
        block = _Block(votes, views, rows)
        kinds, careless[rows], share[rows] = block.judged(share[rows])
        random[block.present], constant[block.present] = kinds[:, -2:].T
    return Voters(views, random, constant, careless, share)


def _blocks(ballots: Ballots, width: int) -> Iterator[slice]:
    """The named ballots, by whole people, in parts small enough to hold with every label."""
    named = int(np.searchsorted(ballots.people, ballots.nobody))
    firsts = ballots.people[: named : max(_CELLS_AT_ONCE // width, 1)]
    edges = np.unique([*np.searchsorted(ballots.people, firsts), named])
    return (slice(start, end) for start, end in pairwise(edges))


def _mirror(labels: tuple[str, ...], scale: tuple[str, ...]) -> np.ndarray:
    """Each label's counterpart from the other end of the scale."""
    opposite = dict(zip(scale, reversed(scale), strict=True))
    return np.array([labels.index(opposite[label]) for label in labels])


def _slipped(share: np.ndarray, width: int, rate: np.ndarray | float) -> np.ndarray:
    """The chance that a vote was a slip, which falls on any of `width` labels alike."""
    return rate / width / _chance(share, width, rate)


def _chance(share: np.ndarray, width: int, rate: np.ndarray | float) -> np.ndarray:
    return rate / width + (1 - rate) * share


def _log_odds(share: np.ndarray) -> np.ndarray:
    return logit(share.clip(1e-12, 1 - 1e-12))


class _Block:
    """The ballots of the people `present`, whom `people` `[rows]` numbers from 0.

    `others` `[rows, labels]` counts the other votes on each one's item, and `counts`
    `[people, labels]` each person's own. `by_person` `[people, rows]` sums over a person's ballots.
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

    def judged(self, share: np.ndarray) -> tuple[np.ndarray, ...]:
        """The chance of each kind `[people, kinds]`, and these ballots' parts of `Voters`.

        The given `share` takes no account of the voter's leanings.
        """
        width, plain = self.width, self.shares[self.rows, self.labels]
        tilted, cost = self._tilted()
        attentive = self.by_person @ np.log(_chance(tilted[:, None], width, _SLIP_RATES))
        attentive += np.log(_OF_SLIP_RATES) - cost[:, None]
        readings, costs = self._own_readings()
        contrary = self.by_person @ np.log(_chance(readings, width, _CONTRARY_SLIP_RATE))
        contrary += np.log(_OF_CONTRARY) - costs
        contrary[self.one_label] = -np.inf
        kinds = softmax(np.column_stack([attentive, contrary, *self._heedless()]), axis=1)

        of_rate, of_reading, heedless = np.split(kinds[self.people], [len(_SLIP_RATES), -2], axis=1)
        share = expit(_log_odds(share) + _log_odds(tilted) - _log_odds(plain))
        careless = (
            (of_rate * _slipped(share[:, None], width, _SLIP_RATES)).sum(axis=1)
            + (of_reading * _slipped(readings, width, _CONTRARY_SLIP_RATE)).sum(axis=1)
            + heedless.sum(axis=1)
        )
        share = (1 - of_reading.sum(axis=1)) * share + (of_reading * readings).sum(axis=1)
        return kinds, careless, share

    def _tilted(self) -> tuple[np.ndarray, np.ndarray]:
        """Each vote's share under its person's likeliest leanings, and what those cost each person.

        The cost is in log likelihood, by Laplace's approximation. A person who gives only one label
        gets no leaning: one so strong that no item matters is what a constant answerer has.
        """
        leanings, free = np.zeros(self.counts.shape), ~self.one_label[:, None]
        for step in range(_LEANING_STEPS + 1):
            tilted = self.shares * np.exp(leanings)[self.people]
            tilted /= (tilted @ np.ones(self.width))[:, None]
            expected = self.by_person @ tilted
            curvature = (expected - self.by_person @ tilted**2) * self.width / (self.width - 1)
            if step < _LEANING_STEPS:
                slope = self.counts - expected - leanings / _LEANING**2
                leanings += free * (slope / (curvature + _LEANING**-2)).clip(-1, 1)
        room = np.log1p(curvature * _LEANING**2) * (self.width - 1) / self.width
        cost = (free * (leanings**2 / _LEANING**2 + room)).sum(axis=1) / 2
        return tilted[self.rows, self.labels], cost

    def _own_readings(self) -> tuple[np.ndarray, np.ndarray]:
        """Each vote's share under each way to read the labels `[rows, ways]`, and the ways' costs.

        In the first, a person answers each of the crowd's labels with the one of their own that
        most goes with it. On a scale, they may also have turned it round.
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
        return np.column_stack(readings), np.array(costs)

    def _heedless(self) -> tuple[np.ndarray, np.ndarray]:
        """The log of each person's chance of being random and answering so, and of being constant.

        A random person is as likely to draw the labels evenly as by any shares of their own.
        """
        width, answers = self.width, self.counts.sum(axis=1)
        own_shares = gammaln(width) - gammaln(width + answers) + gammaln(self.counts + 1).sum(1)
        random = np.log(_OF_RANDOM / 2) + np.logaddexp(own_shares, -answers * np.log(width))
        tested = self._was_tested()
        return (
            np.where(tested & self._may_be_random(), random, -np.inf),
            np.where(tested & self.one_label, np.log(_OF_CONSTANT / width), -np.inf),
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
