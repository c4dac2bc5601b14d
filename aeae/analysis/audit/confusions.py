"""What each annotator said, against what the others said on the same items."""

from dataclasses import dataclass

import numpy as np

from aeae.analysis.audit.ballots import NO_WINNER
from aeae.formats import Examples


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


def confusions(votes: Examples, others: np.ndarray) -> Confusions:
    """`others` `[votes]` is as `Ballots.others_labels` gives it."""
    assert votes.votes is not None
    size = len(votes.labels)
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
