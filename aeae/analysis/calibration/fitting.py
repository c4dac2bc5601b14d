"""Fitting a calibrator to votes, or to plain labels."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.calibration.calibrator import Calibrator, one_model
from aeae.analysis.calibration.dirichlet import fit_dirichlet
from aeae.analysis.loading import Evaluation, Gold, Seed, load
from aeae.analysis.metrics.temperature import HIGHEST, fit_temperature
from aeae.formats import InputError
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder

logger = logging.getLogger(__name__)

METHODS = ("temperature", "dirichlet")


def fit_calibrator(
    gold: Gold,
    predictions: Seed,
    method: str,
    *,
    labels: LabelOrder = None,
    gold_labels: LabelOrder = None,
    columns: ColumnNames = None,
    where: Where = None,
    map: LabelMap = None,
    gold_map: LabelMap = None,
    groups: ArrayLike | None = None,
    allow_missing: bool = False,
    name: str | None = None,
) -> Calibrator:
    """Fit to all the gold items, for use on others. `load` explains the arguments."""
    columns = Columns.of(columns)
    evaluation = load(
        gold,
        {"raw": one_model(predictions, labels, columns, map)},
        labels=labels,
        gold_labels=gold_labels,
        columns=columns,
        where=where,
        gold_map=gold_map,
        groups=groups,
        allow_missing=allow_missing,
        name=name,
    )
    [[q]] = evaluation.recipes.values()
    calibrator = fit(method, evaluation.votes.labels, evaluation.votes.shares, q)
    warn_at_bound([calibrator], evaluation.name)
    return replace(calibrator, fitted_on=described(evaluation))


def described(evaluation: Evaluation) -> dict[str, Any]:
    """The gold set, as a calibrator and calibrated predictions record it."""
    sha256 = evaluation.data.sha256 if evaluation.data else None
    part = {"part": evaluation.data.part} if evaluation.data and evaluation.data.part else {}
    return {"name": evaluation.name, "items": len(evaluation.votes), "sha256": sha256, **part}


def fit(method: str, labels: tuple[str, ...], p: np.ndarray, q: np.ndarray) -> Calibrator:
    """The calibrator that brings `q` `[items, labels]` nearest to `p`."""
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join(METHODS)}, not {method!r}.")
    matrix = np.eye(len(labels), len(labels) + 1) / fit_temperature(p, q)
    if method == "dirichlet":
        matrix = fit_dirichlet(p, q, matrix)
    return Calibrator(method, labels, matrix[:, :-1], matrix[:, -1])


def warn_at_bound(calibrators: Iterable[Calibrator], source: str) -> None:
    temperatures = [one.temperature for one in calibrators if one.method == "temperature"]
    if any(np.isclose(temperature, HIGHEST) for temperature in temperatures):
        logger.warning(
            f"{source}: the temperature is at its bound of {HIGHEST:,g}, which makes predictions "
            "uniform. The model does no better than that here: check the order of its labels."
        )
    if any(np.isclose(temperature, 1 / HIGHEST) for temperature in temperatures):
        logger.warning(
            f"{source}: the temperature is at its bound of {1 / HIGHEST:g}, which makes "
            "predictions certain. The model has no error here to learn doubt from: fit on "
            "more items."
        )
