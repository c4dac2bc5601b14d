"""The verbs `calibrate` and `ensemble`, and their parts `cross_fit` and `fit_calibrator`."""

from __future__ import annotations  # so that help() shows the types by their names

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from aeae.analysis import loading
from aeae.analysis.arguments import (
    File,
    LoadOptions,
    as_list,
    check_keywords,
    check_outputs,
    input_files,
    is_several,
)
from aeae.analysis.calibration.calibrator import Calibrator
from aeae.analysis.calibration.fitting import cross_fit_each, fit_whole
from aeae.analysis.calibration.members import check_number, combined, combined_meta, read_members
from aeae.analysis.calibration.methods import STACK
from aeae.analysis.loading import Gold, Recipe
from aeae.analysis.loading.inputs import for_all_files
from aeae.analysis.loading.models import VoteSet
from aeae.data.folds import FOLDS
from aeae.formats import InputError, Predictions, write_predictions
from aeae.formats.fields import Columns
from aeae.formats.predictions import BY_ANNOTATOR
from aeae.system.warnings import gathering

logger = logging.getLogger(__name__)


def calibrate(
    predictions: Recipe,
    *,
    output: File | Sequence[File] | None = None,
    method: str | None = None,
    gold: Gold | Sequence[Gold] | None = None,
    load: File | Calibrator | Sequence[File | Calibrator] | None = None,
    folds: int | None = None,
    save: File | Sequence[File] | None = None,
    coverage: float | None = None,
    **options: Unpack[LoadOptions],
) -> Predictions | list[Predictions]:
    """Calibrate by a `method` that is cross-fitted on `gold`, or by the calibrator to `load`.

    Each of several gold sets is calibrated by itself, and a row in none gets the first one's fit.
    So is each of a list of seeds, which gives a list, and takes as many files for `output` and
    `save`. With `allow_missing`, a gold item that any seed lacks is left out for all. The `folds`
    depend only on ids and groups. `save` gets the fit to all the gold.

    A `temperature` lies between 0.001 and 1,000. `dirichlet` and `matrix` minimise the KL summed
    over the items, plus half the squared distance of the weights and bias from the best
    temperature's.

    With `coverage`, each row gets a set of labels that holds a random person's vote so often, each
    item weighing the same. With under nine items at 0.9, every set has every label.

    The method `annotator` gives a row for each vote. Its saved calibrator gives one for each item
    and each person whom it knows, up to two million. Beside that, `gold` only says who was asked
    about each item, and a stranger is tilted by their traits alone.

    `analysis.load` explains the other arguments.
    """
    seeds, golds, saved = as_list(predictions), as_list(gold), as_list(load)
    outputs, saves = as_list(output), as_list(save)
    if not seeds or not (golds or saved):
        raise InputError("Give predictions, and --gold to fit a calibrator to or one to --load.")
    if saved and method:
        raise InputError("--load takes no --method.")
    if not (saved or method):
        raise InputError("Choose --method temperature, dirichlet, matrix or annotator.")
    if coverage is not None and (method in (None, BY_ANNOTATOR) or not 0 < coverage < 1):
        raise InputError(
            "--coverage is between 0 and 1, as in 0.9, and needs --method temperature, dirichlet "
            "or matrix. A saved calibrator keeps its own."
        )
    for flag, files in (("-o", outputs), ("--save", saves)):
        if len(files) not in (0, len(seeds)):
            raise InputError(
                f"Each of the {len(seeds)} seeds is calibrated by itself, so {flag} takes as many "
                f"files; found {len(files)}."
            )
    if len(saved) not in (0, 1, len(seeds)):
        raise InputError(f"--load takes one calibrator, or one for each seed; found {len(saved)}.")
    options = _checked(options, seeds, golds, saved, outputs, saves)
    with gathering() as warnings:
        models = [read_members(seed, options) for seed in seeds]
        if method:
            results = _cross_fitted(models, golds, method, folds, saves, options, coverage)
        else:
            results = _applied(models, saved, golds, options)
    written = _written(results, outputs, warnings)
    return written if is_several(predictions) else written[0]


def ensemble(
    members: Recipe,
    *,
    output: File | None = None,
    gold: Gold | Sequence[Gold] | None = None,
    load: File | Calibrator | None = None,
    folds: int | None = None,
    save: File | None = None,
    **options: Unpack[LoadOptions],
) -> Predictions:
    """The members' mean, or a stack of them that is cross-fitted on `gold` or is there to `load`.

    They must cover the same ids, and rows come in the order of the first. The other arguments are
    those of `calibrate`.

    A stack is pulled towards the mean of the members' logits, each at its best temperature, as
    strongly as cross-validation inside the training folds finds best. For multiple choice it has
    one weight for each member. A saved stack takes its models in any order, if their files tell
    them apart.
    """
    golds, saved, outputs, saves = map(as_list, (gold, load, output, save))
    if folds is not None and not golds:
        raise InputError("--folds needs --gold.")
    options = _checked(options, as_list(members), golds, saved, outputs, saves)
    with gathering() as warnings:
        read = read_members(members, options, are_all_inputs=not golds)
        if saved:
            results = _applied([read], saved, golds, options)
        elif golds:
            results = _cross_fitted([read], golds, STACK, folds, saves, options)
        else:
            mean = np.mean([member.probs for member in read], axis=0)
            meta = combined_meta(read, "mean")
            results = [replace(combined(read), probs=mean, logits=None, meta=meta)]
    return _written(results, outputs, warnings)[0]


