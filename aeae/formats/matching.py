"""Finding each item's row in a prediction file, and refusing a file that is for other items."""

import logging
from collections.abc import Sequence

import numpy as np

from aeae.formats.errors import InputError, shown
from aeae.formats.examples import Examples
from aeae.formats.predictions import Predictions
from aeae.formats.values import plain
from aeae.formats.warnings import warn

logger = logging.getLogger(__name__)


def rows_for(
    votes: Examples, gold: str, predictions: Predictions, allow_missing: bool
) -> np.ndarray:
    """Each gold item's row among the predictions, or -1."""
    if predictions.positional:
        if len(predictions) != len(votes):
            raise InputError(f"The array has {len(predictions)} rows, for {len(votes)} gold items.")
        _check_texts(votes, gold, predictions, range(len(votes)))
        return np.arange(len(votes))
    item_of = {uid: item for item, uid in enumerate(votes.uids)}
    found = [-1] * len(votes)
    for row, uid in enumerate(predictions.uids):
        if (item := item_of.get(uid)) is not None:
            if found[item] >= 0:
                raise predictions.repeated(row)
            found[item] = row
    rows = np.array(found)
    missing = np.flatnonzero(rows < 0)
    if len(missing) == len(votes):
        raise InputError(
            f"{predictions.source} has no id in common with {gold}, so it is probably for another "
            f"data set. Its first id is {shown(predictions.uids[0])}, and the gold's is "
            f"{shown(votes.uids[0])}."
        )
    if len(missing) and _is_shifted(votes.uids, predictions.uids):
        raise InputError(
            f"The ids of {predictions.source} are those of {gold}, off by one. "
            "One file probably counts from 0, and the other from 1."
        )
    _check_texts(votes, gold, predictions, found)
    if len(missing) and not allow_missing:
        raise InputError(
            f"{predictions.source} has no prediction for {len(missing):,} of the {len(votes):,} "
            f"items of {gold}, such as {shown(votes.uids[missing[0]])}. "
            "To score the others, give --allow-missing."
        )
    if unused := len(predictions) - len(votes) + len(missing):
        logger.info(f"{predictions.source}: ignored {unused:,} rows that have no item in {gold}.")
    return rows


def _is_shifted(ours: list[str], theirs: list[str]) -> bool:
    if len(ours) != len(theirs) or not all(map(_is_number, [*ours, *theirs])):
        return False
    numbers = set(map(int, theirs))
    return any({int(uid) + step for uid in ours} == numbers for step in (-1, 1))


def _is_number(uid: str) -> bool:
    return uid.isdecimal() and len(uid) < 19


def _check_texts(votes: Examples, gold: str, file: Predictions, rows: Sequence[int]) -> None:
    """Where both files give an item's pair, it should be the same pair."""
    if not file.texts:
        return
    both = [
        (uid, file.texts[row] == plain(*text))
        for uid, text, row in zip(votes.uids, votes.texts, rows, strict=True)
        if row >= 0 and len(text) == 2 and file.texts[row]
    ]
    if others := [uid for uid, same in both if not same]:
        fault = (
            f"{file.source} and {gold} give different sentences for {len(others):,} of "
            f"{len(both):,} ids, such as {shown(others[0])}."
        )
        if 2 * len(others) > len(both):
            raise InputError(f"{fault} It is probably for another data set.")
        warn(fault)


def is_made_from(file: Predictions, sha256: str) -> bool:
    """A user may write their own meta, in any shape."""
    return sha256 in str(file.meta.get("data"))


def check_row_numbers(votes: Examples, gold: str, sha256: str | None, file: Predictions) -> None:
    """Numbers match any file's, so they are trusted only if it was made from this gold."""
    made_from = file.meta.get("data")
    if file.positional or (sha256 and is_made_from(file, sha256)):
        return
    if not votes.numbered:
        if sha256 and made_from and all(map(_is_number, votes.uids)):
            warn(
                f"{file.source} was predicted from another file than {gold}, and the ids are "
                "bare numbers. Check that they mean the same items."
            )
        return
    advice = "If it has ids under another name, give --columns id=NAME."
    if "0" in file.uids:
        raise InputError(
            f"{gold} has no ids, so its rows count from 1; but {file.source} has a 0. {advice}"
        )
    warn(f"{gold} has no ids, so it is joined by row number, from 1. {advice}")
