"""What models say about a set's items: prediction files, and a run's training dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

from aeae.analysis.loading import join
from aeae.analysis.loading.seen import count_seen
from aeae.corpora import DataFile
from aeae.corpora.provenance import for_yes_or_no, is_made_from
from aeae.data.dynamics import Dynamics, read_dynamics
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.join import rows_for
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.multi_label import as_yes_or_no
from aeae.system.errors import counted
from aeae.system.warnings import warn


@dataclass(frozen=True)
class VoteSet:
    name: str
    votes: Examples
    data: DataFile | None

    def item_by_label(self) -> "VoteSet":
        """As yes-or-no items, if its answers may hold several labels."""
        if not self.votes.multi_label:
            return self
        return VoteSet(self.name, as_yes_or_no(self.votes), for_yes_or_no(self.data))

    @cached_property
    def totals(self) -> np.ndarray:
        """Each item's number of votes."""
        return self.votes.counts.sum(axis=1)

    @cached_property
    def id_ranks(self) -> np.ndarray:
        """Each item's place among the sorted ids, so that no list depends on the order of rows."""
        return ranks(self.votes.uids)


def ranks(names: Sequence[str]) -> np.ndarray:
    """Each one's place once they are sorted."""
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))


@dataclass(frozen=True)
class Model:
    """A run's `predictions` are the means of its `sightings`, whose ids number those rows."""

    predictions: Predictions
    sightings: Predictions | None = None

    @property
    def name(self) -> str:
        """With no folder, for a page that is shared."""
        return f"{'the run ' * bool(self.sightings)}{Path(self.predictions.source).name}"

    def matched(self, sets: Sequence[VoteSet]) -> "Model":
        """To the set that it has the most ids of."""
        nearest, *others = sets
        if others:
            uids = set(self.predictions.uids)
            nearest = max(sets, key=lambda own: len(uids.intersection(own.votes.uids)))
        return replace(self, predictions=join.matched(nearest.votes, self.predictions))

    def covered(self, sets: Sequence[VoteSet]) -> list[str]:
        """The names of the sets that it has items of.

        Bare numbers are ids in any file, so its meta decides among those. A run's always does.
        """
        file, uids = self.predictions, set(self.predictions.uids)
        found = [own for own in sets if file.positional or not uids.isdisjoint(own.votes.uids)]
        numbered = [
            own for own in found if file.positional or all(map(str.isdecimal, own.votes.uids))
        ]
        others = {own.name for own in numbered if not is_made_from(file.meta, own.data)}
        if self.sightings or len(others) < len(numbered):
            return [own.name for own in found if own.name not in others]
        for first, second in combinations(numbered, 2):
            if file.positional or not set(first.votes.uids).isdisjoint(second.votes.uids):
                raise InputError(
                    f"{file.source} may be for {first.name} or for {second.name}, whose items "
                    "have the same numbers. Audit each of them by itself."
                )
        return [own.name for own in found]

    def rows_for(self, own: VoteSet, allow_seen: bool, uses_other_rows: bool = False) -> np.ndarray:
        """Each item's row in `predictions`, or -1."""
        file = self.predictions
        is_its_source = is_made_from(file.meta, own.data)
        rows = rows_for(own.votes, own.name, file, True, is_its_source, uses_other_rows)
        # A model that has learnt the votes would vouch for their mistakes.
        count_seen(file, rows, own.votes, own.data).check(file.source, own.name, allow_seen)
        return rows

    def check_has(self, rows: np.ndarray, gold: str, way_out: str) -> None:
        """`rows` are those of the items that are needed. `way_out` is what the flag would do."""
        if missing := int((rows < 0).sum()):
            raise InputError(
                f"{self.predictions.source} has no prediction for {missing:,} of the "
                f"{counted(len(rows), 'item')} of {gold}. To {way_out}, give --allow-missing."
            )

    def probs(self, own: VoteSet, rows: np.ndarray) -> np.ndarray:
        """`[items, labels]`, with NaN for the items that it lacks."""
        source, votes = self.predictions.source, own.votes
        probs = join.probs_in_order(self.predictions, votes.labels, own.name)[rows]
        known = rows >= 0
        if not known.all():
            warn(f"{source} lacks {(~known).sum():,} of the {len(rows):,} items of {own.name}.")
        if (checked := known & (own.totals > 0)).any():
            voted = votes if checked.all() else votes.take(np.flatnonzero(checked))
            for warning in join.label_order_traps(voted, probs[checked], source):
                warn(warning)
        return np.where(known[:, None], probs, np.nan)

    def sightings_in(self, own: VoteSet, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The item of each sighting that is of this set, and its probabilities."""
        assert self.sightings
        item_of = np.full(len(self.predictions), -1)
        item_of[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        items = item_of[np.array(self.sightings.uids, dtype=int)]
        probs = join.probs_in_order(self.sightings, own.votes.labels, own.name)
        return items[items >= 0], probs[items >= 0]


def models_of_run(run: Path, label_map: LabelMap) -> list[Model]:
    """One for each entry of its mix."""
    return [_of_entry(dynamics, run, label_map) for dynamics in read_dynamics(run)]


def _of_entry(dynamics: Dynamics, run: Path, label_map: LabelMap) -> Model:
    source = f"{run} on {dynamics.summary['name'].replace('/', ' ')}"
    numbers = list(map(str, dynamics.items))
    sightings = Predictions(numbers, dynamics.labels, dynamics.probs, source=source)
    sightings = mapped_predictions(sightings, label_map)
    sums = np.stack([np.bincount(dynamics.items, column) for column in sightings.probs.T], axis=1)
    means = sums / sums.sum(axis=1, keepdims=True)
    meta = {"data": [{"sha256": dynamics.summary["sha256"]}]}
    return Model(replace(sightings, uids=dynamics.uids, probs=means, meta=meta), sightings)
