"""Recipes joined to one gold set: the input of every score, table and figure."""

from __future__ import annotations  # so that help() shows the types by their names

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading import join, per_vote
from aeae.analysis.loading.arrays import check_rows_in_order, numbered_groups
from aeae.analysis.loading.inputs import (
    Gold,
    Recipe,
    as_seeds,
    as_votes_for,
    for_all_files,
    is_path,
)
from aeae.analysis.loading.plain import check_is_no_gold, check_mapped_alike
from aeae.analysis.loading.seen import count_seen
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.per_item import item_columns
from aeae.corpora import DataFile
from aeae.corpora.provenance import for_yes_or_no, is_made_from
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.fields import Columns
from aeae.formats.join import rows_for
from aeae.formats.label_maps import mapped_order
from aeae.formats.labels import as_typed, is_nli, label_order
from aeae.formats.multi_label import as_yes_or_no, yes_or_no_probs
from aeae.formats.options import Reading, ReadingOptions
from aeae.formats.seen import SeenCount
from aeae.formats.slices import By, check_found, field_names, in_order
from aeae.system.errors import counted, listed
from aeae.system.results import data_frame
from aeae.system.warnings import gathering, warn

if TYPE_CHECKING:
    from pandas import DataFrame


ROUNDED = "If they were rounded, the calibrated ones are unreliable: write them in full."


@dataclass(frozen=True)
class Evaluation:
    """Each of `recipes` is `[seeds, items, labels]`, in the order of `votes`.

    `missing` counts the gold items left out, and `meta` describes each recipe's seeds. `warnings`
    holds each one that reading and joining the files gave. `seen` counts the items that each
    recipe's models have seen: the most of any seed.

    If any file has a row for each annotator, `of_votes` holds every recipe's predictions of the
    named votes `[seeds, votes, labels]`, with NaN where a file lacks one.

    The recipes named in `plain` gave only labels, which are one-hot, or all zeros for a label that
    the gold lacks. `label_sets` `[seeds, items, labels]` are of the recipes whose files have them.
    """

    name: str
    votes: Examples
    recipes: dict[str, np.ndarray]
    data: DataFile | None = None
    missing: int = 0
    meta: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    seen: dict[str, SeenCount] = field(default_factory=dict)
    of_votes: dict[str, np.ndarray] = field(default_factory=dict)
    plain: tuple[str, ...] = ()
    label_sets: dict[str, np.ndarray] = field(default_factory=dict)

    def distributions(self, recipe: str) -> Distributions:
        return Distributions.of(self.votes, self.recipes[recipe], recipe in self.plain)

    def slices(self, field: str) -> dict[str, Evaluation]:
        """The items with each value of one of the fields that `by` named."""
        column = self.votes.fields[field]
        return {value: self._part(np.flatnonzero(column == value)) for value in in_order(column)}

    def _part(self, rows: np.ndarray) -> Evaluation:
        recipes = {name: probs[:, rows] for name, probs in self.recipes.items()}
        return replace(self, votes=self.votes.take(rows), recipes=recipes)

    def to_frame(self) -> DataFrame:
        """A row for each recipe, seed and item, with its votes, probabilities and scores."""
        return data_frame(item_columns(self.votes, self.recipes, self.plain))


