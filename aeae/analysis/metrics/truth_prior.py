"""What a whole set's votes say about its items' true distributions: a mixture of Dirichlets.

An item's own few votes are sharper than its truth. The other items show by how much.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln, logsumexp

from aeae.analysis.metrics.distributions import argmax_weights

_STEPS, _TOLERANCE = 400, 1e-5
_STEPS_A_CHECK = 25
_RANGE = (1e-4, 1e4)
_ITEMS_A_COMPONENT = 50
_MOST_CELLS = 500_000
"""Distinct patterns of votes times components. A larger mixture is not tried."""


@dataclass(frozen=True)
class Posterior:
    """For each distinct pattern of votes, the `chances` of the components `[patterns, components]`.

    `alphas` `[components, labels]` are the prior's parameters.
    """

    chances: np.ndarray
    alphas: np.ndarray
    bic: float


def fit_posterior(counts: np.ndarray, items: np.ndarray) -> Posterior:
    """`items` `[patterns]` counts the items of each pattern. BIC chooses the mixture's size."""
    likelihood = _Likelihood(counts)
    *others, richest = _starts(counts, items)
    best = _fit(likelihood, items, richest, np.inf)
    for start in reversed(others):
        best = min(_fit(likelihood, items, start, best.bic), best, key=lambda fit: fit.bic)
    return best


@dataclass(frozen=True)
class _Start:
    """Each pattern's first `chances` of the components. In `ties` `[components, labels]`, the
    parameters that have one number are one parameter."""

    chances: np.ndarray
    ties: np.ndarray


def _starts(counts: np.ndarray, items: np.ndarray) -> Iterator[_Start]:
    """One component; clear items and others; one for each top label; and those two crossed.

    The components of the top labels may also share their shape, which few votes can still show.
    Nothing is random, and no start depends on the order of the labels.
    """
    labels = counts.shape[1]
    yield _Start(np.ones((len(counts), 1)), np.arange(labels)[None])
    agreement = counts.max(axis=1) / counts.sum(axis=1)
    is_clear = agreement > np.average(agreement, weights=items)
    by_clarity = np.stack([is_clear, ~is_clear], axis=1).astype(float)
    splits: list[tuple[np.ndarray, np.ndarray | None]] = [(by_clarity, None)]
    if 2 * counts.size <= _MOST_CELLS:
        by_label, on_top = argmax_weights(counts.astype(float)), np.eye(labels, dtype=int)
        crossed = np.hstack([by_label * side[:, None] for side in by_clarity.T])
        splits += [(by_label, on_top), (crossed, np.vstack([on_top, on_top + 2]))]
        splits += [(by_label, None), (crossed, None)]
    for chances, ties in splits:
        large = items @ chances >= _ITEMS_A_COMPONENT
        if (size := large.sum()) > 1:
            softened = chances[:, large] + 0.01 / size
            own = np.arange(size * labels) if ties is None else ties[large]
            numbers = np.unique(own, return_inverse=True)[1].reshape(size, labels)
            yield _Start(softened / softened.sum(axis=1, keepdims=True), numbers)


def _pooled(values: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Each parameter's value, summed over those that it is tied to."""
    return np.bincount(ties.ravel(), values.ravel())[ties]


class _Likelihood:
    """The Dirichlet-multinomial's terms, once for each distinct (label, count) and each total."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts
        rows, labels = np.nonzero(counts)
        cells, cell_of = np.unique(np.c_[labels, counts[rows, labels]], axis=0, return_inverse=True)
        self._labels, self._votes = cells.T
        self._totals, total_of = np.unique(counts.sum(axis=1), return_inverse=True)
        self._has_cell = _indicator(rows, cell_of.ravel(), len(counts))
        self._has_total = _indicator(np.arange(len(counts)), total_of, len(counts))
        self._of_label = _indicator(self._labels, np.arange(len(cells)), counts.shape[1])
        self._in_cell, self._in_total = self._has_cell.T, self._has_total.T

    def logs(self, alphas: np.ndarray) -> np.ndarray:
        """`[patterns, components]`, up to a constant, and stored for quick sums along rows."""
        own, whole = alphas.T[self._labels], alphas.sum(axis=1)
        gains = gammaln(own + self._votes[:, None]) - gammaln(own)
        losses = gammaln(whole + self._totals[:, None]) - gammaln(whole)
        return np.asfortranarray(self._has_cell @ gains - self._has_total @ losses)

    def improved(self, alphas: np.ndarray, weights: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """One step of Minka's fixed point, for items weighed `[patterns, components]`."""
        own, whole = alphas.T[self._labels], alphas.sum(axis=1)
        gains = digamma(own + self._votes[:, None]) - digamma(own)
        losses = digamma(whole + self._totals[:, None]) - digamma(whole)
        gain = (self._of_label @ (gains * (self._in_cell @ weights))).T
        loss = (losses * (self._in_total @ weights)).sum(axis=0).repeat(ties.shape[1])
        return (alphas * _pooled(gain, ties) / (_pooled(loss, ties) + 1e-300)).clip(*_RANGE)


def _indicator(rows: np.ndarray, columns: np.ndarray, height: int) -> csr_array | np.ndarray:
    matrix = csr_array((np.ones(len(rows)), (rows, columns)), (height, columns.max() + 1))
    return matrix.toarray() if height * matrix.shape[1] < 100_000 else matrix  # quicker if small


def _fit(likelihood: _Likelihood, items: np.ndarray, start: _Start, to_beat: float) -> Posterior:
    """By expectation-maximisation. It gives up once the BIC `to_beat` is far out of reach."""
    counts, chances, ties = likelihood.counts, start.chances, start.ties
    shares = _pooled((chances.T * items) @ (counts / counts.sum(axis=1, keepdims=True)), ties)
    shares /= _pooled(np.ones(ties.shape), ties)
    alphas = (3 * shares / shares.sum(axis=1, keepdims=True)).clip(*_RANGE)
    penalty, bic = (ties.max() + len(alphas)) * np.log(items.sum()), np.inf
    for step in range(1, _STEPS + 1):
        weights = chances * items[:, None]
        before, alphas = alphas, likelihood.improved(alphas, weights, ties)
        joint = likelihood.logs(alphas) + np.log(weights.sum(axis=0) / items.sum() + 1e-300)
        chances = np.exp(joint - joint.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        has_converged = np.abs(alphas - before).max() < _TOLERANCE * alphas.max()
        if has_converged or step % _STEPS_A_CHECK == 0:
            earlier, bic = bic, penalty - 2 * items @ logsumexp(joint, axis=1)
            pace = (earlier - bic) / _STEPS_A_CHECK  # which nearly always only falls
            if has_converged or bic - to_beat > 3 * pace * (_STEPS - step):
                break
    heaviest_first = np.argsort(-(items @ chances), kind="stable")
    return Posterior(chances[:, heaviest_first], alphas[heaviest_first], bic)
