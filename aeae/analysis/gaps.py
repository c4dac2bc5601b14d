"""How far along a row of recipes one must go, to close most of the gap between its ends."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic


@dataclass(frozen=True)
class Closing:
    """`gap` is the last recipe less the first. `smallest` is the least x whose mean closes enough
    of it, and `surely` the least whose 95% interval does. Both are None if the gap may be 0."""

    gap: Estimate
    smallest: float | None = None
    surely: float | None = None


def closing(statistics: Mapping[float, Statistic], groups: np.ndarray, share: float) -> Closing:
    """Only the given values of x are candidates: nothing is interpolated."""
    first, *between, last = sorted(statistics)
    gap = intervals.difference(statistics[last], statistics[first], groups)
    if gap.ci is None or gap.ci[0] <= 0 <= gap.ci[1]:
        return Closing(gap)
    sign = 1 if gap.ci[0] > 0 else -1
    target = [(-sign * (1 - share), statistics[first]), (-sign * share, statistics[last])]
    beyond = {x: intervals.contrast([(sign, statistics[x]), *target], groups) for x in between}
    return Closing(
        gap,
        next((x for x, one in beyond.items() if one.mean is not None and one.mean >= 0), last),
        next((x for x, one in beyond.items() if one.ci and one.ci[0] >= 0), last),
    )
