"""Measures of agreement. Each is a function of sums over items, so it gets our usual interval."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import hypergeom

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic
from aeae.formats import Examples

_ENOUGH_ITEMS, _FEWEST_GROUPS = 0.99, 10
TITLES = {
    "alpha": "Krippendorff's alpha",
    "interval_alpha": "Alpha, by distance",
    "agreement": "Two votes agree",
    "unanimous": "Unanimous items",
}


def pairable(votes: Examples, least: int = 2) -> Examples:
    """The items with at least so many votes."""
    enough = votes.counts.sum(axis=1) >= least
    return votes if enough.all() else votes.take(np.flatnonzero(enough))


def usual_number(votes: Examples) -> int | None:
    """The most votes that nearly every item has, among those with two or more."""
    totals = np.sort(pairable(votes).counts.sum(axis=1))
    return int(totals[int((1 - _ENOUGH_ITEMS) * len(totals))]) if len(totals) else None


def measures(votes: Examples, number: int | None = None) -> dict[str, Estimate]:
    """By the keys of `TITLES`, on all the votes or as if each item had only `number` of them.

    That is the mean over every way to keep so many. Items with too few are left out.
    """
    votes = pairable(votes, number or 2)
    has_distances = len(votes.scale or ()) > 2
    if not len(votes):
        return {key: Estimate() for key in TITLES if key != "interval_alpha" or has_distances}
    counts, groups = votes.counts.astype(float), votes.groups
    totals = counts.sum(axis=1)
    kept = totals if number is None else np.full(len(votes), float(number))
    found = {"alpha": _alpha(_nominal(counts), kept, votes)}
    if has_distances:
        found["interval_alpha"] = _alpha(_by_distance(counts, _places(votes)), kept, votes)
    unanimous = hypergeom.pmf(kept[:, None], totals[:, None], counts, kept[:, None])
    return found | {
        "agreement": share(pair_agreement(counts), groups),
        "unanimous": share(unanimous.sum(axis=1), groups),
    }


def pair_agreement(counts: np.ndarray) -> np.ndarray:
    """The chance that two of an item's votes, drawn without replacement, are the same."""
    totals = counts.sum(axis=1)
    return (counts * (counts - 1)).sum(axis=1) / (totals * (totals - 1))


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


def _places(votes: Examples) -> np.ndarray:
    """Numbers stand at their values, and ordered words one step apart, dropped ones too."""
    try:
        return np.array([float(label.replace(",", ".")) for label in votes.labels])
    except ValueError:
        assert votes.order
        return np.array([votes.order.index(label) for label in votes.labels], dtype=float)


def _alpha(distance: _Distance, votes_each: np.ndarray, votes: Examples) -> Estimate:
    """One less the ratio of the distance within items to that between any two votes."""

    def combine(_: Any, n: Any, within: Any, squares: Any, *places: Any) -> np.ndarray:
        spread = n * squares - sum(place**2 for place in places)
        between = 2 * spread / (n * (n - 1))
        return np.where(spread > 1e-12 * n * squares, 1 - within / n / between, np.nan)

    groups = votes.groups
    of_a_vote = [np.ones(len(groups)), distance.within, distance.squares, *distance.places.T]
    terms = [np.ones(len(groups)), *(votes_each * one for one in of_a_vote)]
    alpha = intervals.estimate(Statistic(terms, combine), groups)
    are_alike = alpha.ci and math.isclose(*alpha.ci, abs_tol=1e-6)  # and so show no noise
    if are_alike or _telling_groups(votes) < _FEWEST_GROUPS:
        return Estimate(alpha.mean)
    return alpha.within(-1, 1)


def _telling_groups(votes: Examples) -> int:
    """Those with a vote for another label than the commonest. Alpha rests on them."""
    others = votes.counts.sum(axis=1) - votes.counts[:, votes.counts.sum(axis=0).argmax()]
    return len(np.unique(votes.groups[others > 0]))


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
    more, fewer = (intervals.mean(agree, side, (0, 1)) for side in (has_more, ~has_more))
    gap = independent_difference(*(intervals.estimate(one, votes.groups) for one in (more, fewer)))
    return gap.ci is not None and gap.ci[1] < -0.1
