"""Checking a file's votes against the `soft_label` that it gives beside them."""

import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from aeae.formats import values
from aeae.formats.examples import Examples
from aeae.formats.fields import Row
from aeae.formats.label_sets import Indexer
from aeae.formats.labels import index_by_name, label_name
from aeae.system.errors import InputError, shown


class SoftLabels:
    def __init__(self) -> None:
        self.items: list[int] = []
        self._places: list[str] = []
        self._shares: list[dict[str, float]] = []

    def note(self, row: Row, item: int) -> None:
        """Votes that the user has named need not be those that the soft label is about."""
        given = values.nested(row.fields["soft_label"])
        has_own_votes = row.fields.keys() & {"votes", "answers"} - set(row.named)
        if not has_own_votes or "answers" in row.named or not isinstance(given, dict):
            return
        if given and all(map(values.is_number, given.values())):
            shares = {label_name(name): values.number(share) for name, share in given.items()}
            self.items.append(item)
            self._places.append(row.place)
            self._shares.append(shares)

    def role(self, sources: Mapping[str, Collection[str]]) -> dict[str, Collection[str]]:
        """For the account of what was read."""
        return {"a check on the votes": sources["soft_label"]} if self.items else {}

    def check(self, as_read: Examples, index_of: Indexer, mapped: Examples, path: Path) -> None:
        """They must agree with the votes, either as those were read or under the user's map."""
        if not self.items:
            return
        differing = self._differing(as_read, index_of)
        if not differing.any() or not self._differing(mapped, index_by_name(mapped.labels)).any():
            return
        first = differing.argmax()
        counts = zip(as_read.labels, as_read.counts[self.items[first]].tolist(), strict=True)
        votes = {label: count for label, count in counts if count}
        fitting = self._fitting_map(as_read)
        advice = shlex.quote(f"--gold-map={fitting}") if fitting else "--gold-map FROM=TO"
        raise InputError(
            f"{path}, {self._places[first]}: the votes {shown(votes)} do not give its soft_label "
            f"{shown(self._shares[first])}, as in {differing.sum():,} of {len(differing):,} items. "
            f"If they are on another scale, give {advice}. To score them as they are, name their "
            "field with --columns answers=NAME or votes=NAME."
        )

    def _table(self, labels: int, index_of: Indexer) -> np.ndarray:
        table = np.zeros((len(self.items), labels + 1))  # NO_LABEL is the last column
        for row, shares in zip(table, self._shares, strict=True):
            for name, share in shares.items():
                row[index_of(name)] += share
        return table[:, :-1]

    def _vote_shares(self, examples: Examples) -> np.ndarray:
        counts = examples.counts[self.items]
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1)

    def _differing(self, examples: Examples, index_of: Indexer) -> np.ndarray:
        soft = self._table(len(examples.labels), index_of)
        gaps = abs(self._vote_shares(examples) - soft).max(axis=1)
        return (gaps > _rounding(soft)) & examples.counts[self.items].any(axis=1)

    def _fitting_map(self, examples: Examples) -> str:
        """The map under which every item agrees, if there is one."""
        scale = tuple(self._shares[0])
        votes, soft = self._vote_shares(examples), self._table(len(scale), index_by_name(scale))
        destinations = np.linalg.lstsq(votes, soft)[0].argmax(axis=1)
        if abs(votes @ np.eye(len(scale))[destinations] - soft).max() > _rounding(soft):
            return ""
        moves = zip(examples.labels, destinations, votes.sum(axis=0), strict=True)
        return ",".join(
            f"{old}={scale[to]}" for old, to, used in moves if used and old != scale[to]
        )


def _rounding(shares: np.ndarray) -> float:
    """How far shares may be off, if they were rounded to one place or to two."""
    return 0.0501 if np.allclose(shares, shares.round(1)) else 0.0101
