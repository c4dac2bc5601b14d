"""Votes and predictions from whatever a caller has: a path, a table, an array or our own types."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from logging.handlers import BufferingHandler
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading.arrays import predictions_from_array, votes_from_array
from aeae.corpora import DataFile, read_corpus
from aeae.formats import Examples, InputError, Predictions, read_predictions
from aeae.formats.field_paths import bare
from aeae.formats.fields import FIELDS, ColumnNames, Columns
from aeae.formats.files.in_memory import InMemory, is_dataset, is_frame
from aeae.formats.gold import with_votes
from aeae.formats.label_maps import mapped_votes
from aeae.formats.labels import LabelOrder, label_order
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples
from aeae.system.errors import listed
from aeae.system.warnings import apart_from_results, keep, warn

logger = logging.getLogger(__name__)

Gold = str | os.PathLike[str] | Examples | ArrayLike
"""A path, a corpus, a DataFrame, a dataset, what `read_votes` returns, or counts."""

Seed = str | os.PathLike[str] | Predictions | ArrayLike
"""One model: a path, a DataFrame, a dataset, what `read_predictions` returns, or probabilities."""

Recipe = Seed | Sequence[Seed]
"""One model, a list with one for each seed, or probabilities `[seeds, items, labels]`."""


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def as_votes(gold: Gold, reading: Reading, labels: LabelOrder) -> tuple[Examples, DataFile | None]:
    """`labels` is the predictions' order, which the gold takes only if it cannot do without one."""
    read: Callable[[Reading], tuple[Examples, DataFile | None]]
    if is_path(gold):
        read = partial(read_corpus, os.fspath(gold), Purpose.SCORE)
    elif _has_records(gold, reading.columns) or (is_frame(gold) and (reading.where or reading.by)):
        read = partial(_read_in_memory, InMemory(gold))
    else:
        return _as_given(gold, reading, labels), None
    if reading.labels is not None or labels is None:
        return read(reading)
    with suppress(InputError):
        with _holding_messages() as held:
            votes, data = read(reading)
        if set(votes.labels) <= set(reading.likely_labels):
            for record in held:
                (warn if record.levelno == logging.WARNING else logger.info)(record.getMessage())
            return votes, data
    votes, data = read(replace(reading, labels=labels))
    warn(
        f"{gold if is_path(gold) else 'The gold'} is read with --labels too, as "
        f"{listed(label_order(labels) or ())}. If its order is another, give --gold-labels."
    )
    return replace(votes, order=None), data


def _read_in_memory(source: InMemory, reading: Reading) -> tuple[Examples, None]:
    return read_examples(source, Purpose.SCORE, reading), None


def _as_given(gold: object, reading: Reading, labels: LabelOrder) -> Examples:
    if reading.where:
        raise InputError("`where` chooses rows of a file, and this gold is none.")
    votes = gold if isinstance(gold, Examples) else votes_from_array(gold, reading.labels or labels)
    keep(votes.warnings)
    if absent := [name for name in reading.by if name not in votes.fields]:
        raise InputError(
            f"The gold has no field {listed(absent)} to score by. Give a file or a DataFrame, "
            "or give `by` to read_votes too."
        )
    own_order = votes.order if isinstance(gold, Examples) else None
    votes = replace(votes, order=label_order(reading.labels) or own_order)
    if reading.map:
        return with_votes(mapped_votes(votes, reading.map, "the gold"), "the gold")
    return votes


def _has_records(value: Any, columns: ColumnNames) -> bool:
    """Whether to read it as a file is. A frame with only a number for each label is an array."""
    if not is_frame(value):
        return is_dataset(value)
    fields = {*FIELDS["uid"], *FIELDS["label"], *Columns.of(columns).own}
    if any(bare(str(name)) in fields for name in value.columns):
        return True
    try:
        np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return True
    return False


@contextmanager
def _holding_messages() -> Iterator[list[logging.LogRecord]]:
    """What the reader says in this block is gathered, and not shown."""
    reader, held = logging.getLogger("aeae.formats"), BufferingHandler(sys.maxsize)
    reader.addHandler(held)
    reader.propagate = False
    try:
        with apart_from_results():
            yield held.buffer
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
    if not any(is_path(seed) or isinstance(seed, Predictions) or _is_table(seed) for seed in given):
        return predictions_from_array(recipe, labels)
    return [_as_seed(seed, labels, columns) for seed in given]


def _is_table(value: object) -> bool:
    return hasattr(value, "columns") or is_dataset(value)


def _as_seed(seed: object, labels: LabelOrder, columns: ColumnNames) -> Predictions:
    if isinstance(seed, Predictions):
        keep(seed.warnings)
        return seed
    if is_path(seed) or _has_records(seed, columns):
        return read_predictions(seed, labels, columns).with_attrs_of(seed)
    [only, *more] = predictions_from_array(seed, labels)
    if more:
        raise InputError("Among a recipe's seeds, an array must be [items, labels].")
    return only.with_attrs_of(seed)
