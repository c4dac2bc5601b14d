"""How each method finds the weights and the bias of `softmax(weights @ log q + bias)`.

Each takes the votes and `q` `[items, labels]`, and gives the weights with the bias as their last
column. For a stack, `q` holds the members side by side.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from aeae.analysis.calibration.dirichlet import RIDGE, fit_dirichlet
from aeae.analysis.metrics.temperature import among, fit_temperature, floored_log
from aeae.data.folds import FOLDS, assign_folds
from aeae.formats import Examples

STACK = "stack"
STACK_RIDGES = (10_000.0, 1_000.0, 100.0, 10.0, 1.0)
"""The pulls towards the members' tempered mean that a stack chooses among."""


def temperature(votes: Examples, q: np.ndarray) -> np.ndarray:
    return np.eye(q.shape[1], q.shape[1] + 1) / fit_temperature(votes.shares, q, votes.offered)


def dirichlet(votes: Examples, q: np.ndarray) -> np.ndarray:
    return fit_dirichlet(votes.shares, floored_log(q), temperature(votes, q))


def matrix(votes: Examples, q: np.ndarray) -> np.ndarray:
    """Each row of the weights sums to 0, so they give the same from logits as from `log q`."""
    centring = np.eye(q.shape[1]) - 1 / q.shape[1]
    fitted = fit_dirichlet(votes.shares, floored_log(q) @ centring, temperature(votes, q))
    return np.column_stack([fitted[:, :-1] @ centring, fitted[:, -1]])


def stack(votes: Examples, q: np.ndarray) -> np.ndarray:
    if votes.has_choices:
        return _stack_of_choices(votes, q)
    p = votes.shares
    return fit_dirichlet(p, floored_log(q), _tempered_mean(p, q), _best_ridge(votes, q))


def _stack_of_choices(votes: Examples, q: np.ndarray) -> np.ndarray:
    """One weight for each member, which treats every choice alike."""
    p, offered, labels = votes.shares, votes.offered, len(votes.labels)
    members = np.hsplit(q, q.shape[1] // labels)
    logs = np.stack(list(map(floored_log, members)), axis=-1)
    start = np.array([1 / fit_temperature(p, own, offered) for own in members]) / len(members)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probs, change = log_softmax(among(offered, logs @ weights), axis=1), weights - start
        slope = np.einsum("il,ilm->m", np.exp(log_probs) - p, logs)
        return RIDGE / 2 * change @ change - p[offered] @ log_probs[offered], slope + RIDGE * change

    return one_weight_each(labels, minimize(loss, start, jac=True).x)


def one_weight_each(labels: int, weights: np.ndarray) -> np.ndarray:
    """From one weight for each member, and with no bias."""
    return np.column_stack([np.kron(weights, np.eye(labels)), np.zeros(labels)])


def _tempered_mean(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Each member at its own best temperature, and the mean of their logits at its own too."""
    labels = p.shape[1]
    members = np.hsplit(q, q.shape[1] // labels)
    weights = np.hstack([np.eye(labels) / fit_temperature(p, member) for member in members])
    weights /= len(members)
    weights /= fit_temperature(p, softmax(floored_log(q) @ weights.T, axis=1))
    return np.column_stack([weights, np.zeros(labels)])


def _best_ridge(votes: Examples, q: np.ndarray) -> float:
    """By cross-validation among these items alone, from the strongest pull until the loss rises."""
    if votes.groups.max() + 1 < FOLDS:
        return max(STACK_RIDGES)
    p, logs, fold_of = votes.shares, floored_log(q), assign_folds(votes, FOLDS)
    folds = [fold_of == fold for fold in range(FOLDS)]
    starts = [_tempered_mean(p[~own], q[~own]) for own in folds]
    best, least = max(STACK_RIDGES), np.inf
    for ridge in STACK_RIDGES:
        loss = 0.0
        for own, start in zip(folds, starts, strict=True):
            fitted = fit_dirichlet(p[~own], logs[~own], start, ridge)
            logits = logs[own] @ fitted[:, :-1].T + fitted[:, -1]
            loss -= (p[own] * log_softmax(logits, axis=1)).sum()
        if loss >= least:
            break
        best, least = ridge, loss
    return best


METHODS: dict[str, Callable[[Examples, np.ndarray], np.ndarray]] = {
    "temperature": temperature,
    "dirichlet": dirichlet,
    "matrix": matrix,
    STACK: stack,
}
