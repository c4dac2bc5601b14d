"""What is measured: the formulas, their table, their strata and their reference rows."""

from aeae.analysis.metrics.added import register_metric
from aeae.analysis.metrics.catalog import METRICS, SLOPES, STRATA, Metric
from aeae.analysis.metrics.distributions import Distributions

__all__ = ["METRICS", "SLOPES", "STRATA", "Distributions", "Metric", "register_metric"]
