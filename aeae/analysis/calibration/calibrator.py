"""A fitted calibrator, and what it does to predictions."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from aeae.analysis.loading import Seed, join
from aeae.analysis.loading.evaluation import ROUNDED
from aeae.analysis.loading.inputs import as_seeds
from aeae.analysis.metrics.temperature import FLOOR, floored_log
from aeae.formats import InputError, Predictions
from aeae.formats.columns import ColumnNames
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import LabelOrder
from aeae.formats.output import write_json

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Calibrator:
    """`softmax(weights @ log q + bias)`. A temperature T is the weights `I / T` and no bias."""

    method: str
    labels: tuple[str, ...]
    weights: np.ndarray
    bias: np.ndarray
    fitted_on: dict[str, Any] = field(default_factory=dict)

    @property
    def temperature(self) -> float:
        """For the method `temperature`."""
        return float(1 / self.weights[0, 0])

    def logits(self, q: np.ndarray) -> np.ndarray:
        """For `q` `[items, labels]`, in the order of `labels`."""
        return floored_log(q) @ self.weights.T + self.bias

    def apply(self, predictions: Seed, labels: LabelOrder = None) -> Predictions:
        """Calibrate every row of a prediction file, or of an array whose columns are `labels`."""
        raw = one_model(predictions, labels)
        logits = self.logits(join.probs_in_order(raw, self.labels, "the calibrator"))
        step = {"method": self.method, "on": [self.fitted_on], "folds": None}
        return calibrated(raw, self.labels, logits, step)

    def save(self, path: str | Path) -> None:
        from aeae.analysis.calibration import stored

        head = {"format": stored.FORMAT, "method": self.method, "labels": self.labels}
        body: dict[str, Any] = {"weights": self.weights.tolist(), "bias": self.bias.tolist()}
        if self.method == "temperature":
            body = {"temperature": self.temperature}
        write_json(Path(path), head | body | {"fitted_on": self.fitted_on})

    @classmethod
    def load(cls, path: str | Path) -> "Calibrator":
        from aeae.analysis.calibration import stored  # pydantic would slow `aeae score`

        saved = stored.read(Path(path))
        return cls(saved.method, saved.labels, *saved.weights_and_bias(), saved.fitted_on)


def one_model(
    predictions: Seed, labels: LabelOrder = None, columns: ColumnNames = None, map: LabelMap = None
) -> Predictions:
    first, *others = as_seeds(predictions, labels, columns)
    if others:
        raise InputError("A calibrator belongs to one model. Calibrate each seed by itself.")
    return mapped_predictions(first, map)


def calibrated(
    raw: Predictions, labels: tuple[str, ...], logits: np.ndarray, step: dict[str, Any]
) -> Predictions:
    """`raw` with new logits, and with `step` added to the calibrators that its meta lists."""
    if zeros := int((raw.probs < FLOOR).any(axis=1).sum()):
        step = step | {"zeros": zeros}  # they are no longer 0, so the score could not tell
        logger.warning(f"{raw.source}: {zeros:,} rows have a probability of 0. {ROUNDED}")
    meta = raw.meta | {"calibrators": [*raw.meta.get("calibrators", []), step]}
    return replace(raw, labels=labels, probs=softmax(logits, axis=1), logits=logits, meta=meta)
