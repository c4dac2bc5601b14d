"""What the numbers on one gold set come to. templates/answer.html puts it into sentences."""

from dataclasses import dataclass

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.references import REFERENCES, prior
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Cell, Row, Table
from aeae.analysis.tables.rounding import side_of_zero

_BESIDE_KL = ("kl_residual", "confidence_gap", "plurality_accuracy")


@dataclass(frozen=True)
class Answer:
    """`behind` is each other recipe's KL less that of the `nearest`, from the least to the most.

    `prior_behind` is the same for the label prior, and `residual_behind` for residual KL.
    """

    card: Scorecard
    nearest: str
    behind: dict[str, Estimate]
    prior_behind: Estimate
    residual_behind: dict[str, Estimate]

    @classmethod
    def of(cls, card: Scorecard) -> "Answer":
        gold = card.evaluation
        ranked = sorted(card.scores, key=lambda name: card.scores[name].metrics["kl"].mean or 0)
        nearest, others = (
            gold.distributions(ranked[0]),
            {n: gold.distributions(n) for n in ranked[1:]},
        )

        def further(items: Distributions, key: str = "kl") -> Estimate:
            statistic = METRICS[key].statistic
            return intervals.difference(statistic(items), statistic(nearest), gold.votes.groups)

        behind = {name: further(items) for name, items in others.items()}
        residual = {name: further(items, "kl_residual") for name, items in others.items()}
        return cls(card, ranked[0], behind, further(prior(gold.votes)), residual)

    @property
    def tied(self) -> dict[str, Estimate]:
        return {name: gap for name, gap in self.behind.items() if gap.mean == 0}

    @property
    def owes_its_lead_to_temperature(self) -> bool:
        """Whether no lead that is beyond noise stays so at each model's best temperature."""
        left = [side_of_zero(self.residual_behind[name]) for name in self.rivals(1)]
        return bool(left) and all(side in (0, -1) for side in left)

    def rivals(self, side: int | None) -> dict[str, Estimate]:
        """Those of `behind` on this `side_of_zero`, unless they are `tied`."""
        return {
            name: gap for name, gap in self.behind.items() if gap.mean and side_of_zero(gap) == side
        }

    def confident(self, side: int | None) -> dict[str, Estimate]:
        """The recipes whose confidence gap is on this `side_of_zero`."""
        gaps = {name: own.metrics["confidence_gap"] for name, own in self.card.scores.items()}
        return {name: gap for name, gap in gaps.items() if side_of_zero(gap) == side}

    def table(self) -> Table:
        """The recipes from the nearest to the furthest."""

        def cells(scores: Scores, gap: Cell) -> list[Cell]:
            gaps = [gap] if self.behind else []
            return [scores.metrics["kl"], *gaps, *(scores.metrics[key] for key in _BESIDE_KL)]

        card = self.card
        gaps: dict[str, Cell] = {self.nearest: "", **self.behind}
        rows = [Row(name, cells(card.scores[name], gap)) for name, gap in gaps.items()]
        rows += [
            Row(REFERENCES[key].name, cells(scores, ""), is_reference=True)
            for key, scores in card.references.items()
        ]
        less = [f"KL less that of {self.nearest}"] if self.behind else []
        columns = [METRICS["kl"].title, *less, *(METRICS[key].title for key in _BESIDE_KL)]
        return Table("summary", f"{card.title}: summary, with 95% intervals", columns, rows)
