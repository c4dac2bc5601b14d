"""Temperature scaling."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

FLOOR = 1e-15
"""The least probability that we take the logarithm of, as on the ChaosNLI scoreboard."""

HIGHEST = 1e3
"""The highest temperature. The lowest is its inverse."""

_LOG_RANGE = np.log(HIGHEST)


def floored_log(q: np.ndarray) -> np.ndarray:
    floored = np.maximum(q, FLOOR)
    return np.log(floored, out=floored)


Offered = np.ndarray | bool
"""`[items, labels]`: whether the item has that label. One that it lacks never gets a share."""


def among(offered: Offered, logits: np.ndarray) -> np.ndarray:
    return logits if np.all(offered) else np.where(offered, logits, -np.inf)


def with_temperature(q: np.ndarray, temperature: float, offered: Offered = True) -> np.ndarray:
    return softmax(among(offered, floored_log(q) / temperature), axis=-1)


def fit_temperature(p: np.ndarray, q: np.ndarray, offered: Offered = True) -> float:
    """The temperature, from 0.001 to 1,000, that brings `q` `[items, labels]` nearest to `p`."""
    logits = np.ascontiguousarray(floored_log(q).T)  # sums over labels are quicker down columns
    logits -= logits.max(axis=0)
    wanted, possible = (p.T * logits).sum(), among(np.transpose(offered), logits)

    @cache
    def excess(log_temperature: float) -> float:
        """KL's derivative in 1/T. KL is convex in 1/T, so this falls as T rises."""
        odds = np.exp(possible * np.exp(-log_temperature))
        return float(((odds * logits).sum(axis=0) / odds.sum(axis=0)).sum() - wanted)

    if abs(excess(0.0)) < 1e-12 * len(p):
        return 1.0
    limit = float(np.copysign(_LOG_RANGE, excess(0.0)))
    if excess(limit) * excess(0.0) >= 0:
        return float(np.exp(limit))
    return float(np.exp(brentq(excess, 0.0, limit, xtol=1e-12)))
