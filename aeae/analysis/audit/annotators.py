"""Each annotator's agreement with the others who voted on the same items."""

from dataclasses import dataclass

import numpy as np

from aeae.analysis.audit.agreement import pair_agreement, share
from aeae.analysis.intervals import Estimate
from aeae.formats import Examples


@dataclass(frozen=True)
class Annotator:
    """`agreement` is the chance that one of their votes is the same as another person's.

    Some people get harder items, so `gap` is that chance less the one between two of the others.
    It takes both on the same items: those with two other votes or more.
    """

    name: str
    items: int
    agreement: Estimate
    gap: float | None


def annotators(votes: Examples) -> list[Annotator]:
    """Items that nobody else voted on do not count.

    They come in the order of their intervals' upper ends, so that few votes put nobody first.
    """
    if (table := votes.votes) is None:
        return []
    found, order = [], table.annotators.argsort(kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(table.annotators[order])) + 1):
        if len(own):
            name = votes.annotators.names[table.annotators[own[0]]]
            found.append(_annotator(name, votes, table.items[own], table.labels[own]))
    return sorted(found, key=lambda one: ((one.agreement.ci or (2, 2))[1], one.name))


def repeated_answers(votes: Examples) -> int:
    """How many times a person has more than one vote on an item."""
    if (table := votes.votes) is None:
        return 0
    pairs = table.items * len(votes.annotators.names) + table.annotators
    return int((np.unique(pairs, return_counts=True)[1] > 1).sum())


def _annotator(name: str, votes: Examples, items: np.ndarray, labels: np.ndarray) -> Annotator:
    items, row_of = np.unique(items, return_inverse=True)
    own = np.zeros((len(items), len(votes.labels)))
    np.add.at(own, (row_of, labels), 1)
    rest = votes.counts[items] - own
    shared, has_a_pair = rest.any(axis=1), rest.sum(axis=1) > 1
    if not shared.any():
        return Annotator(name, 0, Estimate(), None)
    agree = (own * rest).sum(axis=1)[shared] / (own.sum(axis=1) * rest.sum(axis=1))[shared]
    groups = np.unique(votes.groups[items[shared]], return_inverse=True)[1]
    gaps = agree[has_a_pair[shared]] - pair_agreement(rest[has_a_pair])
    gap = float(gaps.mean()) if len(gaps) else None
    return Annotator(name, int(shared.sum()), share(agree, groups), gap)
