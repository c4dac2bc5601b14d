"""Calibrating so that no item, and no item of its group, helps to fit its own calibrator."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.calibration.calibrator import Calibrator, calibrated
from aeae.analysis.calibration.fitting import (
    as_recipes,
    described,
    fit,
    members_q,
    warn_at_bound,
    with_origin,
)
from aeae.analysis.calibration.members import check_number, read_members, side_by_side
from aeae.analysis.loading import Evaluation, Gold, join, load
from aeae.analysis.loading.inputs import Recipe
from aeae.analysis.loading.seen import cross_fitted_on
from aeae.data.folds import FOLDS, assign_folds
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder
from aeae.formats.seen import Use
from aeae.system.console import progress_bar
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CrossFit:
    """One model on one gold set: the calibrator of the `whole` set, and each item's `held_out`
    logits `[items, labels]`, which come from the calibrator of the other folds."""

    whole: Calibrator
    by_fold: list[Calibrator]
    held_out: np.ndarray

    @classmethod
    def of(cls, method: str, votes: Examples, q: np.ndarray, folds: int = FOLDS) -> "CrossFit":
        fold_of = assign_folds(votes, folds)
        held_out = np.empty(votes.counts.shape)
        by_fold = []
        with progress_bar(folds + 1, "fit", delay=2) as bar:
            for fold in range(folds):
                own = fold_of == fold
                by_fold.append(fit(method, votes.take(np.flatnonzero(~own)), q[~own]))
                held_out[own] = by_fold[-1].logits(q[own])
                bar.update()
            whole = fit(method, votes, q)
            bar.update()
        return cls(whole, by_fold, held_out)

    def logits(self, q: np.ndarray, items: np.ndarray) -> np.ndarray:
        """For any rows `q` of that model. `items` gives each row's gold item, or -1."""
        return np.where(items[:, None] >= 0, self.held_out[items], self.whole.logits(q))


def cross_fit(
    gold: Gold,
    predictions: Recipe,
    method: str,
    folds: int = FOLDS,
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
) -> Predictions:
    """Calibrate every row, so that no item's group has helped to fit its own calibrator.

    A row with no gold item gets the calibrator of all the items. `load` explains the arguments.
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
    return cross_fit_each(members, [evaluation], method, folds)[0]


def cross_fit_each(
    members: list[Predictions], evaluations: Sequence[Evaluation], method: str, folds: int
) -> tuple[Predictions, Calibrator]:
    """Within each of the members' evaluations alone. Rows in none get the first one's whole
    calibrator, which is returned too."""
    first = evaluations[0]
    raw = join.by_index(first.votes, members[0])
    if raw.positional:
        raw = replace(raw, uids=first.votes.uids)
    q = side_by_side(members, first.votes.labels, first.name)
    logits, covered = np.empty_like(raw.probs), np.zeros(len(raw), bool)
    wholes, uses = [], np.full(len(raw), Use.CROSS_FITTING)
    for evaluation in evaluations:
        item_of = {uid: item for item, uid in enumerate(evaluation.votes.uids)}
        items = np.array([item_of.get(uid, -1) for uid in raw.uids])
        if covered[items >= 0].any():
            raise InputError(
                f"{evaluation.name} shares items with another gold set. Give just one."
            )
        uses[(items >= 0) & _cross_fitted_before(members, evaluation, items)] = Use.CALIBRATION
        fitted = CrossFit.of(method, evaluation.votes, members_q(evaluation), folds)
        wholes.append(fitted.whole)
        _tell_of(fitted, f"{raw.source} on {evaluation.name}")
        rows = slice(None) if evaluation is first else items >= 0
        logits[rows] = fitted.logits(q[rows], items[rows])
        covered |= items >= 0
    if others := (~covered).sum():
        logger.info(
            f"The {others:,} rows with no gold item get the calibrator of all {first.name}."
        )
    step = {"method": method, "on": list(map(described, evaluations)), "folds": folds}
    whole = with_origin(wholes[0], first, members)
    uses[~covered] = Use.CALIBRATION * whole.own_items.among(raw, q)[~covered]
    return calibrated([raw, *members[1:]], first.votes.labels, logits, step, uses), whole


def _cross_fitted_before(
    members: list[Predictions], evaluation: Evaluation, items: np.ndarray
) -> np.ndarray:
    """Which rows were. The other folds' rows carry their votes, which a second fit would learn."""
    found = np.zeros(len(items), bool)
    for member in members:
        own = member.uses & Use.CROSS_FITTING > 0
        own |= not own.any() and cross_fitted_on(member.meta, evaluation.data)
        if own[items >= 0].any():
            warn(
                f"{member.source} was itself cross-fitted on {evaluation.name}. Its other folds "
                "carry each item's votes, so this second fit learns from them."
            )
        found |= own
    return found


def _tell_of(fitted: CrossFit, source: str) -> None:
    if fitted.whole.method == "temperature":
        folds = [one.temperature for one in fitted.by_fold]
        logger.info(
            f"{source}: temperature {fitted.whole.temperature:.4g} for the whole set, and from "
            f"{min(folds):.4g} to {max(folds):.4g} in the folds."
        )
    warn_at_bound([fitted.whole, *fitted.by_fold], source)
