"""Each metric's formula, giving `[seeds, items]` or a statistic. Logarithms are natural.

A report quotes the first paragraph of each docstring, for a reader who has not seen the manual.
"""

from typing import Any

import numpy as np
from scipy.special import erf

from aeae.analysis.intervals import Statistic
from aeae.analysis.metrics import confusion, strata
from aeae.analysis.metrics.distributions import DIGITS, Distributions
from aeae.analysis.metrics.temperature import floored_log

ECE_EDGES = np.linspace(0, 1, 11)
_P_LEVELS = 2**23


def expected_accuracy(items: Distributions) -> np.ndarray:
    """The share of the votes that the model's top label got."""
    return (items.choice * items.p).sum(axis=-1)


def plurality_accuracy(items: Distributions) -> np.ndarray:
    """How often the model's top label has the most votes."""
    return (items.choice * items.plurality).sum(axis=-1)


def original_accuracy(items: Distributions) -> np.ndarray:
    """How often the top label is the source corpus's own, on the items that have one."""
    return (items.choice * items.original).sum(axis=-1)


def macro_f1(items: Distributions) -> Statistic:
    """The top label's F1 against the label with the most votes, as a mean over the labels that lead
    on some item. A rare label counts as much as a common one."""
    return confusion.macro_f1(items.confusion, items.leading)


def kappa(items: Distributions) -> Statistic:
    """Plurality accuracy, rescaled so that 0 is what chance would give a model that uses each label
    as often as this one does."""
    return confusion.kappa(items.confusion)


def perplexity(items: Distributions) -> np.ndarray:
    """How many labels the model is in effect choosing among."""
    return np.exp(items.model_entropy)


def kl(items: Distributions) -> np.ndarray:
    """The KL divergence: how far the model's probabilities are from the shares of the votes. It
    grows fast when the model all but rules out a label that people chose."""
    return (items.surprise - items.human_entropy).clip(min=0)


def kl_residual(items: Distributions) -> np.ndarray:
    """The KL that is left after that temperature."""
    return (items.tempered_surprise - items.human_entropy).clip(min=0)


def kl_removable(items: Distributions) -> np.ndarray:
    """The part of KL that one temperature, fitted on these very items, takes away."""
    return kl(items) - kl_residual(items)


def jsd(items: Distributions) -> np.ndarray:
    """The Jensen-Shannon distance between the model and the votes."""
    middle = floored_log((items.p + items.q) / 2)
    divergence = sum(side * (floored_log(side) - middle) for side in (items.p, items.q))
    divergence = np.sum(divergence, axis=-1) / 2
    return np.sqrt(np.where(divergence > 1e-15, divergence, 0))  # the root would swell rounding


def dist_ce(items: Distributions) -> np.ndarray:
    """How much probability must move for the model to match the votes."""
    return manhattan(items) / 2


def cross_entropy(items: Distributions) -> np.ndarray:
    """KL plus the entropy of the votes."""
    return items.surprise


def manhattan(items: Distributions) -> np.ndarray:
    """The sum of the errors in probability, which is twice DistCE."""
    return np.abs(items.p - items.q).sum(axis=-1)


def wasserstein(items: Distributions) -> np.ndarray:
    """How many steps along the scale the probability must move to match the votes.

    It is NaN if the labels have no order.
    """
    if items.scale is None:
        return np.full(items.q.shape[:-1], np.nan)
    along = [items.labels.index(label) for label in items.scale]
    return np.abs((items.p - items.q)[..., along].cumsum(axis=-1)[..., :-1]).sum(axis=-1)


def squared_error(items: Distributions) -> np.ndarray:
    """The squared distance from the votes, less what their sampling adds. A perfect model scores 0
    with any number of votes, so it compares across data sets.

    One vote cannot show what sampling adds, and gives NaN.
    """
    spare_votes = np.where(items.totals > 1, items.totals - 1, np.nan)
    sampling = (items.p * (1 - items.p)).sum(axis=-1) / spare_votes
    return ((items.q - items.p) ** 2).sum(axis=-1) - sampling


def ent_ce(items: Distributions) -> np.ndarray:
    """How far the model's entropy is from that of the votes."""
    return np.abs(items.model_entropy - items.human_entropy)


def confidence_gap(items: Distributions) -> np.ndarray:
    """The probability of the model's top label, less that label's share of the votes. Above 0 the
    model is overconfident, and below 0 underconfident."""
    return items.confidence - expected_accuracy(items)


def rank_cs(items: Distributions) -> np.ndarray:
    """How often the model ranks all the labels as the votes do.

    Ties in `q` are broken at random.
    """
    # One whole number holds both, so that one sort orders the labels by q and then by p.
    p = (items.p * (_P_LEVELS - 1)).round().astype(np.int64)
    q = (items.q * 10**DIGITS).round().astype(np.int64) + items.offered  # so none ties with a lack
    q, p = np.divmod(np.sort(q * _P_LEVELS + p, axis=-1), _P_LEVELS)
    p_steps, q_steps = np.diff(p), np.diff(q)
    chance = (p_steps >= 0).all(axis=-1).astype(float)
    if q_steps.all():
        return chance
    # Of the n! orders of n labels tied in q, those fit that only permute labels with equal votes.
    tied = tied_in_both = np.ones(chance.shape)
    for step in range(len(items.labels) - 1):
        same_q = q_steps[..., step] == 0
        tied = np.where(same_q, tied + 1, 1)
        tied_in_both = np.where(same_q & (p_steps[..., step] == 0), tied_in_both + 1, 1)
        chance *= tied_in_both / tied
    return chance


def ece(items: Distributions) -> Statistic:
    """The expected calibration error: how far confidence is from plurality accuracy. It punishes a
    model for matching the votes, so prefer KL.

    Noise in a bin's error adds to ECE, whichever its sign.
    """
    error = plurality_accuracy(items) - items.confidence
    bins = strata.bin_of(items.confidence, ECE_EDGES)
    in_bins = [bins == number for number in np.flatnonzero(np.bincount(bins.ravel()))]
    everything = np.ones(len(items.p))
    if items.stands_for:  # so many draws have no noise left, so put back that of the real items
        size = items.stands_for
        shares = [(inside.mean() * size, error[inside]) for inside in in_bins]
        expected = sum(_mean_size(n * own.mean(), np.sqrt(n) * own.std()) for n, own in shares)
        return Statistic([everything], lambda n: np.full(np.shape(n), expected / size))
    terms = [everything, *(inside * error for inside in in_bins)]
    return Statistic(
        terms,
        lambda n, *sums: sum(map(np.abs, sums)) / n,
        _bias_of_ece,
        values=np.abs(error),
        possible=(1,),
    )


def _bias_of_ece(items: np.ndarray, *bins: np.ndarray) -> float:
    """From each bin's errors, summed by group `[seeds, groups]`."""
    errors = np.array(bins)
    noise = np.sqrt((errors**2).sum(axis=-1))
    least = (np.abs(errors.sum(axis=-1)) - noise).clip(min=0)  # what the true error may well be
    return float((_mean_size(least, noise) - least).sum(axis=0).mean() / items.sum())


def _mean_size(centre: Any, spread: Any) -> np.ndarray:
    """The mean absolute value of a normal variable."""
    z = centre / np.maximum(spread, 1e-12)
    return spread * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) + centre * erf(z / np.sqrt(2))
