"""Everything that is measured on one gold set, computed once and when first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from aeae.analysis.evaluation import Evaluation
from aeae.analysis.scores import (
    Comparison,
    Scores,
    compare_recipes,
    reference_scores,
    scope,
    score_recipe,
)


@dataclass(frozen=True)
class Results:
    evaluation: Evaluation

    @classmethod
    def of(cls, given: "Evaluation | Results") -> "Results":
        return given if isinstance(given, Results) else cls(given)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {name: score_recipe(self.evaluation, name) for name in self.evaluation.recipes}

    @cached_property
    def references(self) -> dict[str, Scores]:
        return reference_scores(self.evaluation.votes)

    @cached_property
    def comparison(self) -> Comparison:
        return compare_recipes(self.evaluation)

    @property
    def scope(self) -> str:
        return scope({name: len(probs) for name, probs in self.evaluation.recipes.items()})

    @property
    def summary(self) -> str:
        """The gold set, its size and its standing, in a line."""
        gold = self.evaluation
        parts = [f"{len(gold.votes):,} items in {gold.votes.groups.max() + 1:,} groups"]
        totals = gold.votes.counts.sum(axis=1)
        span = " to ".join(map(str, sorted({totals.min(), totals.max()})))
        parts += [f"{span} vote{'s' * (span != '1')} an item"]
        parts += [f"{gold.missing:,} left out for lack of a prediction"] if gold.missing else []
        parts += [gold.data.status] if gold.data else []
        return f"{gold.name}: {'; '.join(parts)}"

    def to_json(self) -> dict[str, Any]:
        gold = self.evaluation
        return {
            "data": gold.data and vars(gold.data),
            "items": len(gold.votes),
            "missing": gold.missing,
            "labels": gold.votes.labels,
            "scores": {name: scores.to_json() for name, scores in self.scores.items()},
            "references": {key: scores.to_json() for key, scores in self.references.items()},
            "comparison": self.comparison.to_json() if len(gold.recipes) > 1 else None,
        }
