"""The verb `judge`: may a model stand in for an annotator?"""

from __future__ import annotations  # so that help() shows the types by their names

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from aeae.analysis.arguments import model_name
from aeae.analysis.decisions.alt_test import FEWEST_ITEMS, Answers, HeldOutVotes, JudgeResult
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Evaluation, Gold, Recipe
from aeae.analysis.loading.inputs import as_seeds, as_votes, for_all_files, is_path
from aeae.analysis.loading.join import matched
from aeae.analysis.loading.models import Model, VoteSet
from aeae.analysis.loading.plain import check_mapped_alike, map_by_one
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.people.agreement import label_places
from aeae.analysis.people.counts import item_counts
from aeae.analysis.tables.table import Row, Table
from aeae.analysis.tables.terminal import wrapped
from aeae.formats import Examples, InputError, Predictions, ReadingOptions, values
from aeae.formats.fields import Columns
from aeae.formats.labels import index_of_spelling
from aeae.formats.options import Reading
from aeae.system.console import without_messages
from aeae.system.errors import counted, listed, shown
from aeae.system.results import Result, data_frame
from aeae.system.warnings import gathering, warn

if TYPE_CHECKING:
    from pandas import DataFrame

EPSILON = 0.1
"""The allowance for crowd workers, which is the strictest of the usual three."""
SCORINGS = ("accuracy", "rmse")
BASELINE = "The commonest label"


