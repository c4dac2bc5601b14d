"""Signs that a table which can be read would still give a wrong number."""

import re
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.answers import Answers, by_label, repeats
from aeae.formats.examples import Examples
from aeae.formats.fields import Fields
from aeae.formats.items import Items
from aeae.formats.labels import NO_LABEL, index_by_name, label_name
from aeae.formats.layouts import MOST_CHOICES, TICKED, Unclear
from aeae.formats.meanings import Meanings
from aeae.formats.options import Reading
from aeae.formats.tables import Column, Table
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed, shown

_DISMISSAL = re.compile(r"(reject|ignor|skip|cancel|discard|exclud|spam|taint|timed.?out)\w*")
_NAMED_AS_AN_ID = re.compile(r"(?i:.*[\s_.-]|)(?i:id|key|hash)|.*[a-z]I[dD]")


def check_statuses(fields: Fields, answers: Answers, labels: set[str], reading: Reading) -> None:
    """What was rejected or skipped must not be counted unasked."""
    of_items = (name for name in fields.unused() if bare(name).endswith(("status", "state")))
    for table, names in ((answers.beside, answers.others), (fields.table, of_items)):
        for name in names if table else ():
            if marks := _dismissals(name, table.few_values(name, 6) if table else [], labels):
                without = [f"{name}!={mark}" for mark in marks]
                raise InputError(
                    f"{fields.table.source}: some rows have {listed(marks)} in {name}. To leave "
                    f"them out, give {reading.advice(where=without)}. To count them, give "
                    f"{reading.advice(where=[f'{name}=*'])}."
                )


def _dismissals(name: str, found: list[Any], labels: set[str]) -> list[Any]:
    """Such as `Rejected`, or `true` under `is_spam`."""
    word = re.sub("^(is|was)", "", bare(name.rpartition(".")[2]))
    if _DISMISSAL.fullmatch(word) and word not in labels:
        return [value for value in found if label_name(value) in TICKED]
    unlike_labels = [value for value in found if label_name(value) not in labels]
    return [value for value in unlike_labels if _DISMISSAL.fullmatch(label_name(value))]


def check_one_row_each(fields: Fields, items: Items, texts: list[Column]) -> None:
    """Rows that repeat an item may each be one person's answer."""
    table = fields.table
    keys = texts if items.numbered else [items.ids, *texts]
    if not keys:
        spare = [name for name in fields.unused() if _NAMED_AS_AN_ID.fullmatch(name)]
        keys = [table.peek(name).map(repr) for name in spare[:1]]
    if keys and all(key.has_repeats for key in keys):
        distinct = len(Column.zipped(keys).values)
        if 1 < distinct <= len(table) * (0.5 if items.numbered else 0.9):
            raise Unclear(
                f"{table.source}: {len(table):,} rows have only {distinct:,} different values of "
                f"{listed(key.name for key in keys)}, so a row may be an item or one answer."
            )


def check_rows_of_answers(
    fields: Fields, items: Items, answers: Answers, people: Column | None
) -> None:
    """Of a row for each answer: that the id is the item's, and the label each person's own."""
    table, ids = fields.table, items.ids
    others = [name for name in answers.others if not table.inner_names(name)]
    if people and (twice := repeats(ids.codes, people.codes) & people.array(bool)).any():
        row = twice.argmax()
        who, item = shown(people.cell(row)), shown(ids.cell(row))
        raise Unclear(f"{table.place(row)}: {who} has answered the item {item} before.")
    if people and people.has_repeats and not ids.has_repeats and "uid" not in fields.named:
        _check_no_other_id(fields, people, others)
    if ids.has_repeats and not fields.named.keys() & {"label", "answers"}:
        _check_no_other_label(table, items, answers.labels, people, others)


def _check_no_other_id(fields: Fields, people: Column, others: list[str]) -> None:
    """Ids that never repeat may number the answers."""
    table = fields.table
    texts = [name for role in ("text", "premise", "hypothesis") for name in fields.names(role)]
    for names in filter(
        None, [texts, *([own] for own in others if _NAMED_AS_AN_ID.fullmatch(own))]
    ):
        key = Column.zipped([table.peek(name).map(repr) for name in names])
        if 1 < len(key.values) <= len(table) / 2 and not repeats(key.codes, people.codes).any():
            raise Unclear(f"{table.source}: the items may be those of {key.name}, which repeats.")


def _check_no_other_label(
    table: Table, items: Items, labels: Column, people: Column | None, others: list[str]
) -> None:
    """A label on which nobody ever disagrees may be the item's."""

    def varies(column: Column) -> bool:
        return len(items.per_item(column)[1]) > 0

    few = [name for name in others if table.few_values(name, min(MOST_CHOICES, len(table) // 2))]
    for name in few if few and not varies(labels.map(repr)) else ():
        column = table.peek(name).map(repr)
        if varies(column) and not (people and is_constant_for(people, column)):
            raise Unclear(
                f"{table.source}: {labels.name} is the same in all of an item's rows, while "
                f"{name} differs, so it may be no one's own answer."
            )


def is_constant_for(people: Column, column: Column) -> bool:
    return np.array_equal(column.codes, column.codes[people.first_rows][people.codes])


def check_soft_labels(
    fields: Fields, as_read: Examples, meanings: Meanings, mapped: Examples, reading: Reading
) -> None:
    """The votes must give the `soft_label` beside them, as read or under the user's map."""
    rows, keys, cells = by_label(fields, fields.names("soft_label"), "soft_label", None, "")
    if not cells.holds_only(values.is_number):
        return
    fields.used["a check on the votes"] = fields.names("soft_label")
    keys = keys.map(label_name)
    soft = np.zeros((len(as_read), len(keys.values)))
    soft[rows, keys.codes] = np.nan_to_num(cells.numbers())
    rounding = 0.0501 if np.allclose(soft, soft.round(1)) else 0.0101  # to one place, or to two
    checked = soft.any(axis=1) & as_read.counts.any(axis=1)

    def shares(examples: Examples) -> np.ndarray:
        totals = examples.counts.sum(axis=1, keepdims=True)
        return examples.counts / np.where(totals > 0, totals, 1)

    def differing(examples: Examples, indices: list[int]) -> np.ndarray:
        by_index = soft @ np.eye(len(examples.labels) + 1)[indices, :-1]  # NO_LABEL is the last
        return checked & (abs(shares(examples) - by_index).max(axis=1) > rounding)

    wrong = differing(as_read, [meanings.indices.get(key, NO_LABEL) for key in keys.values])
    if not (
        wrong.any()
        and differing(mapped, list(map(index_by_name(mapped.labels), keys.values))).any()
    ):
        return
    votes, soft = shares(as_read)[checked], soft[checked]
    destinations = np.linalg.lstsq(votes, soft)[0].argmax(axis=1)
    fitting = "FROM=TO"
    if abs(votes @ np.eye(len(keys.values))[destinations] - soft).max() <= rounding:
        moves = zip(as_read.labels, destinations, votes.sum(axis=0), strict=True)
        fitting = ",".join(
            f"{old}={keys.values[to]}" for old, to, used in moves if used and old != keys.values[to]
        )
    role = "votes" if "answers" not in fields.used else "answers"
    own = "+".join(fields.used.get("answers") or fields.names("votes")) or "NAME"
    raise InputError(
        f"{fields.table.place(wrong.argmax())}: the votes do not give the soft_label beside them, "
        f"as in {wrong.sum():,} of {checked.sum():,} items. If they are on another scale, give "
        f"{reading.advice(map=fitting)}. To read them as they are, give "
        f"{reading.advice(columns=f'{role}={own}')}."
    )
