"""The sets of votes that a report or an audit is given, and the files that it must not replace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from aeae.analysis.arguments import as_list
from aeae.analysis.loading.inputs import Gold, Recipe, is_path
from aeae.corpora import locate
from aeae.formats import InputError, ReadingOptions
from aeae.formats.files import split_model
from aeae.formats.predictions import meta_path

NamedGold = tuple[str | None, Gold]
Golds = Gold | Sequence[Gold | NamedGold] | Mapping[str, Gold]
"""One set of votes, a list of them, or a dict by name. A list may hold `(name, set)` pairs too."""


def named_golds(golds: Golds) -> list[NamedGold]:
    """Each set, with the user's name for it or None."""

    def is_named(gold: object) -> bool:
        return isinstance(gold, tuple) and len(gold) == 2 and isinstance(gold[0], str | None)

    given: Any = list(golds.items()) if isinstance(golds, Mapping) else golds
    if not (isinstance(given, list | tuple) and any(map(is_named, given))):
        given = as_list(given)
    if not given:
        raise InputError("Expected one or more sets of votes, as in {'mine': 'votes.csv'}.")
    return [gold if is_named(gold) else (None, gold) for gold in given]


def input_files(
    golds: Iterable[NamedGold], recipes: Iterable[Recipe | None], options: ReadingOptions
) -> list[Path]:
    seeds = [seed for recipe in recipes for seed in as_list(recipe)]
    predictions = [split_model(os.fspath(seed))[0] for seed in seeds if is_path(seed)]
    votes = [locate(os.fspath(gold)) for _, gold in golds if is_path(gold)]
    traits = [Path(file) for file in [options.get("annotators")] if is_path(file)]
    return [*votes, *traits, *predictions, *map(meta_path, predictions)]
