"""What each voter would be expected to say on an item, from the other votes on it.

It is what was expected of the item plus those votes, in which the voter's own camp counts for more.
On a scale, a vote also lends some weight to the labels near it. The weights are fitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from aeae.analysis.audit.ballots import Ballots, row_sums
from aeae.analysis.audit.camps import Division
from aeae.analysis.people.agreement import label_places
from aeae.data.folds import tickets
from aeae.formats import Examples

_BOUNDS = [np.log([0.01, 1000]), np.log([0.001, 100]), (0, 1)]
"""Of the logs of the first two `Weights`, and of the spread."""
_FEWEST_BALLOTS_TO_FIT, _MOST_BALLOTS_TO_FIT = 50, 50_000
_CAMP_COST = 3.0
_NOISE, _TINY = 1e-3, 1e-12


def sample_of(ballots: Ballots, votes: Examples) -> np.ndarray:
    """The rows that weights are fitted to: in a large set, those of some items."""
    if len(ballots.items) <= _MOST_BALLOTS_TO_FIT or votes.numbered:  # row numbers follow the order
        return np.arange(len(ballots.items))
    drawn = tickets(votes.uids)[ballots.items]
    return np.flatnonzero(drawn <= np.partition(drawn, _MOST_BALLOTS_TO_FIT)[_MOST_BALLOTS_TO_FIT])


@dataclass(frozen=True)
class Weights:
    """Beside 1 for a vote: the `prior`'s multiplier, and what a vote of one's own `camp` adds.

    `spread` is the part of a vote that is shared out along a scale. `loss` is that of the fit.
    """

    prior: float
    camp: float
    spread: float
    loss: float


@dataclass(frozen=True)
class Views:
    """`support` `[cells, labels]` is the weight of an item's votes, as one camp sees them.

    Each ballot has its `cell_of`, its `own` weight there, which it is not judged by, and the first
    two `Weights` of its camp. On a scale, a row of `kernel` `[labels, labels]` shares out a vote.
    """

    ballots: Ballots
    prior: np.ndarray
    division: Division | None
    support: np.ndarray
    cell_of: np.ndarray
    own: np.ndarray
    of_prior: np.ndarray
    of_camp: np.ndarray
    spread: float
    kernel: np.ndarray | None

    def shares(self, rows: slice) -> np.ndarray:
        """What the voter of each of those ballots is expected to say: `[rows, labels]`."""
        found, labels = self.support.take(self.cell_of[rows], axis=0), self.ballots.labels[rows]
        if self.kernel is None:
            found[np.arange(len(labels)), labels] -= self.own[rows]
        else:
            found -= self.own[rows, None] * self.kernel[labels]
        prior = self.prior.take(self.ballots.items[rows], axis=0)
        found = found.clip(min=0) + self.of_prior[rows, None] * prior
        return found / row_sums(found)[:, None]

    def crowd(self, rows: slice) -> np.ndarray:
        """As `shares`, but from everyone else's votes alike, and with the prior at its cap."""
        found, prior = self.ballots.others(rows), self.prior[self.ballots.items[rows]]
        found = found if self.kernel is None else found @ self.kernel
        found += self.of_prior[rows, None].clip(max=1) * prior
        return found / row_sums(found)[:, None]

    def share_of_own_label(self) -> np.ndarray:
        """For each ballot. The prior keeps its cap here, lest an item's votes count for nothing."""
        items, labels = self.ballots.items, self.ballots.labels
        kept = 1 if self.kernel is None else self.kernel.diagonal()[labels]
        for_label = (self.support[self.cell_of, labels] - kept * self.own).clip(min=0)
        for_any = (self.support.sum(axis=1)[self.cell_of] - self.own).clip(min=0)
        of_prior = np.minimum(self.of_prior, 1 + self.of_camp)
        for_label += of_prior * self.prior[items, labels]
        return for_label / (for_any + of_prior * row_sums(self.prior)[items])


def places(votes: Examples) -> np.ndarray | None:
    """Where each label stands on the scale, from 0 to 1. Two labels make no scale."""
    if len(votes.scale or ()) < 3:
        return None
    found = label_places(votes)
    return (found - found.min()) / np.ptp(found)


def nearness(votes: Examples) -> np.ndarray | None:
    """Rows of shares that fall off with distance, as fast as votes on one item lie apart."""
    if (at := places(votes)) is None:
        return None
    apart, totals = abs(at[:, None] - at), votes.counts.sum(axis=1)
    summed = ((csr_array(votes.counts) @ apart) * votes.counts).sum()
    if not summed:
        return None
    near = np.exp(-apart * (totals @ (totals - 1)) / summed)
    return near / near.sum(axis=1, keepdims=True)


