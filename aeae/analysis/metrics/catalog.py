"""Every metric's key, name, unit and strata."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Statistic
from aeae.analysis.metrics import formulas, strata
from aeae.analysis.metrics.distributions import Distributions
from aeae.formats import Examples

ACCURACY, UNCERTAINTY, CALIBRATION = "accuracy", "uncertainty", "calibration"
DISTANCE = "distances"
HIGHER, LOWER = "higher is better", "lower is better"


@dataclass(frozen=True)
class Metric:
    """The mean of `per_item` `[seeds, items]`, unless it is a statistic of the `whole` set.

    It is a column of the table that `table` names. `rare` gives values that an item may well have,
    though none of a few items shows them: by default, the upper bound. Plain labels have no value
    for it, unless the top `label_suffices`. Multiple choice has none if it `needs_names`: it
    would change with the order of the choices. `best` is empty if a user has not said it.
    """

    name: str
    table: str
    per_item: Callable[[Distributions], np.ndarray] | None
    bounds: tuple[float, float] = (0, 1)
    unit: str = ""
    best: str = LOWER
    whole: Callable[[Distributions], Statistic] | None = None
    rare: Callable[[Distributions], tuple[float, ...]] | None = None
    label_suffices: bool = False
    needs_names: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def meaning(self) -> str:
        """The first paragraph of its formula's docstring."""
        described = inspect.getdoc(self.per_item or self.whole) or ""
        return " ".join(described.partition("\n\n")[0].split())

    @property
    def has_direction(self) -> bool:
        return self.best in (HIGHER, LOWER)

    def takes(self, items: Distributions) -> bool:
        return self.suits(items.is_plain, items.are_positions)

    def suits(self, is_plain: bool, has_choices: bool) -> bool:
        return (self.label_suffices or not is_plain) and not (self.needs_names and has_choices)

    def values(self, items: Distributions) -> np.ndarray:
        assert self.per_item, f"{self.name} has no value for one item"
        return self.per_item(items) if self.takes(items) else np.full(items.q.shape[:-1], np.nan)

    def possible(self, items: Distributions) -> tuple[float, ...]:
        if self.rare and self.takes(items):
            return self.rare(items)
        return self.bounds[1:] if self.bounds[1] < inf else ()

    def statistic(self, items: Distributions) -> Statistic:
        if not self.takes(items):
            return intervals.mean(np.full(items.q.shape[:-1], np.nan))
        if self.whole:
            return self.whole(items)
        return intervals.mean(self.values(items), possible=self.possible(items))


def _right_or_wrong(items: Distributions) -> tuple[float, ...]:
    return 0, 1


def _sure_and_wrong(items: Distributions) -> tuple[float, ...]:
    return (items.worst_surprise(items.q),)


def _wrong_when_tempered(items: Distributions) -> tuple[float, ...]:
    return (items.worst_surprise(items.tempered),)


def _accuracy(name: str, formula: Callable[[Distributions], np.ndarray]) -> Metric:
    return Metric(name, ACCURACY, formula, best=HIGHER, rare=_right_or_wrong, label_suffices=True)


def _of_the_table(name: str, formula: Callable[[Distributions], Statistic], least: int) -> Metric:
    """A statistic of the whole table of answers against the plurality."""
    return Metric(
        name, ACCURACY, None, (least, 1), "", HIGHER, formula, label_suffices=True, needs_names=True
    )


METRICS = {
    "expected_accuracy": _accuracy("Expected accuracy", formulas.expected_accuracy),
    "plurality_accuracy": _accuracy("Plurality accuracy", formulas.plurality_accuracy),
    "original_accuracy": _accuracy("Original accuracy", formulas.original_accuracy),
    "macro_f1": _of_the_table("Macro F1", formulas.macro_f1, least=0),
    "kappa": _of_the_table("Cohen's kappa", formulas.kappa, least=-1),
    "rank_cs": Metric("RankCS", ACCURACY, formulas.rank_cs, best=HIGHER, rare=_right_or_wrong),
    "perplexity": Metric(
        "Perplexity",
        UNCERTAINTY,
        formulas.perplexity,
        (1, inf),
        best="best at the floor's",
        rare=lambda items: (len(items.labels),),
    ),
    "kl": Metric("KL", UNCERTAINTY, formulas.kl, (0, inf), "nats", rare=_sure_and_wrong),
    "kl_removable": Metric(
        "Removable KL", UNCERTAINTY, formulas.kl_removable, (0, inf), "nats", rare=_sure_and_wrong
    ),
    "kl_residual": Metric(
        "Residual KL",
        UNCERTAINTY,
        formulas.kl_residual,
        (0, inf),
        "nats",
        rare=_wrong_when_tempered,
    ),
    "jsd": Metric("JSD", CALIBRATION, formulas.jsd),
    "dist_ce": Metric("DistCE", CALIBRATION, formulas.dist_ce),
    "ent_ce": Metric(
        "EntCE",
        CALIBRATION,
        formulas.ent_ce,
        (0, inf),
        "nats",
        rare=lambda items: (np.log(len(items.labels)),),
    ),
    "ece": Metric("ECE", CALIBRATION, None, whole=formulas.ece),
    "confidence_gap": Metric(
        "Confidence gap", CALIBRATION, formulas.confidence_gap, (-1, 1), best="best at 0"
    ),
    "cross_entropy": Metric(
        "Cross-entropy", DISTANCE, formulas.cross_entropy, (0, inf), "nats", rare=_sure_and_wrong
    ),
    "manhattan": Metric("Manhattan", DISTANCE, formulas.manhattan, (0, 2)),
    "wasserstein": Metric(
        "Wasserstein",
        DISTANCE,
        formulas.wasserstein,
        (0, inf),
        rare=lambda items: (len(items.labels) - 1,),
    ),
    "squared_error": Metric("Squared error", DISTANCE, formulas.squared_error, (-1, 2)),
}
"""Ours, and after them any that `register_metric` adds."""


def metrics_for(sets: Sequence[Examples], is_plain: bool = False) -> dict[str, Metric]:
    """Those that any of the sets has, for probabilities or for plain labels."""
    is_ordered, has_choices = any(own.scale for own in sets), all(own.has_choices for own in sets)
    return {
        key: metric
        for key, metric in METRICS.items()
        if metric.suits(is_plain, has_choices) and (is_ordered or key != "wasserstein")
    }


STRATA = {
    "expected_accuracy": ("expected_accuracy", strata.AGREEMENT),
    "plurality_accuracy": ("plurality_accuracy", strata.AGREEMENT),
    "perplexity": ("perplexity", strata.HUMAN_PERPLEXITY),
    "kl": ("kl", strata.HUMAN_ENTROPY),
    "expected_accuracy_by_confidence": ("expected_accuracy", strata.CONFIDENCE),
    "plurality_accuracy_by_confidence": ("plurality_accuracy", strata.CONFIDENCE),
    "squared_error_by_confidence": ("squared_error", strata.CONFIDENCE),
}
"""A metric and its axis. The first six are the paper's figures."""

SLOPES = ("perplexity", "kl")
"""The strata that also get a least-squares line."""
