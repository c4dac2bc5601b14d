"""A fitted calibrator, and what it does to predictions."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from aeae.analysis.calibration.members import (
    check_number,
    combined_meta,
    in_order_of,
    read_members,
    side_by_side,
)
from aeae.analysis.calibration.methods import STACK
from aeae.analysis.loading.evaluation import ROUNDED
from aeae.analysis.loading.inputs import Recipe
from aeae.analysis.metrics.temperature import FLOOR, floored_log
from aeae.formats import Predictions
from aeae.formats.labels import LabelOrder
from aeae.formats.output import write_json
from aeae.formats.warnings import warn


@dataclass(frozen=True)
class Calibrator:
    """`softmax(weights @ log q + bias)`. A temperature T is the weights `I / T` and no bias.

    For a stack, `q` holds the models of `members` side by side. A model with no name is None.
    """

    method: str
    labels: tuple[str, ...]
    weights: np.ndarray
    bias: np.ndarray
    fitted_on: dict[str, Any] = field(default_factory=dict)
    members: tuple[str | None, ...] = ()

    @property
    def temperature(self) -> float:
        """For the method `temperature`."""
        return float(1 / self.weights[0, 0])

    def logits(self, q: np.ndarray) -> np.ndarray:
        """For `q` `[items, labels]`, in the order of `labels`."""
        return floored_log(q) @ self.weights.T + self.bias

    def apply(self, predictions: Recipe, labels: LabelOrder = None) -> Predictions:
        """Calibrate every row of a prediction file, or of an array whose columns are `labels`.

        A stack takes a list of them.
        """
        members = read_members(predictions, labels)
        check_number(members, self.method)
        if self.method == STACK:
            members = in_order_of(self.members, members)
        elif _fit_of(self.step) in map(_fit_of, members[0].meta.get("calibrators", [])):
            warn(f"{members[0].source} already has such a calibrator, and so is calibrated twice.")
        logits = self.logits(side_by_side(members, self.labels, "the calibrator"))
        return calibrated(members, self.labels, logits, self.step)

    @property
    def step(self) -> dict[str, Any]:
        """How the meta of the predictions that it has calibrated lists it."""
        return {"method": self.method, "on": [self.fitted_on], "folds": None}

    def save(self, path: str | Path) -> None:
        from aeae.analysis.calibration import stored

        head = {"format": stored.FORMAT, "method": self.method, "labels": self.labels}
        body: dict[str, Any] = {"weights": self.weights.tolist(), "bias": self.bias.tolist()}
        if self.method == "temperature":
            body = {"temperature": self.temperature}
        if self.method == STACK:
            body["members"] = self.members
        write_json(Path(path), head | body | {"fitted_on": self.fitted_on})

    @classmethod
    def load(cls, path: str | Path) -> "Calibrator":
        from aeae.analysis.calibration import stored  # pydantic would slow `aeae score`

        saved = stored.read(Path(path))
        weights, bias = saved.weights_and_bias()
        return cls(saved.method, saved.labels, weights, bias, saved.fitted_on, saved.members)


def _fit_of(step: dict[str, Any]) -> tuple[Any, Any]:
    return step["method"], step["on"]


def calibrated(
    members: list[Predictions], labels: tuple[str, ...], logits: np.ndarray, step: dict[str, Any]
) -> Predictions:
    """The members' rows with new logits, and `step` added to the calibrators in their meta."""
    floored = np.array([(one.probs < FLOOR).any(axis=1) for one in members])
    for member, zeros in zip(members, floored.sum(axis=1), strict=True):
        if zeros:
            warn(f"{member.source}: {zeros:,} rows have a probability of 0. {ROUNDED}")
    if floored.any():  # they are no longer 0, so the score could not tell
        step = step | {"zeros": int(floored.any(axis=0).sum())}
    meta = combined_meta(members, STACK) if step["method"] == STACK else members[0].meta
    meta = meta | {"calibrators": [*meta.get("calibrators", []), step]}
    probs = softmax(logits, axis=1)
    return replace(members[0], labels=labels, probs=probs, logits=logits, meta=meta)
