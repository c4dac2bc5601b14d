"""Ways to divide annotators into camps: by a trait, or by who keeps agreeing with whom."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from scipy.special import entr

from aeae.formats import Examples

_TRAIT_COST = 3.0
_FEWEST_TO_DIVIDE = 4


@dataclass(frozen=True)
class Division:
    """`camps` `[annotators]` numbers each person's camp, from 0.

    `cost` is the log likelihood that it must gain, since chance alone would gain some.
    """

    camps: np.ndarray
    cost: float


def divisions(votes: Examples, weights: np.ndarray) -> Iterator[Division]:
    """One for each trait, and three from the votes, in which each person counts by `weights`."""
    for _, values in sorted(votes.annotators.traits.items()):
        yield Division(np.unique(values, return_inverse=True)[1], _TRAIT_COST)
    sides = [_sides(rift) for rift in _rifts(votes, weights)]
    for camps in [*sides, 2 * sides[0] + sides[1]] if sides else []:
        # These camps were fitted to the votes, so they pay for saying who is in which. They pay
        # twice, since each of two votes that agree is scored by the other.
        shares = np.bincount(camps) / len(camps)
        yield Division(camps, _TRAIT_COST + 2 * len(camps) * entr(shares).sum())


def _sides(rift: np.ndarray) -> np.ndarray:
    """0 or 1 for each person, by the cut that leaves the least variance within the two sides."""
    ordered, below = np.sort(rift), np.arange(1, len(rift))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    return (rift > ordered[between.argmax()]).astype(int)


def _rifts(votes: Examples, weights: np.ndarray) -> np.ndarray:
    """Where each person stands on the two main disputes: `[2, annotators]`, or no rows.

    They are the leading eigenvectors of how alike two people depart from their items' shares.
    """
    assert votes.votes
    table, count = votes.votes, len(weights)
    people, shares = table.annotators, votes.shares
    own_squares = 1 - 2 * shares[table.items, table.labels] + (shares**2).sum(axis=1)[table.items]
    squares = np.bincount(people, own_squares, count)
    scale = np.sqrt(weights / (1 + squares))
    if np.count_nonzero(scale * squares) < _FEWEST_TO_DIVIDE:
        return np.zeros((0, count))
    voted = np.flatnonzero(votes.counts)
    cell_of = np.cumsum(votes.counts > 0)[table.items * len(votes.labels) + table.labels] - 1
    # By columns, so that a product goes through the long vectors in order.
    chose = csc_array((scale[people], (people, cell_of)), (count, len(voted)))
    saw = csc_array((scale[people], (people, table.items)), (count, len(votes)))
    usual = csr_array(
        (shares.ravel()[voted], (voted // len(votes.labels), np.arange(len(voted)))),
        (len(votes), len(voted)),
    )

    def alike(loadings: np.ndarray) -> np.ndarray:
        # The matrix of all pairs of people would not fit in memory.
        departures = chose.T @ loadings - usual.T @ (saw.T @ loadings)
        with_themselves = scale**2 * squares * loadings
        return chose @ departures - saw @ (usual @ departures) - with_themselves

    # The search stops early, so its start matters. It comes from the votes, and from no name.
    totals = votes.counts.sum(axis=0)[table.labels] + votes.counts[table.items, table.labels]
    start = np.sin(np.bincount(people, totals, count)) + 0.1
    matrix = LinearOperator((count, count), alike, dtype=float)
    try:
        _, rifts = eigsh(matrix, 2, which="LA", v0=start, tol=0.05)
    except ArpackError:
        return np.zeros((0, count))
    return (rifts * np.copysign(1, start @ rifts)).round(9).T
