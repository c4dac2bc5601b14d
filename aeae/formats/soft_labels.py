"""Checking a file's votes against the `soft_label` that it gives beside them."""

import shlex
from pathlib import Path

import numpy as np

from aeae.formats import values
from aeae.formats.columns import Row
from aeae.formats.errors import InputError, shown
from aeae.formats.examples import Examples
from aeae.formats.labels import NLI_SPELLINGS, is_nli, label_name

_ROUNDING = 0.0101


class SoftLabels:
    def __init__(self) -> None:
        self._items: list[int] = []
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
            if is_nli(shares):
                shares = {NLI_SPELLINGS[name]: share for name, share in shares.items()}
            self._items.append(item)
            self._places.append(row.place)
            self._shares.append(shares)

    def check(self, as_read: Examples, mapped: Examples, path: Path) -> None:
        """They must agree with the votes, either as those were read or under the user's map."""
        differing = self._differing(as_read)
        if not differing.any() or not self._differing(mapped).any():
            return
        first = differing.argmax()
        counts = zip(as_read.labels, as_read.counts[self._items[first]].tolist(), strict=True)
        votes = {label: count for label, count in counts if count}
        fitting = self._fitting_map(as_read)
        advice = shlex.quote(f"--gold-map={fitting}") if fitting else "--gold-map FROM=TO"
        raise InputError(
            f"{path}, {self._places[first]}: the votes {shown(votes)} do not give its soft_label "
            f"{shown(self._shares[first])}, as in {differing.sum():,} of {len(differing):,} items. "
            f"If they are on another scale, give {advice}. To score them as they are, name their "
            "field with --columns answers=NAME or votes=NAME."
        )

    def _table(self, labels: tuple[str, ...]) -> np.ndarray:
        return np.array([[shares.get(label, 0) for label in labels] for shares in self._shares])

    def _vote_shares(self, examples: Examples) -> np.ndarray:
        counts = examples.counts[self._items]
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1)

    def _differing(self, examples: Examples) -> np.ndarray:
        if not self._items:
            return np.zeros(0, bool)
        gaps = abs(self._vote_shares(examples) - self._table(examples.labels))
        return (gaps.max(axis=1) > _ROUNDING) & examples.counts[self._items].any(axis=1)

    def _fitting_map(self, examples: Examples) -> str:
        """The map under which every item agrees, if there is one."""
        scale = tuple(self._shares[0])
        votes, soft = self._vote_shares(examples), self._table(scale)
        destinations = np.linalg.lstsq(votes, soft)[0].argmax(axis=1)
        if abs(votes @ np.eye(len(scale))[destinations] - soft).max() > _ROUNDING:
            return ""
        moves = zip(examples.labels, destinations, votes.sum(axis=0), strict=True)
        return ",".join(
            f"{old}={scale[to]}" for old, to, used in moves if used and old != scale[to]
        )
