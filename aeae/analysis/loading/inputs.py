"""Votes and predictions from whatever a caller has: a path, a table, an array or our own types."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeGuard, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.loading.arrays import predictions_from_array, seeds_in, votes_from_array
from aeae.corpora import DataFile, read_corpus
from aeae.formats import Examples, InputError, Predictions, read_predictions
from aeae.formats.fields import FIELDS, IN_ANSWERS, ColumnNames, Columns
from aeae.formats.label_maps import mapped_predictions, mapped_votes
from aeae.formats.labels import LabelOrder, label_order
from aeae.formats.meanings import bins_of
from aeae.formats.multi_label import marked
from aeae.formats.options import Reading, ReadingOptions
from aeae.formats.parsers import is_dataset, is_frame
from aeae.formats.plain_labels import PREDICTED
from aeae.formats.probabilities import SEVERAL_LABELS
from aeae.formats.reader import Purpose, read_examples, with_votes
from aeae.formats.slices import with_traits
from aeae.formats.values import bare
from aeae.system.warnings import keep

Gold = str | os.PathLike[str] | Examples | ArrayLike
"""A path, a corpus, a DataFrame, a dataset, what `read_votes` returns, or counts."""

Seed = str | os.PathLike[str] | Predictions | ArrayLike
"""One model: a path, a DataFrame, a dataset, what `read_predictions` returns, or probabilities."""

Recipe = Seed | Sequence[Seed]
"""One model, a list with one for each seed, or probabilities `[seeds, items, labels]`."""

Options = TypeVar("Options", bound=ReadingOptions)


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def as_votes(gold: Gold, reading: Reading, labels: LabelOrder) -> tuple[Examples, DataFile | None]:
    """`labels` is the predictions' order, which an array of counts takes too.

    Of the fields in `by`, the result has those that the gold has.
    """
    if is_path(gold):
        return read_corpus(os.fspath(gold), Purpose.SCORE, reading)
    of_a_table = reading.where or reading.layout or reading.bins or reading.annotators is not None
    if _has_records(gold, reading.columns) or (
        is_frame(gold)
        and (of_a_table or reading.by or reading.multi_label or _names_its_columns(gold))
    ):
        return read_examples(gold, Purpose.SCORE, reading), None
    if of_a_table:
        raise InputError(
            "`where`, `layout`, `bins` and `annotators` say how to read a file, and this gold is "
            "none. If it comes from `read_votes`, give them there."
        )
    votes = gold if isinstance(gold, Examples) else votes_from_array(gold, reading.labels or labels)
    keep(votes.warnings)
    votes = replace(votes, order=reading.order or (votes.order if votes is gold else None))
    holds_several = votes.answers is not None and votes.answers.holds_several
    if reading.multi_label or (reading.multi_label is None and holds_several):
        votes = marked(votes, "The gold")
    if reading.map:
        votes = with_votes(mapped_votes(votes, reading.map, "the gold"), "the gold", reading)
    return with_traits(votes, reading.by), None


def as_votes_for(
    file: Predictions, gold: Gold, reading: Reading, labels: LabelOrder
) -> tuple[Examples, DataFile | None]:
    """As `as_votes`, with the labels of `file` to settle what the gold's columns are.

    Plain labels may lack some, so they count only if the gold cannot be read without them.
    """
    likely = file.labels
    if file.is_plain:
        with suppress(InputError):
            return as_votes(gold, reading, labels)
        likely += label_order(labels) or ()
    return as_votes(gold, replace(reading, likely_labels=likely), labels)


def for_all_files(options: Options, *golds: object) -> Options:
    """With one `Columns`, which notes the names that any of the files has.

    Votes that were read with `multi_label` bring it with them.
    """
    own: Any = dict(options)
    own["columns"] = Columns.of(own.get("columns"))
    if any(isinstance(gold, Examples) and gold.multi_label for gold in golds):
        own["multi_label"] = True
    return own


def _names_its_columns(frame: Any) -> bool:
    """Then they may be people's as well as labels'. A pivot table names the axis of its numbers."""
    return frame.columns.name is not None or set(frame.columns) != set(range(frame.shape[1]))


def _has_records(value: Any, columns: ColumnNames) -> bool:
    """Whether to read it as a file is. A frame with only a number for each label is an array."""
    if not is_frame(value):
        return is_dataset(value)
    fields = {*FIELDS["uid"], *FIELDS["label"], *IN_ANSWERS["annotator"]}
    fields |= set(Columns.of(columns).as_mapping().values())
    if any(bare(str(name)) in fields for name in value.columns):
        return True
    try:
        np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        return True
    return False


def as_seeds(
    recipe: Recipe, options: ReadingOptions, of_people: bool = False, plain: bool = False
) -> list[Predictions]:
    """One `Predictions` for each seed, with `map` applied.

    Predictions of each person's vote are refused, unless the caller takes those `of_people`.
    So are plain labels, unless it takes those that are `plain`.
    """
    given, multi_label = seeds_in(recipe), bool(options.get("multi_label"))
    if not given:
        raise InputError("A recipe needs at least one prediction file.")
    if any(is_path(seed) or isinstance(seed, Predictions) or _is_table(seed) for seed in given):
        seeds = [_as_seed(seed, options) for seed in given]
    else:
        seeds = predictions_from_array(recipe, options.get("labels"), multi_label)
    for seed in seeds:
        if multi_label or not plain:
            seed.check_has_probabilities("--multi-label" if plain else "this command")
        if seed.is_plain != seeds[0].is_plain:
            raise InputError(
                f"Of {seeds[0].source} and {seed.source}, only one has probabilities, so they "
                "cannot be seeds of one recipe."
            )
        if seed.multi_label and not multi_label:
            raise InputError(f"{seed.source} has a probability for each label. {SEVERAL_LABELS}.")
        if seed.annotators and not of_people:
            raise InputError(
                f"{seed.source} has a row for each annotator of an item. Only `score` and "
                "`compare` take such a file. Give one with a row for each item."
            )
    return [mapped_predictions(_binned(seed, options), options.get("map")) for seed in seeds]


def _binned(seed: Predictions, options: ReadingOptions) -> Predictions:
    """A model's plain numbers are cut as people's are."""
    bins = options.get("bins") if seed.is_plain else None
    return seed if bins is None else mapped_predictions(seed, bins_of(seed.labels, bins))


def _is_table(value: object) -> bool:
    return hasattr(value, "columns") or is_dataset(value)


def _is_one_column(frame: Any) -> bool:
    """Then its numbers can only be labels."""
    return frame.shape[1] == 1 and bare(str(frame.columns[0])) in PREDICTED


def _as_seed(seed: object, options: ReadingOptions) -> Predictions:
    labels, columns = options.get("labels"), options.get("columns")
    multi_label = bool(options.get("multi_label"))
    if isinstance(seed, Predictions):
        keep(seed.warnings)
        return replace(seed, multi_label=True) if multi_label else seed
    if is_path(seed) or _has_records(seed, columns) or (is_frame(seed) and _is_one_column(seed)):
        return read_predictions(seed, labels, columns, multi_label=multi_label).with_attrs_of(seed)
    [only, *more] = predictions_from_array(seed, labels, multi_label)
    if more:
        raise InputError("Among a recipe's seeds, an array must be [items, labels].")
    return only.with_attrs_of(seed)
