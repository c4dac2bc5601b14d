"""Counting a table's answers into each item's votes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from aeae.formats import checks, values
from aeae.formats.annotators import annotators_of
from aeae.formats.answers import Answers, people_of
from aeae.formats.choices import Numbering, check_count_from_1, checked_choices
from aeae.formats.examples import UNSTATED, Examples, VoteTable
from aeae.formats.fields import Fields
from aeae.formats.items import Items
from aeae.formats.label_maps import mapped_votes
from aeae.formats.labels import NLI_LABELS, NLI_SPELLINGS, NO_LABEL, as_typed, label_name, position
from aeae.formats.layouts import Layout, Unclear, check_no_other_votes
from aeae.formats.meanings import Meanings, single_labels
from aeae.formats.multi_label import check_holds_answers, with_whole_answers
from aeae.formats.options import Reading
from aeae.formats.tables import Column
from aeae.system.errors import InputError, counted, listed, shown
from aeae.system.warnings import warn


class _GivenLabels(NamedTuple):
    """For each item: the label to train on, the majority's, and the source corpus's."""

    stated: Column | None
    plurality: Column | None
    original: Column | None


def counted_votes(
    examples: Examples,
    fields: Fields,
    items: Items,
    layout: Layout,
    answers: Answers,
    reading: Reading,
) -> Examples:
    """`examples` has the items, and gains their labels, votes and annotators."""
    source, people = fields.table.source, answers.annotators and people_of(answers.annotators)
    checks.check_answers(fields, items, answers, people, reading)
    given = _given_labels(fields, items, layout)
    if positions := _as_positions(examples, fields, items, answers, given, reading):
        (answers, given), reading = positions, replace(reading, labels=None)
    else:
        examples = examples.without_common_choices()

    at, typed = np.arange(len(answers.rows)), answers.labels  # each vote's answer, and its label
    if answers.weights is None:
        at, typed = single_labels(typed, reading, fields.table.may_have_decimal_commas)
    names, item_of = typed.map(label_name), items.of_rows[answers.rows[at]]
    alone = _with_a_label_alone(fields, given.stated, answers, item_of, reading)
    soft_scale = _soft_scale(fields, layout)
    scale = [*soft_scale, *answers.scale]
    lone_labels = given.stated.take(alone).values if given.stated else []
    meanings = Meanings.of(names, [*scale, *lone_labels], reading)

    annotators, person_of = annotators_of(answers, people, reading.annotators, source)
    votes = VoteTable(person_of[at], item_of, meanings.indices_of(names, NO_LABEL))
    examples = replace(
        _with_given_labels(examples, given, meanings),
        order=reading.order,
        typed=as_typed(meanings.labels, [*scale, *typed.values]),
        annotators=annotators,
    )
    if answers.weights is None:
        examples, votes = with_whole_answers(examples, answers.labels, at, votes, reading)
    examples, skipped = _with_votes(examples, votes, answers.weights)
    _tell_of_skipped(skipped, names, meanings, source, reading)
    alone = alone[examples.stated[alone] >= 0]
    examples.counts[alone, examples.stated[alone]] = 1

    if examples.multi_label or reading.multi_label:
        check_holds_answers(examples, source)
    checks.check_statuses(fields, answers, set(names.values), reading)
    _check_given_labels(fields, examples, given, reading)
    mapped = mapped_votes(examples, reading.map, source)
    if soft_scale and not fields.named.keys() & {"votes", "answers"}:
        checks.check_soft_labels(fields, examples, meanings, mapped, reading)
    if mapped.has_choices:
        return checked_choices(mapped, source, reading)
    return _as_nli(mapped, names, reading) if reading.only_nli else mapped


def _as_positions(
    examples: Examples,
    fields: Fields,
    items: Items,
    answers: Answers,
    given: _GivenLabels,
    reading: Reading,
) -> tuple[Answers, _GivenLabels] | None:
    """Both with the numbers of their choices, if the items are multiple choice."""
    if not examples.has_choices:
        return None
    item_of = items.of_rows[answers.rows]
    if not (numbering := Numbering.of(fields, examples.choices, answers.labels, item_of, reading)):
        return None
    numbered = replace(answers, labels=numbering.numbered(answers.labels, item_of), scale=[])
    if answers.weights is None:
        check_count_from_1(fields, answers.labels, item_of, numbering, reading.advice)
    each = (own and numbering.numbered(own, np.arange(len(items))) for own in given)
    return numbered, _GivenLabels(*each)


def _with_a_label_alone(
    fields: Fields, stated: Column | None, answers: Answers, item_of: np.ndarray, reading: Reading
) -> np.ndarray:
    """The items whose label stands for their one vote."""
    if not stated:
        return np.array([], int)
    has_label = stated.array(bool)
    is_unvoted = np.bincount(item_of, answers.weights, len(has_label)) == 0
    alone = np.flatnonzero(is_unvoted & answers.are_all & has_label)
    if len(alone) and not (reading.label_suffices or "label" in fields.named):
        check_no_other_votes(fields, stated.name)
    return alone


def _with_given_labels(examples: Examples, given: _GivenLabels, meanings: Meanings) -> Examples:
    if examples.has_choices and (stated := given.stated) and "0" not in meanings.indices:
        stated.refuse(stated.array("0".__eq__), f"{stated.name} is 0, but the votes count from 1")

    def indices(names: Column | None, unknown: int) -> np.ndarray:
        return meanings.indices_of(names, unknown) if names else np.full(len(examples), unknown)

    return replace(
        examples,
        labels=meanings.labels,
        stated=indices(given.stated, UNSTATED),
        plurality=indices(given.plurality, NO_LABEL),
        original=indices(given.original, NO_LABEL),
    )


def _with_votes(
    examples: Examples, votes: VoteTable, weights: np.ndarray | None
) -> tuple[Examples, np.number]:
    """With them comes the number of answers with no label, on items that have other votes."""
    width = len(examples.labels) + 1  # NO_LABEL is the last column
    counts = np.bincount(votes.items * width + votes.labels % width, weights, len(examples) * width)
    has_totals = weights is None or weights.dtype.kind == "i"
    counts = counts.reshape(-1, width).astype(np.int64 if has_totals else float)
    counts, skipped = counts[:, :-1], counts[:, -1]
    is_kept = (votes.annotators >= 0) & (votes.labels >= 0)
    named = votes.where(is_kept) if examples.annotators.names else None
    examples = replace(examples, counts=counts, has_totals=has_totals, votes=named)
    return examples, skipped[counts.any(axis=1)].sum()


def _given_labels(fields: Fields, items: Items, layout: Layout) -> _GivenLabels:
    is_a_vote = layout.columns == fields.names("label") or fields.in_answers
    label = [] if is_a_vote or layout.role == "label" else fields.names("label")
    majority = [] if "label" in fields.named else fields.names("majority_label")
    original = fields.names("old_label") or (label if layout.role == "answers" else [])

    def column(names: list[str], read_as: str) -> Column | None:
        if not (names and fields.table.holds_only(names[0], values.is_single)):
            return None
        if names not in fields.used.values():
            fields.used[read_as] = names
        return items.per_item(fields.table[names[0]].map(label_name))[0]

    plurality = column(majority, "the majority label")
    stated = plurality or column(label, "the label")
    return _GivenLabels(stated, plurality, column(original, "the source corpus's label"))


def _soft_scale(fields: Fields, layout: Layout) -> list[Any]:
    """LeWiDi lists every label in `soft_label`, which says nothing of answers that a user names."""
    names = fields.names("soft_label")
    if len(names) != 1 or layout.role not in ("votes", "answers") or "answers" in fields.named:
        return []
    column = fields.table[names[0]].map(values.nested)
    is_object = column.holds_only(values.is_object)
    return list({key: None for cell in column.values for key in cell or ()}) if is_object else []


def _tell_of_skipped(
    skipped: np.number, names: Column, meanings: Meanings, source: str, reading: Reading
) -> None:
    if not skipped:
        return
    marks = [name for name in names.values if name and meanings.indices[name] == NO_LABEL]
    advice = reading.advice(labels=",".join([*meanings.labels, *marks[:1]]))
    such = f", such as {shown(marks[0])}. If that is a label, give {advice}" if marks else ""
    if skipped.dtype.kind == "f":
        raise InputError(f"{source} has shares with no label{such}.")
    warn(f"{source}: skipped {counted(int(skipped), 'answer')} with no label{such}.")


def _check_given_labels(
    fields: Fields, examples: Examples, given: _GivenLabels, reading: Reading
) -> None:
    counts, labels, (stated, plurality, _) = examples.counts, examples.plurality, given
    if plurality and not reading.label_suffices:
        trails = (labels >= 0) & (counts[np.arange(len(counts)), labels] < counts.max(axis=1))
        plurality.refuse(trails, "the majority label {} does not have the most votes")
    if stated and len(unvoted := np.flatnonzero(examples.stated == UNSTATED)):
        is_sure = fields.named.keys() & {"votes", "answers"} or stated.holds_only(values.is_number)
        if len(unvoted) == len(examples) > 4 and not is_sure:
            raise Unclear(f"{stated.place(0)}: nobody voted for any item's {stated.name}.")
        warn(
            f"{stated.place(unvoted[0])}: nobody voted for {listed(stated.take(unvoted).values)}, "
            f"which {len(unvoted):,} items give as their label. Their votes decide it."
        )


def _as_nli(examples: Examples, names: Column, reading: Reading) -> Examples:
    if not (unknown := [label for label in examples.labels if label not in NLI_LABELS]):
        return examples if examples.labels == NLI_LABELS else examples.with_labels(NLI_LABELS)
    odd = (own for own in names.values if own in unknown and own not in NLI_SPELLINGS)
    name = next(odd, unknown[0])
    row = names.first_row_of(name)
    if position(name) is not None and reading.order is None:
        raise names.fault(
            row,
            f"the label {shown(name)} is a number, and the order of labels is never guessed. "
            f"Give it, as in {reading.advice(labels='e,n,c')}",
        )
    raise names.fault(
        row,
        f"unknown label {shown(name)}: expected entailment, neutral or contradiction. To rename "
        f"or drop it, give a map, as in {reading.advice(map='yes=e,skip=')}. For a task with "
        "other labels, use votes.jsonnet",
    )
