"""The people's and the model's distributions, which every metric is a function of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aeae.analysis.metrics.confusion import Confusion
from aeae.analysis.metrics.temperature import (
    Offered,
    fit_temperature,
    floored_log,
    with_temperature,
)
from aeae.formats import Examples

DIGITS = 12
"""Probabilities that agree to this many places are tied."""


def stored_by_label(array: np.ndarray) -> np.ndarray:
    """The same `[..., labels]`, stored so that a sum over few labels is several times as quick."""
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(array, -1, 0)), 0, -1)


def argmax_weights(probs: np.ndarray) -> np.ndarray:
    """The chance that each label is chosen, when ties for the top are broken at random."""
    rounded = probs.round(DIGITS)
    top = rounded == rounded.max(axis=-1, keepdims=True)
    return top / top.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Distributions:
    """`p` `[items, labels]` is the votes' shares, and `q` `[seeds, items, labels]` a recipe's.

    `plurality` and `original` `[items, labels]` are the chance that a label is that one;
    `original` is NaN where unknown. `totals` `[items]` counts the votes, and is NaN if the gold has
    only shares.
    `scale` is the labels from one end to the other, if they are ordered. Where the rows are
    many draws for each item, `stands_for` counts the items, and `leading` `[labels]` marks the
    labels that lead on a real item.

    If it `is_plain`, `q` is one-hot and holds no probabilities. An answer that is none of the
    labels is all zeros.

    Where items have choices, the labels `are_positions`, and an item may be `offered` only some.
    """

    labels: tuple[str, ...]
    p: np.ndarray
    q: np.ndarray
    plurality: np.ndarray
    original: np.ndarray
    totals: np.ndarray
    scale: tuple[str, ...] | None
    is_reference: bool = False
    stands_for: int | None = None
    leading: np.ndarray | None = None
    is_plain: bool = False
    are_positions: bool = False
    offered: Offered = True

    @classmethod
    def of(cls, votes: Examples, q: np.ndarray, is_plain: bool = False) -> "Distributions":
        counts, labels = stored_by_label(votes.counts), np.arange(len(votes.labels))[:, None]
        sums = counts.sum(axis=1)
        p, totals = counts / sums[:, None], sums if votes.has_totals else np.full(len(sums), np.nan)
        plurality = np.where(votes.plurality >= 0, votes.plurality == labels, argmax_weights(p).T).T
        original = np.where(votes.original >= 0, votes.original == labels, np.nan).T
        return cls(
            votes.labels,
            p,
            stored_by_label(q),
            plurality,
            original,
            totals,
            votes.scale,
            is_plain=is_plain,
            are_positions=votes.has_choices,
            offered=votes.offered if votes.has_choices else True,
        )

    @cached_property
    def choice(self) -> np.ndarray:
        return self.q if self.is_plain else argmax_weights(self.q)

    @property
    def confusion(self) -> Confusion:
        return Confusion.of(self.choice, self.plurality)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.q.max(axis=-1)

    def worst_surprise(self, q: np.ndarray) -> float:
        """KL on a usual item, if everyone chooses the label that `q` least expects.

        The label prior rules out a label that got no vote only because it knows the votes.
        """
        possible = self.offered & self.p.any(axis=0) if self.is_reference else self.offered
        return float(-floored_log(q.min(axis=-1, where=possible, initial=1)).mean())

    @cached_property
    def human_entropy(self) -> np.ndarray:
        """In nats."""
        return cross_entropy(self.p, self.p)

    @cached_property
    def model_entropy(self) -> np.ndarray:
        return cross_entropy(self.q, self.q)

    @cached_property
    def surprise(self) -> np.ndarray:
        return cross_entropy(self.p, self.q)

    @cached_property
    def tempered(self) -> np.ndarray:
        """Each seed's `q` at the one temperature that suits these very items best."""
        p, offered = self.p, self.offered
        return np.stack(
            [with_temperature(q, fit_temperature(p, q, offered), offered) for q in self.q]
        )

    @cached_property
    def tempered_surprise(self) -> np.ndarray:
        return cross_entropy(self.p, self.tempered)


def cross_entropy(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return 0.0 - (p * floored_log(q)).sum(axis=-1)  # a bare minus would give -0.0
