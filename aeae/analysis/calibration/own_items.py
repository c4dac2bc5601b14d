"""The items that a calibrator was fitted to, and finding them among a file's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from aeae.formats import Examples, Predictions
from aeae.formats.text_hashes import NO_TEXT, packed, short_hash, unpacked

_HASHES = ("texts", "numbers", "ids_and_numbers")


def _no_hashes() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class OwnItems:
    """Hashes of their `texts`. A row with none is known by the `numbers` that the model gave it.

    Rounded numbers recur among other items, so they count only where more rows match than chance
    explains. A share of the items `recurs`, and two of them have the same numbers by `chance`.
    """

    texts: np.ndarray = field(default_factory=_no_hashes)
    numbers: np.ndarray = field(default_factory=_no_hashes)
    ids_and_numbers: np.ndarray = field(default_factory=_no_hashes)
    recurs: float = 0
    chance: float = 0

    @classmethod
    def of(cls, votes: Examples, file: Predictions, rows: np.ndarray, q: np.ndarray) -> Self:
        """Each item has a row of `q`, and one of the file's `rows`."""
        numbers, repeats = np.unique(_hashes(q), return_counts=True)
        return cls(
            np.setdiff1d([votes.text_hashes, file.text_hashes[rows]], [NO_TEXT]),
            numbers,
            _hashes(q, [file.uids[row] for row in rows]),
            float(repeats[repeats > 1].sum() / len(q)),
            float((repeats * (repeats - 1)).sum() / (len(q) * (len(q) - 1) or 1)),
        )

    def among(self, file: Predictions, q: np.ndarray) -> np.ndarray:
        """Which of the file's rows, whose numbers are `q`, are for these items."""
        by_text = (file.text_hashes != NO_TEXT) & bool(len(self.texts))
        found = np.isin(file.text_hashes, self.texts)
        if len(self.numbers) and len(bare := np.flatnonzero(~by_text)):
            found[bare] = self._by_numbers(q[bare], [file.uids[row] for row in bare])
        return found

    def _by_numbers(self, q: np.ndarray, uids: list[str]) -> np.ndarray:
        alone = np.isin(_hashes(q), self.numbers)
        if alone.mean() > 2 * self.recurs:
            return alone
        with_ids = np.isin(_hashes(q, uids), self.ids_and_numbers)
        rate = with_ids.sum() / min(len(q), len(self.ids_and_numbers))
        return with_ids & (rate >= min(2 * self.chance, (1 + self.chance) / 2))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {key: packed(getattr(self, key)) for key in _HASHES}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        """Raises ValueError if `to_json` did not give it."""
        try:
            own: dict[str, Any] = {
                key: unpacked(value) if key in _HASHES else float(value)
                for key, value in saved.items()
            }
            return cls(**own)
        except (AttributeError, TypeError, ValueError):
            raise ValueError("they are damaged") from None


def _hashes(q: np.ndarray, uids: Sequence[str] | None = None) -> np.ndarray:
    """Rounded, so that they outlast being written to a table."""
    rows = zip(q.round(6).astype("<f8"), uids or [""] * len(q), strict=True)
    return np.array([short_hash(row.tobytes() + uid.encode()) for row, uid in rows], np.int64)
