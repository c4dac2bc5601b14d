"""Joining predictions that have a row for each annotator of an item."""

from dataclasses import replace

import numpy as np

from aeae.analysis.loading.join import probs_in_order
from aeae.analysis.sums import summing
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.examples import person_key
from aeae.system.errors import counted, shown


def by_item(file: Predictions) -> Predictions:
    """A row for each item, with the mean of its annotators' rows, to join and check as any file."""
    if not file.annotators:
        return file
    _, firsts, item_of = np.unique(file.uids, return_index=True, return_inverse=True)
    sums = summing(item_of) @ file.probs
    uses = np.zeros(len(firsts), np.int64)
    np.bitwise_or.at(uses, item_of, file.uses)
    probs = sums / sums.sum(axis=1, keepdims=True)
    return replace(file.take(firsts.tolist()), probs=probs, logits=None, uses=uses, annotators=None)


def probs_of_votes(
    votes: Examples, gold: str, file: Predictions, of_items: np.ndarray, allow_missing: bool
) -> np.ndarray:
    """`[votes, labels]`, with NaN for a vote that the file lacks.

    A file with a row for each item says the same of everyone: `of_items` `[items, labels]`.
    """
    if votes.votes is None or votes.multi_label:
        fault = f"{gold} does not say who gave its votes"
        if votes.multi_label:
            fault = "--multi-label takes a row for each item"
        raise InputError(f"The predictions have a row for each annotator of an item, but {fault}.")
    if not file.annotators:
        return of_items[votes.votes.items]
    rows = _rows_of_votes(votes, gold, file, allow_missing)
    return np.where(rows[:, None] >= 0, probs_in_order(file, votes.labels, gold)[rows], np.nan)


def _rows_of_votes(
    votes: Examples, gold: str, file: Predictions, allow_missing: bool
) -> np.ndarray:
    assert votes.votes and file.annotators
    keys = {name: person_key(name) for name in {*file.annotators, *votes.annotators.names}}
    row_of: dict[tuple[str, str], int] = {}
    for row, (uid, name) in enumerate(zip(file.uids, file.annotators, strict=True)):
        if row_of.setdefault((uid, keys[name]), row) != row:
            place = file.place(row) if file.place else file.source
            raise InputError(f"{place}: the id {shown(uid)} is repeated for {shown(name)}.")
    uids = [votes.uids[item] for item in votes.votes.items.tolist()]
    names = [votes.annotators.names[person] for person in votes.votes.annotators.tolist()]
    rows = np.array(
        [row_of.get((uid, keys[name]), -1) for uid, name in zip(uids, names, strict=True)]
    )
    missing = np.flatnonzero(rows < 0)
    if len(missing) == len(rows) or (len(missing) and not allow_missing):
        first = missing[0]
        raise InputError(
            f"{file.source} has no prediction for {len(missing):,} of the "
            f"{counted(len(rows), 'vote')} of {gold}, such as that of {shown(names[first])} on "
            f"{shown(uids[first])}. `aeae calibrate --load` predicts them all if it is given "
            "this --gold."
            + " To score the others, give --allow-missing."
            * (len(missing) < len(rows))
        )
    return rows
