"""New predictions from old: by temperature, by Dirichlet calibration, or by averaging."""

from aeae.analysis.calibration.calibrator import Calibrator
from aeae.analysis.calibration.cross_fitting import cross_fit
from aeae.analysis.calibration.ensembles import ensemble
from aeae.analysis.calibration.fitting import fit_calibrator

__all__ = ["Calibrator", "cross_fit", "ensemble", "fit_calibrator"]
