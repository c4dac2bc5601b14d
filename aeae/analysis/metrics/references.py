"""The reference rows that give a score its meaning."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from aeae.analysis.metrics.distributions import Distributions, argmax_weights
from aeae.formats import Examples

_FLOOR_CELLS = 120_000
"""A small set is drawn again and again, until items times labels reaches this."""


def _guessing(votes: Examples, q: np.ndarray | float) -> Distributions:
    one_seed = np.broadcast_to(q, (1, *votes.counts.shape))
    return replace(Distributions.of(votes, one_seed), is_reference=True)


def uniform(votes: Examples) -> Distributions:
    return _guessing(votes, 1 / len(votes.labels))


def prior(votes: Examples) -> Distributions:
    return _guessing(votes, votes.shares.mean(axis=0))


def humans(votes: Examples) -> Distributions:
    """`p` taken as a model: the figures' reference."""
    return _guessing(votes, votes.shares)


def floor(votes: Examples) -> Distributions:
    """A perfect model: `p` itself, scored against as many new votes drawn from `p`."""
    # Votes are drawn with labels and items sorted by their counts, so the file's order is lost.
    label_order = np.argsort(votes.counts, axis=1, kind="stable")
    counts = np.take_along_axis(votes.counts, label_order, axis=1)
    items = np.lexsort([*label_order.T, *counts.T])
    items = np.tile(items, max(1, _FLOOR_CELLS // counts.size))
    totals = counts[items].sum(axis=1, keepdims=True)
    drawn = np.random.default_rng(0).multinomial(totals[:, 0], counts[items] / totals)
    redrawn = np.take_along_axis(drawn, label_order[items].argsort(axis=1), axis=1) / totals
    p = votes.shares[items]
    return Distributions(
        labels=votes.labels,
        p=redrawn,
        q=p[None],
        plurality=argmax_weights(redrawn),
        original=np.full(p.shape, np.nan),
        human=p,
        scale=votes.scale,
        is_reference=True,
    )


@dataclass(frozen=True)
class Reference:
    name: str
    distributions: Callable[[Examples], Distributions]


REFERENCES = {
    "uniform": Reference("Uniform guess", uniform),
    "prior": Reference("Label prior", prior),
    "floor": Reference("Finite-vote floor", floor),
}
