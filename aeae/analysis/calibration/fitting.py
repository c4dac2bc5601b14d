"""Fitting a calibrator to votes, or to plain labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax

from aeae.analysis.calibration.calibrator import Calibrator, one_model
from aeae.analysis.loading import Evaluation, Gold, Seed, load
from aeae.analysis.metrics.temperature import fit_temperature, floored_log
from aeae.formats import InputError
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.labels import LabelOrder

METHODS = ("temperature", "dirichlet")
RIDGE = 1.0
"""The pull of a Dirichlet calibrator towards the best temperature, against the summed loss."""


def fit_calibrator(
    gold: Gold,
    predictions: Seed,
    method: str,
    *,
    labels: LabelOrder = None,
    gold_labels: LabelOrder = None,
    columns: ColumnNames = None,
    groups: ArrayLike | None = None,
    allow_missing: bool = False,
    name: str | None = None,
) -> Calibrator:
    """Fit to all the gold items, for use on others. `load` explains the arguments."""
    columns = Columns.of(columns)
    evaluation = load(
        gold,
        {"raw": one_model(predictions, labels, columns)},
        labels=labels,
        gold_labels=gold_labels,
        columns=columns,
        groups=groups,
        allow_missing=allow_missing,
        name=name,
    )
    return fit_to_all(method, evaluation)


def fit_to_all(method: str, evaluation: Evaluation) -> Calibrator:
    """For an evaluation of one model."""
    [[q]] = evaluation.recipes.values()
    calibrator = fit(method, evaluation.votes.labels, evaluation.votes.shares, q)
    return replace(calibrator, fitted_on=described(evaluation))


def described(evaluation: Evaluation) -> dict[str, Any]:
    """The gold set, as a calibrator and calibrated predictions record it."""
    sha256 = evaluation.data.sha256 if evaluation.data else None
    return {"name": evaluation.name, "items": len(evaluation.votes), "sha256": sha256}


def fit(method: str, labels: tuple[str, ...], p: np.ndarray, q: np.ndarray) -> Calibrator:
    """The calibrator that brings `q` `[items, labels]` nearest to `p`."""
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join(METHODS)}, not {method!r}.")
    matrix = np.eye(len(labels), len(labels) + 1) / fit_temperature(p, q)
    if method == "dirichlet":
        matrix = _fit_dirichlet(p, q, matrix)
    return Calibrator(method, labels, matrix[:, :-1], matrix[:, -1])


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