def load(
    gold: Gold,
    recipes: Mapping[str, Recipe],
    *,
    groups: ArrayLike | None = None,
    allow_missing: bool = False,
    allow_seen: bool = False,
    name: str | None = None,
    by: By = None,
    may_lack_fields: bool = False,
    of_people: bool = False,
    plain: bool = False,
    **options: Unpack[ReadingOptions],
) -> Evaluation:
    """Join named recipes to a gold set.

    `gold` is a path, a corpus, or counts `[items, labels]`. A recipe is a path, a list of paths
    with one for each seed, or probabilities `[items, labels]` or `[seeds, items, labels]` in the
    gold's row order. `labels` orders what is unnamed; `gold_labels` does so for the gold alone.
    `groups` `[items]` marks dependent items. With `allow_missing`, only the items that every file
    covers are kept, so that comparisons stay paired. `columns` gives your names for the files'
    fields, and `name` is what tables and figures call the gold set. A model that has learnt from
    over 5% of the items is refused, unless `allow_seen` is given.

    `where` keeps some of the gold's rows, as in `"split=dev"` or `["split=dev", "status!=bad"]`.
    `map` renames the predictions' labels and `gold_map` the gold's, as in `"a=b,skip="`.
    `by` names a field of the gold, or several, and each of its values is then scored too. With
    `may_lack_fields`, a field that the gold lacks is no error, since another set may have it.
    A trait of the annotators may stand for a field. With `multi_label`, each item and label becomes
    a yes-or-no item. Files with a row for each annotator are taken only with `of_people`, and
    files of plain labels only with `plain`.

    A DataFrame or a Hugging Face dataset may stand wherever a path can.
    """
    if not isinstance(recipes, Mapping) or not recipes:
        raise InputError("Expected recipes by name, as in {'mine': 'predictions.jsonl'}.")
    with gathering() as warnings:
        options = for_all_files(options, gold)
        labels, map = options.get("labels"), options.get("map")
        seeds = {
            recipe: as_seeds(given, options, of_people, plain) for recipe, given in recipes.items()
        }
        files = [seed for own in seeds.values() for seed in own]
        first = min(files, key=lambda file: file.is_plain)  # probabilities name every label
        reading = Reading.of(options, by=field_names(by), multi_label=first.multi_label)
        votes, data = as_votes_for(first, gold, reading, labels)
        Columns.of(reading.columns).check_all_seen()
        for given in recipes.values():
            check_rows_in_order(gold, votes, given)
        if groups is not None:
            votes = replace(votes, groups=numbered_groups(groups, len(votes)))
        source = str(gold) if is_path(gold) else name or "the gold"
        if not first.is_plain:
            votes = join.widened(votes, source, join.matched(votes, first), reading.map)
        for file in (file for file in files if file.is_plain):
            check_mapped_alike(file, votes.labels, reading.map, source)
        if votes.order is None and not is_nli(votes.labels):  # e,c,n only says what a list holds
            votes = replace(votes, order=mapped_order(label_order(labels), map))
        named = re.split(r"""[,=:'"\[\]{}()]""", str([reading.labels, reading.map, labels, map]))
        spellings = [*named, *getattr(gold, "columns", ()), *first.typed.values()]
        typed = as_typed(set(votes.labels) - {*votes.typed}, spellings)
        votes = replace(votes, typed=votes.typed | typed)
        title = name or (data.title if data else "Gold")
        evaluation = _joined(
            Evaluation(title, votes, {}, data), source, seeds, allow_missing, allow_seen
        )
        if not may_lack_fields:
            check_found(reading.by, [(source, evaluation.votes.sliced_by)])
    return replace(evaluation, warnings=tuple(warnings))


def _joined(
    gold: Evaluation,
    source: str,
    seeds: dict[str, list[Predictions]],
    allow_missing: bool,
    allow_seen: bool,
) -> Evaluation:
    """`gold` has no recipes yet, and `source` is what messages call it."""
    votes, data = gold.votes, gold.data
    as_read = seeds
    seeds = {
        recipe: [join.matched(votes, per_vote.by_item(seed)) for seed in own]
        for recipe, own in as_read.items()
    }
    files = [seed for own in seeds.values() for seed in own]
    rows = {
        id(file): rows_for(votes, source, file, allow_missing, is_made_from(file.meta, data))
        for file in files
    }
    kept = np.flatnonzero(np.min(list(rows.values()), axis=0) >= 0)
    if missing := len(votes) - len(kept):
        if not len(kept):
            raise InputError(f"No item of {source} has a prediction in every file.")
        warn(f"Left out {counted(missing, 'item')} of {source} for lack of a prediction.")
        votes = votes.take(kept)

    scored = as_yes_or_no(votes) if votes.multi_label else votes
    are_of_people = any(file.annotators for own in as_read.values() for file in own)
    joined, meta, seen, of_votes, sets = {}, {}, {}, {}, {}
    for recipe, own in seeds.items():
        names = _names(recipe, own) if len(files) > 1 else [own[0].source]
        pairs = [(file, rows[id(file)][kept]) for file in own]
        probs = [_probs(file, at, votes, source) for file, at in pairs]
        counts = [count_seen(file, at, votes, data) for file, at in pairs]
        seen[recipe] = max(counts, key=lambda count: (count.learnt, count.selected))
        seen[recipe].check(names[counts.index(seen[recipe])], source, allow_seen)
        if votes.multi_label:
            probs = list(map(yes_or_no_probs, probs))
        for name, file, q in zip(names, own, probs, strict=True):
            traps = join.label_order_traps if file.is_plain else join.traps
            for warning in (*traps(scored, q, name), *_of_making(file.meta, name)):
                warn(warning)
        distinct = _distinct(recipe, own, probs)
        joined[recipe] = np.stack([probs[at] for at in distinct])
        meta[recipe] = [own[at].meta for at in distinct]
        if not votes.multi_label and all(file.label_sets is not None for file in own):
            sets[recipe] = np.stack([_label_sets(*pairs[at], votes.labels) for at in distinct])
        if are_of_people:
            of_votes[recipe] = np.stack(
                [
                    per_vote.probs_of_votes(
                        votes, source, as_read[recipe][at], probs[at], allow_missing
                    )
                    for at in distinct
                ]
            )
    data = for_yes_or_no(data) if votes.multi_label else data
    plain = tuple(recipe for recipe, own in seeds.items() if own[0].is_plain)
    return Evaluation(
        gold.name, scored, joined, data, missing, meta, (), seen, of_votes, plain, sets
    )


