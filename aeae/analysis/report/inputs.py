"""The sets of votes that a report or an audit is given, and the files that it must not replace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from aeae.analysis.loading.inputs import Gold, Recipe, is_path
from aeae.corpora import locate
from aeae.formats import InputError
from aeae.formats.predictions import meta_path
from aeae.formats.scoreboard import split_model

NamedGold = tuple[str | None, Gold]
Golds = Gold | Sequence[Gold | NamedGold] | Mapping[str, Gold]
"""One set of votes, a list of them, or a dict by name. A list may hold `(name, set)` pairs too."""


def named_golds(golds: Golds) -> list[NamedGold]:
    """Each set, with the user's name for it or None."""
    if isinstance(golds, Mapping):
        golds = list(golds.items())
    if not isinstance(golds, list | tuple):
        return [(None, golds)]  # type: ignore[list-item]
    if not golds:
        raise InputError("Expected one or more sets of votes, as in {'mine': 'votes.csv'}.")
    if _is_row_of_counts(golds[0]):
        return [(None, golds)]
    return [gold if _is_named(gold) else (None, gold) for gold in golds]  # type: ignore[misc]


def _is_row_of_counts(value: object) -> bool:
    is_row = isinstance(value, list | tuple | np.ndarray)
    return is_row and all(isinstance(cell, int | float | np.number) for cell in value)  # type: ignore


def _is_named(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str | None)


def input_files(golds: Iterable[NamedGold], recipes: Iterable[Recipe]) -> list[Path]:
    seeds = [seed for own in recipes for seed in (own if isinstance(own, list | tuple) else [own])]
    predictions = [split_model(os.fspath(seed))[0] for seed in seeds if is_path(seed)]
    votes = [locate(os.fspath(gold)) for _, gold in golds if is_path(gold)]
    return [*votes, *predictions, *map(meta_path, predictions)]
