"""Finding each item's row in a prediction file, and refusing a file that is for other items."""

import logging

import numpy as np

from aeae.formats.examples import Examples
from aeae.formats.labels import are_choices
from aeae.formats.predictions import Predictions
from aeae.formats.text_hashes import UNRANKED, comparable
from aeae.system.errors import InputError, counted, listed, shown
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

_OTHER_IDS = "If it has ids under another name, give --columns id=NAME."


def rows_for(
    votes: Examples,
    gold: str,
    file: Predictions,
    allow_missing: bool,
    made_from_gold: bool | None = None,
    uses_other_rows: bool = False,
) -> np.ndarray:
    """Each gold item's row among the predictions, or -1. `made_from_gold` is None if unknown."""
    if votes.numbered and not (file.positional or made_from_gold) and "0" in file.uids:
        raise InputError(
            f"{gold} has no ids, so its rows count from 1; but {file.source} has a 0. {_OTHER_IDS}"
        )
    rows = _by_position(votes, file) if file.positional else _by_id(votes, gold, file)
    are_checked = _check_texts(votes, gold, file, rows, made_from_gold)
    if not (are_checked or file.positional or made_from_gold):
        _warn_of_bare_numbers(votes, gold, file, made_from_gold)
    _check_choices(votes, gold, file, rows)
    missing = np.flatnonzero(rows < 0)
    if len(missing) and not allow_missing:
        raise InputError(
            f"{file.source} has no prediction for {len(missing):,} of the {len(votes):,} "
            f"items of {gold}, such as {shown(votes.uids[missing[0]])}. "
            "To score the others, give --allow-missing."
        )
    if (unused := len(file) - len(votes) + len(missing)) and not uses_other_rows:
        logger.info(f"{file.source}: ignored {counted(unused, 'row')} with no item in {gold}.")
    return rows


def _by_position(votes: Examples, array: Predictions) -> np.ndarray:
    if len(array) != len(votes):
        raise InputError(f"The array has {len(array)} rows, for {len(votes)} gold items.")
    return np.arange(len(votes))


def _by_id(votes: Examples, gold: str, file: Predictions) -> np.ndarray:
    item_of = {uid: item for item, uid in enumerate(votes.uids)}
    rows = [-1] * len(votes)
    for row, uid in enumerate(file.uids):
        if (item := item_of.get(uid)) is not None:
            if rows[item] >= 0:
                raise file.repeated(row)
            rows[item] = row
    if max(rows) < 0:
        raise InputError(
            f"{file.source} has no id in common with {gold}, so it is probably for another "
            f"data set. Its first id is {shown(file.uids[0])}, and the gold's is "
            f"{shown(votes.uids[0])}."
            + f" The gold has no ids, so its rows are numbered. {_OTHER_IDS}"
            * votes.numbered
        )
    if min(rows) < 0 and _is_shifted(votes.uids, file.uids):
        raise InputError(
            f"The ids of {file.source} are those of {gold}, off by one. "
            "One file probably counts from 0, and the other from 1."
        )
    return np.array(rows)


def _is_shifted(ours: list[str], theirs: list[str]) -> bool:
    if len(ours) != len(theirs) or not all(map(_is_number, [*ours, *theirs])):
        return False
    numbers = set(map(int, theirs))
    return any({int(uid) + step for uid in ours} == numbers for step in (-1, 1))


def _is_number(uid: str) -> bool:
    return uid.isdecimal() and len(uid) < 19


