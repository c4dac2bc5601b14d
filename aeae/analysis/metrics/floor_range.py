"""The range that the votes allow for the floor, in each metric that is a sum over labels.

`n` votes fix only the first `n` moments of the prior, so very different priors fit equally well.
The sum's mean is linear in how many labels an item has at each true share, and so is what the votes
should show. A linear programme over a grid of shares therefore bounds it, for any number of labels.

`kl_removable`, `confidence_gap` and `squared_error` need no range: the truth's expected score is 0
under every prior.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.special import entr, gammaln, softmax

from aeae.analysis.metrics.catalog import METRICS
from aeae.analysis.metrics.distributions import Distributions, argmax_weights
from aeae.formats import Examples

Range = tuple[float, float]
Terms = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]
"""What one label adds to each sum, given its share `p` of the votes `[shares]` and its true share
`[truths, 1]`. The values broadcast to `[truths, shares]`."""

_ERRORS = 3
"""A prior fits if it gives every summary of the votes to within this many standard errors."""

_PARTS = 4
"""Each step of the grid is cut into this many, to see how far a line along it errs."""

_MOST_VOTES = 10_000
"""An item. The cost grows with them, and beyond this there is no range."""

_OF_TWO_LABELS = (
    "expected_accuracy",
    "plurality_accuracy",
    "rank_cs",
    "perplexity",
    "jsd",
    "ent_ce",
)
"""These need an item's whole distribution, which one share gives only if there are two labels."""

_SAMPLING_ERRORS = 1.96
"""Standard errors by which the truth's score on one set of votes may miss its expected score."""


def floor_ranges(votes: Examples, floor: Distributions) -> dict[str, Range]:
    """What the truth may score on `votes`, by the metric's key. `floor` holds the fitted draws."""
    widened = {}
    for key, (least, most) in _expected_ranges(votes).items():
        sampling = _SAMPLING_ERRORS * METRICS[key].values(floor).std() / np.sqrt(len(votes))
        lowest, highest = (1, len(votes.labels)) if key == "perplexity" else METRICS[key].bounds
        widened[key] = (float(max(least - sampling, lowest)), float(min(most + sampling, highest)))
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
    surprise = -p * _safe_log(truth)
    return {"kl": surprise - entr(p), "cross_entropy": surprise, "dist_ce": np.abs(p - truth) / 2}


