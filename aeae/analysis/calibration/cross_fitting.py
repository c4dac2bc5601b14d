"""Calibrating so that no item, and no item of its group, helps to fit its own calibrator."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.calibration.calibrator import Calibrator, calibrated, one_model
from aeae.analysis.calibration.fitting import described, fit, warn_at_bound
from aeae.analysis.loading import Evaluation, Gold, Seed, join, load
from aeae.console import progress_bar
from aeae.data.folds import FOLDS, assign_folds
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder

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
        p, fold_of = votes.shares, assign_folds(votes, folds)
        held_out = np.empty_like(q)
        by_fold = []
        with progress_bar(folds + 1, "fit", delay=2) as bar:
            for fold in range(folds):
                own = fold_of == fold
                by_fold.append(fit(method, votes.labels, p[~own], q[~own]))
                held_out[own] = by_fold[-1].logits(q[own])
                bar.update()
            whole = fit(method, votes.labels, p, q)
            bar.update()
        return cls(whole, by_fold, held_out)

    def logits(self, q: np.ndarray, items: np.ndarray) -> np.ndarray:
        """For any rows `q` of that model. `items` gives each row's gold item, or -1."""
        return np.where(items[:, None] >= 0, self.held_out[items], self.whole.logits(q))


def cross_fit(
    gold: Gold,
    predictions: Seed,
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
    """
    columns = Columns.of(columns)
    raw = one_model(predictions, labels, columns, map)
    evaluation = load(
        gold,
        {"raw": raw},
        labels=labels,
        gold_labels=gold_labels,
        columns=columns,
        where=where,
        gold_map=gold_map,
        groups=groups,
        allow_missing=allow_missing,
        name=name,
    )
    return cross_fit_each(raw, [evaluation], method, folds)[0]


def cross_fit_each(
    raw: Predictions, evaluations: Sequence[Evaluation], method: str, folds: int
) -> tuple[Predictions, Calibrator]:
    """Within each of `raw`'s evaluations alone. Rows in none get the first one's whole calibrator,
    which is returned too."""
    first = evaluations[0]
    raw = join.by_index(first.votes, raw)
    if raw.positional:
        raw = replace(raw, uids=first.votes.uids)
    q = join.probs_in_order(raw, first.votes.labels, first.name)
    logits, covered = np.empty_like(q), np.zeros(len(raw), bool)
    wholes = []
    for evaluation in evaluations:
        item_of = {uid: item for item, uid in enumerate(evaluation.votes.uids)}
        items = np.array([item_of.get(uid, -1) for uid in raw.uids])
        if covered[items >= 0].any():
            raise InputError(
                f"{evaluation.name} shares items with another gold set. Give just one."
            )
        [[own_q]] = evaluation.recipes.values()
        fitted = CrossFit.of(method, evaluation.votes, own_q, folds)
        wholes.append(replace(fitted.whole, fitted_on=described(evaluation)))
        _tell_of(fitted, f"{raw.source} on {evaluation.name}")
        rows = slice(None) if evaluation is first else items >= 0
        logits[rows] = fitted.logits(q[rows], items[rows])
        covered |= items >= 0
    if others := (~covered).sum():
        logger.info(
            f"The {others:,} rows with no gold item get the calibrator of all {first.name}."
        )
    step = {"method": method, "on": list(map(described, evaluations)), "folds": folds}
    return calibrated(raw, first.votes.labels, logits, step), wholes[0]


def _tell_of(fitted: CrossFit, source: str) -> None:
    if fitted.whole.method == "temperature":
        folds = [one.temperature for one in fitted.by_fold]
        logger.info(
            f"{source}: temperature {fitted.whole.temperature:.4g} for the whole set, and from "
            f"{min(folds):.4g} to {max(folds):.4g} in the folds."
        )
    warn_at_bound([fitted.whole, *fitted.by_fold], source)
