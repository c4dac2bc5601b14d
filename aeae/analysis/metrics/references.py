"""The reference rows that give a score its meaning."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from aeae.analysis.metrics import draws
from aeae.analysis.metrics.distributions import Distributions, argmax_weights, stored_by_label
from aeae.analysis.sums import summing
from aeae.formats import Examples

_FEWEST_ITEMS = 50
"""With more than one vote, for a floor. In a smaller set, half of them."""


def _guessing(votes: Examples, q: np.ndarray) -> Distributions:
    one_seed = np.broadcast_to(q, (1, *votes.counts.shape))
    return replace(Distributions.of(votes, one_seed), is_reference=True)


def uniform(votes: Examples) -> Distributions:
    return _guessing(votes, votes.offered / votes.offered.sum(axis=1, keepdims=True))


def prior(votes: Examples) -> Distributions:
    """The mean of the items' shares. Yes-or-no items take that of those about their own label."""
    if votes.has_choices:  # they may come in any order, so none of their numbers is usual
        return uniform(votes)
    _, asked = votes.questions
    means = summing(asked) @ votes.shares / np.bincount(asked)[:, None]
    return _guessing(votes, means[asked])


def humans(votes: Examples) -> Distributions:
    """`p` taken as a model, as the paper's figures draw it."""
    return _guessing(votes, votes.shares)


def floor(votes: Examples) -> Distributions | None:
    """The truth as a model. None if too few items' votes show how far people disagree."""
    several = (votes.counts.sum(axis=1) > 1).sum()
    if not votes.has_totals or several < min(_FEWEST_ITEMS, len(votes) / 2):
        return None
    if votes.choice_counts is not None:
        return _of_draws(votes, *draws.among_choices(votes.counts, votes.choice_counts))
    return _of_draws(votes, *draws.from_posterior(votes.counts))


def if_right(votes: Examples, q: np.ndarray) -> Distributions | None:
    """A recipe's `q` `[seeds, items, labels]`, against votes that are drawn from `q` itself.

    None if the gold does not say how many to draw.
    """
    if not votes.has_totals:
        return None
    totals = np.tile(votes.counts.sum(axis=1), len(q))
    return _of_draws(votes, *draws.from_model(np.concatenate(q), totals))


def _of_draws(votes: Examples, truth: np.ndarray, counts: np.ndarray) -> Distributions:
    counts, real = stored_by_label(counts), stored_by_label(votes.counts)
    totals = counts.sum(axis=1)
    p = counts / totals[:, None]
    return Distributions(
        labels=votes.labels,
        p=p,
        q=stored_by_label(truth[None]),
        plurality=argmax_weights(p),
        original=np.full_like(p, np.nan),
        totals=totals,
        scale=votes.scale,
        is_reference=True,
        stands_for=len(votes),
        leading=(real == real.max(axis=1, keepdims=True)).any(axis=0),
        are_positions=votes.has_choices,
    )


@dataclass(frozen=True)
class Reference:
    name: str
    distributions: Callable[[Examples], Distributions | None]


REFERENCES = {
    "uniform": Reference("Uniform guess", uniform),
    "prior": Reference("Label prior", prior),
    "floor": Reference("Finite-vote floor", floor),
}
"""Those of a gold set. Each recipe also has its own, `if_right`."""