def _of_a_side(p: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Each step of a scale splits the votes into two sides, which miss by the same amount."""
    return {"wasserstein": np.abs(p - truth) / 2}


def _of_two_labels(p: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Each label takes half of its item's score."""
    shape = (len(truth), len(p))
    p_both, q = (
        np.array([side.ravel(), 1 - side.ravel()]).T for side in np.broadcast_arrays(p, truth)
    )
    unknown = np.full(q.shape, np.nan)
    items = Distributions(
        ("yes", "no"), p_both, q[None], argmax_weights(p_both), unknown, unknown[:, 0], None
    )
    halves = {key: METRICS[key].values(items).reshape(shape) / 2 for key in _OF_TWO_LABELS}
    return _of_a_label(p, truth) | halves


def ranges(counts: np.ndarray, totals: np.ndarray, terms: Terms) -> dict[str, Range]:
    """Of each sum's expected mean over items. One is left out if its programme fails.

    `counts` `[items, labels]` are out of `totals` `[items]`. Items with 1 vote, with 2 or 3, with
    4 to 7 and so on each have their own prior, as those that got more may be of another kind.
    """
    if totals.max() > _MOST_VOTES:
        return {}
    bands = np.log2(totals).astype(int)
    numbers, items = np.unique(bands, return_counts=True)
    each = [_extremes(counts[bands == band], totals[bands == band], terms) for band in numbers]
    ends = {key: items @ np.array([own[key] for own in each]) / len(totals) for key in each[0]}
    return {key: (low, high) for key, (low, high) in ends.items() if np.isfinite(low + high)}


def _extremes(counts: np.ndarray, totals: np.ndarray, terms: Terms) -> dict[str, Range]:
    """Under one prior, or NaN. The unknowns are an item's mean number of labels at each share."""
    labels, whole = counts.shape[1], counts[0].sum() / totals[0]
    knots, shares = _knots(totals.max()), _grid(totals.max(), labels)
    low, high = _seen(counts, totals, knots)
    summaries, sums = _expected(shares, totals, knots, terms)
    less, more = _either_way(summaries)
    fits = LinearConstraint(
        np.vstack([np.ones(less.shape[1]), shares[::_PARTS], less, more]),
        np.r_[labels, whole, np.full(len(low), -np.inf), low],
        np.r_[labels, whole, high, np.full(len(high), np.inf)],
    )

    def least(costs: np.ndarray) -> float:
        unit = np.abs(costs).max() or 1  # the solver's tolerances are absolute
        result = milp(costs / unit, constraints=fits, options={"presolve": False})
        return result.fun * unit if result.success else np.nan

    costs = zip(sums, *_either_way(np.array(list(sums.values()))), strict=True)
    return {key: (least(under), -least(-over)) for key, under, over in costs}


def _knots(votes: int) -> np.ndarray:
    """The shares of 0, 1, 2, 4, 8... votes, counted from both ends."""
    steps = np.r_[0, 2 ** np.arange(int(np.log2(votes)))]
    return np.unique(np.r_[steps, votes - steps]) / votes


def _summaries(p: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """What a label with the share `p` of the votes adds to each summary, `[summaries, *p.shape]`.

    They are a histogram of the shares, in which a share is split between the two nearest knots;
    the number of labels with a vote; and the votes' entropy, disagreement and spread.
    """
    histogram = [np.interp(p, knots, peak) for peak in np.eye(len(knots))[1:]]
    return np.array([*histogram, p > 0, entr(p), p * (1 - p), np.sqrt(p * (1 - p))])


def _seen(
    counts: np.ndarray, totals: np.ndarray, knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each summary's mean over items may really be."""
    items, labels = counts.shape
    rows, columns = np.nonzero(counts)
    shares, share_of = np.unique(counts[rows, columns] / totals[rows], return_inverse=True)
    by_item = (np.bincount(rows, adds[share_of]) for adds in _summaries(shares, knots))
    mean, spread = np.transpose([(summary.mean(), summary.std()) for summary in by_item])
    # A kind of item that is missing from a small set may yet be there, and be as extreme as any.
    p, whole = np.r_[knots[1:], shares], counts[0].sum() / totals[0]
    adds = _summaries(p, knots)
    largest = np.minimum(labels * adds, whole * adds / p).max(axis=1)
    noise = _ERRORS * spread / np.sqrt(items)
    unseen = 1 - np.exp(-(_ERRORS**2) / 2 / items)
    return mean - noise - unseen * mean, mean + noise + unseen * (largest - mean)


def _grid(votes: int, labels: int) -> np.ndarray:
    """True shares, closer together towards 0 and 1, with each step cut into its parts."""
    tail = np.geomspace(0.003 / (votes * labels), 0.1, 28)
    shares = np.r_[0, tail, np.linspace(0.1, 0.9, 33)[1:-1], 1 - tail[::-2], 1]
    return np.r_[np.linspace(shares[:-1], shares[1:], _PARTS, endpoint=False).T.ravel(), 1]


def _expected(
    shares: np.ndarray, totals: np.ndarray, knots: np.ndarray, terms: Terms
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """What a label at each true share adds on average: to the summaries, and to each sum."""
    truth, summaries, sums = shares[:, None], [], []
    for votes, items in zip(*_distinct(totals), strict=True):
        p, chances = _binomial(votes, truth)
        weights = chances * (items / len(totals))
        summaries.append(_summaries(p, knots) @ weights.T)
        sums.append({key: (weights * adds).sum(axis=1) for key, adds in terms(p, truth).items()})
    by_key = {key: np.sum([own[key] for own in sums], axis=0) for key in sums[0]}
    return np.sum(summaries, axis=0), by_key


def _distinct(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The totals, and how many items have each. From 128 on, those within 9% take their mean."""
    alike = np.where(totals < 128, totals, 128 + np.floor(8 * np.log2(totals)))
    _, kind, items = np.unique(alike, return_inverse=True, return_counts=True)
    return (np.bincount(kind, totals) / items).round(), items


def _binomial(votes: int, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares that `votes` can give a label, and their chances `[truths, shares]`.

    Above 100 votes some counts are skipped, leaving about five to a standard deviation.
    """
    angles = np.linspace(0, np.pi / 2, int(16 * np.sqrt(votes)))
    yes = np.unique((votes * np.sin(angles) ** 2).round())
    no = votes - yes
    ways = np.log(np.gradient(yes)) - gammaln(yes + 1) - gammaln(no + 1)
    return yes / votes, softmax(ways + yes * _safe_log(truth) + no * _safe_log(1 - truth), axis=1)


def _safe_log(shares: np.ndarray) -> np.ndarray:
    """Finite at 0, so that no votes for an impossible label cost nothing."""
    return np.log(shares.clip(min=1e-300))


def _either_way(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values at the grid's own points, less and plus the error of a line between them.

    A true share off the grid is then matched by a mixture of its two neighbours.
    """
    own = values[:, ::_PARTS]
    lines = np.linspace(own[:, :-1], own[:, 1:], _PARTS, endpoint=False, axis=-1)
    found = np.abs(values[:, :-1].reshape(lines.shape) - lines).max(axis=-1)
    errors = np.pad(found * _PARTS / (_PARTS - 1), [(0, 0), (1, 1)])  # a kink may lie in between
    error = np.maximum(errors[:, :-1], errors[:, 1:])
    return own - error, own + error
