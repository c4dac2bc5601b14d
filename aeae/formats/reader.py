"""The one reader: from a file to `Examples`."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from aeae.formats import checks, layouts, offers
from aeae.formats.answers import by_annotator, read_answers
from aeae.formats.choices import choices_in, with_choices
from aeae.formats.examples import Examples
from aeae.formats.fields import ColumnNames, Columns, Fields
from aeae.formats.files import Data, File
from aeae.formats.filters import Condition, conditions_in, filtered
from aeae.formats.items import Items, choices_of, find_items, groups_of, text_columns, texts_of
from aeae.formats.labels import NLI_LABELS, NO_LABEL, LabelOrder
from aeae.formats.layouts import Layout, Unclear
from aeae.formats.options import Reading
from aeae.formats.parsers import as_source, from_records, read_table, without_collecting
from aeae.formats.presets import with_preset
from aeae.formats.slices import By, check_found, field_names, with_slices
from aeae.formats.tables import FILE, Column, Table
from aeae.formats.votes import counted_votes
from aeae.system.console import without_messages
from aeae.system.errors import InputError, counted, listed, shown
from aeae.system.warnings import gathering, warn

logger = logging.getLogger(__name__)


class Purpose(Enum):
    """What a file is read for. That decides what it must have, and never what it means."""

    PREDICT = auto()
    """Each item is one text, or each is a pair. No label is read, so none can be wrong."""
    PREDICT_PAIRS = auto()
    """The same, with pairs only."""
    TRAIN = auto()
    """Texts as for predicting, with whatever labels the file has."""
    TRAIN_NLI = auto()
    """Each item is a pair, with NLI's labels or with none."""
    SCORE = auto()
    """Each item has an id of its own. Those with no votes are left out, and counted."""


@without_collecting()
def read_examples(data: Data, purpose: Purpose, reading: Reading) -> Examples:
    """The file's items, in order."""
    source, columns = as_source(data), Columns.of(reading.columns)
    reading = replace(reading, columns=columns)
    if purpose is Purpose.TRAIN_NLI:
        reading = replace(reading, likely_labels=NLI_LABELS, only_nli=True)
    table = read_table(source, None if reading.no_header else columns.is_field)
    with gathering() as warnings:
        try:
            examples = _read(table, purpose, reading)
        except Unclear as unclear:
            stray = Fields(table, columns).stray_cell()
            parts = (str(unclear), stray, _offers(source, table, purpose, reading))
            raise InputError(" ".join(filter(None, parts))) from None
    return replace(examples, warnings=tuple(warnings))


def items_to_predict(records: Iterable[dict[str, Any]]) -> Examples:
    """One item for each record."""
    reading = Reading(merge_answers=False, gives_summary=False)
    return read_examples(from_records(records, "the input"), Purpose.PREDICT, reading)


def _fields_of(table: Table, reading: Reading) -> tuple[Fields, list[Condition]]:
    table, preset = with_preset(table)
    table, on_lists = filtered(table, reading.where, preset.where)
    fields = Fields(table, Columns.of(reading.columns), preset)
    if conditions := [*conditions_in(reading.where), *preset.where]:
        fields.used["a condition"] = [Condition.parse(own).name for own in conditions]
    if preset.question and len(asked := table[preset.question].values) > 1:
        advice = reading.advice(where=f"{preset.question}={asked[0]}")
        raise InputError(f"{table.source} asks about {listed(asked)}. Choose one, as in {advice}.")
    return fields, on_lists


def _read(table: Table, purpose: Purpose, reading: Reading) -> Examples:
    fields, on_lists = _fields_of(table, reading)
    as_saved = fields
    if reading.layout == "by-annotator" and FILE not in table.cells:
        fields = by_annotator(fields)
    are_answers = layouts.rows_are_answers(fields, reading)
    fields.choices, layout = choices_in(fields), None
    if purpose not in (Purpose.PREDICT, Purpose.PREDICT_PAIRS):
        layout = _layout(fields, purpose, reading)
    columns = text_columns(fields, for_a_model=purpose is not Purpose.SCORE)
    known_by = columns
    if fields.choices:
        known_by = [Column.zipped([*columns, fields.choices.map(frozenset)])]
    items = find_items(fields, known_by, are_answers and reading.merge_answers)
    if are_answers and reading.merge_answers and not items.merge:
        raise Unclear(f"{table.source} has a row for each answer, but its items have no known id.")
    if layout and layout.role in ("label", "") and not reading.label_suffices:
        checks.check_one_row_each(fields, items, known_by, layout, reading)
    texts = texts_of(items, columns)
    examples = Examples.of(
        items.uids,
        NLI_LABELS,
        np.zeros((len(items), len(NLI_LABELS)), np.int64),
        groups=groups_of(fields, items, texts),
        stated=np.full(len(items), NO_LABEL),
        texts=list(zip(*(own.cells for own in texts), strict=True)) or [()] * len(items),
        numbered=items.numbered,
        answer_rows=len(fields.table) if are_answers else 0,
    )
    if fields.choices:
        examples = with_choices(examples, choices_of(items, fields.choices))
    if layout and layout.columns:
        answers = read_answers(fields, layout, reading, on_lists)
        examples = counted_votes(examples, fields, items, layout, answers, reading)
    examples = with_slices(examples, fields, items, reading)
    if purpose is Purpose.SCORE:
        examples = _for_scoring(examples, fields, items, reading)
    else:
        _check_texts(examples, table.source, purpose)
    if reading.gives_summary:
        logger.info(as_saved.summary())
    return examples


