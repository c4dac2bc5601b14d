"""Every metric's formula, name, unit and strata. Logarithms are natural."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.special import rel_entr

from aeae.analysis import intervals, strata
from aeae.analysis.intervals import Statistic
from aeae.analysis.items import DIGITS, Items, entropy
from aeae.analysis.temperature import FLOOR

ECE_EDGES = np.linspace(0, 1, 11)


def expected_accuracy(items: Items) -> np.ndarray:
    return (items.choice * items.p).sum(axis=-1)


def plurality_accuracy(items: Items) -> np.ndarray:
    return (items.choice * items.plurality).sum(axis=-1)


def original_accuracy(items: Items) -> np.ndarray:
    return (items.choice * items.original).sum(axis=-1)


def perplexity(items: Items) -> np.ndarray:
    return np.exp(entropy(items.q))


def _kl(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return rel_entr(p, np.maximum(q, FLOOR)).sum(axis=-1).clip(min=0)


def kl(items: Items) -> np.ndarray:
    return _kl(items.p, items.q)


def kl_residual(items: Items) -> np.ndarray:
    return _kl(items.p, items.tempered)


def kl_removable(items: Items) -> np.ndarray:
    return kl(items) - kl_residual(items)


def jsd(items: Items) -> np.ndarray:
    both = items.p + items.q  # not halved, since half of the least float is 0
    divergence = (rel_entr(2 * items.p, both) + rel_entr(2 * items.q, both)).sum(axis=-1) / 4
    return np.sqrt(np.where(divergence > 1e-15, divergence, 0))  # the root would swell rounding


def dist_ce(items: Items) -> np.ndarray:
    return np.abs(items.p - items.q).sum(axis=-1) / 2


def ent_ce(items: Items) -> np.ndarray:
    return np.abs(entropy(items.q) - entropy(items.p))


def confidence_gap(items: Items) -> np.ndarray:
    return items.confidence - expected_accuracy(items)


def rank_cs(items: Items) -> np.ndarray:
    """The chance that `q`, with its ties broken at random, orders the labels as the votes do."""
    p, q = np.broadcast_arrays(items.p, items.q.round(DIGITS))
    order = np.lexsort((p, q))
    p_steps, q_steps = (np.diff(np.take_along_axis(side, order, -1)) for side in (p, q))
    chance = (p_steps >= 0).all(axis=-1).astype(float)
    # Of the n! orders of n labels tied in q, those fit that only permute labels with equal votes.
    tied = tied_in_both = np.ones(chance.shape)
    for step in range(items.labels - 1):
        same_q = q_steps[..., step] == 0
        tied = np.where(same_q, tied + 1, 1)
        tied_in_both = np.where(same_q & (p_steps[..., step] == 0), tied_in_both + 1, 1)
        chance *= tied_in_both / tied
    return chance


def ece(items: Items) -> Statistic:
    error = plurality_accuracy(items) - items.confidence
    bins = strata.bin_of(items.confidence, ECE_EDGES)
    by_bin = [np.where(bins == number, error, 0) for number in np.unique(bins)]
    return Statistic([np.ones(len(items.p)), *by_bin], lambda n, *sums: sum(map(np.abs, sums)) / n)


@dataclass(frozen=True)
class Metric:
    """The mean of `per_item` `[seeds, items]`, unless it is a statistic of the `whole` set."""

    name: str
    per_item: Callable[[Items], np.ndarray] | None
    bounds: tuple[float, float] = (0, 1)
    unit: str = ""
    whole: Callable[[Items], Statistic] | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def values(self, items: Items) -> np.ndarray:
        assert self.per_item, f"{self.name} has no value for one item"
        return self.per_item(items)

    def statistic(self, items: Items) -> Statistic:
        return self.whole(items) if self.whole else intervals.mean(self.values(items))


METRICS = {
    "expected_accuracy": Metric("Expected accuracy", expected_accuracy),
    "plurality_accuracy": Metric("Plurality accuracy", plurality_accuracy),
    "original_accuracy": Metric("Original accuracy", original_accuracy),
    "rank_cs": Metric("RankCS", rank_cs),
    "perplexity": Metric("Perplexity", perplexity, (1, inf)),
    "kl": Metric("KL", kl, (0, inf), "nats"),
    "kl_removable": Metric("Removable KL", kl_removable, (0, inf), "nats"),
    "kl_residual": Metric("Residual KL", kl_residual, (0, inf), "nats"),
    "jsd": Metric("JSD", jsd),
    "dist_ce": Metric("DistCE", dist_ce),
    "ent_ce": Metric("EntCE", ent_ce, (0, inf), "nats"),
    "ece": Metric("ECE", None, whole=ece),
    "confidence_gap": Metric("Confidence gap", confidence_gap, (-1, 1)),
}

STRATA = {
    "expected_accuracy": ("expected_accuracy", strata.AGREEMENT),
    "plurality_accuracy": ("plurality_accuracy", strata.AGREEMENT),
    "perplexity": ("perplexity", strata.HUMAN_PERPLEXITY),
    "kl": ("kl", strata.HUMAN_ENTROPY),
    "expected_accuracy_by_confidence": ("expected_accuracy", strata.CONFIDENCE),
    "plurality_accuracy_by_confidence": ("plurality_accuracy", strata.CONFIDENCE),
}
"""A metric and its axis, in the order of the paper's six figures."""

SLOPES = ("perplexity", "kl")
"""The strata that also get a least-squares line."""
