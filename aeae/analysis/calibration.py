"""Temperature and Dirichlet calibration, fitted to votes or to plain labels."""

import hashlib
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from aeae.analysis import join
from aeae.analysis.evaluation import ROUNDED, Evaluation, load
from aeae.analysis.inputs import as_seeds
from aeae.analysis.temperature import FLOOR, fit_temperature, floored_log
from aeae.formats import InputError, Predictions, Votes
from aeae.formats.columns import Columns
from aeae.formats.json_records import read_json
from aeae.formats.labels import LabelOrder
from aeae.formats.output import write_json

logger = logging.getLogger(__name__)

METHODS = ("temperature", "dirichlet")
CALIBRATOR_FORMAT = 1
RIDGE = 1.0
"""The pull of a Dirichlet calibrator towards the best temperature, against the summed loss."""


@dataclass(frozen=True)
class Calibrator:
    """`softmax(weights @ log q + bias)`. A temperature T is the weights `I / T` and no bias."""

    method: str
    labels: tuple[str, ...]
    weights: np.ndarray
    bias: np.ndarray
    fitted_on: dict[str, Any] = field(default_factory=dict)

    def logits(self, q: np.ndarray) -> np.ndarray:
        """For `q` `[items, labels]`, in the order of `labels`."""
        return floored_log(q) @ self.weights.T + self.bias

    def apply(self, predictions: Any, labels: LabelOrder = None) -> Predictions:
        """Calibrate every row of a prediction file, or of an array whose columns are `labels`."""
        raw = _one_seed(as_seeds(predictions, labels))
        logits = self.logits(join.probs_in_order(raw, self.labels, "the calibrator"))
        return _calibrated(raw, self.labels, logits, self.method, [self.fitted_on], None)

    def save(self, path: str | Path) -> None:
        head = {"format": CALIBRATOR_FORMAT, "method": self.method, "labels": self.labels}
        body = {"weights": self.weights.tolist(), "bias": self.bias.tolist()}
        if self.method == "temperature":
            body = {"temperature": float(1 / self.weights[0, 0])}
        write_json(Path(path), head | body | {"fitted_on": self.fitted_on})

    @classmethod
    def load(cls, path: str | Path) -> "Calibrator":
        saved = read_json(Path(path))
        try:
            if saved["format"] > CALIBRATOR_FORMAT:
                raise ValueError("a newer aeae wrote it")
            method, labels = saved["method"], tuple(saved["labels"])
            size = len(labels)
            if method == "temperature" and 0 < float(saved["temperature"]) < np.inf:
                weights, bias = np.eye(size) / float(saved["temperature"]), np.zeros(size)
            elif method == "dirichlet":
                weights, bias = np.array(saved["weights"], float), np.array(saved["bias"], float)
            else:
                raise ValueError("its method is unknown, or its temperature is no positive number")
            numbers = np.column_stack([weights, bias])
            if numbers.shape != (size, size + 1) or not np.isfinite(numbers).all():
                raise ValueError("its numbers do not fit its labels")
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not a calibrator: {cause}.") from None
        on = saved.get("fitted_on", {})
        return cls(method, labels, weights, bias, on if isinstance(on, dict) else {"name": str(on)})


def fit_calibrator(gold: Any, predictions: Any, method: str, **options: Any) -> Calibrator:
    """Fit to all the gold items, for use on others. Arguments are as for `load`."""
    evaluation = load(gold, {"raw": predictions}, **options)
    calibrator = _fit(method, evaluation.votes, _one_seed(evaluation.recipes["raw"]))
    return replace(calibrator, fitted_on=_described(evaluation))


def cross_fit(
    gold: Any, predictions: Any, method: str, folds: int = 5, **options: Any
) -> Predictions:
    """Calibrate every row, so that no item's group has helped to fit its own calibrator.

    A row with no gold item gets the calibrator of all the items. Arguments are as for `load`.
    """
    return cross_fit_each([gold], predictions, method, folds, **options)[0]


