"""Fitting a calibrator to votes or to plain labels, and cross-fitting one.

In a cross-fit no item, and no item of its group, helps to fit its own calibrator.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from aeae.analysis import intervals
from aeae.analysis.calibration.calibrator import (
    OF_CHOICES,
    Calibrator,
    calibrated,
    favours_positions,
)
from aeae.analysis.calibration.label_sets import SetRule
from aeae.analysis.calibration.members import (
    Identity,
    combined,
    rows_of,
    side_by_side,
    with_choice_ranks,
    with_gold_ids,
)
from aeae.analysis.calibration.methods import METHODS, STACK
from aeae.analysis.calibration.own_items import OwnItems
from aeae.analysis.calibration.per_annotator import who_was_asked, with_annotators
from aeae.analysis.calibration.tilts import Tilts, named_votes
from aeae.analysis.loading.join import as_choices, matched
from aeae.analysis.loading.models import VoteSet
from aeae.analysis.loading.seen import cross_fitted_on
from aeae.analysis.metrics.temperature import HIGHEST
from aeae.corpora import DataFile
from aeae.data.folds import FOLDS, assign_folds, tickets
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.labels import choice_labels
from aeae.formats.predictions import BY_ANNOTATOR
from aeae.formats.seen import BY_ITEM, Use
from aeae.formats.text_hashes import UNRANKED
from aeae.system.console import progress_bar
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

_ENOUGH_ITEMS = 5_000


def fit(method: str, votes: Examples, q: np.ndarray) -> Calibrator:
    """The calibrator that brings `q`, which has a row for each item, nearest to the votes."""
    if votes.has_choices and method in (BY_ANNOTATOR, "dirichlet", "matrix"):
        raise favours_positions(method)
    if method == BY_ANNOTATOR:
        named_votes(votes)
        some = sample_of(votes, np.arange(len(votes)))
        of_items = fit(STACK, votes.take(some), q[some])
        return replace(of_items, method=method, tilts=Tilts.fit(votes, of_items.logits(q)))
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join([*METHODS, BY_ANNOTATOR])}, not {method!r}.")
    matrix = METHODS[method](votes, q)
    return Calibrator(method, votes.labels, matrix[:, :-1], matrix[:, -1])


def sample_of(votes: Examples, rows: np.ndarray) -> np.ndarray:
    """Enough of these rows to fit a stack to, as if at random but whatever their order."""
    return rows[tickets([votes.uids[row] for row in rows]).argsort()[:_ENOUGH_ITEMS]]


@dataclass(frozen=True)
class CrossFit:
    """One model's `q` on one gold set. Each item's `held_out` logits `[items, labels]` come from
    the calibrator of the other folds."""

    votes: Examples
    q: np.ndarray
    by_fold: list[Calibrator]
    held_out: np.ndarray
    fold_of: np.ndarray

    @classmethod
    def of(cls, method: str, votes: Examples, q: np.ndarray, folds: int = FOLDS) -> "CrossFit":
        fold_of = assign_folds(votes, folds)
        held_out = np.empty(votes.counts.shape)
        by_fold = []
        with progress_bar(folds, "fit", delay=2) as bar:
            for fold in range(folds):
                own = fold_of == fold
                by_fold.append(fit(method, votes.take(np.flatnonzero(~own)), q[~own]))
                held_out[own] = by_fold[-1].logits(q[own], votes.offered[own])
                bar.update()
        return cls(votes, q, by_fold, held_out, fold_of)

    @cached_property
    def whole(self) -> Calibrator:
        """That of all the items, which is fitted only if it is needed."""
        return fit(self.by_fold[0].method, self.votes, self.q)

    def logits(self, q: np.ndarray, items: np.ndarray, offered: np.ndarray) -> np.ndarray:
        """For any rows `q` of that model. `items` gives each row's gold item, or -1."""
        whole, labels = self.whole, offered.shape[1]
        if self.votes.has_choices:  # other items may have more of them, or fewer
            whole = whole.for_choices(choice_labels(labels))
        logits, width = whole.logits(q, offered), min(labels, self.held_out.shape[1])
        logits[items >= 0, :width] = self.held_out[items[items >= 0], :width]
        return logits

    def set_rule(self, coverage: float, items: np.ndarray | slice = slice(None)) -> SetRule:
        probs = softmax(self.held_out[items], axis=1)
        return SetRule.fit(coverage, self.votes.shares[items], probs)

    def label_sets(self, coverage: float) -> np.ndarray:
        """Each item's, by the threshold that suits the other folds' held-out predictions."""
        probs, sets = softmax(self.held_out, axis=1), np.empty(self.held_out.shape, bool)
        for own in (self.fold_of == fold for fold in range(len(self.by_fold))):
            sets[own] = self.set_rule(coverage, ~own).sets(probs[own], self.votes.offered[own])
        return sets

    def tilted(self, items: np.ndarray, people: np.ndarray) -> np.ndarray:
        """With the method `annotator`, held-out logits for the vote of each person on each item."""
        logits, fold_of = self.held_out[items], self.fold_of[items]
        for fold, calibrator in enumerate(self.by_fold):
            assert calibrator.tilts
            own = fold_of == fold
            logits[own] = calibrator.tilts.tilted(logits[own], self.votes.annotators, people[own])
        return logits