@dataclass(frozen=True, repr=False)
class Judgement(Result):
    """How the `judges` fare against the annotators of a `gold` set, on so many `items`.

    In the JSON, each of `judges` and the `baseline`, which always gives the commonest label, has
    `winning_rate`, `advantage`, `passes` and `annotators`. Each annotator has `items`,
    `judge_wins`, `annotator_wins`, `p` before correction, and `is_won`. Beside them stand `data`,
    `items`, `scoring`, `epsilon`, `verdict`, `notes` and `warnings`.
    """

    gold: VoteSet
    items: int
    scoring: str
    epsilon: float
    judges: dict[str, JudgeResult]
    baseline: JudgeResult
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, gold: VoteSet, judges: Mapping[str, Predictions], scoring: str, epsilon: float
    ) -> Judgement:
        """Each of `judges` has a row for each of the gold's items, in order."""
        votes, notes = gold.votes, []
        is_number = list(map(values.is_number, votes.labels))
        if scoring == "rmse" and any(is_number) and not all(is_number):
            raise InputError(
                f"rmse cannot place words among numbers, and {gold.name} has "
                f"{listed(votes.labels)}. Drop those with --gold-map WORD=."
            )
        if scoring == "rmse" and not votes.scale:
            raise InputError(
                f"rmse needs labels on a scale, and {gold.name} has {listed(votes.labels)}. If "
                "those have an order, give it with --gold-labels."
            )
        places = label_places(votes) if scoring == "rmse" else None
        held_out = HeldOutVotes(votes, gold.name, places)
        if held_out.left_out:
            notes.append(
                f"Not held out, for sharing under {FEWEST_ITEMS} items: "
                f"{counted(held_out.left_out, 'annotator')}. Their votes still score the others'."
            )
        if scoring != "rmse" and len(votes.scale or ()) > 2:
            notes.append("Only equal labels agree. If these are ratings, give --scoring rmse.")
        outcomes = {
            name: held_out.against(_answers(name, own, votes, scoring), epsilon)
            for name, own in judges.items()
        }
        baseline = held_out.against(held_out.commonest_label(), epsilon)
        return cls(gold, held_out.items, scoring, epsilon, outcomes, baseline, tuple(notes))

    @property
    def verdict(self) -> str:
        if self.baseline.passes:
            return (
                "Always giving the commonest label passes too, so the test shows nothing here "
                "about whether a model may replace an annotator."
            )
        ranked = sorted(self.judges, key=lambda name: -self.judges[name].advantage)
        passing = [name for name in ranked if self.judges[name].passes]
        allowance = f"with an allowance of {self.epsilon:g} for being cheaper"
        if not passing:
            who = f"{ranked[0]} is not" if len(ranked) == 1 else "No model is"
            return f"{who} shown to be good enough to replace one of these annotators, {allowance}."
        first, *others = (self.judges[name].advantage for name in passing)
        best = f"; {passing[0]} has the highest advantage" if others and first > others[0] else ""
        return f"{', '.join(passing)} may replace one of these annotators, {allowance}{best}."

    @property
    def _with_baseline(self) -> list[tuple[str, JudgeResult]]:
        return [*self.judges.items(), (BASELINE, self.baseline)]

    def table(self) -> Table:
        def row(name: str, own: JudgeResult) -> Row:
            passes = "yes" if own.passes else "no"
            cells = Estimate(own.winning_rate), Estimate(own.advantage), passes
            return Row(name, cells, own is self.baseline)

        people = counted(len(self.baseline.annotators), "annotator")
        caption = (
            f"{self.gold.name}: the alternative annotator test, against {people} on "
            f"{counted(self.items, 'item')}, by {self.scoring}"
        )
        rows = [row(name, own) for name, own in self._with_baseline]
        return Table("judges", caption, ["Winning rate", "Advantage", "Passes"], rows)

    def to_text(self) -> str:
        parts = self.table().to_text(), wrapped(*self.notes), wrapped(self.verdict)
        return "\n\n".join(filter(None, parts))

    def to_json(self) -> dict[str, Any]:
        return {
            "data": self.gold.data and asdict(self.gold.data),
            "items": self.items,
            "scoring": self.scoring,
            "epsilon": self.epsilon,
            "judges": {name: own.to_json() for name, own in self.judges.items()},
            "baseline": self.baseline.to_json(),
            "verdict": self.verdict,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def to_frame(self, part: str = "judges") -> DataFrame:
        """A row for each judge and the baseline, or with `"annotators"` for each of their tests."""
        each = self._with_baseline
        if part == "annotators":
            rows = [
                {"judge": name, "annotator": person} | asdict(test)
                for name, own in each
                for person, test in own.annotators.items()
            ]
            return data_frame(rows, ["judge", "annotator"])
        if part != "judges":
            raise InputError(f"The part is judges or annotators, not {part!r}.")
        frame = data_frame([{"judge": name} | own.to_json() for name, own in each], ["judge"])
        return frame.drop(columns="annotators")


def judge(
    gold: Gold,
    models: Recipe | Mapping[str, Recipe] | None = None,
    *,
    judges: Gold | None = None,
    epsilon: float = EPSILON,
    scoring: str = "accuracy",
    allow_missing: bool = False,
    allow_seen: bool = False,
    **options: Unpack[ReadingOptions],
) -> Judgement:
    """The alternative annotator test, of one model or of `models` by name, and of those
    in a file of `judges`.

    That file is laid out as the gold is, and its annotators are models. `labels` and `map` apply to
    it, and `N/A` there is no answer. The form `{annotator: {item: label}}` needs no `layout`.

    `epsilon` is the allowance for a model's being cheaper. With the `scoring` `"accuracy"`, an
    answer scores the share of the others who gave the same. With `"rmse"`, for a scale, the one
    with the lower root mean squared difference from the others' wins. The t-tests are one-sided,
    and are corrected by Benjamini and Yekutieli's method at 0.05.

    A tie for a model's top label counts as breaking it at random would on average. A label that no
    person used is an answer like any other. With `allow_missing`, an item that any model has not
    answered is left out for all. `load` explains the other arguments.
    """
    if not isinstance(models, Mapping | None):
        models = {model_name(models): models}
    if not models and judges is None:
        raise InputError("Give models by name, as in mine=labels.csv, or a file of --judges.")
    if scoring not in SCORINGS or not 0 <= epsilon < 1:
        raise InputError("The scoring is accuracy or rmse, and epsilon is from 0 to under 1.")
    options = for_all_files(options, gold)
    with gathering() as warnings:
        files = {name: _one_model(name, own, options) for name, own in (models or {}).items()}
        own = _read(gold, Reading.of(options), options)
        if judges is not None:
            more = _judges_in(judges, own.votes, options)
            if twice := files.keys() & more.keys():
                raise InputError(f"Two judges are named {listed(twice)}.")
            files |= more
        files = {name: matched(own.votes, file) for name, file in files.items()}
        for file in files.values():
            check_mapped_alike(file, own.votes.labels, options.get("gold_map"), own.name)
            _check_counts_alike(file, own)
        Columns.of(options.get("columns")).check_all_seen()
        result = Judgement.of(*_joined(own, files, allow_missing, allow_seen), scoring, epsilon)
    return replace(result, warnings=tuple(warnings))


def judged(gold: Evaluation) -> Judgement | None:
    """Each seed of each recipe, by the defaults, if the gold's annotators allow the test."""
    votes, judges = gold.votes, {}
    if votes.votes is None or votes.asked is not None:
        return None
    for name, seeds in gold.recipes.items():
        for seed, q in enumerate(seeds):
            title = name if len(seeds) == 1 else f"{name}, seed {seed}"
            judges[title] = Predictions(votes.uids, votes.labels, q)
    with suppress(InputError), without_messages():
        return Judgement.of(VoteSet(gold.name, votes, gold.data), judges, "accuracy", EPSILON)
    return None


def _one_model(name: str, given: Recipe, options: ReadingOptions) -> Predictions:
    file, *more = as_seeds(given, options, plain=True)
    if more:
        raise InputError(f"A judge is one model, so give each file of {name} a name of its own.")
    return file


def _read(gold: Gold, reading: Reading, options: ReadingOptions) -> VoteSet:
    """A table of a few rows and many columns has a row for each annotator. Read the other way
    round, nobody would have enough items."""
    try:
        votes, data = as_votes(gold, reading, options.get("labels"))
    except InputError:
        if reading.layout or not _has_a_row_for_each_annotator(gold, reading):
            raise
        votes, data = as_votes(gold, replace(reading, layout="by-annotator"), None)
    if votes.multi_label:
        raise InputError("The test takes one label an answer, and so no multi_label.")
    return VoteSet(data.title if data else "Gold", votes, data)


def _has_a_row_for_each_annotator(gold: Gold, reading: Reading) -> bool:
    with suppress(InputError), without_messages():
        votes, _ = as_votes(gold, replace(reading, layout="by-annotator"), None)
        return len(votes) >= max(FEWEST_ITEMS, 2 * len(votes.annotators.names))
    return False


def _judges_in(given: Gold, gold: Examples, options: ReadingOptions) -> dict[str, Predictions]:
    """The flags for predictions' labels are theirs. The gold's conditions and traits are not."""
    reading = Reading(
        options.get("labels"),
        options.get("columns"),
        map=options.get("map"),
        layout=options.get("layout"),
        no_header=options.get("no_header", False),
        bins=options.get("bins"),
        likely_labels=gold.labels,
    )
    votes = _read(given, reading, options).votes
    source = str(given) if is_path(given) else "The table"
    if (table := votes.votes) is None:
        raise InputError(f"{source} does not say which model gave each answer.")
    found, ranks = {}, votes.choice_ranks
    for number, name in enumerate(votes.annotators.names):
        counts = item_counts(votes, table.where(table.annotators == number))
        if not len(rows := np.flatnonzero(counts.any(axis=1))):
            raise InputError(f"{shown(name)} in {source} has given no label. Take it out.")
        found[name] = Predictions(
            [votes.uids[row] for row in rows],
            votes.labels,
            counts[rows] / counts[rows].sum(axis=1, keepdims=True),
            source=f"{name} in {source}",
            text_hashes=votes.text_hashes[rows],
            choice_ranks=None if ranks is None else ranks[rows],
            order=votes.order,
            may_count_from_0=not (votes.order or reading.map),
        )
    return found


def _check_counts_alike(file: Predictions, gold: VoteSet) -> None:
    """A judge that counts from 0 where people count from 1 would only seem to be a poor one."""
    if shifted := map_by_one(file, gold.votes.labels):
        raise InputError(
            f"{file.source} may count from another number than {gold.name}, which has "
            f"{listed(gold.votes.labels)}. If so, give --map {shifted}, which applies to every "
            "judge. If its numbers are meant as they are, name them and the gold's in "
            "--gold-labels."
        )


def _joined(
    gold: VoteSet, files: dict[str, Predictions], allow_missing: bool, allow_seen: bool
) -> tuple[VoteSet, dict[str, Predictions]]:
    """The items with two votes or more that every judge has answered, and those answers."""
    models = {name: Model(file) for name, file in files.items()}
    rows = {name: model.rows_for(gold, allow_seen) for name, model in models.items()}
    is_kept = is_shared = gold.totals > 1
    for name, own in rows.items():
        if not allow_missing:
            models[name].check_has(own[is_shared], gold.name, "test every judge on the others")
        is_kept = is_kept & (own >= 0)
    if missing := int(is_shared.sum() - is_kept.sum()):
        warn(f"Left out {counted(missing, 'item')} of {gold.name} for lack of an answer.")
    kept = np.flatnonzero(is_kept)
    answers = {name: files[name].take(own[kept].tolist()) for name, own in rows.items()}
    return VoteSet(gold.name, gold.votes.take(kept), gold.data), answers


def _answers(name: str, file: Predictions, votes: Examples, scoring: str) -> Answers:
    """A model's answer is its top label. One that no person used is an answer like any other."""
    weights = argmax_weights(file.probs)
    items, columns = np.nonzero(weights)
    labels = np.array([index_of_spelling(own, votes.labels) for own in file.labels])
    others = [file.labels[at] for at in np.unique(columns) if labels[at] < 0]
    places = np.zeros(len(file.labels))
    is_foreign = labels[columns] < 0
    if scoring == "rmse":
        scale = label_places(votes)
        places = np.array(scale[labels])
        if all(map(values.is_number, (*others, *votes.labels))):
            for label in others:
                places[file.labels.index(label)] = values.number(label)
            is_foreign = (places[columns] < scale.min()) | (places[columns] > scale.max())
        elif others and is_foreign.mean() <= 0.5:
            raise InputError(
                f"{name} gives {listed(others)}, which rmse cannot place on the scale. To leave "
                "such items out, give --map LABEL= and --allow-missing."
            )
    if is_foreign.mean() > 0.5:
        raise InputError(
            f"The labels differ: {name} has {listed(file.labels)}, and the gold has "
            f"{listed(votes.labels)}. Rename them with --map, or order numbers with --labels."
        )
    if is_foreign.any():
        unused = listed(file.labels[at] for at in np.unique(columns[is_foreign]))
        warn(
            f"{name} gives {unused}, which no person used, on {counted(is_foreign.sum(), 'item')}."
        )
    return Answers(items, labels[columns], places[columns], weights[items, columns])
