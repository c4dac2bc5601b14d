"""The paper's six findings as claims about statistics, and the rule that judges them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.formulas import confidence_gap, plurality_accuracy
from aeae.analysis.scores import slope
from aeae.analysis.tables.table import side_of_zero

SUPPORTED, CONTRADICTED, UNDECIDED = "supported", "contradicted", "undecided"
MIXES = ("classical", "adversarial", "all")

FINDINGS = {
    1: "adversarial is as accurate as classical",
    2: "adversarial has lower and flatter perplexity",
    3: "adversarial has higher and steeper KL",
    4: "adversarial is more overconfident above 0.8",
    5: "all behaves like classical",
    6: "every model is overconfident, and worse on ambiguous items",
}


@dataclass(frozen=True)
class Claim:
    """That a statistic of `recipe`, less `baseline`'s, is `above` 0, `below` 0 or `within` the
    margin. `metric` is the statistic's key, if it is a metric."""

    finding: int
    name: str
    statistic: Callable[[Distributions], Statistic]
    kind: str
    margin: float
    recipe: str = "adversarial"
    baseline: str | None = "classical"
    metric: str | None = None

    @property
    def subject(self) -> str:
        return f"{self.name}: {self.recipe}" + (f" less {self.baseline}" if self.baseline else "")

    def verdict(self, interval: tuple[float, float] | None) -> str:
        if interval is None:
            return UNDECIDED
        low, high = (-interval[1], -interval[0]) if self.kind == "below" else interval
        if self.kind == "within":
            contradicted = low > self.margin or high < -self.margin
            supported = -self.margin < low and high < self.margin
        else:
            contradicted, supported = (
                high < self.margin,
                side_of_zero(Estimate(ci=(low, high))) == 1,
            )
        if contradicted:
            return CONTRADICTED
        return SUPPORTED if supported else UNDECIDED


def _gap_when_confident(items: Distributions) -> Statistic:
    return intervals.mean(confidence_gap(items), items.confidence.round(9) > 0.8)


def _clear_less_ambiguous(items: Distributions) -> Statistic:
    clear, right = items.p.max(axis=-1).round(9) > 0.67, plurality_accuracy(items)
    has_both = min(clear.sum(), (~clear).sum()) >= 20
    fewest = 20 if has_both else len(clear) + 1
    terms = [np.ones(len(clear)), clear, right * clear, right * ~clear]
    return Statistic(
        terms, lambda n, some, theirs, rest: theirs / some - rest / (n - some), fewest_groups=fewest
    )


def _claims() -> Iterator[Claim]:
    def of(finding: int, key: str, kind: str, margin: float, **sides: Any) -> Claim:
        metric = METRICS[key]
        return Claim(finding, metric.name, metric.statistic, kind, margin, metric=key, **sides)

    yield of(1, "expected_accuracy", "within", 0.03)
    yield of(1, "plurality_accuracy", "within", 0.03)
    yield of(2, "perplexity", "below", 0.05)
    yield Claim(2, "Slope of perplexity", partial(slope, "perplexity"), "below", 0.05)
    yield of(3, "kl", "above", 0.1)
    yield Claim(3, "Slope of KL", partial(slope, "kl"), "above", 0.1)
    yield Claim(4, "Confidence gap above 0.8", _gap_when_confident, "above", 0.03)
    yield of(5, "perplexity", "within", 0.05, recipe="all")
    yield of(5, "kl", "within", 0.1, recipe="all")
    for mix in MIXES:
        name = "Accuracy, clear items less the rest"
        yield Claim(6, name, _clear_less_ambiguous, "above", 0.03, mix, None)
        yield of(6, "confidence_gap", "above", 0.03, recipe=mix, baseline=None)


CLAIMS = tuple(_claims())


@dataclass(frozen=True)
class JudgedClaim:
    claim: Claim
    estimate: Estimate
    seeds: int  # the fewest on either side

    @property
    def verdict(self) -> str:
        """The findings are about recipes, of which one seed says nothing."""
        return self.claim.verdict(self.estimate.ci) if self.seeds > 1 else UNDECIDED

    @property
    def reason(self) -> str:
        """Where the interval lies: against 0, as the top of a report puts it, and the margin."""
        side, claim = side_of_zero(self.estimate), self.claim
        if not self.seeds:
            return "a recipe is absent"
        if side is None:
            return "too few items for an interval"
        place = {1: "above 0 beyond noise", 0: "within noise of 0", -1: "below 0 beyond noise"}[
            side
        ]
        if self.seeds == 1:
            return f"{place}, but one seed says nothing about a recipe"
        margin = f"the margin of {claim.margin}"
        if claim.kind == "within":
            inside = {SUPPORTED: "inside", CONTRADICTED: "outside", UNDECIDED: "partly outside"}
            return f"{place}, and {inside[self.verdict]} {margin}"
        if side == (1 if claim.kind == "below" else -1):
            return f"{place}, the other way from the claim"
        reach = "short of" if self.verdict == CONTRADICTED else "not clearly short of"
        return f"{place}, and {reach} {margin}"

    def to_json(self) -> dict[str, Any]:
        claim = self.claim
        head = {"statistic": claim.subject, "claim": claim.kind, "margin": claim.margin}
        outcome = {"seeds": self.seeds, "verdict": self.verdict, "reason": self.reason}
        return head | self.estimate.to_json() | outcome


def judge_findings(
    evaluation: Evaluation, mixes: Collection[str] = MIXES
) -> dict[int, list[JudgedClaim]]:
    """Each finding's claims. One about a recipe that is absent has no estimate.

    "Every model" means those of `mixes`.
    """
    items = {name: evaluation.distributions(name) for name in evaluation.recipes}
    judged: dict[int, list[JudgedClaim]] = {number: [] for number in FINDINGS}
    for claim in CLAIMS:
        if claim.baseline is None and claim.recipe not in mixes:
            continue
        sides = [(1, claim.recipe)]
        if claim.baseline:
            sides.append((-1, claim.baseline))
        estimate = Estimate()
        if seeds := min(len(evaluation.recipes.get(name, ())) for _, name in sides):
            weighted = [(weight, claim.statistic(items[name])) for weight, name in sides]
            estimate = intervals.contrast(weighted, evaluation.votes.groups)
            if claim.metric and not claim.baseline:  # as the scores have it
                estimate = estimate.within(*METRICS[claim.metric].bounds)
        judged[claim.finding].append(JudgedClaim(claim, estimate, seeds))
    return judged


def overall(claims: list[JudgedClaim]) -> str:
    """A finding falls with any of its claims, and stands only with all of them."""
    verdicts = {claim.verdict for claim in claims}
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return SUPPORTED if verdicts == {SUPPORTED} else UNDECIDED