def fit_whole(members: list[Predictions], gold: VoteSet, method: str) -> Calibrator:
    """To all the gold's items."""
    members = [as_choices(gold.votes, member) for member in members]
    file = matched(gold.votes, combined(members))
    rows = rows_of(file, gold.votes)
    q = side_by_side(members, gold.votes.labels, gold.name)[rows]
    calibrator = fit(method, gold.votes, q)
    _warn_at_bound([calibrator], gold.name)
    return _with_origin(calibrator, gold, members, OwnItems.of(gold.votes, file, rows, q))


def cross_fit_each(
    members: list[Predictions],
    golds: Sequence[VoteSet],
    method: str,
    folds: int,
    coverage: float | None = None,
) -> tuple[Predictions, Callable[[], Calibrator]]:
    """Within each of the gold sets alone. Rows in none get the first one's whole calibrator, which
    the function that is returned gives too."""
    members = [as_choices(golds[0].votes, member) for member in members]
    as_given = matched(golds[0].votes, combined(members))
    file = with_gold_ids(as_given, golds[0].votes)
    rows_of_each = [rows_of(file, gold.votes) for gold in golds]
    golds = _with_common_labels(golds, file)
    first, labels = golds[0], golds[0].votes.labels
    if first.votes.has_choices:
        file = _with_golds_choices(file, golds, rows_of_each)
    q = side_by_side(members, labels, first.name)
    logits, covered = np.empty_like(file.probs), np.zeros(len(file), bool)
    uses = np.full(len(file), Use.CROSS_FITTING)
    fits = []
    for gold, rows in zip(golds, rows_of_each, strict=True):
        if covered[rows].any():
            raise InputError(f"{gold.name} shares items with another gold set. Give just one.")
        uses[_cross_fitted_before(members, gold, rows)] = Use.CALIBRATION
        fitted = CrossFit.of(method, gold.votes, q[rows], folds)
        _log_fit(fitted, f"{file.source} on {gold.name}")
        fits.append((fitted, rows))
        logits[rows], covered[rows] = fitted.held_out, True

    first_fit, first_rows = fits[0]

    def whole() -> Calibrator:
        own_items = OwnItems.of(first.votes, as_given, first_rows, first_fit.q)
        found = _with_origin(first_fit.whole, first, members, own_items)
        return replace(found, set_rule=first_fit.set_rule(coverage) if coverage else None)

    if method != BY_ANNOTATOR and (others := (~covered).sum()):
        logger.info(
            f"The {others:,} rows with no gold item get the calibrator of all {first.name}."
        )
        logits[~covered] = first_fit.whole.logits(q[~covered], file.offered[~covered])
        uses[~covered] = Use.CALIBRATION * whole().own_items.among(file, q)[~covered]
    file = replace(file, uses=file.uses | uses)
    if method == BY_ANNOTATOR:
        file, logits = _for_each_vote(file, fits)
    step = {"method": method, "on": list(map(_described, golds)), "folds": folds}
    found = calibrated(members, file, labels, logits, step)
    return (_with_label_sets(found, fits, coverage) if coverage else found), whole


def _with_common_labels(golds: Sequence[VoteSet], file: Predictions) -> list[VoteSet]:
    """In the first one's order, or with a label for every choice that any item or any row has."""
    if len({gold.votes.has_choices for gold in golds}) > 1:
        raise InputError("Only some of the gold sets are multiple choice. Calibrate those apart.")
    labels = golds[0].votes.labels
    if golds[0].votes.has_choices:
        labels = choice_labels(max(len(file.labels), *(len(gold.votes.labels) for gold in golds)))
    return [replace(gold, votes=gold.votes.with_labels(labels)) for gold in golds]


