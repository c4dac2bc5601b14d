"""Macro F1 and Cohen's kappa: the metrics of a whole table of answers against the plurality."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aeae.analysis.intervals import Statistic

_NOTHING = 1e-9
"""What rounding may leave of a sum, once its only item is taken out."""


@dataclass(frozen=True)
class Confusion:
    """What each item adds to the table, when ties on both sides are broken at random.

    `said` `[seeds, items, labels]` is the chance that a label is the answer, `gold`
    `[items, labels]` that it is the plurality, and `hits` `[seeds, items, labels]` that it is both.
    An answer that is none of the labels is all zeros. Only the `known` `[items]` take part, and
    the others are zeros throughout.
    """

    said: np.ndarray
    gold: np.ndarray
    hits: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, said: np.ndarray, gold: np.ndarray, hits: np.ndarray | None = None) -> "Confusion":
        """Without `hits`, the two sides are independent. An item with NaN is left out."""
        hits = said * gold if hits is None else hits
        known = ~np.isnan(hits[0, :, 0])
        if not known.all():
            said, gold, hits = (np.where(known[:, None], own, 0) for own in (said, gold, hits))
        return cls(said, gold, hits, known)

    @cached_property
    def right(self) -> np.ndarray:
        """`[seeds, items]`"""
        return self.hits.sum(axis=-1)

    @cached_property
    def accuracy(self) -> np.ndarray:
        """The same, with NaN for the items that take no part."""
        return self.right if self.known.all() else np.where(self.known, self.right, np.nan)

    @cached_property
    def labels(self) -> np.ndarray:
        """Those that lead on some item. They are the same for every model."""
        return np.flatnonzero(self.gold.any(axis=0))


def macro_f1(table: Confusion, among: np.ndarray | None = None) -> Statistic:
    """`among` `[labels]` marks the only labels that may count."""
    labels = table.labels if among is None else table.labels[among[table.labels]]

    def combine(n: Any, *sums: Any) -> np.ndarray:
        each = zip(sums[: len(labels)], sums[len(labels) :], strict=True)
        halves = sum(hits / np.maximum(both, _NOTHING) * (both > _NOTHING) for hits, both in each)
        return np.asarray(halves) * 2 / len(labels)

    hits = [table.hits[..., label] for label in labels]
    both = [table.said[..., label] + table.gold[:, label] for label in labels]
    return Statistic([table.known, *hits, *both], combine, values=table.accuracy, possible=(0, 1))


def kappa(table: Confusion) -> Statistic:
    """Undefined if both sides always have one and the same label."""
    labels = table.labels

    def combine(n: Any, right: Any, *sums: Any) -> np.ndarray:
        each = zip(sums[: len(labels)], sums[len(labels) :], strict=True)
        chance = sum(said * gold for said, gold in each) / n**2
        return np.where(chance < 1 - _NOTHING, (right / n - chance) / (1 - chance), np.nan)

    said, gold = ([side[..., label] for label in labels] for side in (table.said, table.gold))
    chance = table.said.mean(axis=0).sum(axis=0) @ table.gold.sum(axis=0)
    chance = min(chance / max(table.known.sum(), 1) ** 2, 1 - _NOTHING)
    return Statistic(
        [table.known, table.right, *said, *gold],
        combine,
        values=(table.accuracy - chance) / (1 - chance),
        possible=(-chance / (1 - chance), 1),
    )
