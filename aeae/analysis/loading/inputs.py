"""Votes and predictions from whatever a caller has: a path, a table, an array or our own types."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading.arrays import predictions_from_array, seeds_in, votes_from_array
from aeae.corpora import DataFile, read_corpus
from aeae.formats import Examples, InputError, Predictions, read_predictions
from aeae.formats.fields import FIELDS, IN_ANSWERS, ColumnNames, Columns
from aeae.formats.label_maps import mapped_votes
from aeae.formats.labels import LabelOrder
from aeae.formats.options import Reading
from aeae.formats.parsers import is_dataset, is_frame
from aeae.formats.reader import Purpose, read_examples, with_votes
from aeae.formats.values import bare
from aeae.system.warnings import keep

Gold = str | os.PathLike[str] | Examples | ArrayLike
"""A path, a corpus, a DataFrame, a dataset, what `read_votes` returns, or counts."""

Seed = str | os.PathLike[str] | Predictions | ArrayLike
"""One model: a path, a DataFrame, a dataset, what `read_predictions` returns, or probabilities."""

Recipe = Seed | Sequence[Seed]
"""One model, a list with one for each seed, or probabilities `[seeds, items, labels]`."""


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def as_votes(gold: Gold, reading: Reading, labels: LabelOrder) -> tuple[Examples, DataFile | None]:
    """`labels` is the predictions' order, which an array of counts takes too.

    Of the fields in `by`, the result has those that the gold has.
    """
    if is_path(gold):
        return read_corpus(os.fspath(gold), Purpose.SCORE, reading)
    of_a_table = reading.where or reading.layout or reading.bins or reading.annotators is not None
    if _has_records(gold, reading.columns) or (
        is_frame(gold) and (of_a_table or reading.by or _names_its_columns(gold))
    ):
        return read_examples(gold, Purpose.SCORE, reading), None
    if of_a_table:
        raise InputError(
            "`where`, `layout`, `bins` and `annotators` say how to read a file, and this gold is "
            "none."
        )
    votes = gold if isinstance(gold, Examples) else votes_from_array(gold, reading.labels or labels)
    keep(votes.warnings)
    votes = replace(votes, order=reading.order or (votes.order if votes is gold else None))
    if reading.map:
        votes = with_votes(mapped_votes(votes, reading.map, "the gold"), "the gold")
    return votes, None


def _names_its_columns(frame: Any) -> bool:
    """Then they may be people's as well as labels'. A pivot table names the axis of its numbers."""
    return frame.columns.name is not None or set(frame.columns) != set(range(frame.shape[1]))


def _has_records(value: Any, columns: ColumnNames) -> bool:
    """Whether to read it as a file is. A frame with only a number for each label is an array."""
    if not is_frame(value):
        return is_dataset(value)
    fields = {*FIELDS["uid"], *FIELDS["label"], *IN_ANSWERS["annotator"]}
    fields |= set(Columns.of(columns).as_mapping().values())
    if any(bare(str(name)) in fields for name in value.columns):
        return True
    try:
        np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return True
    return False


def as_seeds(
    recipe: Recipe, labels: LabelOrder = None, columns: ColumnNames = None
) -> list[Predictions]:
    """One `Predictions` for each seed."""
    given = seeds_in(recipe)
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
