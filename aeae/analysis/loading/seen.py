"""How many of a gold set's items the model behind a prediction file has seen.

Its rows say so. Where they cannot, as in a file from an earlier release or another tool, its meta
may still show that the model learnt from this very file.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from aeae.corpora import DataFile
from aeae.corpora.provenance import ONLY_WHERE, part_of
from aeae.formats import Examples, Predictions
from aeae.formats.filters import exclude_each_other
from aeae.formats.seen import BY_ITEM, MOST_SEEN, SeenCount, Use
from aeae.formats.text_hashes import unpacked
from aeae.system.warnings import warn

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
    made = np.flatnonzero(known & (file.uses[rows] & Use.AGGREGATION > 0))
    if len(made) and _is_made_from(file, rows[made], votes, made):
        uses[uses & Use.AGGREGATION > 0] |= Use.CALIBRATION
    count = SeenCount.of(uses)
    by_file = round(max(_shares_learnt(file.meta, data, count.items), default=0) * count.items)
    return replace(count, learnt=max(count.learnt, by_file))


def _is_made_from(file: Predictions, rows: np.ndarray, votes: Examples, items: np.ndarray) -> bool:
    """Whether the votes behind an aggregate's `rows` are, or overlap with, those of the `items`.

    Other people's votes seldom hold all of an item's own. So count the items where neither side
    holds the other, and compare that with the same votes dealt out at random.
    """
    if file.from_votes is None or not votes.has_totals or not set(file.labels) <= set(votes.labels):
        return True  # nothing shows that they are others
    ours, theirs = votes.counts[items], np.zeros((len(items), len(votes.labels)), int)
    theirs[:, [votes.labels.index(label) for label in file.labels]] = file.from_votes[rows]
    apart = _neither_holds_the_other(ours, theirs)
    if theirs.sum() <= MOST_SEEN * ours.sum():
        if not apart:
            warn(
                f"The few votes behind {file.source} may be among the gold's. If so, results are a "
                "little optimistic."
            )
        return False
    dealt = _dealt(ours + theirs, ours.sum(axis=1))
    by_chance = _neither_holds_the_other(dealt, ours + theirs - dealt)
    return not apart or by_chance - apart > 4 * np.sqrt(by_chance + apart)


def _neither_holds_the_other(ours: np.ndarray, theirs: np.ndarray) -> int:
    return int(((ours > theirs).any(axis=1) & (ours < theirs).any(axis=1)).sum())


def _dealt(counts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """So many of each item's votes, drawn without replacement."""
    rng, drawn, left = np.random.default_rng(0), np.zeros_like(counts), counts.sum(axis=1)
    for label, own in enumerate(counts.T):
        left = left - own
        drawn[:, label] = rng.hypergeometric(own, left, wanted)
        wanted = wanted - drawn[:, label]
    return drawn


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
