"""New predictions from old: by temperature, by Dirichlet calibration, or by averaging."""

from aeae.analysis.calibration.calibrator import Calibrator
from aeae.analysis.calibration.verbs import calibrate, cross_fit, ensemble, fit_calibrator

__all__ = ["Calibrator", "calibrate", "cross_fit", "ensemble", "fit_calibrator"]
