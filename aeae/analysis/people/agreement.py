"""Measures of agreement. Each is a function of sums over items, so it gets our usual interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic, Weighted
from aeae.analysis.sums import distinct_rows
from aeae.formats import Examples

_NEARLY_ALL, _FEWEST_GROUPS, _MOST_BINS = 0.99, 10, 8
TITLES = {
    "alpha": "Krippendorff's alpha",
    "interval_alpha": "Alpha, by distance",
    "agreement": "Two votes agree",
    "unanimous": "Unanimous items",
}

Measures = dict[str, Estimate]
"""By the keys of `TITLES`."""


def pairable(votes: Examples, least: int = 2) -> Examples:
    """The items with at least so many votes."""
    enough = votes.counts.sum(axis=1) >= least
    return votes if enough.all() else votes.take(np.flatnonzero(enough))


def usual_number(votes: Examples) -> int | None:
    """The most votes that nearly every item has, among those with two or more."""
    totals = np.sort(pairable(votes).counts.sum(axis=1))
    return int(totals[int((1 - _NEARLY_ALL) * len(totals))]) if len(totals) else None


def _over_items(statistics: Callable[[Examples], dict[str, Weighted]], votes: Examples) -> Measures:
    return {key: intervals.contrast(own, votes.groups) for key, own in statistics(votes).items()}


def measures(
    votes: Examples, number: int | None = None, estimates: Callable[..., Measures] = _over_items
) -> Measures:
    """On all the votes, or as if each item had only `number` of them.

    That is the mean over every way to keep so many. Items with too few are left out. `estimates`
    gives the statistics their intervals.
    """
    votes = pairable(votes, number or 2)
    has_distances = len(votes.scale or ()) > 2
    if not len(votes):
        return {key: Estimate() for key in TITLES if key != "interval_alpha" or has_distances}

    def statistics(own: Examples) -> dict[str, Weighted]:
        counts = own.counts.astype(float)
        totals = counts.sum(axis=1)
        kept = totals if number is None else np.full(len(own), float(number))
        found = {"alpha": _alpha(_nominal(counts), kept)}
        if has_distances:
            found["interval_alpha"] = _alpha(_by_distance(counts, label_places(own)), kept)
        found["agreement"] = intervals.mean(pair_agreement(counts), possible=(0, 1))
        found["unanimous"] = intervals.mean(_unanimous(counts, kept), totals >= kept, (0, 1))
        return {key: [(1, statistic)] for key, statistic in found.items()}

    return {
        key: _if_informative(value, votes) if key.endswith("alpha") else value.within(0, 1)
        for key, value in estimates(statistics, votes).items()
    }


def pair_agreement(counts: np.ndarray) -> np.ndarray:
    """The chance that two of an item's votes, drawn without replacement, are the same."""
    totals = counts.sum(axis=1)
    return (counts * (counts - 1)).sum(axis=1) / (totals * (totals - 1))


