"""The axes along which items are stratified, and their bins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aeae.analysis.metrics.distributions import Distributions

BINS = 8
_THREE_LABEL_EDGES = (0.33, 0.42, 0.5, 0.58, 0.67, 0.75, 0.83, 0.92, 1.0)


def bin_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Bins are closed on the right, and the first holds its left edge too."""
    rounded = values.round(9)
    above = np.stack([rounded > edge for edge in edges[1:-1].round(9)])
    return np.add.reduce(above, dtype=np.int8)


def _top_share_edges(labels: int) -> np.ndarray:
    return np.array(_THREE_LABEL_EDGES) if labels == 3 else np.linspace(1 / labels, 1, BINS + 1)


@dataclass(frozen=True)
class Axis:
    """`values` gives `[items]` or `[seeds, items]`; `edges` takes the number of labels."""

    name: str
    values: Callable[[Distributions], np.ndarray]
    edges: Callable[[int], np.ndarray]


AGREEMENT = Axis("Human accuracy", lambda items: items.p.max(axis=-1), _top_share_edges)
CONFIDENCE = Axis("Model confidence", lambda items: items.confidence, _top_share_edges)
HUMAN_PERPLEXITY = Axis(
    "Human perplexity",
    lambda items: np.exp(items.human_entropy),
    lambda labels: np.linspace(1, labels, BINS + 1),
)
HUMAN_ENTROPY = Axis(
    "Human entropy (nats)",
    lambda items: items.human_entropy,
    lambda labels: np.linspace(0, np.log(labels), BINS + 1),
)
