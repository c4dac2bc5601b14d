"""How many of a gold set's items the model behind a prediction file has seen.

Its rows say so. Where they cannot, as in a file from an earlier release or another tool, its meta
may still show that the model learnt from this very file.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from aeae.analysis.loading.shared_votes import shares_votes
from aeae.corpora import DataFile
from aeae.corpora.provenance import ONLY_WHERE, part_of
from aeae.formats import Examples, Predictions
from aeae.formats.filters import exclude_each_other
from aeae.formats.seen import BY_ITEM, SeenCount, Use
from aeae.formats.text_hashes import unpacked

Meta = dict[str, Any]


def count_seen(
    file: Predictions, rows: np.ndarray, votes: Examples, data: DataFile | None
) -> SeenCount:
    """`rows` gives each item's row in the file. An item whose row is -1 is not counted."""
    known = rows >= 0
    uses = file.uses[rows[known]]
    for step in file.meta.get("calibrators", []):
        if "texts" in step:  # the rows had none, so they could not be marked
            uses[np.isin(votes.text_hashes[known], unpacked(step["texts"]))] |= Use.CALIBRATION
    if len(made := np.flatnonzero(uses & Use.AGGREGATION)):
        items = np.flatnonzero(known)[made]
        uses[made] |= Use.CALIBRATION * shares_votes(file, rows[items], votes.take(items))
    count = SeenCount.of(uses)
    by_file = round(max(_shares_learnt(file.meta, data, count.items), default=0) * count.items)
    return replace(count, learnt=max(count.learnt, by_file))


def cross_fitted_on(meta: Meta, data: DataFile | None) -> bool:
    return any(step["folds"] for step, _ in _steps_on(meta, data))


def has_seen(meta: Meta, data: DataFile | None) -> bool:
    """Any of the file's votes, in any way."""
    return (
        any(_steps_on(meta, data))
        or any(_sources_on(meta, data))
        or any(has_seen(teacher, data) for teacher in _teachers(meta))
    )


def _shares_learnt(meta: Meta, data: DataFile | None, items: int) -> Iterator[float]:
    """By each file whose items were not recorded. A teacher's record is not passed on."""
    for step, gold in _steps_on(meta, data):
        if (not step["folds"] or step.get("second_fit")) and not gold.get(BY_ITEM):
            yield 1
    for source in _sources_on(meta, data):
        if not source.get(BY_ITEM):
            yield _share_trained_on(source, items)
    for teacher in _teachers(meta):
        yield any(_steps_on(teacher, data))
        yield from (_share_trained_on(source, items) for source in _sources_on(teacher, data))
        yield any(has_seen(earlier, data) for earlier in _teachers(teacher))


def _share_trained_on(source: Meta, items: int) -> float:
    """None of them if training left out as many rows as the `items` that are scored, as a study
    does. Each run behind a cross-fitted file had to leave out only its own `fold`."""
    try:
        if source.get("left_out", 0) >= (1 if "fold" in source else items):
            return 0
        return min(source["used"] / source["rows"], 1)
    except (KeyError, TypeError, ZeroDivisionError):
        return 1


def _teachers(meta: Meta) -> list[Meta]:
    return [one["teacher"] for one in _sources(meta) if isinstance(one.get("teacher"), dict)]


def _sources(meta: Meta) -> list[Meta]:
    """A user may write their own, in any shape."""
    sources = meta.get("training_data")
    return [one for one in sources if isinstance(one, dict)] if isinstance(sources, list) else []


def _sources_on(meta: Meta, data: DataFile | None) -> Iterator[Meta]:
    """The training data that is this file, with its own votes as the targets."""
    for source in _sources(meta):
        part = part_of(str(source.get("status")))
        if "teacher" not in source and _is_the_same(source.get("sha256"), part, data):
            yield source


def _steps_on(meta: Meta, data: DataFile | None) -> Iterator[tuple[Meta, Meta]]:
    """The calibrators that were fitted to this file, each with its account of the file."""
    for step in meta.get("calibrators", []):
        for gold in step["on"]:
            if _is_the_same(gold.get("sha256"), gold.get("part"), data):
                yield step, gold


def _is_the_same(sha256: object, part: str | None, data: DataFile | None) -> bool:
    """Two parts of a file are apart only if their conditions exclude each other."""
    if data is None or sha256 != data.sha256:
        return False
    conditions = [str(one).removeprefix(ONLY_WHERE) for one in (part, data.part) if one]
    return len(conditions) < 2 or not exclude_each_other(*conditions)
