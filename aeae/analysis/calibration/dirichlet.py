"""Fitting a Dirichlet calibrator (Kull et al. 2019), whose loss is convex.

With hundreds of labels it has more parameters than there are items, and a general optimiser
takes thousands of steps. This is Newton's method, with each step found by conjugate gradients.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax

from aeae.system.warnings import warn

RIDGE = 1.0
"""The pull towards the best temperature, against the summed loss."""

MOST_STEPS = 200
_LEADING_ITEMS = 32

Operator = Callable[[np.ndarray], np.ndarray]
"""A linear map of `[labels, features]` arrays."""


def fit_dirichlet(
    p: np.ndarray, logs: np.ndarray, start: np.ndarray, ridge: float = RIDGE
) -> np.ndarray:
    """The weights of `logs` `[items, features]`, with the bias as their last column.

    `start` is the best temperature's.
    """
    features = np.column_stack([logs, np.ones(len(logs))])
    start_logits = features @ start.T
    axes = np.linalg.eigh(features.T @ features)[1]
    features = features @ axes  # uncorrelated, which makes the curvature nearly diagonal

    def loss_and_probs(change: np.ndarray) -> tuple[float, np.ndarray]:
        log_probs = log_softmax(start_logits + features @ change.T, axis=1)
        return -(p * log_probs).sum() + ridge / 2 * (change**2).sum(), np.exp(log_probs)

    change = np.zeros_like(start)
    loss, probs = loss_and_probs(change)
    for _ in range(MOST_STEPS):
        gradient = (probs - p).T @ features + ridge * change
        step = _newton_step(features, probs, gradient, ridge)
        gain = -(gradient * step).sum()
        if gain < 1e-13 * len(p):
            return start + (change + step) @ axes.T
        for length in 0.5 ** np.arange(30):
            new_loss, probs = loss_and_probs(change + length * step)
            if new_loss <= loss - 1e-4 * length * gain:
                break
        change, loss = change + length * step, new_loss
    warn(f"A Dirichlet calibrator had not converged after {MOST_STEPS} steps.")
    return start + change @ axes.T


def _newton_step(
    features: np.ndarray, probs: np.ndarray, gradient: np.ndarray, ridge: float
) -> np.ndarray:
    """A rough one is enough, so it is found in float32. The gradient itself stays exact."""
    features = features.astype(np.float32)
    probs = np.where(probs < 1e-12, 0, probs).astype(np.float32)  # subnormal numbers are slow

    def curvature(direction: np.ndarray) -> np.ndarray:
        logits = features @ direction.T
        logits -= (logits * probs).sum(axis=1, keepdims=True)
        return (logits * probs).T @ features + ridge * direction

    def flat(operator: Operator) -> LinearOperator:
        return LinearOperator(
            (gradient.size, gradient.size),
            lambda vector: operator(vector.reshape(gradient.shape)).ravel(),
            dtype=np.float32,
        )

    # Its mean over labels is rounding error, which no step removes: `cg` would divide 0 by 0.
    target = (gradient.mean(axis=0) - gradient).ravel().astype(np.float32)
    inverse = flat(_rough_inverse(features, probs, ridge))
    step, _ = cg(flat(curvature), target, rtol=0.2, maxiter=300, M=inverse)
    return step.reshape(gradient.shape).astype(float)


def _rough_inverse(features: np.ndarray, probs: np.ndarray, ridge: float) -> Operator:
    """Of the curvature, label by label: exact for its leading items, and diagonal for the rest."""
    weights = (probs * (1 - probs)).T
    count = min(_LEADING_ITEMS, len(probs))
    leading = np.argpartition(-weights, count - 1, axis=1)[:, :count]
    own = features[leading] * np.sqrt(np.take_along_axis(weights, leading, axis=1))[..., None]
    np.put_along_axis(weights, leading, 0, axis=1)
    diagonal = weights @ features**2 + ridge
    scaled = own / diagonal[:, None]
    core = np.linalg.inv(scaled @ own.mT + np.eye(count)).astype(np.float32)

    def inverse(gradient: np.ndarray) -> np.ndarray:
        through_leading = core @ (scaled @ gradient[..., None])  # Woodbury's identity
        step = gradient / diagonal - (through_leading.mT @ scaled)[:, 0]
        return step - step.mean(axis=0)  # what is added to every label changes no probability

    return inverse
