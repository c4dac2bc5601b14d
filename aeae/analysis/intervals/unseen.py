"""Allowing for a group that was not seen.

A few items often lack the rare ones that carry much of a mean, and then look too alike.
"""

from collections.abc import Sequence

import numpy as np

from aeae.analysis.intervals.statistics import Statistic, line


def steps(
    weighted: Sequence[tuple[float, Statistic]], group_of: np.ndarray, value: float, groups: float
) -> list[float]:
    """How far one more group would move the value, if it were at an extreme."""
    sides = [(weight, one.values) for weight, one in weighted if one.values is not None]
    if len(sides) < len(weighted):
        return []
    each = np.sum([weight * np.atleast_2d(values).mean(axis=0) for weight, values in sides], axis=0)
    known = ~np.isnan(each)
    sizes = np.bincount(group_of[known])
    means = np.bincount(group_of[known], each[known])[sizes > 0] / sizes[sizes > 0]
    extremes = _extremes(weighted, means)
    if (fit := weighted[0][1].line) is None:
        return [(extreme - value) / (groups + 1) for extreme in extremes]
    (x, at), size = fit, len(each) / groups
    fitted = line(x, each, at)
    sums, centre = [term.sum() for term in fitted.terms], x.mean()
    corners = [(end - centre, y) for end in (x.min(), x.max()) for y in extremes]
    added = size * np.array([(1, dx, y, dx * dx, dx * y) for dx, y in corners])
    return (fitted.of_sums(list((sums + added).T)) - value).tolist()


def _extremes(weighted: Sequence[tuple[float, Statistic]], each: np.ndarray) -> tuple[float, float]:
    """Given `each` group's mean in the contrast."""
    seen = float(each.min()), float(each.max())
    sides = [(weight, one.possible) for weight, one in weighted if one.possible]
    possible = [sum(weight * own[end] for weight, own in sides) for end in (0, -1)] if sides else []
    never_differ = seen == (0, 0) and len(each) >= 50  # as a temperature changes no top label
    if len(weighted) > 1 and not never_differ:  # one side may be right where another is wrong
        possible += [
            sign * weight * (own[-1] - own[0]) for weight, own in sides for sign in (1, -1)
        ]
    return min([*seen, *possible]), max([*seen, *possible])
