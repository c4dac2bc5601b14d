"""What each annotator said, against what the others said on the same items."""

from dataclasses import dataclass

import numpy as np

from aeae.formats.examples import Examples, VoteTable

NO_WINNER = -1
"""What the others said, where their top labels tie or nobody else voted."""
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Confusions:
    """A row for each annotator, label, and other label that won among the others on those items.

    Each array is `[rows]`. The annotator gave `votes` such votes, `out_of` all theirs on items
    where the others chose that other label. Each annotator's commonest come first. Among
    yes-or-no items, each row is `about` the label that they ask about. Otherwise that is blank.
    """

    annotators: np.ndarray
    labels: np.ndarray
    others_labels: np.ndarray
    votes: np.ndarray
    out_of: np.ndarray
    about: np.ndarray


def others_labels(votes: Examples, table: VoteTable) -> np.ndarray:
    """For each vote, the label that wins on its item once all its annotator's votes are left out.

    `table` must have all of an annotator's votes on an item, or none of them.
    """
    keys = table.items.astype(np.int64) * len(votes.annotators.names) + table.annotators
    answers, answer_of = np.unique(keys, return_inverse=True)
    winners = np.empty(len(answers), int)
    at_once = max(1, _CELLS_AT_ONCE // len(votes.labels))
    for first in range(0, len(answers), at_once):
        others = votes.counts[answers[first : first + at_once] // len(votes.annotators.names)]
        own = (first <= answer_of) & (answer_of < first + at_once)
        np.subtract.at(others, (answer_of[own] - first, table.labels[own]), 1)
        has_winner = (others == others.max(axis=1, keepdims=True)).sum(axis=1) == 1
        winners[first : first + at_once] = np.where(has_winner, others.argmax(axis=1), NO_WINNER)
    return winners[answer_of]


def confusions(votes: Examples) -> Confusions:
    assert votes.votes is not None
    others, size = others_labels(votes, votes.votes), len(votes.labels)
    table, others = votes.votes.where(others != NO_WINNER), others[others != NO_WINNER]
    names, asked = votes.questions
    shape = len(votes.annotators.names), len(names), size, size
    cells = np.ravel_multi_index(
        (table.annotators, asked[table.items], others, table.labels), shape
    )
    cells, counts = np.unique(cells, return_counts=True)
    annotators, about, others, labels = np.unravel_index(cells, shape)
    row_of = np.unique(cells // size, return_inverse=True)[1]
    out_of = np.bincount(row_of, counts).astype(int)[row_of]
    order = np.lexsort([out_of, -counts, annotators])
    order = order[(labels != others)[order]]
    columns = annotators, labels, others, counts, out_of, names[about]
    return Confusions(*(column[order] for column in columns))
