"""The models that a calibrator or an ensemble is given, with their rows lined up."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from more_itertools import unique_everseen

from aeae.analysis.calibration.methods import STACK
from aeae.analysis.loading.inputs import Recipe, as_seeds
from aeae.analysis.loading.join import probs_in_order
from aeae.formats import InputError, Predictions, ReadingOptions
from aeae.formats.fields import Columns
from aeae.formats.label_maps import mapped_predictions
from aeae.formats.text_hashes import NO_TEXT, comparable
from aeae.system.errors import counted, shown


def read_members(
    given: Recipe, options: ReadingOptions, are_all_inputs: bool = False
) -> list[Predictions]:
    """They must cover the same ids. Each gets the rows and the labels' order of the first.

    If they `are_all_inputs`, no gold follows that could have a column which the user named.
    """
    columns = Columns.of(options.get("columns"))
    read = as_seeds(given, options.get("labels"), columns)
    if are_all_inputs:
        columns.check_all_seen()
    first, *others = (mapped_predictions(member, options.get("map")) for member in read)
    return [first, *(_lined_up(other, first) for other in others)]


def _lined_up(other: Predictions, first: Predictions) -> Predictions:
    probs = probs_in_order(other, first.labels, first.source)
    other = replace(other, labels=first.labels, probs=probs, logits=None)
    if other.positional != first.positional:
        raise InputError("Arrays have no ids, so they cannot be averaged with files.")
    if other.uids != first.uids:
        rows = other.index()
        if odd := rows.keys() ^ first.index().keys():
            raise InputError(
                f"{first.source} and {other.source} cover different items: {len(odd):,} ids, "
                f"such as {shown(min(odd))}, are in only one."
            )
        other = other.take([rows[uid] for uid in first.uids])
    _check_texts(first, other)
    return other


def _check_texts(first: Predictions, other: Predictions) -> None:
    """Two models may have been given different columns of one file."""
    ours, theirs = first.text_hashes, other.text_hashes
    differing = np.flatnonzero(comparable(ours, theirs) & (ours != theirs))
    have_one_source = first.meta.get("data") and first.meta["data"] == other.meta.get("data")
    if len(differing) and not have_one_source:
        raise InputError(
            f"{first.source} and {other.source} give different sentences for "
            f"{counted(len(differing), 'id')}, such as {shown(first.uids[differing[0]])}. "
            "They are probably for different data sets or splits."
        )


def combined(members: Sequence[Predictions]) -> Predictions:
    """The first member's rows, with all that any member knows of their items."""
    hashes = np.stack([one.text_hashes for one in members])
    first_known = (hashes != NO_TEXT).argmax(axis=0)
    return replace(
        members[0],
        text_hashes=hashes[first_known, np.arange(hashes.shape[1])],
        uses=np.bitwise_or.reduce([one.uses for one in members]),
        warnings=tuple(chain.from_iterable(one.warnings for one in members)),
    )


def check_number(members: Sequence[Predictions], method: str) -> None:
    if method != STACK and len(members) > 1:
        raise InputError("A calibrator belongs to one model. Calibrate each seed by itself.")


def side_by_side(members: Sequence[Predictions], labels: tuple[str, ...], other: str) -> np.ndarray:
    """`[rows, members * labels]`. `other` is what has `labels`, for a message."""
    return np.hstack([probs_in_order(one, labels, other) for one in members])


def combined_meta(members: Sequence[Predictions], how: str) -> dict[str, Any]:
    """What the members were fitted on, their combination has seen too."""
    meta: dict[str, Any] = {
        "model": f"{how} of {len(members)} models",
        "members": [one.meta for one in members],
    }
    data = members[0].meta.get("data")
    if data is not None and all(one.meta.get("data") == data for one in members):
        meta["data"] = data
    for key in ("calibrators", "training_data"):
        lists = [one.meta[key] for one in members if isinstance(one.meta.get(key), list)]
        if seen := list(unique_everseen(chain(*lists), key=repr)):
            meta[key] = seen
    return meta
