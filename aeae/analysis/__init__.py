"""Scores, comparisons, calibration and reports, for any model's predictions on any votes."""

from aeae.analysis.calibration import Calibrator, cross_fit, ensemble, fit_calibrator
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Evaluation, load
from aeae.analysis.metrics import register_metric
from aeae.analysis.results import Comparison, Scores
from aeae.analysis.scorecard import compare, score

__all__ = [
    "Calibrator",
    "Comparison",
    "Estimate",
    "Evaluation",
    "Scores",
    "compare",
    "cross_fit",
    "ensemble",
    "fit_calibrator",
    "load",
    "register_metric",
    "score",
]
