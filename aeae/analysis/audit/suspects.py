"""Which votes may be mistakes, which items are ambiguous, and which training found hard.

Each item has true shares: those that very many people would give. Before its votes are seen, they
are a Dirichlet around what the models expect. The votes then update that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.people import shares
from aeae.formats import Examples

RARE = 0.05
"""A label is a mistake if its true share is under this."""
SIZEABLE = 0.2
"""An item is ambiguous if the true share of a second label is over this."""


@dataclass(frozen=True)
class Suspicion:
    """`expected` `[items, labels]` is what the models, or else the set's shares, lead us to expect.

    `scores` `[items, labels]` is higher for a more suspect label, or NaN if it got no vote.
    `vote_scores` `[votes]` is the same for each of `Examples.votes`, if the file names voters.
    `ambiguity` `[items]` is the chance that the item's runner-up has a sizeable share. It is 0
    unless two labels have two votes each: one vote alone may be a slip.
    """

    expected: np.ndarray
    scores: np.ndarray
    ambiguity: np.ndarray
    vote_scores: np.ndarray | None


def suspicion(votes: Examples, models: list[np.ndarray]) -> Suspicion:
    """Each of `models` is probabilities `[items, labels]`, with NaN for an item that it lacks."""
    prior = shares.prior(votes, models)
    after = prior + votes.counts
    others = after.sum(axis=1, keepdims=True) - after
    voted = votes.counts > 0
    scores = np.full(after.shape, np.nan)
    scores[voted] = betainc(after[voted], others[voted].clip(min=1e-12), RARE)
    second = np.sort(np.where(votes.counts > 1, after, 0), axis=1)[:, -2]
    ambiguity = betainc(after.sum(axis=1) - second, second.clip(min=1e-300), 1 - SIZEABLE)
    table = votes.votes
    vote_scores = None if table is None else scores[table.items, table.labels]
    expected = prior / prior.sum(axis=1, keepdims=True)
    return Suspicion(expected, scores, ambiguity * (second > 0), vote_scores)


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
