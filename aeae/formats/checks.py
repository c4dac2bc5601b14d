"""Signs that a table which can be read would still give a wrong number."""

import re
from itertools import takewhile
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.answers import Answers, by_label, repeats
from aeae.formats.examples import Examples
from aeae.formats.fields import AN_ID, IN_ANSWERS, PERSON, Fields
from aeae.formats.filters import conditions_in
from aeae.formats.items import Items, is_pair
from aeae.formats.labels import NO_LABEL, index_of_spelling, label_name
from aeae.formats.layouts import MOST_CHOICES, UNTICKED, Layout, Unclear
from aeae.formats.meanings import Meanings
from aeae.formats.options import Reading
from aeae.formats.tables import FILE, Column, Table
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed, shown

_DISMISSAL = re.compile(
    r"(reject|ignor|skip|cancel|discard|exclud|spam|taint|timed.?out)\w*|survey preview"
)
_WEIGHTS = ("count", "n", "votes", "nvotes", "freq", "frequency", "weight", "size", "0")
"""pandas calls a column of groups' sizes `0`."""


_TOTALS = ("total", "totals", "sum", "all", "overall")
_SUMMARIES = ("mean", "median", "average", "grand total")
_EDGE = 5
"""Rows."""


class DoubtfulRows(InputError):
    """The layout fits, but the user must say if some rows count: those with `marks` in `name`."""

    def __init__(self, doubt: str, name: str, marks: list[Any], reading: Reading) -> None:
        self.without = [f"{name}!={mark}" for mark in marks]
        super().__init__(
            f"{doubt}. To leave those rows out, give {reading.advice(where=self.without)}. "
            f"To count them, give {reading.advice(where=[f'{name}=*'])}."
        )


def check_statuses(fields: Fields, answers: Answers, labels: set[str], reading: Reading) -> None:
    """What was rejected or skipped must not be counted unasked."""
    unused = (name for name in fields.unused() if bare(name) not in map(bare, reading.by))
    of_items = (name for name in unused if bare(name).endswith(("status", "state")))
    for table, names in ((answers.beside, answers.others), (fields.table, of_items)):
        for name in names if table else ():
            if marks := _dismissals(name, table.few_values(name, 6) if table else [], labels):
                doubt = f"{fields.table.source}: some rows have {listed(marks)} in {name}"
                raise DoubtfulRows(doubt, name, marks, reading)


def _dismissals(name: str, found: list[Any], labels: set[str]) -> list[Any]:
    """Such as `Rejected`, or `true` under `is_spam`."""
    word = re.sub("^(is|was)", "", bare(name.rpartition(".")[2]))
    if _DISMISSAL.fullmatch(word) and word not in labels:
        return [value for value in found if label_name(value) not in UNTICKED]
    unlike_labels = [value for value in found if label_name(value) not in labels]
    drafts = ("draft",) if word.endswith(("status", "state")) else ()
    return [
        value
        for value in unlike_labels
        if _DISMISSAL.fullmatch(label_name(value)) or label_name(value) in drafts
    ]


def check_edge_rows(examples: Examples, fields: Fields, items: Items, reading: Reading) -> None:
    """A spreadsheet may have more of its header above its items, and totals or means below."""
    ids, source = items.ids, fields.table.source
    is_a_column = ids.name in fields.table.cells and (
        reading.layout != "by-annotator" or FILE in fields.table.cells
    )
    odd = _summaries(examples)
    if is_a_column and not items.merge:
        odd = _words_around_numbers(examples.uids) or odd
    if not odd or f"{ids.name}=*" in conditions_in(reading.where):
        return
    doubt = (
        f"{source}: the row {listed(map(shown, odd))} may be no item, but a heading, the sum of "
        "the others or their mean"
    )
    if not is_a_column:
        raise InputError(f"{doubt}. Remove it.")
    raise DoubtfulRows(doubt, ids.name, odd, reading)


def _summaries(examples: Examples) -> list[str]:
    """The first or last items that are named as such, or have the votes of all the others."""
    uids, counts, found = examples.uids, examples.counts, []
    totals, are_many = counts.sum(axis=0), examples.is_answered.sum() > 4
    for row in dict.fromkeys([0, *range(len(uids))[-_EDGE:]]):
        name, is_sum = uids[row].lower(), np.array_equal(2 * counts[row], totals) and totals.any()
        is_large = name in _TOTALS and counts[row].sum() > 2 * np.median(counts.sum(axis=1))
        if (row and name in _SUMMARIES) or is_large or (is_sum and (are_many or name in _TOTALS)):
            found.append(uids[row])
    return found


