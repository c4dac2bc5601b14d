"""What an item is worth choosing for, from the Dirichlet posterior of its true shares."""

import numpy as np
from scipy.special import betainc, betaln, digamma

from aeae.analysis.metrics.temperature import floored_log

LOOK_AHEAD = 32
"""Votes, from the first that could change the top label."""
_BLOCK = 2**16


def expected_kl(posterior: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The mean of KL(p || q) in nats, over p from each row of `posterior` `[items, labels]`."""
    weights = posterior.sum(axis=1, keepdims=True)
    logs = digamma(posterior + 1) - digamma(weights + 1) - floored_log(q)
    return (posterior / weights * logs).sum(axis=1).clip(min=0)


def value_of_a_vote(posterior: np.ndarray) -> np.ndarray:
    """How much a vote lowers the chance that each item's top label is not the true shares' top.

    The top label meets each rival by itself, in the share of votes that go to either of the two.
    That is exact for two labels.
    """
    ordered = np.sort(posterior, axis=1)
    rivals = ordered[:, :-1].ravel()
    leaders = ordered[:, -1].repeat(ordered.shape[1] - 1)
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(rivals), _BLOCK))
    gains = np.concatenate([_best_gain_a_vote(leaders[own], rivals[own]) for own in blocks])
    return (gains * (leaders + rivals)).reshape(len(ordered), -1).sum(axis=1) / ordered.sum(axis=1)


def _best_gain_a_vote(leader: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """The most, over m, of the fall in error from m votes between two labels, divided by m.

    One vote alone gains nothing against a lead of 1 or more. A vote gains only where it changes
    the leader, and for each number of votes only one split of them leaves that possible. So this
    follows that split: the rival draws level, and then the two take turns.
    """
    needed = np.floor(leader - rival)
    ahead, behind = leader, rival + needed
    chance = np.exp(betaln(ahead, behind) - betaln(leader, rival))  # of the split
    edge = 1 - 2 * betainc(ahead, behind, 0.5)  # the chance of being right, less that of not
    density = np.exp(-(ahead + behind) * np.log(2) - betaln(ahead, behind))
    gain, best = np.zeros(len(leader)), np.zeros(len(leader))
    for step in range(LOOK_AHEAD):
        votes, share = needed + step + 1, behind / (ahead + behind)
        edge = 2 * density / behind - edge  # the incomplete beta function's recurrence
        gain += chance * share * edge
        best = np.maximum(best, gain / votes)
        its_votes = step // 2 + 1 + (0 if step % 2 else needed)
        chance *= share * votes / its_votes
        density /= 2 * share
        ahead, behind = behind + 1, ahead
    return best
