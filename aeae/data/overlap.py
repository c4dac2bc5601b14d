"""Which items of one file stand in another too."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aeae.formats import Examples

_NOT_LETTERS = re.compile(r"[\W_]+")


def plain(*sentences: str) -> str:
    """Without case, spacing and signs. It decides a stored study's data, so it must not change."""
    return "\t".join(_NOT_LETTERS.sub("", text.casefold()) or text for text in sentences)


@dataclass(frozen=True)
class Overlap:
    """Masks over a file's items."""

    by_id: np.ndarray
    by_text: np.ndarray

    @property
    def either(self) -> np.ndarray:
        return self.by_id | self.by_text


@dataclass(frozen=True)
class ItemKeys:
    """What items are recognised by: their ids, and their texts made plain."""

    examples: Examples

    @cached_property
    def texts(self) -> list[str]:
        """With any choices in one order."""
        each = zip(self.examples.texts, self.examples.choices, strict=True)
        return [plain(*(sorted(map(plain, texts)) if own else texts)) for texts, own in each]

    @cached_property
    def premises(self) -> list[str]:
        """Multiple choice has none: many items may ask the same question."""
        if self.examples.has_choices:
            return self.texts
        return [plain(texts[0]) for texts in self.examples.texts]

    def overlap(self, other: "ItemKeys") -> Overlap:
        """An id that is a bare number is not compared: unrelated files count from 1 alike."""
        ids = {uid for uid in other.examples.uids if not uid.isdecimal()}
        texts = set(other.texts)
        return Overlap(
            np.array([uid in ids for uid in self.examples.uids], bool),
            np.array([text in texts for text in self.texts], bool),
        )

    def related(self, other: "ItemKeys") -> np.ndarray:
        """Our items that overlap the other's or share a premise, and all in their groups."""
        premises = set(other.premises)
        shares = np.array([premise in premises for premise in self.premises], bool)
        groups = self.examples.groups
        return np.isin(groups, groups[shares | self.overlap(other).either])
