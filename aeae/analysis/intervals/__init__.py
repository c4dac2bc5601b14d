"""The one engine behind every interval. Nothing in it is random.

docs/intervals.md gives its method, and measures its coverage.
"""

from aeae.analysis.intervals.engine import contrast, difference, estimate
from aeae.analysis.intervals.statistics import Estimate, Statistic, line, mean, point

__all__ = ["Estimate", "Statistic", "contrast", "difference", "estimate", "line", "mean", "point"]
