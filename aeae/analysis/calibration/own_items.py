"""The items that a calibrator was fitted to, and finding them among a file's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from aeae.formats import Examples, Predictions
from aeae.formats.text_hashes import NO_TEXT, short_hash


@dataclass(frozen=True)
class OwnItems:
    """The hashes of their `texts`. An item with none is known by the `numbers` that the model gave
    it, together with its id unless no two items have the same."""

    texts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    numbers: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(cls, votes: Examples, file: Predictions, q: np.ndarray) -> Self:
        """`q` has a row for each item, and `file` holds those rows among others."""
        rows = np.arange(len(votes))
        if not file.positional:
            row_of = {uid: row for row, uid in enumerate(file.uids)}
            rows = np.array([row_of[uid] for uid in votes.uids])
        texts = np.stack([votes.text_hashes, file.text_hashes[rows]])
        bare = np.flatnonzero((texts == NO_TEXT).all(axis=0))
        numbers = _hashes([""] * len(bare), q[bare])
        if len(np.unique(numbers)) < len(bare):
            numbers = _hashes([file.uids[row] for row in rows[bare]], q[bare])
        return cls(np.setdiff1d(texts, [NO_TEXT]), numbers)

    def among(self, file: Predictions, q: np.ndarray) -> np.ndarray:
        """Which of the file's rows, whose numbers are `q`, are for these items."""
        found = np.isin(file.text_hashes, self.texts)
        for uids in ([""] * len(file), file.uids) if len(self.numbers) else ():
            found |= np.isin(_hashes(uids, q), self.numbers)
        return found


def _hashes(uids: Sequence[str], q: np.ndarray) -> np.ndarray:
    """Rounded, so that they outlast being written to a table."""
    rows = zip(uids, q.round(9).astype("<f8"), strict=True)
    return np.array([short_hash(row.tobytes() + uid.encode()) for uid, row in rows], np.int64)
