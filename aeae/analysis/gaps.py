"""How far along a row of recipes one must go, to close most of the gap between its ends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic


@dataclass(frozen=True)
class Closing:
    """`gap` is the last recipe less the first. `smallest` is the least x from which on every
    mean closes enough of it, and `surely` the same for 95% intervals. The last x closes it by
    definition. Both are None if the gap may be 0."""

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

    def least(closes: Callable[[Estimate], bool]) -> float:
        return min(takewhile(lambda x: closes(beyond[x]), reversed(between)), default=last)

    return Closing(
        gap,
        least(lambda excess: excess.mean is not None and excess.mean >= 0),
        least(lambda excess: excess.ci is not None and excess.ci[0] >= 0),
    )