def _unanimous(counts: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The chance that `kept` of an item's votes, drawn without replacement, are all the same."""
    items, labels = np.nonzero(counts >= kept[:, None])

    def log_ways(votes: np.ndarray) -> np.ndarray:
        return gammaln(votes + 1) - gammaln(votes + 1 - kept[items])

    chances = np.exp(log_ways(counts[items, labels]) - log_ways(counts.sum(axis=1)[items]))
    return np.bincount(items, chances, len(counts))


def share(values: np.ndarray, groups: np.ndarray) -> Estimate:
    return intervals.estimate(intervals.mean(values, possible=(0, 1)), groups).within(0, 1)


@dataclass(frozen=True)
class _Distance:
    """The mean squared distance between two of each item's votes `[items]`, and the means of its
    votes' `places` `[items, dimensions]` and of their `squares` `[items]`."""

    within: np.ndarray
    places: np.ndarray
    squares: np.ndarray


def _nominal(counts: np.ndarray) -> _Distance:
    """Each label has an axis of its own, so any two are equally far apart."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    return _Distance(2 * (1 - pair_agreement(counts)), shares, np.ones(len(counts)))


def _by_distance(counts: np.ndarray, places: np.ndarray) -> _Distance:
    totals, places = counts.sum(axis=1), places - places.mean()
    means, squares = counts @ places / totals, counts @ places**2 / totals
    return _Distance(2 * (squares - means**2) * totals / (totals - 1), means[:, None], squares)


def label_places(votes: Examples) -> np.ndarray:
    """Numbers stand at their values, and ordered words one step apart, dropped ones too."""
    try:
        return np.array([float(label.replace(",", ".")) for label in votes.labels])
    except ValueError:
        assert votes.order
        return np.array([votes.order.index(label) for label in votes.labels], dtype=float)


def _alpha(distance: _Distance, votes_each: np.ndarray) -> Statistic:
    """One less the ratio of the distance within items to that between any two votes."""

    def combine(_: Any, n: Any, within: Any, squares: Any, *places: Any) -> np.ndarray:
        spread = n * squares - sum(place**2 for place in places)
        between = 2 * spread / (n * (n - 1))
        return np.where(spread > 1e-12 * n * squares, 1 - within / n / between, np.nan)

    has_pair = np.isfinite(distance.within)
    of_a_vote = [has_pair, distance.within, distance.squares, *distance.places.T]
    terms = [np.where(has_pair, votes_each * term, 0) for term in of_a_vote]
    return Statistic([has_pair, *terms], combine)


def _if_informative(alpha: Estimate, votes: Examples) -> Estimate:
    """Without its interval, if the items cannot give one."""
    are_alike = alpha.ci and math.isclose(*alpha.ci, abs_tol=1e-6)  # and so show no noise
    if are_alike or _informative_groups(votes) < _FEWEST_GROUPS:
        return Estimate(alpha.mean)
    return alpha.within(-1, 1)


def _informative_groups(votes: Examples) -> int:
    """Those with a vote for another label than the commonest. Alpha rests on them."""
    others = votes.counts.sum(axis=1) - votes.counts[:, votes.counts.sum(axis=0).argmax()]
    return int(np.count_nonzero(np.bincount(votes.groups[others > 0])))


def independent_difference(own: Estimate, baseline: Estimate) -> Estimate:
    """Each side of its interval adds, in squares, the two sides that lead that way (Newcombe)."""
    if own.mean is None or baseline.mean is None:
        return Estimate()
    value = own.mean - baseline.mean
    if own.ci is None or baseline.ci is None:
        return Estimate(value)
    below = math.hypot(own.mean - own.ci[0], baseline.ci[1] - baseline.mean)
    above = math.hypot(own.ci[1] - own.mean, baseline.mean - baseline.ci[0])
    return Estimate(value, (value - below, value + above))


def more_votes_less_agreement(votes: Examples) -> bool:
    """Beyond noise, as when another person is asked only after a split."""
    votes = pairable(votes)
    totals = votes.counts.sum(axis=1)
    if len(np.unique(totals)) < 2:
        return False
    agree, has_more = pair_agreement(votes.counts.astype(float)), totals > totals.mean()
    sides = (intervals.mean(agree, side, (0, 1)) for side in (has_more, ~has_more))
    gap = independent_difference(*(intervals.estimate(side, votes.groups) for side in sides))
    return gap.ci is not None and gap.ci[1] < -0.1


def spread_bins(number: int, labels: int) -> list[tuple[int, int]]:
    """Ranges of the top label's votes, with both ends included."""
    possible = np.arange(math.ceil(number / labels), number + 1)
    parts = np.array_split(possible, min(_MOST_BINS, len(possible)))
    return [(int(part[0]), int(part[-1])) for part in parts]


def spread(votes: Examples, number: int, ranges: list[tuple[int, int]]) -> list[Estimate]:
    """The share of items whose top label's votes are in each range.

    That is the mean over every way to keep `number` of an item's votes.
    """
    votes = pairable(votes, number)
    if not len(votes):
        return [Estimate()] * len(ranges)
    patterns, pattern_of = distinct_rows(np.sort(votes.counts, axis=1))
    patterns = patterns[:, patterns.any(axis=0)]
    up_to = np.array([_top_at_most(patterns, number, high) for _, high in ranges])
    chances = np.diff(up_to, axis=0, prepend=0).round(12)
    return [share(of_range[pattern_of], votes.groups) for of_range in chances]


def _top_at_most(counts: np.ndarray, number: int, most: int) -> np.ndarray:
    """Keeping `number` votes is keeping each by a coin's toss, given that so many are kept."""
    totals, chances = counts.sum(axis=1), (counts.max(axis=1) <= most).astype(float)
    rows = np.flatnonzero((totals > number) & (counts.max(axis=1) > most))
    if len(rows):
        from scipy.signal import fftconvolve  # these two are slow to import
        from scipy.stats import binom

        coin, kept = number / totals[rows], np.ones((len(rows), 1))
        for own in counts[rows].T:
            of_label = binom.pmf(np.arange(most + 1), own[:, None], coin[:, None])
            kept = fftconvolve(kept, of_label, axes=1)[:, : number + 1]
        if kept.shape[1] > number:
            chances[rows] = kept[:, number] / binom.pmf(number, totals[rows], coin)
    return chances.clip(0, 1)
