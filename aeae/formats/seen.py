"""The items whose labels have reached a model, and the rule against scoring it on them.

A model or a calibrator keeps the hashes of those items' texts, and marks each row that it predicts.
"""

from dataclasses import dataclass, field
from enum import IntFlag
from pathlib import Path
from typing import Self

import numpy as np

from aeae.formats.files import read_json
from aeae.formats.text_hashes import NO_TEXT, packed, unpacked
from aeae.system.errors import InputError, counted
from aeae.system.output import write_json
from aeae.system.warnings import warn

MOST_SEEN = 0.05
"""The share of the scored items that a model may have learnt from. Corpora repeat a few."""

BY_ITEM = "by_item"
"""True in the account of a file whose items are recorded. Of other files we know the checksum."""

_FORMAT = 1


class Use(IntFlag):
    """What an item's labels were used for. With `CROSS_FITTING`, only other rows depend on them.

    With `AGGREGATION` the row is made of some of the item's votes, and others may score it.
    """

    TRAINING = 1
    CALIBRATION = 2
    SELECTION = 4
    CROSS_FITTING = 8
    AGGREGATION = 16


LEARNT = Use.TRAINING | Use.CALIBRATION
USES = {str(use.name).lower(): use for use in Use}
"""By the names that files give them."""


@dataclass(frozen=True)
class SeenItems:
    """The hashes of the items that were put to each use."""

    hashes: dict[Use, np.ndarray] = field(default_factory=dict)

    def adding(self, use: Use, hashes: np.ndarray) -> "SeenItems":
        return SeenItems(self.hashes | {use: np.append(hashes, self.hashes.get(use, NO_TEXT))})

    def __or__(self, other: "SeenItems") -> "SeenItems":
        both = self
        for use, hashes in other.hashes.items():
            both = both.adding(use, hashes)
        return both

    @property
    def learnt(self) -> np.ndarray:
        own = [hashes for use, hashes in self.hashes.items() if use & LEARNT]
        return np.setdiff1d(np.concatenate([[NO_TEXT], *own]), [NO_TEXT])

    def uses(self, hashes: np.ndarray) -> np.ndarray:
        """The flags of each of these items."""
        flags = np.zeros(len(hashes), np.int64)
        for use, own in self.hashes.items():
            flags[np.isin(hashes, own) & (hashes != NO_TEXT)] |= use
        return flags

    def save(self, path: Path) -> None:
        own = {name: packed(self.hashes[use]) for name, use in USES.items() if use in self.hashes}
        write_json(path, {"format": _FORMAT, "items": own})

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_json(path)
        try:
            if saved["format"] <= _FORMAT:
                return cls({USES[name]: unpacked(own) for name, own in saved["items"].items()})
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged. Put a sound copy in its place.") from None
        raise InputError(f"{path} was written by a newer aeae. Upgrade to read it.")


@dataclass(frozen=True)
class SeenCount:
    """Of the `items` that are scored, those that a model `learnt` from, and those that only
    `selected` its checkpoint."""

    items: int
    learnt: int = 0
    selected: int = 0

    @classmethod
    def of(cls, uses: np.ndarray) -> Self:
        learnt = uses & LEARNT > 0
        return cls(len(uses), int(learnt.sum()), int((~learnt & (uses & Use.SELECTION > 0)).sum()))

    def check(
        self, model: str, scored: str, allow_seen: bool, way_out: str = "give --allow-seen"
    ) -> None:
        """Stop if it learnt from too many. State any share that does not stop."""
        if self.learnt:
            fault = f"{model} has learnt from {self._share(self.learnt, scored)}"
            if self.learnt > MOST_SEEN * self.items and not allow_seen:
                raise InputError(
                    f"{fault}, so results on them would flatter it. Use votes that were not in "
                    f"its training, calibration or aggregation, or to go on regardless, {way_out}."
                )
            warn(f"{fault}, so results on them are optimistic.")
        if self.selected:
            warn(
                f"{model} had its checkpoint selected on {self._share(self.selected, scored)}, "
                "so results on them may be a little optimistic."
            )

    def _share(self, part: int, scored: str) -> str:
        share = part / self.items
        percent = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
        return f"{part:,} of the {counted(self.items, 'item')} of {scored} ({percent})"
