"""Votes and predictions from whatever a caller has: a path, a corpus, an array or our own types."""

import os
from typing import Any

from aeae.analysis.arrays import predictions_from_array, votes_from_array
from aeae.corpora import DataFile, describe, locate
from aeae.formats import InputError, Predictions, Votes, read_predictions, read_votes
from aeae.formats.columns import ColumnNames
from aeae.formats.labels import LabelOrder


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def as_votes(
    gold: Any, labels: LabelOrder = None, columns: ColumnNames = None
) -> tuple[Votes, DataFile | None]:
    if isinstance(gold, Votes):
        return gold, None
    if not is_path(gold):
        return votes_from_array(gold, labels), None
    path = locate(gold)
    votes = read_votes(path, labels, columns)
    return votes, describe(path, len(votes))


def as_seeds(
    recipe: Any,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    uids: list[str] | None = None,
) -> list[Predictions]:
    """One `Predictions` for each seed. An array's rows are those of `uids`."""
    given = list(recipe) if isinstance(recipe, list | tuple) else [recipe]
    if not given:
        raise InputError("A recipe needs at least one prediction file.")
    if holds_arrays(recipe):
        return predictions_from_array(recipe, labels, uids)
    return [read_predictions(seed, labels, columns) if is_path(seed) else seed for seed in given]


def holds_arrays(recipe: Any) -> bool:
    given = recipe if isinstance(recipe, list | tuple) else [recipe]
    return not all(is_path(seed) or isinstance(seed, Predictions) for seed in given)
