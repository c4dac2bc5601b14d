"""People's votes on items, for any set of labels."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Votes:
    """`counts` is `[items, labels]`. The other arrays are `[items]`.

    Items with one number in `groups` are dependent. `plurality` and `original` index `labels`,
    and are -1 where the file states no majority label, or no label from the source corpus.
    """

    uids: list[str]
    labels: tuple[str, ...]
    counts: np.ndarray
    groups: np.ndarray
    plurality: np.ndarray
    original: np.ndarray
    texts: list[tuple[str, ...]]
    numbered: bool = False  # the file has no ids, so these are its row numbers

    def __len__(self) -> int:
        return len(self.uids)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    def take(self, rows: np.ndarray) -> "Votes":
        at = rows.tolist()
        return Votes(
            [self.uids[row] for row in at],
            self.labels,
            self.counts[rows],
            np.unique(self.groups[rows], return_inverse=True)[1],
            self.plurality[rows],
            self.original[rows],
            [self.texts[row] for row in at],
            self.numbered,
        )

    def with_labels(self, labels: tuple[str, ...]) -> "Votes":
        """The same votes over `labels`, which include ours."""
        moved = np.array([*map(labels.index, self.labels), -1])
        counts = np.zeros((len(self), len(labels)), self.counts.dtype)
        counts[:, moved[:-1]] = self.counts
        plurality, original = moved[self.plurality], moved[self.original]
        return replace(self, labels=labels, counts=counts, plurality=plurality, original=original)
