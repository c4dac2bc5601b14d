"""Votes and predictions from whatever a caller has: a path, a corpus, an array or our own types."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TypeGuard

from numpy.typing import ArrayLike

from aeae.analysis.loading.arrays import predictions_from_array, votes_from_array
from aeae.corpora import DataFile, read_corpus
from aeae.formats import Examples, InputError, Predictions, read_predictions
from aeae.formats.columns import ColumnNames
from aeae.formats.errors import listed
from aeae.formats.labels import LabelOrder, label_order
from aeae.formats.reader import Purpose

logger = logging.getLogger(__name__)

Gold = str | os.PathLike[str] | Examples | ArrayLike
"""A path, a corpus, what `read_votes` returns, or counts `[items, labels]`."""

Seed = str | os.PathLike[str] | Predictions | ArrayLike
"""One model: a path, what `read_predictions` returns, or probabilities `[items, labels]`."""

Recipe = Seed | Sequence[Seed]
"""One model, a list with one for each seed, or probabilities `[seeds, items, labels]`."""


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def as_votes(
    gold: Gold, own: LabelOrder, labels: LabelOrder, columns: ColumnNames, predicted: Sequence[str]
) -> tuple[Examples, DataFile | None]:
    """A file's label order is its `own`. `labels` stands in only if it cannot do without one."""
    if isinstance(gold, Examples):
        return gold, None
    if not is_path(gold):
        return votes_from_array(gold, own or labels), None
    read = partial(read_corpus, os.fspath(gold), Purpose.SCORE, columns=columns)
    if own is not None or labels is None:
        return read(labels=own)
    with suppress(InputError):
        votes, data = read()
        if set(votes.labels) <= set(predicted):
            return votes, data
    votes, data = read(labels=labels)
    logger.warning(
        f"{gold} is read with --labels too, as {listed(label_order(labels) or ())}. "
        "If its order is another, give --gold-labels."
    )
    return votes, data


def as_seeds(
    recipe: Recipe, labels: LabelOrder = None, columns: ColumnNames = None
) -> list[Predictions]:
    """One `Predictions` for each seed."""
    given = list(recipe) if isinstance(recipe, list | tuple) else [recipe]
    if not given:
        raise InputError("A recipe needs at least one prediction file.")
    if not any(is_path(seed) or isinstance(seed, Predictions) or _is_frame(seed) for seed in given):
        return predictions_from_array(recipe, labels)
    return [_as_seed(seed, labels, columns) for seed in given]


def _is_frame(value: object) -> bool:
    return hasattr(value, "columns")


def _as_seed(seed: object, labels: LabelOrder, columns: ColumnNames) -> Predictions:
    if isinstance(seed, Predictions):
        return seed
    if is_path(seed):
        return read_predictions(os.fspath(seed), labels, columns)
    [only, *more] = predictions_from_array(seed, labels)
    if more:
        raise InputError("Among a recipe's seeds, an array must be [items, labels].")
    return only