def cross_fit_each(
    golds: list[Any], predictions: Any, method: str, folds: int = 5, **options: Any
) -> tuple[Predictions, Calibrator]:
    """As `cross_fit`, within each gold set alone; and the first one's whole calibrator, which is
    what rows in no set get."""
    options["columns"] = Columns.of(options.get("columns"))
    raw = _one_seed(as_seeds(predictions, options.get("labels"), options["columns"]))
    evaluations = [load(gold, {"raw": raw}, **options) for gold in golds]
    first = evaluations[0]
    q, labels = first.recipes["raw"][0], first.votes.labels
    if raw.positional:
        raw = replace(raw, uids=first.votes.uids)
    whole = replace(_fit(method, first.votes, q), fitted_on=_described(first))
    logits = whole.logits(join.probs_in_order(raw, labels, first.name))
    row_of = {uid: row for row, uid in enumerate(raw.uids)}
    covered: set[int] = set()
    for evaluation in evaluations:
        rows = [row_of[uid] for uid in evaluation.votes.uids]
        if not covered.isdisjoint(rows):
            raise InputError(
                f"{evaluation.name} shares items with another gold set. Give just one."
            )
        covered.update(rows)
        logits[rows] = held_out_logits(
            evaluation.votes, evaluation.recipes["raw"][0], method, folds
        )
    if others := len(raw) - len(covered):
        logger.info(
            f"The {others:,} rows with no gold item get the calibrator of all {first.name}."
        )
    fitted_on = list(map(_described, evaluations))
    return _calibrated(raw, labels, logits, method, fitted_on, folds), whole


def held_out_logits(votes: Votes, q: np.ndarray, method: str, folds: int) -> np.ndarray:
    fold_of = _folds(votes, folds)
    logits = np.empty_like(q)
    for fold in range(folds):
        rest = np.flatnonzero(fold_of != fold)
        logits[fold_of == fold] = _fit(method, votes.take(rest), q[rest]).logits(q[fold_of == fold])
    return logits


def _folds(votes: Votes, folds: int) -> np.ndarray:
    """Each item's fold. It depends on ids and groups alone: never on votes or on row order."""
    tickets = [hashlib.blake2b(uid.encode(), digest_size=7).hexdigest() for uid in votes.uids]
    lowest = np.full(votes.groups.max() + 1, 2**56)
    np.minimum.at(lowest, votes.groups, [int(ticket, 16) for ticket in tickets])
    if not 2 <= folds <= len(lowest):
        raise InputError(f"Folds must number from 2 to the {len(lowest)} groups, and not {folds}.")
    return (lowest.argsort().argsort() % folds)[votes.groups]


def _fit(method: str, votes: Votes, q: np.ndarray) -> Calibrator:
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join(METHODS)}, not {method!r}.")
    p, size = votes.shares, len(votes.labels)
    matrix = np.eye(size, size + 1) / fit_temperature(p, q)
    if method == "dirichlet":
        matrix = _fit_dirichlet(p, q, matrix)
    return Calibrator(method, votes.labels, matrix[:, :-1], matrix[:, -1])


def _fit_dirichlet(p: np.ndarray, q: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The weights, with the bias as their last column (Kull et al. 2019). The loss is convex."""
    features = np.column_stack([floored_log(q), np.ones(len(q))])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = flat.reshape(start.shape)
        log_q = log_softmax(features @ matrix.T, axis=1)
        value = -(p * log_q).sum() + RIDGE / 2 * ((matrix - start) ** 2).sum()
        gradient = (np.exp(log_q) - p).T @ features + RIDGE * (matrix - start)
        return value / len(p), gradient.ravel() / len(p)

    tight = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 2000}
    fitted = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=tight)
    return fitted.x.reshape(start.shape)


def _one_seed(seeds: Any) -> Any:
    if len(seeds) > 1:
        raise InputError("A calibrator belongs to one model. Calibrate each seed by itself.")
    return seeds[0]


def _described(evaluation: Evaluation) -> dict[str, Any]:
    sha256 = evaluation.data and evaluation.data.sha256
    return {"name": evaluation.name, "items": len(evaluation.votes), "sha256": sha256}


def _calibrated(
    raw: Predictions,
    labels: tuple[str, ...],
    logits: np.ndarray,
    method: str,
    fitted_on: list[dict[str, Any]],
    folds: int | None,
) -> Predictions:
    step: dict[str, Any] = {"method": method, "on": fitted_on, "folds": folds}
    if zeros := int((raw.probs < FLOOR).any(axis=1).sum()):
        step["zeros"] = zeros  # they are no longer 0, so the score could not tell
        logger.warning(f"{raw.source}: {zeros:,} rows have a probability of 0. {ROUNDED}")
    meta = raw.meta | {"calibrators": [*raw.meta.get("calibrators", []), step]}
    return replace(raw, labels=labels, probs=softmax(logits, axis=1), logits=logits, meta=meta)
