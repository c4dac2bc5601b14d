"""Whether groups of people differ by more than a shuffle of the people between them would give.

Each vote is compared with the others on its item, so that no group stands out for its items alone.
The test takes the larger of two signs, each scaled by its noise: that groups lean to different
labels, and that people of one group vote alike item by item. People whose trait is blank are not
shuffled. `differ` is whether `p` is at most 0.05, and None where no shuffle could give that.
"""

import math
from dataclasses import dataclass

import numpy as np
from more_itertools import distinct_permutations
from scipy.sparse import coo_array, csr_array, triu
from scipy.special import gammaln

from aeae.analysis.sums import summing
from aeae.data.folds import tickets
from aeae.formats import Examples
from aeae.formats.examples import VoteTable

SHUFFLES = 1_999
_MOST_PAIRS = 500_000
"""Of votes on one item. Where there are more, only some of the items compare people in pairs."""
_MOST_FEATURES = 12


@dataclass(frozen=True)
class GroupDifference:
    """`p` is None if no item has votes from two groups. No shuffle gives less than `least_p`."""

    people: int
    p: float | None = None
    least_p: float | None = None


def group_difference(votes: Examples, group_of: np.ndarray) -> GroupDifference:
    """`group_of` `[annotators]` numbers each person's group. Those with -1 take no part.

    Groups may differ in which labels they lean to, or in which items they give each label. There
    is a statistic for each, and the one that stands out more is tested.
    """
    assert votes.votes
    table = votes.votes.where(group_of[votes.votes.annotators] >= 0)
    table = table.where(np.bincount(table.items, minlength=len(votes))[table.items] > 1)
    present, people = np.unique(table.annotators, return_inverse=True)
    by_name = np.argsort([votes.annotators.names[person] for person in present])
    people, groups = by_name.argsort()[people], group_of[present][by_name]
    of_items = np.zeros(len(votes), int)
    of_items[table.items] = groups[people]
    if (of_items[table.items] == groups[people]).all():
        return GroupDifference(len(present))
    residuals = _less_their_items_mean(_features(votes, table), table.items)
    leans, own = _leans(residuals, people), _has_pairs_counted(votes, table.items)[table.items]
    pairs = _likeness(residuals[own], people[own], table.items[own])
    found = np.array([_statistics(shuffle, leans, pairs) for shuffle in _shuffles(groups)])
    spread = found.std(axis=0)
    standing = ((found - found.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)).max(axis=1)
    p, least_p = (float((standing >= own - 1e-9).mean()) for own in (standing[0], standing.max()))
    return GroupDifference(len(present), p, least_p)


def _features(votes: Examples, table: VoteTable) -> np.ndarray:
    """`[votes, features]`: whether each is above each step of a scale, or else its label."""
    if scale := votes.scale:
        places = np.array([scale.index(label) for label in votes.labels])
        steps = np.linspace(0, len(scale) - 2, min(len(scale) - 1, _MOST_FEATURES))
        return np.greater.outer(places[table.labels], steps.round()).astype(float)
    labels = table.labels
    if votes.asked is not None:  # a yes is for the label that is asked about, and a no for none
        labels = labels * (votes.questions[1][table.items] + 1)
    uses = np.bincount(labels)[votes.asked is not None :]
    commonest = np.argsort(-uses, kind="stable")[:_MOST_FEATURES] + (votes.asked is not None)
    return np.equal.outer(labels, commonest).astype(float)


def _leans(residuals: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Each person's mean, in units of its spread, so that those with few votes and those with many
    can change places."""
    sizes = np.bincount(people)
    means = summing(people) @ residuals / sizes[:, None]
    within = ((residuals - means[people]) ** 2).sum() / max(len(people) - len(sizes), 1)
    between = max(sizes @ ((means**2).sum(axis=1) - within / sizes) / sizes.sum(), 0)
    weights = 1 / (between + within / sizes + 1e-12)
    return (means - weights @ means / weights.sum()) * np.sqrt(weights)[:, None]


def _less_their_items_mean(values: np.ndarray, items: np.ndarray) -> np.ndarray:
    return values - (summing(items) @ values)[items] / np.bincount(items)[items, None]


def _has_pairs_counted(votes: Examples, items: np.ndarray) -> np.ndarray:
    """For each item. They are taken as if at random, but whatever the order of the rows."""
    sizes, order = np.bincount(items, minlength=len(votes)), tickets(votes.uids).argsort()
    pairs = (sizes * (sizes - 1) // 2)[order]
    return (pairs.cumsum() - pairs < _MOST_PAIRS)[order.argsort()]


def _likeness(residuals: np.ndarray, people: np.ndarray, items: np.ndarray) -> coo_array:
    """For each two people, how much more alike their votes are than any two on the same items."""
    sizes = np.bincount(items)[items]
    unlikeness = np.bincount(items, (residuals**2).sum(axis=1))[items] / (sizes * (sizes - 1))
    columns = (csr_array((own, (people, items))) for own in (*residuals.T, np.sqrt(unlikeness)))
    return triu(sum(own @ own.T for own in columns), k=1, format="coo")


def _shuffles(groups: np.ndarray) -> list[np.ndarray]:
    """The real grouping first. Then all the others if they are few, or else some at random."""
    groups = groups.astype(np.int8)
    if gammaln(len(groups) + 1) - gammaln(np.bincount(groups) + 1).sum() <= math.log(SHUFFLES):
        others = map(np.array, distinct_permutations(groups.tolist()))
        return [groups, *(own for own in others if (own != groups).any())]
    rng = np.random.default_rng(0)
    return [groups, *(rng.permutation(groups) for _ in range(SHUFFLES))]


def _statistics(groups: np.ndarray, leans: np.ndarray, pairs: coo_array) -> tuple[float, float]:
    sums = np.array([np.bincount(groups, column) for column in leans.T])
    between = (sums**2 / np.bincount(groups).clip(min=1)).sum()
    sides = (groups[pairs.row] == groups[pairs.col]).astype(float)
    squares = pairs.data**2
    sides -= squares @ sides / (squares.sum() + 1e-12)
    return between, pairs.data @ sides / np.sqrt(squares @ sides**2 + 1e-12)