def _words_around_numbers(uids: list[str]) -> list[str]:
    """The first and last ids that have no digit, if all the many others have one."""
    first, last = (
        list(takewhile(lambda uid: not values.has_digit(uid), edge))
        for edge in (uids[:_EDGE], uids[: -_EDGE - 1 : -1])
    )
    between = uids[len(first) : len(uids) - len(last)] if first or last else []
    return first + last[::-1] if len(between) > 7 and all(map(values.has_digit, between)) else []


def check_one_row_each(
    fields: Fields, items: Items, texts: list[Column], layout: Layout, reading: Reading
) -> None:
    """Where each row is read as an item, that no other id or text shows it to be one answer."""
    table, ids = fields.table, items.ids
    if fields.in_answers:
        is_settled = ids.has_repeats or "uid" in fields.named or not reading.merge_answers
    else:
        is_settled = bool(reading.layout) or ("uid" in fields.named and not ids.has_repeats)
    if is_settled or (layout.name == "counts" and not (items.numbered or ids.has_repeats)):
        return
    keys = [Column.zipped([ids, *texts])] if ids.has_repeats else []
    if not keys and not (is_pair(fields) and len(texts) == 1):  # many items share a premise
        keys = [Column.zipped(texts)] if texts else _other_ids(fields, items)
    for key in keys:
        if 1 < len(key.values) <= 0.9 * len(table):
            raise Unclear(
                f"{table.source}: {len(table):,} rows have only {len(key.values):,} different "
                f"values of {key.name}, so a row may be an item or one answer."
            )


def _other_ids(fields: Fields, items: Items) -> list[Column]:
    """Those that are named as ids, if there is no id, and any that no person has twice."""
    spare = {name: fields.table.peek(name).map(repr) for name in fields.spare()[:30]}
    people = [fields.table.peek(name).map(repr) for name in fields.names("annotator")]
    people = people or [column for name, column in spare.items() if PERSON.search(name)]
    return [
        column
        for name, column in spare.items()
        if (items.numbered and AN_ID.fullmatch(name))
        or any(own.has_repeats and not repeats(column.codes, own.codes).any() for own in people)
    ]


def check_answers(
    fields: Fields, items: Items, answers: Answers, people: Column | None, reading: Reading
) -> None:
    """That nobody answers an item twice, and that each answer is its person's own."""
    if items.merge:
        _check_rows_of_answers(fields, items, answers, people, reading)
    elif people and answers.beside and not fields.in_answers and not fields.names("soft_label"):
        twice = repeats(answers.rows, people.codes) & people.array(bool)
        people.refuse(twice & (not reading.multi_label), "{} has answered this item twice")


def _check_rows_of_answers(
    fields: Fields, items: Items, answers: Answers, people: Column | None, reading: Reading
) -> None:
    """Of a row for each answer: that the id is the item's, and the label each person's own."""
    table, ids = fields.table, items.ids
    others = [name for name in answers.others if not table.inner_names(name)]
    if people and (twice := repeats(ids.codes, people.codes) & people.array(bool)).any():
        row, pairs = twice.argmax(), Column.zipped([ids, people]).codes
        is_a_row_a_label = not repeats(pairs, answers.labels.map(repr).codes)[twice].any()
        if not (is_a_row_a_label and reading.multi_label):
            who, item = shown(people.cell(row)), shown(ids.cell(row))
            several = " If each row is one of an answer's labels, give --multi-label."
            raise Unclear(
                f"{table.place(row)}: {who} has answered the item {item} before."
                + several * (is_a_row_a_label and not reading.in_config)
            )
    weights = [name for name in others if bare(name) in _WEIGHTS]
    if not people and weights and table.holds_only(weights[0], values.is_number):
        raise InputError(
            f"{table.source}: {weights[0]} may count the votes in each row. Save the table with a "
            "row for each answer, or a column for each label."
        )
    if ids.has_repeats and not fields.named.keys() & {"label", "answers"}:
        _check_no_other_label(table, items, answers.labels, people, others)


def _check_no_other_label(
    table: Table, items: Items, labels: Column, people: Column | None, others: list[str]
) -> None:
    """A label on which nobody ever disagrees may be the item's."""

    def varies(column: Column) -> bool:
        return len(items.per_item(column)[1]) > 0

    few = [name for name in others if table.few_values(name, min(MOST_CHOICES, len(table) // 2))]
    few += [name for name in others if bare(name) in (*IN_ANSWERS["label"], "score")]
    for name in few if few and not varies(labels.map(repr)) else ():
        column = table.peek(name).map(repr)
        if varies(column) and not (people and column.is_constant_for(people)):
            raise Unclear(
                f"{table.source}: {labels.name} is the same in all of an item's rows, while "
                f"{name} differs, so it may be no one's own answer."
            )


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
        and differing(mapped, [index_of_spelling(key, mapped.labels) for key in keys.values]).any()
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
