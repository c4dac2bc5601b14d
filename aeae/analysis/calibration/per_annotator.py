"""Predictions with a row for each annotator of an item."""

from dataclasses import replace

import numpy as np

from aeae.analysis.calibration.members import rows_of, with_gold_ids
from aeae.analysis.calibration.tilts import Tilts, named_votes
from aeae.analysis.loading.join import matched
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.examples import Annotators, VoteTable

MOST_ROWS = 2_000_000
"""Of items times people, where nothing says who was asked."""


def who_was_asked(votes: Examples, row_of: np.ndarray) -> VoteTable:
    """One vote of each person on each item that they answered, in the order of the items' rows."""
    table = named_votes(votes)
    pairs = row_of[table.items] * len(votes.annotators.names) + table.annotators
    return table.take(np.unique(pairs, return_index=True)[1])


def with_annotators(file: Predictions, rows: np.ndarray, names: list[str]) -> Predictions:
    """The file's `rows`, each for the vote of that one of `names`."""
    return replace(file.take(rows.tolist()), annotators=names, positional=False, frame_index=None)


def for_each_annotator(
    file: Predictions, logits: np.ndarray, tilts: Tilts, votes: Examples | None
) -> tuple[Predictions, np.ndarray]:
    """The rows and their tilted logits, for those asked in `votes`, or else for everyone known."""
    if votes is None:
        annotators = Annotators(list(tilts.people))
        rows, people = _every_pair(len(file), len(annotators.names))
    else:
        file = with_gold_ids(matched(votes, file), votes)
        annotators, row_of = votes.annotators, rows_of(file, votes)
        asked = who_was_asked(votes, row_of)
        rows, people = row_of[asked.items], asked.annotators
    names = [annotators.names[person] for person in people.tolist()]
    return with_annotators(file, rows, names), tilts.tilted(logits[rows], annotators, people)


def _every_pair(items: int, people: int) -> tuple[np.ndarray, np.ndarray]:
    if items * people > MOST_ROWS:
        raise InputError(
            f"{items:,} items for each of {people:,} annotators are over the limit of "
            f"{MOST_ROWS:,} rows. Say who was asked about each item, with --gold."
        )
    return np.divmod(np.arange(items * people), people)
