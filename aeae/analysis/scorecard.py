"""Everything that is measured on one gold set, computed once and when first needed."""

from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aeae.analysis.decisions.coverage import Coverage
from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics.catalog import METRICS, metrics_for
from aeae.analysis.metrics.references import humans, if_right
from aeae.analysis.people.groups import Groups, groups_by_trait
from aeae.analysis.results import Comparison, Human, Scores, Slice, scope
from aeae.analysis.scores import human_rows, reference_rows, reference_scores, score_sides
from aeae.system.errors import InputError, counted, listed
from aeae.system.warnings import for_a_page

FEW_VOTES = 30

_DEPEND_ON_THE_NUMBER_OF_VOTES = (
    "plurality_accuracy", "macro_f1", "kappa", "rank_cs", "kl", "jsd", "dist_ce", "ent_ce", "ece",
    "manhattan", "wasserstein", "slopes", "strata",
)  # fmt: skip

_FEW_VOTES = (
    "With so few votes an item, even the truth scores badly: read each score beside the floor. "
    "What depends on the number of votes cannot be compared across data sets: {}."
)
_NO_SECOND_VOTE = (
    "The gold counts no second vote on any item, so there is no floor and no held-out annotator."
)
_OF_GROUPS = (
    "A group's plurality accuracy, macro F1 and kappa are against its own plurality, and tend to "
    "rise with its votes an item. To compare groups, use expected accuracy."
)
_POOLED = "Macro F1 and kappa are over the two answers, yes and no, and not over the labels."
_ONE_VOTE = (
    "One vote an item does not show how far people disagree, so there is no floor and no squared "
    "error. KL and the other distances cannot be compared with those of a set with more votes."
)
_SEVERAL_LABELS = (
    "Some answers hold several labels, and each label counts as a vote. To score each label as a "
    "yes-or-no item, as LeWiDi does, give --multi-label."
)
YES_OR_NO = "Answers may hold several labels, so each item and label is a yes-or-no item here."
_CHOICES = (
    "These items are multiple choice, and a choice's number means nothing. So there is no macro F1 "
    "and no kappa, and the label prior is the uniform guess."
)
_SHARES = (
    "The gold has shares and no vote totals, so there is no squared error, no floor and no row for "
    "a model that is right. Each needs the number of votes. If those were few, even the truth "
    "scores badly, and KL and the other distances cannot be compared across data sets."
)


def _on_few_votes(shown: Container[str]) -> str:
    names = {key: metric.name for key, metric in METRICS.items()}
    names |= {"slopes": "the slopes", "strata": "the strata of the votes"}
    dependent = (names[key] for key in _DEPEND_ON_THE_NUMBER_OF_VOTES if key in shown)
    note = _FEW_VOTES.format(", ".join(dependent))
    return f"{note} Squared error can." if "squared_error" in shown else note


