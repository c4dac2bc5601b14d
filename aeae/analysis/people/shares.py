"""An item's true shares: those that very many people would give.

Before its votes are seen, they are a Dirichlet around what the models expect. Its votes then add
to that Dirichlet's parameters.

What the models expect is their stack, fitted to at most 5,000 items, or with no model the whole
set's shares. The Dirichlet's weight is fitted by the likelihood of the votes.
"""

from itertools import compress

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, softmax, stdtrit

from aeae.analysis.calibration.fitting import CrossFit, fit, sample_of
from aeae.analysis.calibration.methods import STACK
from aeae.analysis.intervals import LEVEL, Estimate
from aeae.analysis.sums import distinct_rows, summing
from aeae.data.folds import FOLDS
from aeae.formats import Examples

MODEST_WEIGHT = 10.0
"""In votes, of what is expected. A set that was chosen by its votes would give it any weight."""
MOST_WEIGHT = 1000.0
_LEAST_WEIGHT = 0.01
_FEWEST_GROUPS = 10
_USUAL_WEIGHT, _SPREAD_OF_LOG_WEIGHT = 2.0, 2.0
"""A weak belief, which decides only where a handful of items cannot."""


def prior(
    votes: Examples, models: list[np.ndarray], most: float = MODEST_WEIGHT, cross_fits: bool = False
) -> np.ndarray:
    """The Dirichlet's parameters `[items, labels]`, whose rows sum to its weight, `most` at most.

    Each of `models` is probabilities `[items, labels]`, with NaN for an item that it lacks. If it
    `cross_fits` them, no item's votes bear on what is expected of it.
    """
    found, is_voted = np.empty(votes.counts.shape), votes.is_answered
    covers = np.column_stack([~np.isnan(q[:, 0]) for q in models] or [np.zeros(len(votes), bool)])
    subsets, subset_of = distinct_rows(covers)
    for number, chosen in enumerate(subsets):  # each subset of models that covers some items
        own, fitted_on = subset_of == number, is_voted & np.all(covers[:, chosen], axis=1)
        its_models = list(compress(models, chosen)) if fitted_on.any() else []
        fitted_on = fitted_on if its_models else is_voted
        expected = _expected(votes, its_models, fitted_on, cross_fits)
        found[own] = expected[own] * _weight(votes.counts[fitted_on], expected[fitted_on], most)
    return found


def _expected(
    votes: Examples, models: list[np.ndarray], usable: np.ndarray, cross_fits: bool
) -> np.ndarray:
    """The models, stacked to fit the `usable` items' votes. With none, the set's own shares."""
    if not models:
        return _shares_of_the_set(votes)
    rows, q = sample_of(votes, np.flatnonzero(usable)), np.hstack(models)
    own = votes.take(rows)
    if cross_fits and own.groups.max() + 1 >= FOLDS:
        items = np.full(len(votes), -1)
        items[rows] = np.arange(len(rows))
        logits = CrossFit.of(STACK, own, q[rows]).logits(q, items, votes.offered)
    else:
        logits = fit(STACK, own, q[rows]).logits(q)
    return softmax(logits, axis=1).clip(min=1e-12)


def _shares_of_the_set(votes: Examples) -> np.ndarray:
    """Yes-or-no items take those of the items about their own label. No choice is usual."""
    if votes.has_choices:
        return np.full(votes.counts.shape, 1 / len(votes.labels))
    _, kinds = votes.questions
    totals = summing(kinds) @ votes.counts + 1
    return (totals / totals.sum(axis=1, keepdims=True))[kinds]


def _log_likelihoods(counts: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Of each item's votes, up to a constant."""
    items, labels = np.nonzero(counts)
    own, weights = parameters[items, labels], parameters.sum(axis=1)
    of_labels = np.bincount(items, gammaln(own + counts[items, labels]) - gammaln(own), len(counts))
    return of_labels - gammaln(weights + counts.sum(axis=1)) + gammaln(weights)


def _weight(counts: np.ndarray, expected: np.ndarray, most: float) -> float:
    """How many votes the expectation is worth, by their likelihood. Single votes cannot tell."""
    several = counts.sum(axis=1) > 1
    if not several.any():
        return MODEST_WEIGHT
    counts, expected = counts[several], expected[several]

    def loss(log_weight: float) -> float:
        belief = ((log_weight - np.log(_USUAL_WEIGHT)) / _SPREAD_OF_LOG_WEIGHT) ** 2 / 2
        return belief - _log_likelihoods(counts, np.exp(log_weight) * expected).sum()

    bounds = np.log([_LEAST_WEIGHT, most])
    return float(np.exp(minimize_scalar(loss, bounds=bounds, method="bounded").x))


def worth(votes: Examples, parameters: np.ndarray, baseline: np.ndarray | None = None) -> Estimate:
    """The weight of `parameters`, which is the same in every row, less that of any `baseline`.

    With a weight of `w`, `n` votes come as near to the true shares as `n + w` raw ones do. The
    interval is the sandwich estimator's, over groups of items.
    """
    weight, influence = _weight_and_influence(votes, parameters)
    if baseline is not None:
        other_weight, other_influence = _weight_and_influence(votes, baseline)
        weight, influence = weight - other_weight, influence - other_influence
    if len(influence) < _FEWEST_GROUPS or not np.isfinite(influence).all():
        return Estimate(weight)
    half = float(stdtrit(len(influence) - 1, (1 + LEVEL) / 2) * np.linalg.norm(influence))
    found = Estimate(weight, (weight - half, weight + half))
    return found.within(0, np.inf) if baseline is None else found


def _weight_and_influence(votes: Examples, parameters: np.ndarray) -> tuple[float, np.ndarray]:
    """How far each group of items moves the weight. That is NaN if the votes do not settle it."""
    weight, step = float(parameters[0].sum()), 0.01
    low, middle, high = (
        np.bincount(votes.groups, _log_likelihoods(votes.counts, parameters * np.exp(move)))
        for move in (-step, 0, step)
    )
    slopes, curvature = (high - low) / (2 * step), (2 * middle - low - high).sum() / step**2
    return weight, weight * slopes / (curvature if curvature > 1 else np.nan)


def unanimity(votes: Examples, parameters: np.ndarray) -> tuple[int, float]:
    """How many items with three votes or more are unanimous, and how many should be."""
    own = votes.counts.sum(axis=1) > 2
    counts, parameters = votes.counts[own], parameters[own]
    totals, weights = (values.sum(axis=1, keepdims=True) for values in (counts, parameters))
    logs = gammaln(parameters + totals) - gammaln(parameters)
    logs -= gammaln(weights + totals) - gammaln(weights)
    return int((counts == totals).sum()), float(np.exp(logs).sum())
