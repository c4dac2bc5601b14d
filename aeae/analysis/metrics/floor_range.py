"""The range that the votes allow for the floor, in each metric that is a sum over labels."""

import numpy as np
from scipy.special import entr

from aeae.analysis.metrics.catalog import METRICS
from aeae.analysis.metrics.distributions import Distributions, argmax_weights
from aeae.analysis.metrics.fitting_priors import Range, ranges, safe_log
from aeae.formats import Examples

_OF_TWO_LABELS = (
    "expected_accuracy",
    "plurality_accuracy",
    "rank_cs",
    "perplexity",
    "jsd",
    "ent_ce",
)
"""These need an item's whole distribution, which one share gives only if there are two labels."""

_LUCK = 1.96
"""Standard errors by which the truth's score on one set of votes may miss its expected score."""


def floor_ranges(votes: Examples, floor: Distributions) -> dict[str, Range]:
    """What the truth may score on `votes`, by the metric's key. `floor` holds the fitted draws."""
    widened = {}
    for key, (least, most) in _expected_ranges(votes).items():
        luck = _LUCK * METRICS[key].values(floor).std() / np.sqrt(len(votes))
        lowest, highest = (1, len(votes.labels)) if key == "perplexity" else METRICS[key].bounds
        widened[key] = (float(max(least - luck, lowest)), float(min(most + luck, highest)))
    return widened


def _expected_ranges(votes: Examples) -> dict[str, Range]:
    counts, totals = votes.counts, votes.counts.sum(axis=1)
    found = ranges(counts, totals, _of_two_labels if len(votes.labels) == 2 else _of_a_label)
    if "kl" in found:
        found["kl_residual"] = found["kl"]  # no temperature improves the truth
    if "dist_ce" in found:
        found["manhattan"] = (2 * found["dist_ce"][0], 2 * found["dist_ce"][1])
    if found and votes.scale:
        below = counts[:, [votes.labels.index(label) for label in votes.scale[:-1]]].cumsum(axis=1)
        found |= ranges(np.hstack([below, totals[:, None] - below]), totals, _of_a_side)
    return found


def _of_a_label(p: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    surprise = -p * safe_log(truth)
    return {"kl": surprise - entr(p), "cross_entropy": surprise, "dist_ce": np.abs(p - truth) / 2}


def _of_a_side(p: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Each step of a scale splits the votes into two sides, which miss by the same amount."""
    return {"wasserstein": np.abs(p - truth) / 2}


def _of_two_labels(p: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Each label takes half of its item's score."""
    shape = (len(truth), len(p))
    p_both, q = (np.c_[side.ravel(), 1 - side.ravel()] for side in np.broadcast_arrays(p, truth))
    unknown = np.full(q.shape, np.nan)
    items = Distributions(
        ("yes", "no"), p_both, q[None], argmax_weights(p_both), unknown, unknown[:, 0], None
    )
    halves = {key: METRICS[key].values(items).reshape(shape) / 2 for key in _OF_TWO_LABELS}
    return _of_a_label(p, truth) | halves
