"""Which rows of one file stand in another too."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aeae.formats import Pairs
from aeae.formats.text import plain


@dataclass(frozen=True)
class Overlap:
    """Masks over a file's rows."""

    by_id: np.ndarray
    by_text: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return self.by_id | self.by_text


@dataclass(frozen=True)
class Comparable:
    """An id that is a bare number is not compared: unrelated files count from 1 alike."""

    pairs: Pairs

    @cached_property
    def texts(self) -> list[str]:
        return list(map(plain, self.pairs.premises, self.pairs.hypotheses))

    def overlap(self, other: "Comparable") -> Overlap:
        ids = {uid for uid in other.pairs.uids if not uid.isdecimal()}
        texts = set(other.texts)
        return Overlap(
            np.array([uid in ids for uid in self.pairs.uids], bool),
            np.array([text in texts for text in self.texts], bool),
        )
