"""What the verbs take, and the checks that they make before any work is done."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading.inputs import is_path
from aeae.corpora import locate
from aeae.formats import ReadingOptions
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


def check_outputs(
    outputs: Iterable[File | None], golds: Iterable[object], predictions: Iterable[object]
) -> None:
    """That none is an input, an input's meta file, or another of the outputs."""
    if not (paths := [Path(output) for output in outputs if output is not None]):
        return
    taken = [locate(os.fspath(gold)) for gold in golds if is_path(gold)]
    for source in filter(is_path, predictions):
        file = split_model(os.fspath(source))[0]
        taken += [file, meta_path(file)]
    for path in paths:
        check_output(path, taken)
        taken += [path, meta_path(path)]
