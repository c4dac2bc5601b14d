"""The votes that an aggregate was made from, which must not be those that score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from aeae.formats.examples import Examples, person_key
from aeae.formats.text_hashes import short_hash

VOTES_KEY, VOTERS_KEY = "from_votes", "from_voters"


@dataclass(frozen=True)
class MadeFrom:
    """`counts` is `[rows, labels]`. `voters` `[rows]` is text, with a word for each named voter."""

    counts: np.ndarray
    voters: np.ndarray

    @classmethod
    def of(cls, votes: Examples) -> Self:
        """A word is a short hash of a name, so that the file can be shared without the names."""
        voters: list[set[str]] = [set() for _ in votes.uids]
        if table := votes.votes:
            keys = (person_key(name).encode(errors="replace") for name in votes.annotators.names)
            words = [f"p{short_hash(key) % 16**8:08x}" for key in keys]
            for item, person in zip(table.items.tolist(), table.annotators.tolist(), strict=True):
                voters[item].add(words[person])
        return cls(votes.counts, np.array([" ".join(sorted(own)) for own in voters], object))

    @classmethod
    def together(cls, parts: Sequence[Self | None]) -> Self | None:
        """Of the same rows. It is None, which is to say unknown, if any part is."""
        known = [part for part in parts if part]
        if not parts or len(known) < len(parts):
            return None
        rows = zip(*(part.voters for part in known), strict=True)
        voters = [" ".join(sorted(set(" ".join(own).split()))) for own in rows]
        return cls(np.sum([part.counts for part in known], axis=0), np.array(voters, object))

    def take(self, rows: np.ndarray) -> Self:
        """A row of -1 was made from nothing."""
        counts = np.where(rows[:, None] >= 0, self.counts[rows], 0)
        return type(self)(counts, np.where(rows >= 0, self.voters[rows], ""))

    def shares_a_voter(self, other: Self) -> np.ndarray:
        pairs = zip(self.voters, other.voters, strict=True)
        return np.array(
            [not set(ours.split()).isdisjoint(theirs.split()) for ours, theirs in pairs]
        )
