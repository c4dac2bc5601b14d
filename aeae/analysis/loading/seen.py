"""Whether the model behind a prediction file has seen a gold set's votes, as its meta tells."""

import math
from typing import Any

from aeae.corpora import DataFile
from aeae.corpora.provenance import part_of

Meta = dict[str, Any]


def calibrated_on(meta: Meta, data: DataFile | None) -> bool:
    """Without cross-fitting."""
    return any(not step["folds"] for step in _steps_on(meta, data))


def cross_fitted_on(meta: Meta, data: DataFile | None) -> bool:
    return any(step["folds"] for step in _steps_on(meta, data))


def cross_fitted_twice(meta: Meta, data: DataFile | None) -> bool:
    return any(step.get("second_fit") for step in _steps_on(meta, data))


def trained_on(meta: Meta, data: DataFile | None, items: float) -> bool:
    """Not if training left out as many rows as the `items` that are scored, as a study does."""
    return any(
        _is_the_same(one.get("sha256"), part_of(str(one.get("status"))), data)
        for one in _sources(meta)
        if "teacher" not in one and not (type(out := one.get("left_out")) is int and out >= items)
    )


def taught_from(meta: Meta, data: DataFile | None) -> bool:
    """By a teacher that had seen the votes."""
    teachers = (one.get("teacher") for one in _sources(meta))
    return any(has_seen(one, data) for one in teachers if isinstance(one, dict))


def has_seen(meta: Meta, data: DataFile | None) -> bool:
    """Any of the votes, in any way."""
    return (
        bool(_steps_on(meta, data)) or trained_on(meta, data, math.inf) or taught_from(meta, data)
    )


def _sources(meta: Meta) -> list[dict[str, Any]]:
    """A user may write their own, in any shape."""
    sources = meta.get("training_data")
    return [one for one in sources if isinstance(one, dict)] if isinstance(sources, list) else []


def _steps_on(meta: Meta, data: DataFile | None) -> list[dict[str, Any]]:
    return [
        step
        for step in meta.get("calibrators", [])
        if any(_is_the_same(one.get("sha256"), one.get("part"), data) for one in step["on"])
    ]


def _is_the_same(sha256: object, part: str | None, data: DataFile | None) -> bool:
    """Two parts of a file that were chosen by different conditions are taken to be apart."""
    return data is not None and sha256 == data.sha256 and len({part, data.part} - {None}) < 2
