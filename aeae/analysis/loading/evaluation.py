"""Recipes joined to one gold set: the input of every score, table and figure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading import join
from aeae.analysis.loading.arrays import numbered_groups
from aeae.analysis.loading.inputs import Gold, Recipe, as_seeds, as_votes, is_path
from aeae.analysis.loading.seen import (
    calibrated_on,
    cross_fitted_twice,
    taught_from,
    trained_on,
)
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.per_item import item_columns
from aeae.corpora import DataFile
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.containers import keeping_pipes
from aeae.formats.filters import Where
from aeae.formats.frames import data_frame
from aeae.formats.label_maps import LabelMap, mapped_order, mapped_predictions
from aeae.formats.labels import LabelOrder, is_nli, label_order
from aeae.formats.matching import check_row_numbers, rows_for
from aeae.formats.options import Reading
from aeae.formats.slices import By, field_names, in_order
from aeae.formats.spellings import as_typed
from aeae.formats.warnings import warn

if TYPE_CHECKING:
    from pandas import DataFrame


ROUNDED = "If they were rounded, the calibrated ones are unreliable: write them in full."


@dataclass(frozen=True)
class Evaluation:
    """Each of `recipes` is `[seeds, items, labels]`, in the order of `votes`.

    `missing` counts the gold items left out, and `meta` describes each recipe's seeds. `warnings`
    says why scores may be wrong.
    """

    name: str
    votes: Examples
    recipes: dict[str, np.ndarray]
    data: DataFile | None = None
    missing: int = 0
    meta: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def distributions(self, recipe: str) -> Distributions:
        return Distributions.of(self.votes, self.recipes[recipe])

    items = distributions  # a released name

    def slices(self, field: str) -> dict[str, "Evaluation"]:
        """The items with each value of one of the fields that `by` named."""
        column = self.votes.fields[field]
        return {value: self._part(np.flatnonzero(column == value)) for value in in_order(column)}

    def _part(self, rows: np.ndarray) -> "Evaluation":
        recipes = {name: probs[:, rows] for name, probs in self.recipes.items()}
        return replace(self, votes=self.votes.take(rows), recipes=recipes)

    def to_frame(self) -> "DataFrame":
        """A row for each recipe, seed and item, with its votes, probabilities and scores."""
        return data_frame(item_columns(self.votes, self.recipes))


@keeping_pipes()
def load(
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
) -> Evaluation:
    """Join named recipes to a gold set.

    `gold` is a path, a corpus, or counts `[items, labels]`. A recipe is a path, a list of paths
    with one for each seed, or probabilities `[items, labels]` or `[seeds, items, labels]` in the
    gold's row order. `labels` orders what is unnamed; `gold_labels` does so for the gold alone.
    `groups` `[items]` marks dependent items. With `allow_missing`, only the items that every file
    covers are kept, so that comparisons stay paired. `columns` gives your names for the files'
    fields, and `name` is what tables and figures call the gold set.

    `where` keeps some of the gold's rows, as in `"split=dev"` or `["split=dev", "status!=bad"]`.
    `map` renames the predictions' labels and `gold_map` the gold's, as in `"a=b,skip="`.
    `by` names a field of the gold, or several, and each of its values is then scored too.

    A DataFrame or a Hugging Face dataset may stand wherever a path can.
    """
    if not isinstance(recipes, Mapping) or not recipes:
        raise InputError("Expected recipes by name, as in {'mine': 'predictions.jsonl'}.")
    columns = Columns.of(columns)
    seeds = {
        recipe: [mapped_predictions(seed, map) for seed in as_seeds(given, labels, columns)]
        for recipe, given in recipes.items()
    }
    first = next(iter(seeds.values()))[0]
    reading = Reading(
        gold_labels, columns, where, gold_map, likely_labels=first.labels, by=field_names(by)
    )
    votes, data = as_votes(gold, reading, labels)
    columns.check_all_seen()
    seeds = {recipe: [join.by_index(votes, seed) for seed in own] for recipe, own in seeds.items()}
    files = [seed for recipe in seeds.values() for seed in recipe]
    if groups is not None:
        votes = replace(votes, groups=numbered_groups(groups, len(votes)))
    source = str(gold) if is_path(gold) else "the gold"
    for file in files:
        check_row_numbers(votes, source, data.sha256 if data else None, file)
    rows = {id(file): rows_for(votes, source, file, allow_missing) for file in files}
    kept = np.flatnonzero(np.min(list(rows.values()), axis=0) >= 0)
    if missing := len(votes) - len(kept):
        if not len(kept):
            raise InputError(f"No item of {source} has a prediction in every file.")
        warn(f"Left out {missing:,} items of {source} that lack a prediction.")
        votes = votes.take(kept)
    votes = join.widened(votes, source, first)
    if votes.order is None and not is_nli(votes.labels):  # e,c,n only says what a list holds
        votes = replace(votes, order=mapped_order(label_order(labels), map))
    named = (
        gold_labels,
        gold_map,
        labels,
        map,
        list(getattr(gold, "columns", ())),
        [*first.typed.values()],
    )
    votes = replace(votes, typed=votes.typed | as_typed(set(votes.labels) - {*votes.typed}, *named))
    joined, warnings = {}, list[str]()
    for recipe, own in seeds.items():
        probs = [join.probs_in_order(one, votes.labels, source)[rows[id(one)][kept]] for one in own]
        warnings += _warned(recipe, own, probs, votes, data)
        joined[recipe] = np.stack(probs)
    meta = {recipe: [file.meta for file in own] for recipe, own in seeds.items()}
    title = name or (data.title if data else "Gold")
    return Evaluation(title, votes, joined, data, missing, meta, tuple(warnings))


def _warned(
    recipe: str,
    files: list[Predictions],
    probs: list[np.ndarray],
    votes: Examples,
    data: DataFile | None,
) -> Iterator[str]:
    """Logs each warning with its file's path, and yields it without, for a page that is shared."""
    for number, (file, q) in enumerate(zip(files, probs, strict=True), 1):
        name = recipe if len(files) == 1 else f"{recipe} (file {number} of {len(files)})"
        traps = join.traps(votes, q, file.source)
        for warning in (*traps, *_of_fitting(file, data, len(votes)), *_of_replies(file)):
            warn(warning)
            yield name + warning.removeprefix(file.source)
    if any(np.array_equal(*pair) for pair in combinations(probs, 2)):
        warning = f"Two seeds of {recipe} are identical, so its intervals are too narrow."
        warn(warning)
        yield warning


