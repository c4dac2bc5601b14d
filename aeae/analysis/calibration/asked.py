"""Whose votes to predict, on which rows of a prediction file."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aeae.analysis.loading.join import items_of, matched
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.examples import Annotators, VoteTable

MOST_ROWS = 2_000_000
"""Of items times people, where nothing says who was asked."""


@dataclass(frozen=True)
class Asked:
    """Each of `people` indexes the `annotators`, and is asked about that one of the file's `rows`.

    `uids` are those of all the file's rows.
    """

    rows: np.ndarray
    people: np.ndarray
    annotators: Annotators
    uids: list[str]

    @classmethod
    def of(cls, file: Predictions, votes: Examples) -> Self:
        """The people who voted on each item. The file has a row for every item."""
        table, file = named_votes(votes), matched(votes, file)
        items, people = items_of(file, votes), len(votes.annotators.names)
        row_of = np.empty(len(votes), int)
        row_of[items[items >= 0]] = np.flatnonzero(items >= 0)
        pairs = np.unique(row_of[table.items] * people + table.annotators)
        uids = votes.uids if file.positional else file.uids
        return cls(pairs // people, pairs % people, votes.annotators, uids)

    @classmethod
    def everyone(cls, file: Predictions, names: list[str]) -> Self:
        if len(file) * len(names) > MOST_ROWS:
            raise InputError(
                f"{len(file):,} items for each of {len(names):,} annotators are over the limit of "
                f"{MOST_ROWS:,} rows. Say who was asked about each item, with --gold."
            )
        rows, people = np.divmod(np.arange(len(file) * len(names)), len(names))
        return cls(rows, people, Annotators(names), file.uids)

    @classmethod
    def together(cls, parts: list[Self]) -> Self:
        """Of several sets of votes on one file. The people keep only their names."""
        sizes = [len(part.annotators.names) for part in parts]
        people = [part.people + sum(sizes[:at]) for at, part in enumerate(parts)]
        names = [name for part in parts for name in part.annotators.names]
        rows = np.concatenate([part.rows for part in parts])
        return cls(rows, np.concatenate(people), Annotators(names), parts[0].uids)

    def predictions(self, file: Predictions) -> Predictions:
        """The file's rows, once for each person."""
        names = [self.annotators.names[person] for person in self.people.tolist()]
        with_ids = replace(file, uids=self.uids, positional=False, frame_index=None)
        return replace(with_ids.take(self.rows.tolist()), annotators=names)


def named_votes(votes: Examples) -> VoteTable:
    if votes.votes is None or not len(votes.votes.items):
        raise InputError(
            "The gold does not say who gave its votes, and the method `annotator` needs that. If a "
            "column does, name it with --columns annotator=NAME."
        )
    return votes.votes
