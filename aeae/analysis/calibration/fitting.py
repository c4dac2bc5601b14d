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
from aeae.analysis.calibration.asked import Asked, named_votes
from aeae.analysis.calibration.calibrator import (
    OF_CHOICES,
    Calibrator,
    calibrated,
    favours_positions,
)
from aeae.analysis.calibration.label_sets import SetRule
from aeae.analysis.calibration.members import Identity, combined, side_by_side
from aeae.analysis.calibration.methods import METHODS, STACK
from aeae.analysis.calibration.own_items import OwnItems
from aeae.analysis.calibration.tilts import Tilts
from aeae.analysis.loading import Evaluation
from aeae.analysis.loading.join import items_of, matched
from aeae.analysis.loading.seen import cross_fitted_on
from aeae.analysis.metrics.temperature import HIGHEST, Offered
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
        some = some_items(votes, np.arange(len(votes)))
        of_items = fit(STACK, votes.take(some), q[some])
        return replace(of_items, method=method, tilts=Tilts.fit(votes, of_items.logits(q)))
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join([*METHODS, BY_ANNOTATOR])}, not {method!r}.")
    matrix = METHODS[method](votes, q)
    return Calibrator(method, votes.labels, matrix[:, :-1], matrix[:, -1])


def some_items(votes: Examples, rows: np.ndarray) -> np.ndarray:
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

    def logits(self, q: np.ndarray, items: np.ndarray, offered: Offered = True) -> np.ndarray:
        """For any rows `q` of that model. `items` gives each row's gold item, or -1."""
        whole = self.whole
        if self.votes.has_choices:  # other items may have more of them, or fewer
            whole = whole.for_choices(choice_labels(q.shape[1]))
        logits, width = whole.logits(q, offered), min(q.shape[1], self.held_out.shape[1])
        logits[items >= 0, :width] = self.held_out[items[items >= 0], :width]
        return logits

    def set_rule(self, coverage: float, items: np.ndarray | slice = slice(None)) -> SetRule:
        return SetRule.fit(
            coverage, self.votes.shares[items], softmax(self.held_out[items], axis=1)
        )

    def label_sets(self, coverage: float) -> np.ndarray:
        """Each item's, by the threshold that suits the other folds' held-out predictions."""
        sets = np.empty(self.held_out.shape, bool)
        for own in (self.fold_of == fold for fold in range(len(self.by_fold))):
            sets[own] = self.set_rule(coverage, ~own).sets(softmax(self.held_out[own], axis=1))
        return sets & self.votes.offered

    def tilted(self, items: np.ndarray, people: np.ndarray) -> np.ndarray:
        """With the method `annotator`, held-out logits for the vote of each person on each item."""
        logits, fold_of = self.held_out[items], self.fold_of[items]
        for fold, calibrator in enumerate(self.by_fold):
            assert calibrator.tilts
            own = fold_of == fold
            logits[own] = calibrator.tilts.tilted(logits[own], self.votes.annotators, people[own])
        return logits


def fit_whole(members: list[Predictions], evaluation: Evaluation, method: str) -> Calibrator:
    """To all the items of the members' evaluation."""
    calibrator = fit(method, evaluation.votes, members_q(evaluation))
    _warn_at_bound([calibrator], evaluation.name)
    file = matched(evaluation.votes, combined(members))
    return _with_origin(calibrator, evaluation, members, file, items_of(file, evaluation.votes))


def cross_fit_each(
    members: list[Predictions],
    evaluations: Sequence[Evaluation],
    method: str,
    folds: int,
    coverage: float | None = None,
) -> tuple[Predictions, Callable[[], Calibrator]]:
    """Within each of the members' evaluations alone. Rows in none get the first one's whole
    calibrator, which the function that is returned gives too."""
    evaluations = _equally_wide(evaluations, members[0])
    first = evaluations[0]
    raw = file = matched(first.votes, combined(members))
    if raw.positional:
        raw = replace(raw, uids=first.votes.uids)
    if first.votes.has_choices:
        raw = _with_choices(raw, evaluations)
    q = side_by_side(members, first.votes.labels, first.name)
    logits, covered = np.empty_like(raw.probs), np.zeros(len(raw), bool)
    uses = np.full(len(raw), Use.CROSS_FITTING)
    fits = []
    for evaluation in evaluations:
        items = items_of(raw, evaluation.votes)
        has_item = items >= 0
        if covered[has_item].any():
            raise InputError(
                f"{evaluation.name} shares items with another gold set. Give just one."
            )
        uses[has_item & _cross_fitted_before(members, evaluation, items)] = Use.CALIBRATION
        fitted = CrossFit.of(method, evaluation.votes, members_q(evaluation), folds)
        _tell_of(fitted, f"{raw.source} on {evaluation.name}")
        fits.append((fitted, items))
        logits[has_item] = fitted.held_out[items[has_item]]
        covered |= has_item

    first_fit, first_items = fits[0]

    def whole() -> Calibrator:
        found = _with_origin(first_fit.whole, first, members, file, first_items)
        return replace(found, set_rule=first_fit.set_rule(coverage) if coverage else None)

    step = {"method": method, "on": list(map(_described, evaluations)), "folds": folds}
    if method == BY_ANNOTATOR:
        rows, logits = _for_each_vote(replace(raw, uses=raw.uses | uses), fits)
        return calibrated(members, rows, first.votes.labels, logits, step, rows.uses), whole
    if others := (~covered).sum():
        logger.info(
            f"The {others:,} rows with no gold item get the calibrator of all {first.name}."
        )
        logits[~covered] = first_fit.whole.logits(q[~covered], raw.offered[~covered])
        uses[~covered] = Use.CALIBRATION * whole().own_items.among(raw, q)[~covered]
    found = calibrated(members, raw, first.votes.labels, logits, step, uses)
    return (_with_label_sets(found, fits, coverage) if coverage else found), whole


