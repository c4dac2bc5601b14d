"""What the numbers on one gold set come to. `sentences` puts it into words.

One rule gives every verdict: the side of 0 on which a 95% interval lies, as it is printed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aeae.analysis import intervals
from aeae.analysis.findings import Judgement
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.references import REFERENCES, prior
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Cell, Row, Table
from aeae.analysis.tables.layouts import brackets
from aeae.analysis.tables.rounding import is_zero, side_of_zero

_BESIDE_KL = ("kl_residual", "confidence_gap", "plurality_accuracy")

_STANDINGS = {1: "nearer", 0: "unclear", -1: "further", None: "unknown"}
_CONFIDENCES = {1: "overconfident", 0: "unclear", -1: "underconfident", None: "unknown"}


@dataclass(frozen=True)
class Lead:
    """A rival's KL and residual KL, less those of the nearest recipe."""

    kl: Estimate
    kl_residual: Estimate

    @property
    def verdict(self) -> str:
        return "tied" if is_zero(self.kl) else _STANDINGS[side_of_zero(self.kl)]

    @property
    def at_best_temperature(self) -> str:
        was_clear = self.verdict == "nearer"
        return {
            1: "stays" if was_clear else "appears",
            0: "no longer clear" if was_clear else "still unclear",
            -1: "reverses",
            None: "unknown",
        }[side_of_zero(self.kl_residual)]

    def to_json(self) -> dict[str, Any]:
        return {
            "kl": self.kl.to_json(),
            "verdict": self.verdict,
            "kl_residual": self.kl_residual.to_json(),
            "at_best_temperature": self.at_best_temperature,
        }


@dataclass(frozen=True)
class Answer:
    """`leads` are those of the `nearest` recipe over each other one, from the least to the most.

    `prior_lead` is its lead in KL over the label prior. `findings` is empty if none is judged.
    """

    card: Scorecard
    nearest: str
    leads: dict[str, Lead]
    prior_lead: Estimate
    findings: Mapping[int, list[Judgement]]

    @classmethod
    def of(cls, card: Scorecard, findings: Mapping[int, list[Judgement]]) -> "Answer":
        gold = card.evaluation
        best, *rivals = sorted(
            card.scores, key=lambda one: card.scores[one].metrics["kl"].mean or 0
        )
        nearest = gold.distributions(best)

        def lead(items: Distributions, key: str = "kl") -> Estimate:
            statistic = METRICS[key].statistic
            return intervals.difference(statistic(items), statistic(nearest), gold.votes.groups)

        others = {name: gold.distributions(name) for name in rivals}
        leads = {name: Lead(lead(own), lead(own, "kl_residual")) for name, own in others.items()}
        return cls(card, best, leads, lead(prior(gold.votes)), findings)

    @property
    def kl(self) -> Estimate:
        return self.card.scores[self.nearest].metrics["kl"]

    @property
    def prior_kl(self) -> Estimate:
        return self.card.references["prior"].metrics["kl"]

    @property
    def prior_verdict(self) -> str:
        return _STANDINGS[side_of_zero(self.prior_lead)]

    @property
    def gaps(self) -> dict[str, Estimate]:
        return {name: own.metrics["confidence_gap"] for name, own in self.card.scores.items()}

    def confidence(self, recipe: str) -> str:
        return _CONFIDENCES[side_of_zero(self.gaps[recipe])]

    def to_json(self) -> dict[str, Any]:
        votes = self.card.evaluation.votes
        totals = votes.counts.sum(axis=1).tolist()
        return {
            "groups": int(votes.groups.max()) + 1,
            "votes_an_item": {"fewest": min(totals), "most": max(totals)},
            "nearest": self.nearest,
            "kl": self.kl.to_json(),
            "leads": {name: lead.to_json() for name, lead in self.leads.items()},
            "prior_lead": {"kl": self.prior_lead.to_json(), "verdict": self.prior_verdict},
            "confidence": {
                name: {"confidence_gap": gap.to_json(), "verdict": self.confidence(name)}
                for name, gap in self.gaps.items()
            },
        }

    def table(self) -> Table:
        """The recipes from the nearest to the furthest."""

        def cells(scores: Scores, lead: Cell) -> list[Cell]:
            leads = [lead] if self.leads else []
            return [scores.metrics["kl"], *leads, *(scores.metrics[key] for key in _BESIDE_KL)]

        card = self.card
        rows = [Row(self.nearest, cells(card.scores[self.nearest], ""))]
        rows += [Row(name, cells(card.scores[name], one.kl)) for name, one in self.leads.items()]
        rows += [
            Row(REFERENCES[key].name, cells(scores, ""), is_reference=True)
            for key, scores in card.references.items()
        ]
        less = [f"KL less that of {self.nearest}"] if self.leads else []
        columns = [METRICS["kl"].title, *less, *(METRICS[key].title for key in _BESIDE_KL)]
        return Table("summary", f"{card.title}: summary, with {brackets(rows)}", columns, rows)
