"""The registered predictor, and the file-to-file path. Importing this registers all our parts."""

import aeae.training  # noqa: F401
from aeae.predictors.loading import load_predictor
from aeae.predictors.nli import NliPredictor

__all__ = ["NliPredictor", "load_predictor"]
