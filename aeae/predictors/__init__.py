"""Models that predict. Importing this makes `allennlp` importable, with our parts registered."""

import aeae.modeling.plugin  # noqa: F401
from aeae.inference.loading import load_predictor
from aeae.predictors.classifier import NliPredictor

__all__ = ["NliPredictor", "load_predictor"]