def _equally_wide(evaluations: Sequence[Evaluation], file: Predictions) -> Sequence[Evaluation]:
    """With a label for every choice that any gold item or any row has."""
    if not any(own.votes.has_choices for own in evaluations):
        return evaluations
    if not all(own.votes.has_choices for own in evaluations):
        raise InputError("Only some of the gold sets are multiple choice. Calibrate those apart.")
    labels = max([file.labels, *(own.votes.labels for own in evaluations)], key=len)

    def widened(gold: Evaluation) -> Evaluation:
        room = [(0, 0), (0, 0), (0, len(labels) - len(gold.votes.labels))]
        recipes = {name: np.pad(q, room) for name, q in gold.recipes.items()}
        return replace(gold, votes=gold.votes.with_labels(labels), recipes=recipes)

    return list(map(widened, evaluations))


def _with_choices(file: Predictions, evaluations: Sequence[Evaluation]) -> Predictions:
    """Over the golds' labels, and with all that they know of each row's choices."""
    ranks = file.offered * UNRANKED if file.choice_ranks is None else file.choice_ranks
    file = replace(file, choice_ranks=ranks).over_choices(len(evaluations[0].votes.labels))
    for votes in (evaluation.votes for evaluation in evaluations):
        items, theirs = items_of(file, votes), votes.choice_ranks
        assert file.choice_ranks is not None and theirs is not None
        is_new = (items >= 0) & (file.choice_ranks[:, 0] == UNRANKED)
        file.choice_ranks[is_new] = theirs[items[is_new]]
    return file


def _with_label_sets(
    file: Predictions, fits: list[tuple[CrossFit, np.ndarray]], coverage: float
) -> Predictions:
    """Each fit comes with each row's item in its gold set. Other rows get the first one's rule."""
    sets = fits[0][0].set_rule(coverage).sets(file.probs) & file.offered
    for fitted, items in fits:
        sets[items >= 0] = fitted.label_sets(coverage)[items[items >= 0]]
    is_gold = np.any([items >= 0 for _, items in fits], axis=0)
    logger.info(
        f"Sets of {sets[is_gold].sum(axis=1).mean():.2f} labels on average should hold a random "
        f"person's vote at least {100 * coverage:g}% of the time, on items like the gold's."
    )
    return replace(file, label_sets=sets)


def _for_each_vote(
    file: Predictions, fits: list[tuple[CrossFit, np.ndarray]]
) -> tuple[Predictions, np.ndarray]:
    """The file's rows and their logits. Each fit comes with each row's item in its gold set."""
    parts, logits = [], []
    for fitted, items in fits:
        parts.append(who := Asked.of(file, fitted.votes))
        logits.append(fitted.tilted(items[who.rows], who.people))
    return Asked.together(parts).predictions(file), np.concatenate(logits)


def members_q(evaluation: Evaluation) -> np.ndarray:
    """`[items, members * labels]`, where each of the evaluation's recipes is one member."""
    return np.hstack([q for [q] in evaluation.recipes.values()])


def _with_origin(
    calibrator: Calibrator,
    evaluation: Evaluation,
    members: list[Predictions],
    file: Predictions,
    items: np.ndarray,
) -> Calibrator:
    """`file` holds the members' combined rows, and `items` each row's gold item or -1."""
    of_choices = {OF_CHOICES: True} if evaluation.votes.has_choices else {}
    rows = np.empty(len(evaluation.votes), int)
    rows[items[items >= 0]] = np.flatnonzero(items >= 0)
    return replace(
        calibrator,
        fitted_on=_described(evaluation) | {BY_ITEM: True} | of_choices,
        models=tuple(Identity.of(member.meta) for member in members),
        own_items=OwnItems.of(evaluation.votes, file, rows, members_q(evaluation)),
    )


def _described(evaluation: Evaluation) -> dict[str, Any]:
    return described_set(evaluation.name, len(evaluation.votes), evaluation.data)


def described_set(name: str, items: int, data: DataFile | None) -> dict[str, Any]:
    """A gold set, as a calibrator and calibrated predictions record it."""
    part = {"part": data.part} if data and data.part else {}
    return {"name": name, "items": items, "sha256": data.sha256 if data else None, **part}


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
