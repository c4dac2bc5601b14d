"""The registered pair classifier and its fast encoder."""

import aeae.compat  # noqa: F401
from aeae.models.pair_classifier import PairClassifier
from aeae.models.stock_embedder import StockEmbedder  # noqa: F401

__all__ = ["PairClassifier"]
