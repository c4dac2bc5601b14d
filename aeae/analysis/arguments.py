"""What the verbs take, and the checks that they make before any work is done."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading.inputs import Gold, is_path
from aeae.corpora import locate
from aeae.formats import InputError, ReadingOptions
from aeae.formats.files import split_model
from aeae.formats.predictions import meta_path
from aeae.system.errors import listed
from aeae.system.names import named_after
from aeae.system.output import check_output

File = str | os.PathLike[str]


class LoadOptions(ReadingOptions, total=False):
    """The keywords that `load` explains."""

    groups: ArrayLike | None
    allow_missing: bool
    allow_seen: bool
    name: str | None


def check_keywords(options: Mapping[str, object]) -> None:
    """A misspelt `where` would otherwise be passed over, and every row would be scored."""
    if unknown := [key for key in options if key not in LoadOptions.__annotations__]:
        raise TypeError(f"Unexpected keyword argument: {listed(unknown)}")


def is_several(given: Any) -> bool:
    """Whether it is a list of files or tables, and not the rows of one array."""
    if isinstance(given, list | tuple):
        first = next(iter(given), None)
        return not (isinstance(first, list | tuple | np.ndarray) and np.ndim(first[:1]) == 1)
    return isinstance(given, np.ndarray) and given.ndim == 3


def as_list(given: Any) -> list[Any]:
    """Of an argument that may be one file or table, several, or None."""
    if given is None:
        return []
    return list(given) if is_several(given) else [given]


def model_name(predictions: object) -> str:
    first = next(iter(as_list(predictions)), None)
    return named_after(os.fspath(first)) if is_path(first) else "model"


def input_files(
    golds: Iterable[object], predictions: Iterable[object], options: Mapping[str, object]
) -> list[Path]:
    """Those that a verb reads, with the predictions' meta files. No output may replace one."""
    files = [split_model(source)[0] for source in predictions if is_path(source)]
    votes = [locate(os.fspath(gold)) for gold in golds if is_path(gold)]
    traits = [Path(file) for file in [options.get("annotators")] if is_path(file)]
    return [*votes, *traits, *files, *map(meta_path, files)]


def check_outputs(outputs: Iterable[File | None], inputs: list[Path]) -> None:
    """That none is an input, or another of the outputs."""
    for path in (Path(output) for output in outputs if output is not None):
        check_output(path, inputs)
        inputs = [*inputs, path, meta_path(path)]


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