def fit_views(
    ballots: Ballots,
    rows: np.ndarray,
    prior: np.ndarray,
    near: np.ndarray | None,
    trust: np.ndarray,
    divisions: Sequence[Division],
) -> Views:
    """With the one of `divisions` that best predicts the votes, if any gains what it costs.

    Weights are fitted to those `rows` of the ballots, and `near` is the `nearness`. Votes count by
    their person's `trust`, which ends with nobody's.
    """
    own, width = trust[ballots.people], prior.shape[1]
    counted, items, labels = own * ballots.sizes, ballots.items[rows], ballots.labels[rows]

    def tally(cell_of: np.ndarray) -> csr_array:
        return csr_array((counted, (cell_of, ballots.labels)), (cell_of.max() + 1, width))

    def others(camps: np.ndarray) -> np.ndarray:
        """In each of `rows`' cells: the other votes for its label, near it, and in all."""
        cell_of = _cells(items, camps[ballots.people[rows]])
        table = csr_array((counted[rows], (cell_of, labels)))[cell_of].tocoo()

        def total(parts: np.ndarray | float, own_part: np.ndarray | float) -> np.ndarray:
            return np.bincount(table.row, table.data * parts, len(rows)) - own[rows] * own_part

        same = nearby = total(table.col == labels[table.row], 1)
        if near is not None:
            nearby = total(near[table.col, labels[table.row]], near.diagonal()[labels])
        return np.array([same, nearby, total(1, 1)]).clip(min=0)

    before = np.array([prior[items, labels], prior.sum(axis=1)[items]])
    crowd, evidence = others(np.zeros(len(trust), int)), counted[rows] * len(counted) / len(rows)
    undivided = _fit(before, crowd, 0 * crowd, evidence)
    chosen, mates, least = None, 0 * crowd, undivided.loss
    for division in divisions:
        of_camp = others(_camps(division))
        found = _fit(before, crowd, of_camp, evidence)
        if found.loss + division.cost < least - _NOISE:
            chosen, mates, least = division, of_camp, found.loss + division.cost

    cell_of, support = ballots.items, tally(ballots.items)
    of_prior, of_camp = np.full(len(own), undivided.prior), np.zeros(len(own))
    if chosen:
        camp_of = _camps(chosen)[ballots.people]
        cell_of = _cells(ballots.items, camp_of)
        # To meet nobody of one's own camp is no reason to heed the crowd less.
        beside_mates = np.bincount(cell_of, ballots.evidence)[cell_of] > 1.5
        in_company = (np.bincount(ballots.people, beside_mates) > 0)[ballots.people]
        for camp in np.flatnonzero(np.bincount(camp_of[rows]) >= _FEWEST_BALLOTS_TO_FIT):
            its = camp_of[rows] == camp
            apart = _fit(before[:, its], crowd[:, its], 0 * mates[:, its], evidence[its])
            together = _fit(before[:, its], crowd[:, its], mates[:, its], evidence[its])
            # Only people who agree with each other may heed the crowd less. The careless do not.
            if together.loss + chosen.cost * its.mean() + _CAMP_COST < apart.loss:
                members = in_company & (camp_of == camp)
                of_prior[members], of_camp[members] = together.prior, together.camp
        firsts = np.unique(cell_of, return_index=True)[1]
        support = support[ballots.items[firsts]] + tally(cell_of) * of_camp[firsts, None]
    kernel = (
        None if near is None else (1 - undivided.spread) * np.eye(width) + undivided.spread * near
    )
    dense = support.toarray() if kernel is None else support @ kernel
    own = own * (1 + of_camp)
    return Views(
        ballots, prior, chosen, dense, cell_of, own, of_prior, of_camp, undivided.spread, kernel
    )


def _camps(division: Division) -> np.ndarray:
    """Each person's camp. Nobody is one more camp."""
    return np.append(division.camps + 1, 0)


def _cells(items: np.ndarray, camps: np.ndarray) -> np.ndarray:
    """A number for each ballot's item and camp."""
    return np.unique(items * (camps.max() + 1) + camps, return_inverse=True)[1]


def _fit(prior: np.ndarray, crowd: np.ndarray, camp: np.ndarray, evidence: np.ndarray) -> Weights:
    """By the likelihood of each vote, given the others on its item.

    `prior` is `[2, rows]`, for the vote's label and in all. `crowd` and `camp` are `[3, rows]`,
    for its label, near it, and in all.
    """
    total = max(evidence.sum(), 1)

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        (of_prior, of_camp), spread = np.exp(free[:2]), free[2]
        same, near, every = crowd + of_camp * camp
        top = of_prior * prior[0] + (1 - spread) * same + spread * near + _TINY
        bottom = of_prior * prior[1] + every
        up, down = evidence / top, evidence / bottom
        slopes = [
            of_prior * (down @ prior[1] - up @ prior[0]),
            of_camp * (down @ camp[2] - (1 - spread) * (up @ camp[0]) - spread * (up @ camp[1])),
            up @ (same - near),
        ]
        return evidence @ np.log(bottom / top) / total, np.array(slopes) / total

    precise = {"ftol": 1e-13, "gtol": 1e-9}
    best = minimize(loss, [0, 0, 0.5], jac=True, bounds=_BOUNDS, method="L-BFGS-B", options=precise)
    of_prior, of_camp = np.exp(best.x[:2])
    spread = best.x[2] if (crowd[0] != crowd[1]).any() else 0
    return Weights(of_prior, of_camp * camp.any(), spread, best.fun * total)
