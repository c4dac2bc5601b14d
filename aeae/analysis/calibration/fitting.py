"""Fitting a calibrator to votes, or to plain labels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.calibration.calibrator import Calibrator
from aeae.analysis.calibration.identities import Identity
from aeae.analysis.calibration.members import check_number, combined, read_members
from aeae.analysis.calibration.methods import METHODS
from aeae.analysis.calibration.own_items import OwnItems
from aeae.analysis.loading import Evaluation, Gold, load
from aeae.analysis.loading.inputs import Recipe
from aeae.analysis.loading.join import by_index
from aeae.analysis.metrics.temperature import HIGHEST
from aeae.corpora import DataFile
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder
from aeae.formats.seen import BY_ITEM
from aeae.system.warnings import warn


def fit_calibrator(
    gold: Gold,
    predictions: Recipe,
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
    """Fit to all the gold items, for use on others. `load` explains the arguments.

    The method `stack` takes a list of models' predictions.
    """
    columns = Columns.of(columns)
    members = read_members(predictions, labels, columns, map)
    check_number(members, method)
    evaluation = load(
        gold,
        as_recipes(members),
        labels=labels,
        gold_labels=gold_labels,
        columns=columns,
        where=where,
        gold_map=gold_map,
        groups=groups,
        allow_missing=allow_missing,
        allow_seen=True,  # nothing is scored yet
        name=name,
    )
    calibrator = fit(method, evaluation.votes, members_q(evaluation))
    warn_at_bound([calibrator], evaluation.name)
    return with_origin(calibrator, evaluation, members)


def as_recipes(members: list[Predictions]) -> dict[str, Predictions]:
    """For `load`. They are different models, and not seeds of one."""
    return {f"model {number}": one for number, one in enumerate(members, 1)}


def members_q(evaluation: Evaluation) -> np.ndarray:
    """Of what `as_recipes` gave: `[items, members * labels]`."""
    return np.hstack([q for [q] in evaluation.recipes.values()])


def with_origin(
    calibrator: Calibrator, evaluation: Evaluation, members: list[Predictions]
) -> Calibrator:
    votes = evaluation.votes
    return replace(
        calibrator,
        fitted_on=described(evaluation) | {BY_ITEM: True},
        models=tuple(Identity.of(member.meta) for member in members),
        own_items=OwnItems.of(votes, by_index(votes, combined(members)), members_q(evaluation)),
    )


def described(evaluation: Evaluation) -> dict[str, Any]:
    return described_set(evaluation.name, len(evaluation.votes), evaluation.data)


def described_set(name: str, items: int, data: DataFile | None) -> dict[str, Any]:
    """A gold set, as a calibrator and calibrated predictions record it."""
    part = {"part": data.part} if data and data.part else {}
    return {"name": name, "items": items, "sha256": data.sha256 if data else None, **part}


def fit(method: str, votes: Examples, q: np.ndarray) -> Calibrator:
    """The calibrator that brings `q`, which has a row for each item, nearest to the votes."""
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join(METHODS)}, not {method!r}.")
    matrix = METHODS[method](votes, q)
    return Calibrator(method, votes.labels, matrix[:, :-1], matrix[:, -1])


def warn_at_bound(calibrators: Iterable[Calibrator], source: str) -> None:
    temperatures = [one.temperature for one in calibrators if one.method == "temperature"]
    if any(np.isclose(temperature, HIGHEST) for temperature in temperatures):
        warn(
            f"{source}: the temperature is at its bound of {HIGHEST:,g}, which makes predictions "
            "uniform. The model does no better than that here: check the order of its labels."
        )
    if any(np.isclose(temperature, 1 / HIGHEST) for temperature in temperatures):
        warn(
            f"{source}: the temperature is at its bound of {1 / HIGHEST:g}, which makes "
            "predictions certain. The model has no error here to learn doubt from: fit on "
            "more items."
        )
