"""Votes that might have been cast, drawn from a model or from what the truth may be.

Draws follow a seeded Sobol sequence, which leaves far less noise than independent ones. Items and
labels are sorted by their values first, so that their order in a file changes nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv
from scipy.stats import binom, qmc

from aeae.analysis.metrics.truth_prior import fit_posterior

_DRAWS_AN_ITEM, _FEWEST_DRAWS = 128, 4096
_MOST_CELLS = 600_000
"""Draws times labels. A set that is larger is sampled evenly."""


@dataclass(frozen=True)
class Drawn:
    """Distributions `[draws, labels]`, and the `counts` of the votes drawn from each."""

    truth: np.ndarray
    counts: np.ndarray


def from_model(q: np.ndarray, totals: np.ndarray, seed: int = 0) -> Drawn:
    """For `q` `[items, labels]`, with as many votes as each item has in `totals`."""
    rows = _spread(_sorted_items(q, totals), q.shape[1])
    truth, label_order = q[rows], np.argsort(q.round(9), axis=1, kind="stable")[rows]
    uniforms = _sobol(len(rows), q.shape[1], seed)
    return Drawn(truth, _votes(truth, totals[rows], label_order, uniforms))


def from_posterior(counts: np.ndarray, seed: int = 0) -> Drawn:
    """Each item's truth, given its votes and the whole set's, and then as many new votes."""
    patterns, items = np.unique(counts, axis=0, return_counts=True)
    posterior, labels, totals = (
        fit_posterior(patterns, items),
        counts.shape[1],
        patterns.sum(axis=1),
    )
    order = _sorted_items(patterns + posterior.chances @ posterior.alphas, totals)
    rows = _spread(order.repeat(items[order]), labels)
    for_component, for_truth, for_votes = np.hsplit(
        _sobol(len(rows), 1 + 2 * labels, seed), [1, 1 + labels]
    )
    components = (for_component > posterior.chances.cumsum(axis=1)[rows, :-1]).sum(axis=1)
    alphas = patterns[rows] + posterior.alphas[components]
    label_order = np.argsort(alphas.round(9), axis=1, kind="stable")
    gammas = gammaincinv(alphas, np.take_along_axis(for_truth, label_order.argsort(axis=1), axis=1))
    truth = gammas / gammas.sum(axis=1, keepdims=True)
    return Drawn(truth, _votes(truth, totals[rows], label_order, for_votes))


def _sorted_items(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """By their values whatever the labels, and only then by which label has which."""
    values = values.round(9)
    return np.lexsort([*values.T, *np.sort(values, axis=1).T, totals])


def _spread(items: np.ndarray, labels: int) -> np.ndarray:
    """Each item as often as the others, in a run whose length suits the sequence."""
    wanted = min(max(_DRAWS_AN_ITEM * len(items), _FEWEST_DRAWS), _MOST_CELLS // labels)
    if wanted < len(items):
        return items[((np.arange(wanted) + 0.5) * len(items) / wanted).astype(int)]
    return items.repeat(2 ** int(np.log2(wanted / len(items))))


def _sobol(draws: int, dimensions: int, seed: int) -> np.ndarray:
    points = qmc.Sobol(dimensions, seed=seed).random_base2(int(np.ceil(np.log2(draws))))
    return points[:draws].clip(min=1e-12)


def _votes(
    truth: np.ndarray, totals: np.ndarray, label_order: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """A multinomial, as one binomial for each label in turn from the likeliest."""
    shares = np.take_along_axis(truth, label_order, axis=1)
    of_the_rest = shares / shares.cumsum(axis=1).clip(min=1e-300)
    counts, left = np.zeros(truth.shape, np.int64), totals.copy()
    for step, label in enumerate(range(truth.shape[1] - 1, 0, -1)):
        some = left > 0
        counts[some, label] = binom.ppf(uniforms[some, step], left[some], of_the_rest[some, label])
        left -= counts[:, label]
    counts[:, 0] = left
    return np.take_along_axis(counts, label_order.argsort(axis=1), axis=1)
