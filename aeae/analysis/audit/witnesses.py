"""What models say about an audit's items: prediction files, and a run's training dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from aeae.analysis.loading import join
from aeae.analysis.loading.seen import count_seen
from aeae.corpora import DataFile
from aeae.corpora.provenance import is_made_from
from aeae.data.dynamics import Dynamics, read_dynamics
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.join import rows_for
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.system.warnings import warn


@dataclass(frozen=True)
class VoteSet:
    name: str
    votes: Examples
    data: DataFile | None


@dataclass(frozen=True)
class Witness:
    """One model's `predictions`. Those of training are means, and it has each of the `sightings`.

    A sighting's id is the number of its row in `predictions`.
    """

    predictions: Predictions
    sightings: Predictions | None = None
    _rows: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """With no folder, for a page that is shared."""
        return f"{'the run ' * bool(self.sightings)}{Path(self.predictions.source).name}"

    def rows_for(self, own: VoteSet) -> np.ndarray:
        """Each item's row in `predictions`, or -1."""
        if own.name not in self._rows:
            file, is_its_source = self.predictions, is_made_from(self.predictions.meta, own.data)
            self._rows[own.name] = rows_for(own.votes, own.name, file, True, is_its_source)
        return self._rows[own.name]


def of_run(run: Path, label_map: LabelMap) -> list[Witness]:
    return [_of_entry(one, run, label_map) for one in read_dynamics(run)]


def _of_entry(dynamics: Dynamics, run: Path, label_map: LabelMap) -> Witness:
    source = f"{run} on {dynamics.account['name'].replace('/', ' ')}"
    numbers = list(map(str, dynamics.items))
    sightings = Predictions(numbers, dynamics.labels, dynamics.probs, source=source)
    sightings = mapped_predictions(sightings, label_map)
    sums = np.stack([np.bincount(dynamics.items, column) for column in sightings.probs.T], axis=1)
    means = sums / sums.sum(axis=1, keepdims=True)
    meta = {"data": [{"sha256": dynamics.account["sha256"]}]}
    return Witness(replace(sightings, uids=dynamics.uids, probs=means, meta=meta), sightings)


def sets_of(witness: Witness, sets: Sequence[VoteSet]) -> list[VoteSet]:
    """Those that it speaks of."""
    file, uids = witness.predictions, set(witness.predictions.uids)
    found = [one for one in sets if file.positional or not uids.isdisjoint(one.votes.uids)]
    numbered = [one for one in found if file.positional or all(map(str.isdecimal, one.votes.uids))]
    meant = {one.name for one in _meant_among(numbered, witness)}
    strangers = {one.name for one in numbered} - meant
    return [one for one in found if one.name not in strangers]


def _meant_among(numbered: list[VoteSet], witness: Witness) -> list[VoteSet]:
    """Bare numbers are ids in any file, so its meta decides. A run's meta always does."""
    file = witness.predictions
    its_own = [one for one in numbered if is_made_from(file.meta, one.data)]
    if its_own or witness.sightings:
        return its_own
    for first, second in combinations(numbered, 2):
        if file.positional or not set(first.votes.uids).isdisjoint(second.votes.uids):
            raise InputError(
                f"{file.source} may be for {first.name} or for {second.name}, whose items have "
                "the same numbers. Audit each of them by itself."
            )
    return numbered


def check_unseen(witness: Witness, own: VoteSet, allow_seen: bool) -> None:
    """A model that has learnt the votes would vouch for their mistakes."""
    count = count_seen(witness.predictions, witness.rows_for(own), own.votes, own.data)
    count.check(witness.predictions.source, own.name, allow_seen)


def opinion(witness: Witness, own: VoteSet) -> np.ndarray:
    """Its probabilities `[items, labels]`, with NaN for the items that it lacks."""
    file = witness.predictions
    rows, probs = witness.rows_for(own), join.probs_in_order(file, own.votes.labels, own.name)
    known = np.flatnonzero(rows >= 0)
    if missing := len(rows) - len(known):
        warn(f"{file.source} lacks {missing:,} of the {len(rows):,} items of {own.name}.")
    for warning in join.label_order_traps(own.votes.take(known), probs[rows[known]], file.source):
        warn(warning)
    return np.where(rows[:, None] >= 0, probs[rows], np.nan)


def sightings(witness: Witness, own: VoteSet) -> tuple[np.ndarray, np.ndarray]:
    """The item of each sighting that is of this set, and its probabilities."""
    assert witness.sightings
    rows, item_of = witness.rows_for(own), np.full(len(witness.predictions), -1)
    item_of[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    items = item_of[np.array(witness.sightings.uids, dtype=int)]
    probs = join.probs_in_order(witness.sightings, own.votes.labels, own.name)
    return items[items >= 0], probs[items >= 0]
