"""Intervals for a claim about a group, whose people are a sample just as its items are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, SeedVariance, Weighted
from aeae.analysis.people.counts import item_counts
from aeae.data.folds import tickets
from aeae.formats import Examples
from aeae.formats.examples import VoteTable

FEWEST_PEOPLE = 3
"""For an interval."""
_MOST_BLOCKS = 20

Key = TypeVar("Key")


def of_people(votes: Examples, is_member: np.ndarray) -> Examples:
    """The same items with only these people's votes, of which an item may have none."""
    assert votes.votes
    return _counted(votes, votes.votes.where(is_member[votes.votes.annotators]))


def _counted(votes: Examples, table: VoteTable) -> Examples:
    return votes.with_counts(item_counts(votes, table), votes=table, answers=None)


def estimates(
    statistics: Callable[..., Mapping[Key, Weighted]], *sides: Examples
) -> dict[Key, Estimate]:
    """Of the `statistics` of one group's votes, or of several groups' votes on the same items.

    A jackknife over each side's people adds to the one over items, as one over seeds does.
    """
    groups = sides[0].groups
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = statistics(*sides)
        people: dict[Key, list[SeedVariance | None]] = {key: [] for key in whole}
        for at, side in enumerate(sides):
            jackknives = {key: _BlockJackknife() for key in whole}
            for fewer in _without_each_block(side):
                for key, weighted in statistics(*sides[:at], fewer, *sides[at + 1 :]).items():
                    jackknives[key].add(*intervals.jackknifed(weighted, groups))
            for key, jackknife in jackknives.items():
                people[key].append(jackknife.variance())
        return {key: _estimate(weighted, groups, people[key]) for key, weighted in whole.items()}


def _estimate(
    weighted: Weighted, groups: np.ndarray, people: Sequence[SeedVariance | None]
) -> Estimate:
    found = intervals.contrast(weighted, groups, list(filter(None, people)))
    return found if all(people) else Estimate(found.mean)


def _without_each_block(votes: Examples) -> Iterator[Examples]:
    """A block is one person, or in a crowd several, as if at random but whatever the row order."""
    assert votes.votes
    people, person_of = np.unique(votes.votes.annotators, return_inverse=True)
    ranks = tickets([votes.annotators.names[person] for person in people]).argsort().argsort()
    block_of = ranks[person_of] % _MOST_BLOCKS
    for block in range(min(len(people), _MOST_BLOCKS)):
        yield _counted(votes, votes.votes.where(block_of != block))


class _BlockJackknife:
    """How a statistic varies as each block is left out, and how each group's influence does."""

    def __init__(self) -> None:
        self._values: list[float] = []
        self._influence = self._squares = np.zeros(())

    def add(self, value: float, without_groups: np.ndarray) -> None:
        self._values.append(value)
        self._influence = self._influence + (without_groups - value)
        self._squares = self._squares + (without_groups - value) ** 2

    def variance(self) -> SeedVariance | None:
        if (blocks := len(self._values)) < FEWEST_PEOPLE or not np.isfinite(self._influence).all():
            return None
        residual = (self._squares / blocks - (self._influence / blocks) ** 2).sum()
        return SeedVariance(blocks, (blocks - 1) * np.var(self._values), (blocks - 1) * residual)
