"""Counting a table's answers into each item's votes."""

from dataclasses import replace
from typing import Any

import numpy as np

from aeae.formats import checks, values
from aeae.formats.annotators import annotators_of
from aeae.formats.answers import Answers, people_of, repeats
from aeae.formats.choices import Numbering, check_count_from_1, checked_choices
from aeae.formats.examples import UNSTATED, Annotators, AnswerTable, Examples, VoteTable
from aeae.formats.fields import Fields
from aeae.formats.items import Items
from aeae.formats.label_maps import mapped_votes
from aeae.formats.labels import NLI_LABELS, NLI_SPELLINGS, NO_LABEL, as_typed, label_name, position
from aeae.formats.layouts import Layout, Unclear, check_no_other_votes
from aeae.formats.meanings import Meanings, cut_points, single_labels
from aeae.formats.multi_label import check_holds_answers
from aeae.formats.options import Reading
from aeae.formats.tables import Column
from aeae.system.errors import InputError, counted, listed, shown
from aeae.system.warnings import warn


def counted_votes(
    examples: Examples,
    fields: Fields,
    items: Items,
    layout: Layout,
    answers: Answers,
    reading: Reading,
) -> Examples:
    """`examples` has the items, and gains their labels, votes and annotators."""
    table = fields.table
    people = answers.annotators and people_of(answers.annotators)
    if items.merge:
        checks.check_rows_of_answers(fields, items, answers, people, reading)
    elif people and answers.beside and not fields.in_answers and not fields.names("soft_label"):
        twice = repeats(answers.rows, people.codes) & people.array(bool)
        people.refuse(twice & (not reading.multi_label), "{} has answered this item twice")
    stated, plurality, original = _given_labels(fields, items, layout)
    if examples.has_choices:
        of_answers = items.of_rows[answers.rows]
        if numbering := Numbering.of(fields, examples.choices, answers.labels, of_answers, reading):
            numbered = numbering.numbered(answers.labels, of_answers)
            if answers.weights is None:
                check_count_from_1(fields, answers.labels, of_answers, numbering, reading)
            answers = replace(answers, labels=numbered, scale=[])
            reading = replace(reading, labels=None)
            stated, plurality, original = (
                own and numbering.numbered(own, np.arange(len(items)))
                for own in (stated, plurality, original)
            )
        else:
            examples = examples.without_common_choices()
    at, typed = np.arange(len(answers.rows)), answers.labels
    if answers.weights is None:
        at, typed = single_labels(typed, reading, table.may_have_decimal_commas)
    names, item_of = typed.map(label_name), items.of_rows[answers.rows[at]]

    soft_scale = _soft_scale(fields, layout)
    scale = [*soft_scale, *answers.scale]
    alone = np.array([], int)  # the items whose label stands for their one vote
    if stated and answers.are_all:
        is_unvoted = np.bincount(item_of, answers.weights, len(items)) == 0
        alone = np.flatnonzero(is_unvoted & stated.array(bool))
        scale += stated.take(alone).values
        if len(alone) and not (reading.label_suffices or "label" in fields.named):
            check_no_other_votes(fields, stated.name)
    if reading.bins is not None:
        scale = list(range(1, len(cut_points(reading)) + 2))
    meanings = Meanings.of(names, list(map(label_name, scale)), reading)
    if examples.has_choices and stated and "0" not in meanings.indices:
        stated.refuse(stated.array("0".__eq__), f"{stated.name} is 0, but the votes count from 1")

    label_of = meanings.indices_of(names, NO_LABEL)
    annotators, person_of = Annotators(), np.full(len(answers.rows), -1)
    if people and any(people.values):
        annotators, person_of = annotators_of(answers, people, reading.annotators)
    elif reading.annotators is not None:
        raise InputError(f"{table.source} does not say who gave its votes, so they have no traits.")
    whole = None
    has_empty = [] in answers.labels.map(values.nested).values
    if answers.weights is None and (
        reading.multi_label or has_empty or len(at) > len(answers.rows)
    ):
        whole = _whole_answers(answers, items, person_of, at, label_of, len(meanings.labels))
    multi_label = reading.multi_label
    if multi_label is None:
        multi_label = bool(whole and whole.holds_several)
    if multi_label and whole:
        is_vote = ~_choose_nothing(answers)[at]
        at, item_of, label_of = at[is_vote], item_of[is_vote], label_of[is_vote]
    width = len(meanings.labels) + 1  # NO_LABEL is the last column
    counts = np.bincount(item_of * width + label_of % width, answers.weights, len(items) * width)
    has_totals = answers.weights is None or answers.weights.dtype.kind == "i"
    counts = counts.reshape(-1, width).astype(np.int64 if has_totals else float)
    _tell_of_skipped(counts, names, meanings, table.source, reading)
    none = np.full(len(items), NO_LABEL)
    examples = replace(
        examples,
        labels=meanings.labels,
        counts=counts[:, :-1],
        plurality=meanings.indices_of(plurality, NO_LABEL) if plurality else none,
        original=meanings.indices_of(original, NO_LABEL) if original else none,
        stated=meanings.indices_of(stated, UNSTATED) if stated else np.full(len(items), UNSTATED),
        order=reading.order,
        typed=as_typed(meanings.labels, [*soft_scale, *answers.scale, *typed.values]),
        has_totals=has_totals,
        annotators=annotators,
        answers=whole and replace(whole, lacks_some=has_empty and not multi_label),
        multi_label=multi_label,
    )
    alone = alone[examples.stated[alone] >= 0]
    examples.counts[alone, examples.stated[alone]] = 1

    if annotators.names:
        votes = VoteTable(person_of[at], item_of, label_of)
        examples = replace(examples, votes=votes.where((votes.annotators >= 0) & (label_of >= 0)))
    if multi_label:
        check_holds_answers(examples, table.source)

    checks.check_statuses(fields, answers, set(names.values), reading)
    _check_given_labels(fields, examples, stated, plurality, reading)
    mapped = mapped_votes(examples, reading.map, table.source)
    if soft_scale and not fields.named.keys() & {"votes", "answers"}:
        checks.check_soft_labels(fields, examples, meanings, mapped, reading)
    if mapped.has_choices:
        return checked_choices(mapped, table.source, reading)
    return _as_nli(mapped, names, reading) if reading.only_nli else mapped