def cross_fit(
    gold: Gold, predictions: Recipe, method: str, folds: int = FOLDS, **options: Unpack[LoadOptions]
) -> Predictions:
    """Calibrate every row, so that no item's group has helped to fit its own calibrator.

    A row with no gold item gets the calibrator of all the items. `load` explains the arguments.
    The method `stack` takes a list of models' predictions.
    """
    members, votes = _one_model(gold, predictions, method, options)
    return cross_fit_each(members, [votes], method, folds)[0]


def fit_calibrator(
    gold: Gold, predictions: Recipe, method: str, **options: Unpack[LoadOptions]
) -> Calibrator:
    """Fit to all the gold items, for use on others. The arguments are those of `cross_fit`."""
    return fit_whole(*_one_model(gold, predictions, method, options), method)


def _one_model(
    gold: Gold, predictions: Recipe, method: str, options: LoadOptions
) -> tuple[list[Predictions], VoteSet]:
    options = _for_all_files(options)
    members = read_members(predictions, options)
    check_number(members, method)
    return members, _read_gold(gold, [members], options)


def _for_all_files(options: LoadOptions) -> LoadOptions:
    check_keywords(options)
    return for_all_files(options)


def _checked(
    options: LoadOptions,
    predictions: list[Recipe],
    golds: list[Gold],
    saved: list[File | Calibrator],
    outputs: list[File],
    saves: list[File],
) -> LoadOptions:
    if saved and (saves or len(golds) > 1):
        raise InputError("--load takes no --save, and one --gold at most.")
    if not golds and (saves or options.get("where") or options.get("gold_map")):
        raise InputError("--save, --where and --gold-map need --gold. --load takes none of them.")
    if saves and len(golds) > 1:
        raise InputError("--save takes a single --gold.")
    check_outputs(outputs + saves, input_files(golds, [*predictions, *saved], options))
    return _for_all_files(options)


def _read_gold(gold: Gold, models: list[list[Predictions]], options: LoadOptions) -> VoteSet:
    """The items that every model covers. Each member is checked as a recipe, and as no seed."""
    members = [member for model in models for member in model]
    recipes = {f"model {number}": member for number, member in enumerate(members, 1)}
    # The members are mapped already, and nothing is scored yet.
    options = {**options, "map": None, "allow_seen": True}
    joined = loading.load(gold, recipes, **options)
    if joined.votes.asked is not None:
        raise InputError("A calibrator takes one distribution an item, and so no multi_label.")
    return VoteSet(joined.name, joined.votes, joined.data)


def _cross_fitted(
    models: list[list[Predictions]],
    golds: list[Gold],
    method: str,
    folds: int | None,
    saves: list[File],
    options: LoadOptions,
    coverage: float | None = None,
) -> list[Predictions]:
    """A model is its members: one, or those of a stack. Nothing is saved until all are fitted."""
    sets = [_read_gold(gold, models, options) for gold in golds]
    folds = FOLDS if folds is None else folds
    fits = [cross_fit_each(members, sets, method, folds, coverage) for members in models]
    calibrators = [whole() for _, whole in fits] if saves else []
    for save, calibrator in zip(saves, calibrators, strict=True):
        calibrator.save(save)
    return [predictions for predictions, _ in fits]


def _applied(
    models: list[list[Predictions]],
    saved: list[File | Calibrator],
    golds: list[Gold],
    options: LoadOptions,
) -> list[Predictions]:
    """There is one calibrator for all the models, or one for each. A gold says who was asked."""
    calibrators = [own if isinstance(own, Calibrator) else Calibrator.load(own) for own in saved]
    if golds and not all(own.tilts for own in calibrators):
        raise InputError("Give --gold or --load, and not both.")
    votes = _read_gold(golds[0], models, options).votes if golds else None
    Columns.of(options.get("columns")).check_all_seen()
    results = []
    for at, members in enumerate(models):
        source, calibrator = saved[at % len(saved)], calibrators[at % len(saved)]
        if calibrator.method == "temperature" and source is not calibrator:
            temperature = f"temperature {calibrator.temperature:.4g}"
            logger.info(f"{members[0].source}: {temperature}, from {source}.")
        results.append(calibrator.apply(members, votes=votes))
    return results


def _written(
    results: list[Predictions], outputs: list[File], warnings: list[str]
) -> list[Predictions]:
    for output, predictions in zip(outputs, results, strict=False):
        write_predictions(predictions, Path(output))
        logger.info(f"Wrote {len(predictions):,} predictions to {output}")
    return [replace(predictions, warnings=tuple(warnings)) for predictions in results]
