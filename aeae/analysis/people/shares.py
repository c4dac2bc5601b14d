"""An item's true shares: those that very many people would give.

Before its votes are seen, they are a Dirichlet around what the models expect. Its votes then add
to that Dirichlet's parameters.
"""

from itertools import compress

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, softmax

from aeae.analysis.calibration.fitting import fit
from aeae.analysis.calibration.methods import STACK
from aeae.analysis.people.agreement import distinct_rows
from aeae.data.folds import tickets
from aeae.formats import Examples

MOST_WEIGHT = 10.0
"""In votes, of what is expected. A set that was chosen by its votes would give it any weight."""
_LEAST_WEIGHT = 0.1
_MOST_ITEMS_TO_FIT = 5_000


def prior(votes: Examples, models: list[np.ndarray]) -> np.ndarray:
    """The Dirichlet's parameters `[items, labels]`, whose rows sum to its weight in votes.

    Each of `models` is probabilities `[items, labels]`, with NaN for an item that it lacks.
    """
    found = np.empty(votes.counts.shape)
    covers = np.column_stack([~np.isnan(q[:, 0]) for q in models] or [np.zeros(len(votes), bool)])
    choices, choice_of = distinct_rows(covers)
    for number, chosen in enumerate(choices):  # each choice of models that covers some items
        own, fitted_on = choice_of == number, np.all(covers[:, chosen], axis=1)
        expected = _expected(votes, list(compress(models, chosen)), fitted_on)
        found[own] = expected[own] * _weight(votes.counts[fitted_on], expected[fitted_on])
    return found


def _expected(votes: Examples, models: list[np.ndarray], usable: np.ndarray) -> np.ndarray:
    """The models, stacked to fit the `usable` items' votes. With none, the set's own shares."""
    if not models:
        totals = votes.counts.sum(axis=0) + 1
        return np.broadcast_to(totals / totals.sum(), votes.counts.shape)
    rows, q = np.flatnonzero(usable), np.hstack(models)
    rows = rows[tickets([votes.uids[row] for row in rows]).argsort()[:_MOST_ITEMS_TO_FIT]]
    return softmax(fit(STACK, votes.take(rows), q[rows]).logits(q), axis=1).clip(min=1e-12)


def _weight(counts: np.ndarray, expected: np.ndarray) -> float:
    """How many votes the expectation is worth, by maximum likelihood. Single votes cannot tell."""
    totals, items = np.unique(counts.sum(axis=1), return_counts=True)
    if totals.max() < 2:
        return MOST_WEIGHT
    shares, voted = expected[counts > 0], counts[counts > 0]

    def loss(log_weight: float) -> float:
        weight = np.exp(log_weight)
        of_labels = gammaln(weight * shares + voted) - gammaln(weight * shares)
        return items @ (gammaln(weight + totals) - gammaln(weight)) - of_labels.sum()

    bounds = np.log([_LEAST_WEIGHT, MOST_WEIGHT])
    return float(np.exp(minimize_scalar(loss, bounds=bounds, method="bounded").x))
