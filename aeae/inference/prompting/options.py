"""Labels as lettered options, in every order that is asked."""

from collections.abc import Collection, Sequence
from itertools import permutations
from string import ascii_uppercase
from typing import NamedTuple

from aeae.formats import InputError


class Option(NamedTuple):
    letter: str
    label: str


Options = Sequence[Option]


def orders(labels: Collection[str]) -> list[Options]:
    """Each label has each letter equally often, and the order of `labels` has no effect."""
    if not 2 <= len(labels) <= len(ascii_uppercase):
        raise InputError(f"A language model is offered 2 to 26 labels, and not {len(labels):,}.")
    first = sorted(labels)
    rotations = [first[at:] + first[:at] for at in range(len(first))]
    return [
        list(map(Option, ascii_uppercase, order))
        for order in (permutations(first) if len(first) <= 3 else rotations)
    ]


def spellings(letter: str) -> list[str]:
    """As a first token: alone, or after a space, which vocabularies write in three ways."""
    return [space + letter for space in ("", " ", "▁", "Ġ")]
