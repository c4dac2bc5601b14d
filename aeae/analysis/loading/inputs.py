"""Votes and predictions from whatever a caller has: a path, a corpus, an array or our own types."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from logging.handlers import BufferingHandler
from typing import TypeGuard

from numpy.typing import ArrayLike

from aeae.analysis.loading.arrays import predictions_from_array, votes_from_array
from aeae.corpora import DataFile, read_corpus
from aeae.formats import Examples, InputError, Predictions, read_predictions
from aeae.formats.columns import ColumnNames
from aeae.formats.errors import listed
from aeae.formats.gold import with_votes
from aeae.formats.label_maps import mapped_votes
from aeae.formats.labels import LabelOrder, label_order
from aeae.formats.options import Reading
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


def as_votes(gold: Gold, reading: Reading, labels: LabelOrder) -> tuple[Examples, DataFile | None]:
    """`labels` is the predictions' order, which the gold takes only if it cannot do without one."""
    if not is_path(gold):
        if reading.where:
            raise InputError("`where` chooses rows of a file, and this gold is none.")
        if not isinstance(gold, Examples):
            gold = votes_from_array(gold, reading.labels or labels)
        if reading.map:
            gold = with_votes(mapped_votes(gold, reading.map, "the gold"), "the gold")
        return gold, None
    read = partial(read_corpus, os.fspath(gold), Purpose.SCORE)
    if reading.labels is not None or labels is None:
        return read(reading)
    with suppress(InputError), _holding_messages() as release:
        votes, data = read(reading)
        if set(votes.labels) <= set(reading.likely_labels):
            release()
            return votes, data
    votes, data = read(replace(reading, labels=labels))
    logger.warning(
        f"{gold} is read with --labels too, as {listed(label_order(labels) or ())}. "
        "If its order is another, give --gold-labels."
    )
    return votes, data


@contextmanager
def _holding_messages() -> Iterator[Callable[[], None]]:
    """What the reader says in this block is shown only if the function that it gives is called."""
    reader, held = logging.getLogger("aeae.formats"), BufferingHandler(sys.maxsize)

    def release() -> None:
        for record in held.buffer:
            logging.getLogger("aeae").handle(record)

    reader.addHandler(held)
    reader.propagate = False
    try:
        yield release
    finally:
        reader.removeHandler(held)
        reader.propagate = True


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
