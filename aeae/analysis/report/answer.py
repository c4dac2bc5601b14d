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

    `prior_behind` is the same for the label prior.
    """

    card: Scorecard
    nearest: str
    behind: dict[str, Estimate]
    prior_behind: Estimate

    @classmethod
    def of(cls, card: Scorecard) -> "Answer":
        gold, kl = card.evaluation, METRICS["kl"]
        ranked = sorted(card.scores, key=lambda name: card.scores[name].metrics["kl"].mean or 0)
        least = kl.statistic(gold.distributions(ranked[0]))

        def further(items: Distributions) -> Estimate:
            return intervals.difference(kl.statistic(items), least, gold.votes.groups)

        behind = {name: further(gold.distributions(name)) for name in ranked[1:]}
        return cls(card, ranked[0], behind, further(prior(gold.votes)))

    def rivals(self, side: int | None) -> dict[str, Estimate]:
        """Those of `behind` on this `side_of_zero`."""
        return {name: gap for name, gap in self.behind.items() if side_of_zero(gap) == side}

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
