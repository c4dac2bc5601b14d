"""The registered pair classifier and its fast encoder."""

import aeae.compat  # noqa: F401
from aeae.models.pair_classifier import PairClassifier

__all__ = ["PairClassifier"]
