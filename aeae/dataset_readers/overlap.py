"""Which rows of one file stand in another too."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aeae.formats import Pairs

_NOT_LETTERS = re.compile(r"[\W_]+")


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
    """Texts are compared without their case, spacing and punctuation, which releases vary in.

    An id that is a bare number is not compared: unrelated files count from 1 alike.
    """

    pairs: Pairs

    @cached_property
    def texts(self) -> list[tuple[str, str]]:
        both = zip(self.pairs.premises, self.pairs.hypotheses, strict=True)
        return [(_plain(premise), _plain(hypothesis)) for premise, hypothesis in both]

    def overlap(self, other: "Comparable") -> Overlap:
        ids = {uid for uid in other.pairs.uids if not uid.isdecimal()}
        texts = set(other.texts)
        return Overlap(
            np.array([uid in ids for uid in self.pairs.uids], bool),
            np.array([text in texts for text in self.texts], bool),
        )


def _plain(text: str) -> str:
    return _NOT_LETTERS.sub("", text.casefold()) or text
