"""Everything that is measured on one gold set, computed once and when first needed."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from aeae.analysis.loading import Evaluation, Gold, Recipe, load
from aeae.analysis.results import Comparison, Scores, scope
from aeae.analysis.scores import compare_recipes, reference_scores, score_sides
from aeae.formats.columns import ColumnNames
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder
from aeae.formats.slices import By


@dataclass(frozen=True)
class Scorecard:
    evaluation: Evaluation

    @classmethod
    def of(cls, given: "Evaluation | Scorecard") -> "Scorecard":
        return given if isinstance(given, Scorecard) else cls(given)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {name: score_sides(self.evaluation, name) for name in self.evaluation.recipes}

    @cached_property
    def references(self) -> dict[str, Scores]:
        return reference_scores(self.evaluation.votes)

    @cached_property
    def comparison(self) -> Comparison:
        return compare_recipes(self.evaluation)

    @property
    def only_recipe(self) -> Scores:
        """The scores of an evaluation's single recipe, with the reference rows."""
        [scores] = self.scores.values()
        return replace(scores, references=self.references)

    @property
    def scope(self) -> str:
        return scope({name: len(probs) for name, probs in self.evaluation.recipes.items()})

    @property
    def summary(self) -> str:
        """The gold set, its size and its standing, in a line."""
        gold = self.evaluation
        totals = gold.votes.counts.sum(axis=1)
        fewest, most = totals.min(), totals.max()
        votes = f"{most}" if fewest == most else f"{fewest} to {most}"
        parts = [
            f"{len(gold.votes):,} items in {gold.votes.groups.max() + 1:,} groups",
            "1 vote an item" if most == 1 else f"{votes} votes an item",
        ]
        if gold.missing:
            parts.append(f"{gold.missing:,} left out for lack of a prediction")
        if gold.data:
            parts.append(gold.data.status)
        return f"{gold.name}: {'; '.join(parts)}"

    def gold_to_json(self) -> dict[str, Any]:
        gold = self.evaluation
        return {
            "data": asdict(gold.data) if gold.data else None,
            "items": len(gold.votes),
            "missing": gold.missing,
            "labels": gold.votes.labels,
            "scale": gold.votes.scale,
        }

    def to_json(self) -> dict[str, Any]:
        return self.gold_to_json() | {
            "scores": {name: scores.to_json() for name, scores in self.scores.items()},
            "references": {key: scores.to_json() for key, scores in self.references.items()},
            "comparison": self.comparison.to_json() if len(self.scores) > 1 else None,
        }


def score(
    gold: Gold,
    predictions: Recipe,
    *,
    labels: LabelOrder = None,
    gold_labels: LabelOrder = None,
    columns: ColumnNames = None,
    where: Where = None,
    map: LabelMap = None,
    gold_map: LabelMap = None,
    groups: ArrayLike | None = None,
    allow_missing: bool = False,
    name: str | None = None,
    by: By = None,
) -> Scores:
    """One recipe's scores, with 95% intervals and reference rows. `load` explains the arguments."""
    evaluation = load(
        gold,
        {"the recipe": predictions},
        labels=labels,
        gold_labels=gold_labels,
        columns=columns,
        where=where,
        map=map,
        gold_map=gold_map,
        groups=groups,
        allow_missing=allow_missing,
        name=name,
        by=by,
    )
    return Scorecard(evaluation).only_recipe


def compare(
    gold: Gold,
    recipes: Mapping[str, Recipe],
    *,
    labels: LabelOrder = None,
    gold_labels: LabelOrder = None,
    columns: ColumnNames = None,
    where: Where = None,
    map: LabelMap = None,
    gold_map: LabelMap = None,
    groups: ArrayLike | None = None,
    allow_missing: bool = False,
    name: str | None = None,
    by: By = None,
) -> Comparison:
    """Paired differences from the first recipe. `load` explains the arguments."""
    evaluation = load(
        gold,
        recipes,
        labels=labels,
        gold_labels=gold_labels,
        columns=columns,
        where=where,
        map=map,
        gold_map=gold_map,
        groups=groups,
        allow_missing=allow_missing,
        name=name,
        by=by,
    )
    return compare_recipes(evaluation)