@dataclass(frozen=True)
class Scorecard:
    evaluation: Evaluation

    @classmethod
    def of(cls, given: "Evaluation | Scorecard") -> "Scorecard":
        return given if isinstance(given, Scorecard) else cls(given)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        gold = self.evaluation
        return {
            name: replace(
                self._scored(name), seen=gold.seen.get(name), label_sets=self.coverage.get(name)
            )
            for name in gold.recipes
        }

    def _scored(self, *names: str) -> Scores:
        """One recipe, or one less another."""
        scores = score_sides(self.evaluation, *names)
        recipes = [self.evaluation.recipes[name] for name in names]
        plain = [name in self.evaluation.plain for name in names]
        by: dict[str, dict[str, Slice]] = {
            trait: {
                value: group.scores(*recipes, plain=plain)
                for value, group in groups.by_value.items()
            }
            for trait, groups in self.groups.items()
        }
        return replace(scores, by=scores.by | by)

    @cached_property
    def coverage(self) -> dict[str, Coverage]:
        """Of each recipe that gives sets of labels."""
        gold = self.evaluation
        return {name: Coverage.of(gold.votes, sets) for name, sets in gold.label_sets.items()}

    @cached_property
    def groups(self) -> dict[str, Groups]:
        """Of the annotators, by each trait that was asked for."""
        return groups_by_trait(self.evaluation.votes)

    @cached_property
    def references(self) -> dict[str, Scores]:
        return reference_rows(self.evaluation.votes)

    @cached_property
    def if_right(self) -> dict[str, Scores]:
        """What each recipe would score if its probabilities were the truth."""
        votes, plain = self.evaluation.votes, self.evaluation.plain
        return {
            name: reference_scores(votes, None if name in plain else if_right(votes, q))
            for name, q in self.evaluation.recipes.items()
        }

    @cached_property
    def _held_out(self) -> tuple[Human, dict[str, Human]]:
        one_item = self.evaluation.votes.take(np.arange(1))  # enough for the keys and the bins
        return human_rows(self.evaluation, reference_scores(one_item, None))

    @property
    def held_out(self) -> dict[str, Human]:
        """One more annotator, beside each recipe."""
        return self._held_out[1]

    def references_of(self, recipe: str) -> dict[str, Scores]:
        """Those that depend on the recipe."""
        return {"if_right": self.if_right[recipe], "human": self.held_out[recipe]}

    def is_plain(self, differences: bool) -> bool:
        """Whether no recipe has what needs probabilities, or with `differences` no difference."""
        baseline, *others = (name in self.evaluation.plain for name in self.evaluation.recipes)
        return baseline or all(others) if differences else baseline and all(others)

    @cached_property
    def humans(self) -> Scores:
        return reference_scores(self.evaluation.votes, humans(self.evaluation.votes))

    @cached_property
    def comparison(self) -> Comparison:
        gold = self.evaluation
        baseline, *others = gold.recipes
        if not others:
            raise InputError("A comparison needs two or more recipes.")
        differences = {name: self._scored(name, baseline) for name in others}
        seeds = {name: len(probs) for name, probs in gold.recipes.items()}
        notes = tuple(self.notes)
        return Comparison(
            len(gold.votes),
            baseline,
            seeds,
            differences,
            gold.seen,
            gold.warnings,
            notes,
            groups=self._groups_to_json(),
            human=self.held_out,
        )

    def scores_or_differences(self, differences: bool) -> dict[str, Scores]:
        return self.comparison.differences if differences else self.scores

    @property
    def scope(self) -> str:
        return scope({name: len(probs) for name, probs in self.evaluation.recipes.items()})

    @property
    def title(self) -> str:
        """The gold set's name, and its standing if a caption must say that."""
        gold = self.evaluation
        parts = [gold.data.shown_status] if gold.data and gold.data.needs_saying else []
        if gold.missing:
            parts.append(f"{counted(gold.missing, 'item')} left out")
        if learnt := max((count.learnt for count in gold.seen.values()), default=0):
            parts.append(
                f"a model has learnt from {learnt:,} of {counted(len(gold.votes), 'item')}"
            )
        return f"{gold.name} ({'; '.join(parts)})" if parts else gold.name

    @property
    def summary(self) -> str:
        return f"{self.evaluation.name}: {self.extent}"

    @property
    def extent(self) -> str:
        """The gold set's size and its standing, in a line."""
        gold = self.evaluation
        totals = gold.votes.counts.sum(axis=1)
        fewest, most = totals.min(), totals.max()
        votes = f"{most}" if fewest == most else f"{fewest} to {most}"
        each = "1 vote an item" if most == 1 else f"{votes} votes an item"
        parts = [
            f"{counted(len(totals), 'item')} in {counted(gold.votes.groups.max() + 1, 'group')}",
            each if gold.votes.has_totals else "shares with no vote totals",
        ]
        if gold.missing:
            parts.append(f"{gold.missing:,} left out for lack of a prediction")
        if gold.data and gold.data.shown_status:
            parts.append(gold.data.shown_status)
        return "; ".join(parts)

    @property
    def single_votes(self) -> int | None:
        """How many items have only one vote, if that is known."""
        votes = self.evaluation.votes
        return int((votes.counts.sum(axis=1) == 1).sum()) if votes.has_totals else None

    @property
    def notes(self) -> list[str]:
        """Those for the JSON and the page, which hold every number."""
        is_plain = self.is_plain(len(self.evaluation.recipes) > 1)
        parts = ["strata"] if is_plain else ["slopes", "strata"]
        return self.notes_on([*metrics_for([self.evaluation.votes], is_plain), *parts])

    def notes_on(self, shown: Container[str]) -> list[str]:
        """What a reader must know of the votes, and of any groups of their annotators.

        `shown` has the keys of the metrics that the reader sees, and any of `slopes` and `strata`.
        """
        votes, notes = self.evaluation.votes, self._notes_on_totals(shown)
        if plain := self.evaluation.plain:
            notes.insert(
                0,
                f"{listed(plain)} gave plain labels, so KL, calibration and every other metric "
                "that needs probabilities is left out.",
            )
            notes += [_OF_GROUPS] if self.groups else []
        if votes.has_choices:
            notes.append(_CHOICES)
        if votes.asked is not None:
            notes += [YES_OR_NO, _POOLED] if "macro_f1" in shown else [YES_OR_NO]
        elif votes.answers and votes.answers.holds_several:
            notes.append(_SEVERAL_LABELS)
        return notes + [groups.note for groups in self.groups.values()]

    def _notes_on_totals(self, shown: Container[str]) -> list[str]:
        votes = self.evaluation.votes
        totals, is_plain = votes.counts.sum(axis=1), self.is_plain(len(self.evaluation.recipes) > 1)
        if not votes.has_totals:
            return [_NO_SECOND_VOTE if is_plain else _SHARES]
        if totals.max() == 1:
            return [_NO_SECOND_VOTE if is_plain else _ONE_VOTE]
        notes = [_on_few_votes(shown)] if np.median(totals) < FEW_VOTES else []
        if self.single_votes and "squared_error" in shown:
            notes.append(
                f"Squared error leaves out the {counted(self.single_votes, 'item')} with one vote."
            )
        return notes

    def gold_to_json(self) -> dict[str, Any]:
        gold = self.evaluation
        return {
            "data": asdict(gold.data) if gold.data else None,
            "items": len(gold.votes),
            "missing": gold.missing,
            "labels": list(gold.votes.labels),
            "scale": gold.votes.scale and list(gold.votes.scale),
            "single_votes": self.single_votes,
            "notes": self.notes,
        } | self._groups_to_json()

    def _groups_to_json(self) -> dict[str, Any]:
        each = self.groups.items()
        found = {
            "groups": {trait: groups.to_json() for trait, groups in each},
            "group_difference": {trait: groups.difference_to_json() for trait, groups in each},
        }
        return found if self.groups else {}

    def to_json(self) -> dict[str, Any]:
        """For a report."""
        return self.gold_to_json() | {
            "warnings": for_a_page(self.evaluation.warnings),
            "scores": {
                name: replace(scores, references=self.references_of(name)).to_json()
                for name, scores in self.scores.items()
            },
            "references": {
                key: scores.to_json()
                for key, scores in (self.references | {"human": self._held_out[0]}).items()
            },
            "comparison": self._comparison_to_json() if len(self.scores) > 1 else None,
        }

    def _comparison_to_json(self) -> dict[str, Any]:
        warnings = tuple(for_a_page(self.evaluation.warnings))
        return replace(self.comparison, warnings=warnings).to_json()
