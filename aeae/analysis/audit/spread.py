"""The spread of agreement: how many of an equal number of votes each item's top label would get."""

import math

import numpy as np
from scipy.signal import fftconvolve
from scipy.stats import binom

from aeae.analysis.audit.agreement import pairable, share
from aeae.analysis.intervals import Estimate
from aeae.formats import Examples

_MOST_BINS = 8


def bins(number: int, labels: int) -> list[tuple[int, int]]:
    """Ranges of the top label's votes, with both ends included."""
    possible = np.arange(math.ceil(number / labels), number + 1)
    parts = np.array_split(possible, min(_MOST_BINS, len(possible)))
    return [(int(part[0]), int(part[-1])) for part in parts]


def spread(votes: Examples, number: int, ranges: list[tuple[int, int]]) -> list[Estimate]:
    """The share of items in each range, over every way to keep `number` of an item's votes."""
    votes = pairable(votes, number)
    if not len(votes):
        return [Estimate()] * len(ranges)
    patterns, pattern_of = np.unique(np.sort(votes.counts, axis=1), axis=0, return_inverse=True)
    patterns = patterns[:, patterns.any(axis=0)]
    totals = patterns.sum(axis=1)
    up_to = np.array([_top_at_most(patterns, totals, number, high) for _, high in ranges])
    chances = np.diff(up_to, axis=0, prepend=0).round(12)
    return [share(own[pattern_of.ravel()], votes.groups) for own in chances]


def _top_at_most(counts: np.ndarray, totals: np.ndarray, number: int, most: int) -> np.ndarray:
    """Keeping `number` votes is keeping each by a coin's toss, given that so many are kept."""
    chances = (counts.max(axis=1) <= most).astype(float)
    rows = np.flatnonzero((totals > number) & (counts.max(axis=1) > most))
    if len(rows):
        coin, kept = number / totals[rows], np.ones((len(rows), 1))
        for own in counts[rows].T:
            of_label = binom.pmf(np.arange(most + 1), own[:, None], coin[:, None])
            kept = fftconvolve(kept, of_label, axes=1)[:, : number + 1]
        if kept.shape[1] > number:
            chances[rows] = kept[:, number] / binom.pmf(number, totals[rows], coin)
    return chances.clip(0, 1)
