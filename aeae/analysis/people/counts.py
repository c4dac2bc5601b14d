"""Counting the votes in a table of who gave them."""

import numpy as np

from aeae.formats.examples import Examples, VoteTable


def item_counts(votes: Examples, table: VoteTable) -> np.ndarray:
    """`[items, labels]`, of a `table` that holds some of the set's votes."""
    cells = table.items * len(votes.labels) + table.labels
    return np.bincount(cells, minlength=votes.counts.size).reshape(votes.counts.shape)


def unnamed_counts(votes: Examples) -> np.ndarray:
    """`[items, labels]`: the votes that name no annotator."""
    return votes.counts if votes.votes is None else votes.counts - item_counts(votes, votes.votes)


def repeated_answers(votes: Examples) -> int:
    """How many times a person has more than one vote on an item."""
    if (table := votes.votes) is None:
        return 0
    pairs = table.items * len(votes.annotators.names) + table.annotators
    return int((np.unique(pairs, return_counts=True)[1] > 1).sum())