def _choose_nothing(answers: Answers) -> np.ndarray:
    """An empty list is such an answer, and a blank is no answer."""
    return answers.labels.array(lambda cell: values.nested(cell) == [])


def _whole_answers(
    answers: Answers,
    items: Items,
    person_of: np.ndarray,
    at: np.ndarray,
    label_of: np.ndarray,
    labels: int,
) -> AnswerTable:
    """All of one person's votes on one item are one answer. `at` gives each vote's row of those."""
    item_of = items.of_rows[answers.rows]
    keys = np.where(person_of < 0, -1 - np.arange(len(item_of)), person_of * len(items) + item_of)
    _, firsts, answer_of = np.unique(keys, return_index=True, return_inverse=True)
    chosen = np.zeros((len(firsts), labels + 1), bool)  # NO_LABEL is the last column
    chosen[answer_of[at], label_of] = True
    kept = chosen[:, :-1].any(axis=1) | (np.bincount(answer_of, _choose_nothing(answers)) > 0)
    return AnswerTable(person_of[firsts[kept]], item_of[firsts[kept]], chosen[kept, :-1])


def _given_labels(fields: Fields, items: Items, layout: Layout) -> list[Column | None]:
    """For each item: the label to train on, the majority's, and the source corpus's."""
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
    return [stated, plurality, column(original, "the source corpus's label")]


def _soft_scale(fields: Fields, layout: Layout) -> list[Any]:
    """LeWiDi lists every label in `soft_label`, which says nothing of answers that a user names."""
    names = fields.names("soft_label")
    if len(names) != 1 or layout.role not in ("votes", "answers") or "answers" in fields.named:
        return []
    column = fields.table[names[0]].map(values.nested)
    is_object = column.holds_only(values.is_object)
    return list({key: None for cell in column.values for key in cell or ()}) if is_object else []


def _tell_of_skipped(
    counts: np.ndarray, names: Column, meanings: Meanings, source: str, reading: Reading
) -> None:
    if not (skipped := counts[counts[:, :-1].any(axis=1), -1].sum()):
        return
    marks = [name for name in names.values if name and meanings.indices[name] == NO_LABEL]
    advice = reading.advice(labels=",".join([*meanings.labels, *marks[:1]]))
    such = f", such as {shown(marks[0])}. If that is a label, give {advice}" if marks else ""
    if counts.dtype.kind == "f":
        raise InputError(f"{source} has shares with no label{such}.")
    warn(f"{source}: skipped {counted(skipped, 'answer')} with no label{such}.")


def _check_given_labels(
    fields: Fields,
    examples: Examples,
    stated: Column | None,
    plurality: Column | None,
    reading: Reading,
) -> None:
    counts, labels = examples.counts, examples.plurality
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
