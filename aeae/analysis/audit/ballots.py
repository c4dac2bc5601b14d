"""A set's votes in the order of their voters, each beside the other people's on its item."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from aeae.analysis.people.counts import unnamed_counts
from aeae.formats import Examples

NO_WINNER = -1
"""What the others said, where their top labels tie or nobody else voted."""
_CELLS_AT_ONCE = 100_000


def row_sums(values: np.ndarray) -> np.ndarray:
    """Several times as fast as `sum` where the rows are short."""
    return values @ np.ones(values.shape[1])


@dataclass(frozen=True)
class Ballots:
    """All of a set's votes, by person. A row stands for `sizes` votes that are alike.

    The arrays are `[rows]`. Votes that name no voter come last, and their person is `nobody`.
    """

    people: np.ndarray
    items: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    nobody: int
    row_of_vote: np.ndarray
    """`[votes]`, for each of `Examples.votes`."""
    questions: np.ndarray
    """`[items]` numbers the label that each yes-or-no item asks about. Otherwise all are 0."""
    counts: np.ndarray
    """`[items, labels]`, as in `Examples`."""

    @staticmethod
    def of(votes: Examples) -> "Ballots":
        nobody, unnamed = len(votes.annotators.names), unnamed_counts(votes).ravel().astype(float)
        named = np.zeros(0, int)
        if table := votes.votes:
            cells = np.ravel_multi_index((table.items, table.labels), votes.counts.shape)
            named = table.annotators.astype(int) * len(unnamed) + cells
        named, row_of_vote, sizes = np.unique(named, return_inverse=True, return_counts=True)
        rest = np.flatnonzero(unnamed > 0)
        keys = np.concatenate([named, nobody * len(unnamed) + rest])
        people, items, labels = np.unravel_index(keys, (nobody + 1, *votes.counts.shape))
        sizes = np.append(sizes, unnamed[rest])
        _, questions = votes.questions
        counts = np.ascontiguousarray(votes.counts, float)
        return Ballots(people, items, labels, sizes, nobody, row_of_vote, questions, counts)

    @cached_property
    def answer_of(self) -> np.ndarray:
        """`[rows]` numbers the answers. An answer is all of one person's votes on one item."""
        return np.cumsum(np.diff(self.people * len(self.counts) + self.items, prepend=-1) > 0) - 1

    @cached_property
    def evidence(self) -> np.ndarray:
        """`[rows]`: each one's part of its answer, which is one piece of evidence."""
        return self.sizes / np.bincount(self.answer_of, self.sizes)[self.answer_of]

    def blocks(self) -> Iterator[slice]:
        """Parts small enough to hold with every label. Nobody's are apart, and only they split."""
        step = max(_CELLS_AT_ONCE // self.counts.shape[1], 1)
        named, size = int(np.searchsorted(self.people, self.nobody)), len(self.people)
        firsts = np.searchsorted(self.people, self.people[:named:step])
        edges = np.unique([*firsts, *range(named, size, step), size])
        return (slice(start, end) for start, end in pairwise(edges))

    def named_blocks(self) -> Iterator[slice]:
        return (rows for rows in self.blocks() if self.people[rows.start] < self.nobody)

    def others(self, rows: slice) -> np.ndarray:
        """`[rows, labels]`: other people's votes on the item of each ballot in one of `blocks`."""
        found, labels = self.counts.take(self.items[rows], axis=0), self.labels[rows]
        if self.people[rows.start] == self.nobody:
            return found - np.eye(found.shape[1])[labels]
        own, answers = np.zeros(found.shape), self.answer_of[rows] - self.answer_of[rows.start]
        own[answers, labels] = self.sizes[rows]
        return found - own.take(answers, axis=0)

    def others_labels(self) -> np.ndarray:
        """`[votes]`: the label that wins among the other people on each named vote's item."""
        winners = np.full(len(self.people), NO_WINNER)
        for rows in self.named_blocks():
            others = self.others(rows)
            leaders = others == others.max(axis=1, keepdims=True)
            winners[rows] = np.where(row_sums(leaders) == 1, leaders.argmax(axis=1), NO_WINNER)
        return winners[self.row_of_vote]