def _check_texts(
    votes: Examples, gold: str, file: Predictions, rows: np.ndarray, made_from_gold: bool | None
) -> bool:
    """An id must mean the same texts on both sides. Returns whether any could be compared."""
    if not file.text_hashes.any():
        return False
    ours, theirs = votes.text_hashes, file.text_hashes[rows]
    both = (rows >= 0) & comparable(ours, theirs)
    others = np.flatnonzero(both & (ours != theirs))
    if not len(others):
        return bool(both.any())
    are_moved = np.isin(theirs[others], ours).any()
    if made_from_gold and not are_moved:  # the model was given other columns of this very file
        return False
    cause = (
        "The same texts stand under other ids, as when a file with no ids is sorted anew. "
        "Predict on the file as it is now."
        if are_moved
        else "It is probably for another data set or split. If the model was given another column, "
        "name it with --columns. If it was given changed texts on purpose, score against votes "
        "that have those texts, or none."
    )
    raise InputError(
        f"{file.source} and {gold} give different sentences for {len(others):,} of "
        f"{counted(both.sum(), 'id')}, such as {shown(votes.uids[others[0]])}. {cause}"
    )


def _check_choices(votes: Examples, gold: str, file: Predictions, rows: np.ndarray) -> None:
    """A label's number must mean the same choice on both sides."""
    items = np.flatnonzero(rows >= 0)
    if (ranks := votes.choice_ranks) is None:
        if file.choice_ranks is not None and not file.is_plain:
            _check_is_like_labels(votes, gold, file)
        return
    own = file.take(rows[items].tolist())
    if are_choices(own.labels) and not own.is_plain:
        _check_counts(own, (ranks[items] != 0).sum(axis=1), gold)
    if own.choice_ranks is not None:
        check_same_order(own.over_choices(ranks.shape[1]), ranks[items], gold)


def _check_is_like_labels(votes: Examples, gold: str, file: Predictions) -> None:
    """For a gold that shows no choices."""
    if not (whole := file.offered.all(axis=1)).all():
        raise InputError(
            f"{file.source} lacks the label {file.labels[-1]} for some items, such as "
            f"{shown(file.uids[whole.argmin()])}. Give every label a probability. If these are "
            f"multiple choice, {gold} needs each item's `choices`."
        )
    if not set(votes.used_labels) <= set(file.labels):
        raise InputError(
            f"{file.source} is for items with {len(file.labels)} choices, and {gold} has the "
            f"labels {listed(votes.labels)}. If it has choices, name them: --columns choices=NAME."
        )


def _check_counts(file: Predictions, counts: np.ndarray, gold: str) -> None:
    """`counts` `[rows]` are the gold's choices. A file may fill up its rows with zeros."""
    if file.choice_ranks is None:
        last = len(file.labels) - (file.probs[:, ::-1] > 0).argmax(axis=1)
        theirs = counts.clip(last, len(file.labels))
    else:
        theirs = file.offered.sum(axis=1)
    for row in np.flatnonzero(theirs != counts)[:1]:
        raise InputError(
            f"The item {shown(file.uids[row])} has {counts[row]} choices in {gold}, but "
            f"{file.source} has probabilities for {theirs[row]}."
        )


def check_same_order(file: Predictions, ranks: np.ndarray, other: str) -> None:
    """`ranks` are the `other` side's, for the same rows."""
    assert file.choice_ranks is not None
    are_known = (ranks != UNRANKED) & (file.choice_ranks != UNRANKED)
    differs = np.where(are_known, ranks != file.choice_ranks, (ranks != 0) != file.offered)
    if len(moved := np.flatnonzero(differs.any(axis=1))):
        raise InputError(
            f"{file.source} and {other} have the choices of {counted(len(moved), 'item')} in "
            f"different orders, such as {shown(file.uids[moved[0]])}. Predict on the file as it "
            "is now."
        )


def _warn_of_bare_numbers(
    votes: Examples, gold: str, file: Predictions, made_from_gold: bool | None
) -> None:
    """They would match those of any numbered file."""
    if votes.numbered:
        warn(f"{gold} has no ids, so it is joined by row number, from 1. {_OTHER_IDS}")
    elif made_from_gold is False and all(map(_is_number, votes.uids)):
        warn(
            f"{file.source} was predicted from another file than {gold}, and the ids are "
            "bare numbers. Check that they mean the same items."
        )