def _with_golds_choices(
    file: Predictions, golds: Sequence[VoteSet], rows_of_each: list[np.ndarray]
) -> Predictions:
    """Over the golds' labels, and with all that they know of each row's choices."""
    file = with_choice_ranks(file).over_choices(len(golds[0].votes.labels))
    for gold, rows in zip(golds, rows_of_each, strict=True):
        ours, theirs = file.choice_ranks, gold.votes.choice_ranks
        assert ours is not None and theirs is not None
        is_new = ours[rows, 0] == UNRANKED
        ours[rows[is_new]] = theirs[is_new]
    return file


def _with_label_sets(
    file: Predictions, fits: list[tuple[CrossFit, np.ndarray]], coverage: float
) -> Predictions:
    """Each fit comes with its items' rows. Other rows get the first one's rule."""
    sets = fits[0][0].set_rule(coverage).sets(file.probs, file.offered)
    for fitted, rows in fits:
        sets[rows] = fitted.label_sets(coverage)
    gold_rows = np.concatenate([rows for _, rows in fits])
    logger.info(
        f"Sets of {sets[gold_rows].sum(axis=1).mean():.2f} labels on average should hold a random "
        f"person's vote at least {100 * coverage:g}% of the time, on items like the gold's."
    )
    return replace(file, label_sets=sets)


def _for_each_vote(
    file: Predictions, fits: list[tuple[CrossFit, np.ndarray]]
) -> tuple[Predictions, np.ndarray]:
    """The file's rows and their logits. Each fit comes with its items' rows."""
    rows, names, logits = [], [], []
    for fitted, row_of in fits:
        asked = who_was_asked(fitted.votes, row_of)
        rows.append(row_of[asked.items])
        names += [fitted.votes.annotators.names[person] for person in asked.annotators.tolist()]
        logits.append(fitted.tilted(asked.items, asked.annotators))
    return with_annotators(file, np.concatenate(rows), names), np.concatenate(logits)


def _with_origin(
    calibrator: Calibrator, gold: VoteSet, members: list[Predictions], own_items: OwnItems
) -> Calibrator:
    of_choices = {OF_CHOICES: True} if gold.votes.has_choices else {}
    return replace(
        calibrator,
        fitted_on=_described(gold) | {BY_ITEM: True} | of_choices,
        models=tuple(Identity.of(member.meta) for member in members),
        own_items=own_items,
    )


def _described(gold: VoteSet) -> dict[str, Any]:
    return described_set(gold.name, len(gold.votes), gold.data)


def described_set(name: str, items: int, data: DataFile | None) -> dict[str, Any]:
    """A gold set, as a calibrator and calibrated predictions record it."""
    part = {"part": data.part} if data and data.part else {}
    return {"name": name, "items": items, "sha256": data.sha256 if data else None, **part}


def _cross_fitted_before(members: list[Predictions], gold: VoteSet, rows: np.ndarray) -> np.ndarray:
    """Those of the gold's `rows` that were.

    The other folds' rows carry their votes, which a second fit would learn.
    """
    found = np.zeros(len(rows), bool)
    for member in members:
        own = member.uses & Use.CROSS_FITTING > 0
        own |= not own.any() and cross_fitted_on(member.meta, gold.data)
        if own[rows].any():
            warn(
                f"{member.source} was itself cross-fitted on {gold.name}. Its other folds "
                "carry each item's votes, so this second fit learns from them."
            )
        found |= own[rows]
    return rows[found]


def _log_fit(fitted: CrossFit, source: str) -> None:
    if fitted.by_fold[0].method == "temperature":
        folds = [fold.temperature for fold in fitted.by_fold]
        logger.info(
            f"{source}: temperature {fitted.whole.temperature:.4g} for the whole set, and from "
            f"{min(folds):.4g} to {max(folds):.4g} in the folds."
        )
        _warn_at_bound([fitted.whole, *fitted.by_fold], source)
    if fitted.by_fold[0].tilts:
        table = named_votes(fitted.votes)
        tilted, plain = (
            -log_softmax(logits, axis=1)[np.arange(len(logits)), table.labels]
            for logits in (
                fitted.tilted(table.items, table.annotators),
                fitted.held_out[table.items],
            )
        )
        gain = intervals.estimate(intervals.mean(plain - tilted), fitted.votes.groups[table.items])
        is_clear = gain.ci is not None and gain.ci[0] > 0
        logger.info(
            f"{source}: the log loss is {tilted.mean():.3f} knowing who votes, and "
            f"{plain.mean():.3f} without: {'a' if is_clear else 'no'} gain beyond noise."
        )


def _warn_at_bound(calibrators: Iterable[Calibrator], source: str) -> None:
    temperatures = [fit.temperature for fit in calibrators if fit.method == "temperature"]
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
