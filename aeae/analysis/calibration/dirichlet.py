"""Fitting a Dirichlet calibrator (Kull et al. 2019), whose loss is convex.

With hundreds of labels it has more parameters than there are items, and a general optimiser
takes thousands of steps. This is Newton's method, with each step found by conjugate gradients.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from aeae.system.warnings import warn

RIDGE = 1.0
"""The pull towards the best temperature, against the summed loss."""

MOST_STEPS = 200
_MOST_ITERATIONS = 300
_LEADING_ITEMS = 56

Operator = Callable[[np.ndarray], np.ndarray]
"""A linear map of `[labels, features]` arrays."""


def fit_dirichlet(
    p: np.ndarray, logs: np.ndarray, start: np.ndarray, ridge: float = RIDGE
) -> np.ndarray:
    """The weights of `logs` `[items, features]`, with the bias as their last column.

    `start` is the best temperature's.
    """
    features = np.column_stack([logs, np.ones(len(logs))])
    logits = features @ start.T
    axes = np.linalg.eigh(features.T @ features)[1]
    features = features @ axes  # uncorrelated, which makes the curvature nearly diagonal
    single = features.astype(np.float32)  # a rough step is enough, if the gradient is exact

    # Steps overshoot where a probability is near 0 and has no curvature. So a large calibrator
    # starts with a stronger pull, and a probability that has just fallen keeps some curvature.
    pull = max(ridge, start.size / 350)
    change, log_probs = np.zeros_like(start), log_softmax(logits, axis=1)
    recent, is_near, gain = np.zeros(1), False, np.inf
    for _ in range(MOST_STEPS):
        probs = np.exp(log_probs)
        gradient = (probs - p).T @ features + pull * change
        recent = probs if is_near else np.maximum(probs, 0.3 * recent)
        if gain > 1e-6 * start.size or not is_near:  # or else little has moved
            inverse = _rough_inverse(single, _single(recent), pull)
        curvature = _curvature(single, _single(recent), pull)
        step = _solved(curvature, inverse, gradient, tolerance=0.05 if is_near else 0.2)
        gain = -np.vdot(gradient, step)
        if pull == ridge and gain < 1e-10 * start.size + 1e-13 * len(p):
            return start + (change + step) @ axes.T
        loss, moves = pull / 2 * np.vdot(change, change) - np.vdot(p, log_probs), features @ step.T
        for length in 0.5 ** np.arange(30):
            log_probs, tried = log_softmax(logits + length * moves, axis=1), change + length * step
            new_loss = pull / 2 * np.vdot(tried, tried) - np.vdot(p, log_probs)
            if new_loss <= loss - 1e-4 * length * gain:
                break
        change, logits = tried, logits + length * moves
        is_near = pull == ridge and gain < 2e-3 * len(p)
        if length == 1 or gain < 2e-3 * len(p):
            pull = max(ridge, pull / 4)
    warn(f"A Dirichlet calibrator had not converged after {MOST_STEPS} steps.")
    return start + change @ axes.T


def _single(weights: np.ndarray) -> np.ndarray:
    """As probabilities in float32, without the subnormal numbers that are slow."""
    probs = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return probs * (probs > 1e-12)


def _curvature(features: np.ndarray, probs: np.ndarray, pull: float) -> Operator:
    def curvature(direction: np.ndarray) -> np.ndarray:
        logits = features @ direction.T
        logits -= np.vecdot(logits, probs)[:, None]
        logits *= probs
        return logits.T @ features + pull * direction

    return curvature


def _rough_inverse(features: np.ndarray, probs: np.ndarray, pull: float) -> Operator:
    """Of the curvature, label by label: exact for its leading items, and diagonal for the rest.

    Raising all of an item's likely labels together costs almost nothing, which no one label shows.
    A second term adds those directions, and saves most of the iterations where votes are few.
    """
    weights, count = probs.T.copy(), min(_LEADING_ITEMS, len(probs))
    leading = np.argpartition(-weights, count - 1, axis=1)[:, :count]
    roots = np.sqrt(np.take_along_axis(weights, leading, axis=1))
    np.put_along_axis(weights, leading, 0, axis=1)
    scale = ((weights * (1 - weights)) @ features**2 + pull) ** -0.5
    own = features[leading]
    own *= roots[..., None]
    own *= scale[:, None]
    core = np.linalg.inv(own @ own.mT + np.eye(count)).astype(np.float32)  # Woodbury's identity

    def by_item(values: np.ndarray) -> np.ndarray:
        return np.bincount(leading.ravel(), values.ravel(), len(probs)).astype(np.float32)

    costs = weights.sum(axis=0) + by_item(roots**2 * core.diagonal(axis1=1, axis2=2))

    def inverse(gradient: np.ndarray) -> np.ndarray:
        scaled = gradient * scale
        through = core @ (own @ scaled[..., None])
        raised = by_item(through[..., 0] * roots) / costs
        through -= core @ (roots * raised[leading])[..., None]
        step = (scaled - (through.mT @ own)[:, 0]) * scale
        return step - step.mean(axis=0)  # what is added to every label changes no probability

    return inverse


def _solved(
    curvature: Operator, inverse: Operator, gradient: np.ndarray, tolerance: float
) -> np.ndarray:
    """Newton's step, by conjugate gradients."""
    # The gradient's mean over labels is rounding error, which no step removes.
    residual = (gradient.mean(axis=0) - gradient).astype(np.float32)
    step, direction = np.zeros(gradient.shape), inverse(residual)
    size = first_size = np.vdot(residual, direction)
    for _ in range(_MOST_ITERATIONS):
        if size <= max(tolerance**2 * first_size, 1e-30):
            break
        bent = curvature(direction)
        length = size / np.vdot(direction, bent)
        step += length * direction
        residual -= length * bent
        eased = inverse(residual)
        size, earlier = np.vdot(residual, eased), size
        direction = eased + size / earlier * direction
    return step
