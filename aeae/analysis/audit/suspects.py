"""Which votes may be mistakes, which items are ambiguous, and which training found hard.

Each item has true shares: those that very many people would give. Before its votes are seen, they
are a Dirichlet around what the models expect. The votes then update that.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betainc, gammaln, softmax

from aeae.analysis.audit.agreement import distinct_rows
from aeae.analysis.calibration.fitting import fit
from aeae.analysis.calibration.methods import STACK
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.data.folds import tickets
from aeae.formats import Examples

RARE = 0.05
"""A label is a mistake if its true share is under this."""
SIZEABLE = 0.2
"""An item is ambiguous if the true share of a second label is over this."""

MOST_WEIGHT = 10.0
"""In votes, of what is expected. A set that was chosen by its votes would give it any weight."""
_LEAST_WEIGHT = 0.1
_MOST_ITEMS_TO_FIT = 5_000


@dataclass(frozen=True)
class Suspicion:
    """`expected` `[items, labels]` is what the models, or else the set's shares, lead us to expect.

    `scores` `[items, labels]` is the chance that each label is a mistake, or NaN if it got no vote.
    `ambiguity` `[items]` is the chance that the item's runner-up has a sizeable share. It is 0
    unless two labels have two votes each: one vote alone may be a slip.
    """

    expected: np.ndarray
    scores: np.ndarray
    ambiguity: np.ndarray


def suspicion(votes: Examples, models: list[np.ndarray]) -> Suspicion:
    """Each of `models` is probabilities `[items, labels]`, with NaN for an item that it lacks."""
    prior = np.empty(votes.counts.shape)
    covers = np.column_stack([~np.isnan(q[:, 0]) for q in models] or [np.zeros(len(votes), bool)])
    choices, choice_of = distinct_rows(covers)
    for number, chosen in enumerate(choices):  # each choice of models that covers some items
        own, fitted_on = choice_of == number, np.all(covers[:, chosen], axis=1)
        expected = _expected(votes, list(compress(models, chosen)), fitted_on)
        prior[own] = expected[own] * _weight(votes.counts[fitted_on], expected[fitted_on])
    after = prior + votes.counts
    others = after.sum(axis=1, keepdims=True) - after
    voted = votes.counts > 0
    scores = np.full(after.shape, np.nan)
    scores[voted] = betainc(after[voted], others[voted].clip(min=1e-12), RARE)
    second = np.sort(np.where(votes.counts > 1, after, 0), axis=1)[:, -2]
    ambiguity = betainc(after.sum(axis=1) - second, second.clip(min=1e-300), 1 - SIZEABLE)
    return Suspicion(prior / prior.sum(axis=1, keepdims=True), scores, ambiguity * (second > 0))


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


@dataclass(frozen=True)
class DataMap:
    """How sure training was of each item, and how steadily (Swayamdipta et al. 2020).

    Each array is `[items]`, with NaN for an item that training did not see often enough.
    `confidence` and `variability` are the mean and the standard deviation, over the item's
    `sightings`, of the probability of its top label. `correctness` is how often that label led.
    """

    sightings: np.ndarray
    confidence: np.ndarray
    variability: np.ndarray
    correctness: np.ndarray


def data_map(votes: Examples, items: np.ndarray, probs: np.ndarray) -> DataMap:
    """Row n of `probs` is a sighting of the item `items[n]`. Tied labels count in equal parts."""
    top = argmax_weights(votes.counts.astype(float))[items]
    sightings = np.bincount(items, minlength=len(votes))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(items, values, len(votes)) / np.where(sightings, sightings, np.nan)

    own = (top * probs).sum(axis=1)
    confidence = mean(own)
    variability = np.where(sightings > 1, np.sqrt(mean((own - confidence[items]) ** 2)), np.nan)
    return DataMap(sightings, confidence, variability, mean((top * argmax_weights(probs)).sum(1)))
