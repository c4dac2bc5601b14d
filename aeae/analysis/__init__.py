"""Scores, comparisons, calibration and reports, for any model's predictions on any votes."""

from aeae.analysis.calibration import Calibrator, cross_fit, fit_calibrator
from aeae.analysis.ensembles import ensemble
from aeae.analysis.evaluation import Evaluation, load
from aeae.analysis.intervals import Estimate
from aeae.analysis.scores import Comparison, Scores, compare, score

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
    "score",
]