def _label_sets(file: Predictions, rows: np.ndarray, labels: tuple[str, ...]) -> np.ndarray:
    assert file.label_sets is not None
    return file.label_sets[rows][:, [file.labels.index(label) for label in labels]]


def _probs(file: Predictions, rows: np.ndarray, votes: Examples, gold: str) -> np.ndarray:
    if not file.is_plain:
        return join.probs_in_order(file, votes.labels, gold)[rows]
    # Only the answers that are scored can show whether its labels are the gold's.
    q = join.probs_in_order(file.take(rows.tolist()), votes.labels, gold)
    check_is_no_gold(votes, q, file.source, gold)
    return q


def _names(recipe: str, files: list[Predictions]) -> list[str]:
    """For messages. A page leaves out folders, which may be all that tells two files apart."""
    place = f", file {{}} of {len(files)}" if len(files) > 1 else ""
    return [f"{file.source} ({recipe}{place.format(at)})" for at, file in enumerate(files, 1)]


def _distinct(recipe: str, files: list[Predictions], probs: list[np.ndarray]) -> list[int]:
    """The places of those that are no copy of an earlier one, which would narrow the intervals.

    Runs that name different seeds, and yet agree, show that the seed does not matter.
    """
    copies = {
        later
        for earlier, later in combinations(range(len(files)), 2)
        if files[earlier].meta.get("seed") == files[later].meta.get("seed")
        if np.array_equal(probs[earlier], probs[later])
    }
    if copies:
        left = counted(len(files) - len(copies), "seed")
        warn(f"Some of the {len(files)} seeds of {recipe} are identical, so they count as {left}.")
    return [at for at in range(len(files)) if at not in copies]


def _of_making(meta: dict[str, Any], model: str) -> Iterator[str]:
    """What was warned of when the predictions were made, and bears on their scores."""
    for step in meta.get("calibrators", []):
        if zeros := step.get("zeros"):
            yield f"{model} is from {counted(zeros, 'row')} with a probability of 0. {ROUNDED}"
    if truncated := meta.get("truncated"):
        yield f"{model} saw only the start of {truncated} of its items, which were too long."
    if meta.get("labels_of_base"):
        yield f"{model} is from an adapter that took its base's labels, whose order may be wrong."
    if isinstance(served := meta.get("served_by"), list) and len(served) > 1:
        yield f"{model} holds the replies of several models: {listed(served)}."
    if isinstance(replies := meta.get("replies"), dict):
        faults = {
            "refused": "were refused",
            "unreadable": "gave a reply that could not be read",
            "mostly_outside": "put most of the probability outside the options",
        }
        if found := [f"{replies[key]} {what}" for key, what in faults.items() if replies.get(key)]:
            yield f"{model}: of {replies.get('asked')} prompts, {' and '.join(found)}."
        if unlisted := replies.get("missing_options"):
            yield f"{model}: the server left out an option's probability, {unlisted} times in all."
