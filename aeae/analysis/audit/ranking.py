"""The votes in the order of their suspect scores, and which of them are worth reading again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from aeae.analysis.audit.ballots import NO_WINNER
from aeae.analysis.loading.models import ranks
from aeae.analysis.people.counts import unnamed_counts

if TYPE_CHECKING:
    from aeae.analysis.audit.results import SetAudit

NOBODY = -1
"""The annotator of a vote that names none."""


@dataclass(frozen=True)
class RankedVotes:
    """The most suspect first. Each array is `[votes]`.

    In a set that names nobody, one row stands for all of an item's votes for one label.
    `is_contested` says that something speaks against the vote: the item's other votes, or the
    models if it has no others. Beside a named vote, `others_labels` has the other people's choice.
    """

    items: np.ndarray
    labels: np.ndarray
    annotators: np.ndarray
    scores: np.ndarray
    others_labels: np.ndarray
    is_contested: np.ndarray

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: np.ndarray | slice) -> "RankedVotes":
        return RankedVotes(*(column[rows] for column in vars(self).values()))


def ranked_votes(own: "SetAudit") -> RankedVotes:
    """Ties go by id, label and name, so that the order of the file's rows does not matter."""
    items, labels, annotators, scores, others = _scored_votes(own)
    label_ranks, name_ranks = ranks(own.votes.labels), ranks([*own.votes.annotators.names, ""])
    cells = own.id_ranks[items] * len(label_ranks) + label_ranks[labels]
    order = np.lexsort([cells * len(name_ranks) + name_ranks[annotators], -scores])
    is_contested = _is_contested(own, items, labels, scores)
    return RankedVotes(items, labels, annotators, scores, others, is_contested)[order]


def tie_sizes(scores: np.ndarray, first: int) -> list[int]:
    """For each of the `first` scores, how many of all are the same, but for rounding errors."""
    return [int(np.isclose(scores, score, rtol=1e-9, atol=0).sum()) for score in scores[:first]]


def _scored_votes(own: "SetAudit") -> tuple[np.ndarray, ...]:
    table, unnamed = own.votes.votes, unnamed_counts(own.votes)
    items, labels = np.nonzero(unnamed)
    nobody, no_winner = np.full(len(items), NOBODY), np.full(len(items), NO_WINNER)
    columns = items, labels, nobody, own.suspicion.scores[items, labels], no_winner
    if table is None:
        return columns
    named = (
        table.items,
        table.labels,
        table.annotators,
        own.suspicion.vote_scores,
        own.others_labels,
    )
    times = unnamed[items, labels].astype(int)
    return tuple(
        np.concatenate([first, rest.repeat(times)])
        for first, rest in zip(named, columns, strict=True)
    )


def _is_contested(
    own: "SetAudit", items: np.ndarray, labels: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """A vote for the winner is contested only if it is more suspect than some vote against it."""
    counts = own.votes.counts
    leaders = counts == counts.max(axis=1, keepdims=True)
    wins = leaders[items, labels] & (leaders.sum(axis=1) == 1)[items]
    least_against = np.full(len(counts), np.inf)
    np.minimum.at(least_against, items[~wins], scores[~wins])
    is_lone = (own.totals == 1)[items]
    return ~wins | (scores > least_against[items]) | (is_lone & _models_differ(own)[items, labels])


def _models_differ(own: "SetAudit") -> np.ndarray:
    """`[items, labels]`: some model prefers another label, and so do all of them together."""

    def trails(probs: np.ndarray) -> np.ndarray:
        return probs < probs.max(axis=1, keepdims=True)  # never where a model lacks the item

    by_some = np.any([trails(probs) for _, probs in own.opinions], axis=0)
    return by_some & trails(own.suspicion.expected)