def _of_fitting(file: Predictions, data: DataFile | None, items: int) -> Iterator[str]:
    for step in file.meta.get("calibrators", []):
        if zeros := step.get("zeros"):
            yield f"{file.source} is from {zeros} rows with a probability of 0. {ROUNDED}"
    if calibrated_on(file.meta, data):
        yield (
            f"{file.source} was calibrated on these very items, without cross-fitting, "
            "so its scores are optimistic."
        )
    if cross_fitted_twice(file.meta, data):
        yield f"{file.source} was cross-fitted twice on these votes, which leaks a little of them."
    if trained_on(file.meta, data, items):
        yield f"{file.source} was trained on items of this very file, so its scores are optimistic."
    if taught_from(file.meta, data):
        yield f"{file.source} had a teacher that saw these votes, so its scores are optimistic."


def _of_replies(file: Predictions) -> Iterator[str]:
    """For a language model's predictions."""
    replies = file.meta.get("replies")
    if not isinstance(replies, dict):
        return
    faults = {
        "refused": "were refused",
        "unreadable": "gave a reply that could not be read",
        "mostly_outside": "put most of the probability outside the options",
    }
    if found := [f"{replies[key]} {what}" for key, what in faults.items() if replies.get(key)]:
        yield f"{file.source}: of {replies.get('asked')} prompts, {' and '.join(found)}."
