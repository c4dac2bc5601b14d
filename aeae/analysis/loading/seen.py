"""Whether the model behind a prediction file has seen a gold set's votes, as its meta tells."""

from collections.abc import Iterator
from typing import Any

from aeae.corpora import DataFile
from aeae.corpora.provenance import ONLY_WHERE, part_of
from aeae.formats.filters import exclude_each_other

Meta = dict[str, Any]
_SeenSet = tuple[object, str | None]


def calibrated_on(meta: Meta, data: DataFile | None) -> bool:
    """Without cross-fitting."""
    return any(not step["folds"] for step in _steps_on(meta, data))


def cross_fitted_on(meta: Meta, data: DataFile | None) -> bool:
    return any(step["folds"] for step in _steps_on(meta, data))


def cross_fitted_twice(meta: Meta, data: DataFile | None) -> bool:
    return any(step.get("second_fit") for step in _steps_on(meta, data))


def trained_on(meta: Meta, data: DataFile | None, items: int) -> bool:
    """Not if training left out as many rows as the `items` that are scored, as a study does.

    Each run behind a cross-fitted file had to leave out only its own `fold`.
    """
    return any(
        not (type(out := one.get("left_out")) is int and out >= (1 if "fold" in one else items))
        for one in _sources(meta)
        if "teacher" not in one and _is_the_same(*_set_of(one), data)
    )


def taught_from(meta: Meta, data: DataFile | None) -> bool:
    """By a teacher that had seen the votes."""
    return any(has_seen(teacher, data) for teacher in _teachers(meta))


def has_seen(meta: Meta, data: DataFile | None) -> bool:
    """Any of the votes, in any way."""
    return any(_is_the_same(sha256, part, data) for sha256, part in sets_seen(meta))


def sets_seen(meta: Meta) -> Iterator[_SeenSet]:
    """The checksum of each file whose votes reached the model in any way, and the part that did."""
    for step in meta.get("calibrators", []):
        yield from _sets_of(step)
    yield from (_set_of(one) for one in _sources(meta) if "teacher" not in one)
    for teacher in _teachers(meta):
        yield from sets_seen(teacher)


def _sets_of(step: dict[str, Any]) -> Iterator[_SeenSet]:
    return ((one.get("sha256"), one.get("part")) for one in step["on"])


def _set_of(source: dict[str, Any]) -> _SeenSet:
    return source.get("sha256"), part_of(str(source.get("status")))


def _teachers(meta: Meta) -> list[Meta]:
    return [one["teacher"] for one in _sources(meta) if isinstance(one.get("teacher"), dict)]


def _sources(meta: Meta) -> list[dict[str, Any]]:
    """A user may write their own, in any shape."""
    sources = meta.get("training_data")
    return [one for one in sources if isinstance(one, dict)] if isinstance(sources, list) else []


def _steps_on(meta: Meta, data: DataFile | None) -> list[dict[str, Any]]:
    return [
        step
        for step in meta.get("calibrators", [])
        if any(_is_the_same(sha256, part, data) for sha256, part in _sets_of(step))
    ]


def _is_the_same(sha256: object, part: str | None, data: DataFile | None) -> bool:
    """Two parts of a file are apart only if their conditions exclude each other."""
    if data is None or sha256 != data.sha256:
        return False
    conditions = [str(one).removeprefix(ONLY_WHERE) for one in (part, data.part) if one]
    return len(conditions) < 2 or not exclude_each_other(*conditions)
