"""The reference rows that give a score its meaning."""

from collections.abc import Callable

import numpy as np

from aeae.analysis.items import Items, argmax_weights
from aeae.formats import Votes

_FLOOR_CELLS = 120_000
"""A small set is drawn again and again, until items times labels reaches this."""


def uniform(votes: Votes) -> Items:
    return Items.of(votes, np.full((1, *votes.counts.shape), 1 / len(votes.labels)))


def prior(votes: Votes) -> Items:
    return Items.of(votes, np.broadcast_to(votes.shares.mean(axis=0), (1, *votes.counts.shape)))


def floor(votes: Votes) -> Items:
    """A perfect model: `p` itself, scored against as many new votes drawn from `p`."""
    counts = np.sort(votes.counts, axis=1)  # sorted, so that the draws ignore the file's order
    counts = np.tile(counts[np.lexsort(counts.T)], (max(1, _FLOOR_CELLS // counts.size), 1))
    totals = counts.sum(axis=1, keepdims=True)
    p = counts / totals
    redrawn = np.random.default_rng(0).multinomial(totals[:, 0], p) / totals
    return Items(redrawn, p[None], argmax_weights(redrawn), np.full(p.shape, np.nan), human=p)


def humans(votes: Votes) -> Items:
    """`p` taken as a model: the figures' reference."""
    return Items.of(votes, votes.shares[None])


REFERENCES: dict[str, tuple[str, Callable[[Votes], Items]]] = {
    "uniform": ("Uniform guess", uniform),
    "prior": ("Label prior", prior),
    "floor": ("Finite-vote floor", floor),
}
