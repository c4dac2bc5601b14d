"""Scores, comparisons, calibration and reports, for any model's predictions on any votes."""

from aeae.analysis.calibration import Calibrator, calibrate, cross_fit, ensemble, fit_calibrator
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Evaluation, load
from aeae.analysis.metrics import register_metric
from aeae.analysis.planning import Plan, plan
from aeae.analysis.results import Comparison, Scores
from aeae.analysis.scoreboard import submission
from aeae.analysis.scoring import compare, score

__all__ = [
    "Calibrator",
    "Comparison",
    "Estimate",
    "Evaluation",
    "Plan",
    "Scores",
    "calibrate",
    "compare",
    "cross_fit",
    "ensemble",
    "fit_calibrator",
    "load",
    "plan",
    "register_metric",
    "score",
    "submission",
]
