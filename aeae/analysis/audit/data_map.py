"""The data map (Swayamdipta et al. 2020): how sure training was of each item, and how steadily."""

from dataclasses import dataclass

import numpy as np

from aeae.analysis.metrics.distributions import argmax_weights
from aeae.formats import Examples


@dataclass(frozen=True)
class DataMap:
    """Each array is `[items]`, with NaN for an item that training did not see often enough.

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
