"""Knowing an item by its texts, whatever its id, its place or its file.

These hashes are stored in prediction files, archives and calibrators, so they must never change.
"""

import base64
import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

NO_TEXT = 0
UNRANKED = -1
_BYTES = 6
_KIND = 0b11
"""The last bits of a hash count its texts, so that one text is never compared with a pair."""

_WRITTEN = re.compile(r"b2:([0-9a-f]{12})")


@cache
def _is_kept(character: str) -> bool:
    """Letters, their marks, numbers and symbols. Releases of a corpus vary in all the rest."""
    category = unicodedata.category(character)
    return category[0] in "LMNS" and category != "Sk"  # which has the accents typed for quotes


_DROPPED_ASCII = bytes(code for code in range(128) if not _is_kept(chr(code)))


def _plain(text: str) -> bytes:
    if text.isascii():  # the same, ten times as fast
        return text.encode().translate(None, _DROPPED_ASCII).lower() or text.encode()
    composed = unicodedata.normalize("NFC", text.casefold())
    return ("".join(filter(_is_kept, composed)) or composed).encode(errors="replace")


def short_hash(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=_BYTES).digest())


def text_hash(texts: Sequence[str]) -> int:
    if not any(map(str.strip, texts)):
        return NO_TEXT
    content = b"\t".join(map(_plain, texts))
    return short_hash(content) & ~_KIND | min(len(texts), _KIND)


def text_hashes(items: Sequence[Sequence[str]]) -> np.ndarray:
    return np.fromiter(map(text_hash, items), np.int64, len(items))


def in_fixed_order(choices: Sequence[str]) -> list[int]:
    """Their places, in an order that owes nothing to the one that they are given in."""
    return sorted(range(len(choices)), key=lambda at: (_plain(choices[at]), choices[at]))


def choice_hash(texts: Sequence[str], count: int) -> int:
    """Of an item with `count` choices after its first text. It is the same in any order of them."""
    choices = texts[1 : 1 + count]
    if not (texts[0].strip() and any(choices)):
        return NO_TEXT
    ordered = (choices[at] for at in in_fixed_order(choices))
    return text_hash([texts[0], *ordered, *texts[1 + count :]])


def choice_ranks(items: Sequence[Sequence[str]], width: int) -> np.ndarray:
    """`[items, width]`: each choice's place in that fixed order, from 1, and then zeros.

    Choices whose texts are not known have `UNRANKED`.
    """
    ranks = np.zeros((len(items), width), int)
    for own, choices in zip(ranks, items, strict=True):
        own[in_fixed_order(choices)] = np.arange(len(choices)) + 1 if any(choices) else UNRANKED
    return ranks


def comparable(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Where both have texts, and as many."""
    return (ours != NO_TEXT) & (ours & _KIND == theirs & _KIND)


def written(value: int) -> str:
    """With a prefix, which tells it from a number and from another tool's hash."""
    return f"b2:{value:012x}"


def parsed(value: object) -> int:
    return int(match[1], 16) if (match := _WRITTEN.fullmatch(str(value))) else NO_TEXT


def packed(hashes: np.ndarray) -> str:
    """The distinct ones, in eight characters each."""
    distinct = np.setdiff1d(hashes, [NO_TEXT]).astype("<i8")
    return base64.b64encode(distinct.view(np.uint8).reshape(-1, 8)[:, :_BYTES].tobytes()).decode()


def unpacked(text: str) -> np.ndarray:
    """Raises ValueError if `packed` did not write it."""
    own = np.frombuffer(base64.b64decode(text, validate=True), np.uint8).reshape(-1, _BYTES)
    return np.pad(own, [(0, 0), (0, 8 - _BYTES)]).view("<i8").ravel()