def _layout(fields: Fields, purpose: Purpose, reading: Reading) -> Layout:
    has_votes = any(map(fields.names, ("votes", "label_count", "answers", "annotator")))
    has_predictions = any(map(fields.names, ("label_probs", "logits")))
    if purpose is Purpose.SCORE and has_predictions and not (has_votes or "label" in fields.named):
        source = fields.table.source
        raise InputError(f"{source} holds predictions, not votes. The gold file comes first.")
    layout = layouts.choose(fields, reading)
    if layout.name in ("counts", "shares"):  # before the texts: a label may be called `claim`
        fields.of_labels = layout.columns
    return layout


def _check_texts(examples: Examples, source: str, purpose: Purpose) -> None:
    needs_pairs = purpose in (Purpose.PREDICT_PAIRS, Purpose.TRAIN_NLI)
    if needs_pairs and examples.has_choices:
        raise InputError(f"{source} is multiple choice, and not NLI. Train with votes.jsonnet.")
    if needs_pairs and examples.texts_each == 1:
        raise InputError(
            f"{source}: there is one text, and no premise and hypothesis. If those have other "
            "names, give --columns premise=NAME,hypothesis=NAME. To train on one text, use "
            "votes.jsonnet."
        )
    items = zip(examples.uids, examples.texts, strict=True)
    if empty := [uid for uid, texts in items if not all(map(str.strip, texts))]:
        fault = f"items, such as {shown(empty[0])}, have an empty text."
        if examples.texts_each == 2:
            fault = (
                f"pairs, such as {shown(empty[0])}, have an empty sentence. The model still reads "
                "them as pairs. For a task on one text, give --columns text=NAME."
            )
        warn(f"{source}: {len(empty):,} {fault}")


def _for_scoring(examples: Examples, fields: Fields, items: Items, reading: Reading) -> Examples:
    source, ids = fields.table.source, items.ids
    if ids.has_repeats and not items.merge:
        is_shared = np.bincount(ids.codes)[ids.codes] > 1
        if not fields.preset.may_share_ids:
            row = (ids.first_rows[ids.codes] != np.arange(len(ids))).argmax()
            raise Unclear(f"{ids.place(row)}: the id {shown(examples.uids[row])} is repeated.")
        warn(
            f"{source}: skipped {is_shared.sum():,} items that share their {ids.name} with "
            "another, since no prediction could be matched to them."
        )
        examples = examples.take(np.flatnonzero(~is_shared))
    checks.check_edge_rows(examples, fields, items, reading)
    return with_votes(examples, source, reading)


def with_votes(examples: Examples, source: str, reading: Reading) -> Examples:
    """The items that can be scored."""
    groups = examples.groups.max(initial=0) + 1
    if 5 * groups <= len(examples) and groups < 20:
        warn(
            f"{source}: its items fall into only {groups} groups of dependent items, by `group` or "
            "by premise, so intervals are wide."
        )
    voted = np.flatnonzero(examples.is_answered)
    if not (len(voted) or reading.may_lack_votes):
        raise InputError(f"{source}: every label is hidden, so there is nothing to score against.")
    if len(voted) < len(examples) and not reading.keeps_unvoted:
        warn(f"{source}: skipped {counted(len(examples) - len(voted), 'item')} with no gold label.")
        return examples.take(voted)
    return examples


def _offers(source: Data, table: Table, purpose: Purpose, reading: Reading) -> str:
    """Each reading that fits, with the flags that select it."""
    tables = [(table, reading)]
    if isinstance(source, File) and not (source.parts or reading.no_header):
        with suppress(InputError):
            headless = read_table(source, None)
            if len(headless) > len(table) and offers.begins_with_data(headless):
                may_be_labels = list(table.cells) == sorted(filter(str.isdecimal, table.cells))
                tables[may_be_labels:] = [(headless, replace(reading, no_header=True))]
    found: dict[str, str] = {}
    for own, its_reading in tables:
        with suppress(InputError), without_messages():
            fields, _ = _fields_of(own, its_reading)
            found |= offers.fitting(fields, its_reading, partial(_read, own, purpose))
    if not found:
        columns = reading.advice(columns="id=NAME,annotator=NAME,label=NAME")
        return (
            f"Say how to read it, as in {reading.advice(layout='answers')} or {columns}. An id of "
            "several columns is id=A+B, a list of answers is answers=NAME, and counts are "
            "votes=NAME."
        )
    lines = (f"\n  {flags}\n      {gives}" for flags, gives in found.items())
    return f"Choose the reading that is right:{''.join(lines)}"


def votes_reading(labels: LabelOrder, columns: ColumnNames, by: By, options: Any) -> Reading:
    """With only votes to read, `labels` and `map` are the gold's."""
    own = {"labels": labels, "map": options.get("map"), "columns": Columns.of(columns)}
    return Reading.of(options, by=field_names(by), **{key: own[key] for key in own if own[key]})


def read_votes(
    path: Data,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    by: By = None,
    **options: Any,
) -> Examples:
    """The items that have votes, in order. `labels` orders numbered labels, or picks columns.

    `by` names fields to keep for slices. The other keywords are those of `ReadingOptions`.
    """
    reading = votes_reading(labels, columns, by, options)
    return checked_against(reading, read_examples(path, Purpose.SCORE, reading))


def checked_against(reading: Reading, votes: Examples) -> Examples:
    """That the one file which was read had every column that was named."""
    Columns.of(reading.columns).check_all_seen()
    check_found(reading.by, [("The gold", votes.sliced_by)])
    return votes
