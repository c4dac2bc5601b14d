"""Bringing each layout to one long table: a row for each answer, or for each label's count."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.examples import person_key
from aeae.formats.fields import PERSON, Columns, Fields, label_of_column
from aeae.formats.filters import Condition
from aeae.formats.labels import CHAOS_ORDERS, MAX_LABELS, are_choices, choice_labels, label_name
from aeae.formats.layouts import TICKED, UNTICKED, Layout, alike_columns, holds_lists
from aeae.formats.options import Reading
from aeae.formats.predictions import sum_tolerance
from aeae.formats.tables import Column, Entries, Table
from aeae.system.errors import InputError, listed, shown

_SLOT = re.compile(
    r"(?:label|answer|vote|annotation|rating|response|judge?ment|score)[._ ]?[0-9]+", re.IGNORECASE
)
"""Such a column holds each item's nth answer, whoever gave it."""
_LIST = re.compile(r"(?s)\s*(\[.*\]|\{.*\}|c?\(.*,.*\))\s*")


@dataclass(frozen=True)
class Answers:
    """`rows` gives each one's row in the file's table. `weights` are counts or shares.

    `beside` has a row for each answer too, and `others` names its columns that were not read.
    `scale` lists labels that may have got no answer. `are_all` unless a condition left some out.
    """

    rows: np.ndarray
    labels: Column
    annotators: Column | None = None
    weights: np.ndarray | None = None
    beside: Table | None = None
    others: list[str] = field(default_factory=list)
    scale: list[Any] = field(default_factory=list)
    are_all: bool = True


def read_answers(
    fields: Fields, layout: Layout, reading: Reading, on_lists: list[Condition]
) -> Answers:
    table, names = fields.table, layout.columns
    is_listed = layout.name == "by-item" and layout.role == "answers" and len(names) == 1
    if on_lists and not is_listed:
        raise InputError(
            f"{table.source}: {on_lists[0].name} is a list, beside no list of answers."
        )
    if layout.name in ("counts", "shares"):
        return _counts(fields, layout, reading)
    if is_listed:
        return _listed(fields, names[0], on_lists)
    if layout.name == "by-item" and layout.role == "answers":
        fields.used["answers"] = names
        entries = _filled(Entries.melted([table.peek(name) for name in names]))
        return Answers(entries.rows, entries.cells, _named_by(entries.keys))
    if layout.name == "ticks":
        labels, scale = _ticked(fields, names)
    elif len(names) > 1:
        raise InputError(f"The label is one column, and cannot be joined from {listed(names)}.")
    else:
        fields.used["an answer" if fields.in_answers else "one vote"] = names
        labels, scale = table[names[0]], []
    if not fields.in_answers:
        return Answers(np.arange(len(table)), labels)
    annotators = fields.column("annotator", "the annotator")
    return Answers(np.arange(len(table)), labels, annotators, None, table, fields.unused(), scale)


def _filled(entries: Entries) -> Entries:
    return entries.where(~entries.cells.array(values.is_blank))


def _named_by(keys: Column) -> Column | None:
    """The keys of answers are the annotators, unless they only number the answers."""
    return None if any(type(key) is int or _SLOT.fullmatch(key) for key in keys.values) else keys


def _as_lists(column: Column) -> Column:
    """Text is split at the mark that the most cells have."""
    column = column.map(values.nested)
    texts = [cell for cell in column.values if isinstance(cell, str)]
    mark = max(",;|\n", key=lambda own: sum(own in text for text in texts))

    def as_list(cell: Any) -> Any:
        if values.is_blank(cell) or not values.is_single(cell):
            return [] if values.is_blank(cell) else cell
        return cell.split(mark) if isinstance(cell, str) else [cell]

    return column.map(as_list)


def _listed(fields: Fields, name: str, on_lists: list[Condition]) -> Answers:
    """An item's answers are a list or an object. Lists of the same lengths run beside them."""
    table = fields.table
    fields.used["answers"] = [name]
    column = table[name].map(values.nested)
    is_unread = column.array(lambda cell: type(cell) is str and bool(_LIST.fullmatch(cell)))
    column.refuse(is_unread, "{} is no list as JSON or Python writes one")
    lists = _as_lists(column)
    rows, keys, labels = lists.exploded()

    def in_their_order(other: str) -> Column:
        """An object beside an object is matched by its keys."""
        own = _as_lists(table[other])
        if lists.holds_only(values.is_object) and own.holds_only(values.is_object):
            pairs = zip(lists.cells, own.cells, strict=True)
            own = Column.of(other, [list(map(cell.get, order)) for order, cell in pairs], own.place)
        return own.exploded().cells

    def runs_beside(other: str) -> bool:
        def sizes(part: Table, own: str) -> list[int]:
            return _as_lists(part.peek(own)).array(len, int).tolist()

        return all(sizes(part, name) == sizes(part, other) for part in (table.sample, table))

    outer = name.rpartition(".")[0]
    siblings = table.inner_names(outer) if outer and table.find(outer) else []
    people = fields.names("annotator") or [
        own for own in siblings if PERSON.search(own.rpartition(".")[2]) and own != name
    ]
    objects = [
        own for own in fields.spare() if own != name and table.holds_only(own, values.is_object)
    ]
    conditions = {table.find(condition.name)[0]: condition for condition in on_lists}
    others = [*fields.unused(), *objects, *conditions, *people[:1]]
    cells = {own: in_their_order(own) for own in others if runs_beside(own)}
    for needed in (*conditions, *fields.named.get("annotator", ())):
        if needed not in cells:
            raise InputError(f"{table.source}: {needed} has no value for each answer in {name}.")
    annotators = _named_by(keys)
    if people and people[0] in cells and (annotators is None or "annotator" in fields.named):
        fields.used["who gave the answers"], annotators = people, cells[people[0]]
    kept = np.ones(len(rows), bool)
    for own, condition in conditions.items():
        condition.check_occurs(cells[own], table.source)
        kept &= condition.holds(cells[own])
    at = np.flatnonzero(kept)
    others = [own for own in cells if own not in (*conditions, *people)]
    beside = Table(table.source, cells, labels.place, rows).take(at)
    return Answers(
        rows[at],
        labels.take(at),
        annotators and annotators.take(at),
        None,
        beside,
        others,
        are_all=not on_lists,
    )


def by_annotator(fields: Fields) -> Fields:
    """The same answers with a row for each, and each person's other columns beside them."""
    table = fields.table
    role = "annotator" if fields.names("annotator") else "uid"
    people = fields.column(role, "the annotator") or Column.of(
        "", table.numbers.tolist(), table.place
    )
    names = fields.named.get("answers") or alike_columns(fields, fields.spare())
    if not names:
        raise InputError(f"{table.source}: no column of answers among {listed(table.cells)}.")
    fields.used["items"] = names
    if len(names) == 1 and table.holds_only(names[0], lambda own: type(values.nested(own)) is dict):
        entries = _filled(_as_lists(table[names[0]]).exploded())
    else:
        entries = _filled(Entries.melted([table[name] for name in names]))
    cells = {name: table.peek(name).take(entries.rows) for name in fields.unused()}
    cells |= {"uid": entries.keys, "annotator": people.take(entries.rows), "label": entries.cells}
    numbers = np.arange(len(entries.rows)) + 1
    long = replace(table, cells=cells, place=entries.cells.place, numbers=numbers, faults={})
    return Fields(long, Columns("uid=uid,annotator=annotator,label=label"))


def _ticked(fields: Fields, names: list[str]) -> tuple[Column, list[str]]:
    """Each row's list of the labels that it ticks, and all the labels."""
    table = fields.table
    fields.used["a tick for each label"] = names
    if len(names) == 1:
        rows, keys, cells = table[names[0]].map(lambda own: _by_label(own, None, "")).exploded()
    else:
        rows, keys, cells = Entries.melted([table[name] for name in names])
    keys = keys.map(lambda key: key.rpartition(":::")[2])  # Potato writes `question:::label`

    def is_ticked(pair: tuple[str, Any]) -> bool:
        label, tick = map(label_name, pair)
        if tick not in TICKED | UNTICKED and tick != label and not label.endswith(f"_{tick}"):
            raise InputError(f"expected 0 or 1 under {pair[0]}, found {shown(pair[1])}")
        return tick not in UNTICKED

    ticked = Entries(rows, keys, cells).where(
        Column.zipped([keys, cells.map(label_name)]).array(is_ticked)
    )
    labels, ends = (
        ticked.keys.cells,
        np.bincount(ticked.rows, minlength=len(table)).cumsum().tolist(),
    )
    lists = [labels[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return Column.of(keys.name, lists, table.place), keys.values


def by_label(
    fields: Fields, names: list[str], role: str, order: Any, flag: str, may_be_short: bool = False
) -> Entries:
    """A cell for each label: from a column for each, or from one column of objects or lists.

    A list is named by `order`, which `flag` supplies. It `may_be_short` of the last choices.
    """
    table = fields.table
    if len(names) > MAX_LABELS:
        raise InputError(f"{table.source}: over the limit of {MAX_LABELS:,} labels.")
    if len(names) > 1:
        entries = Entries.melted([table[name] for name in names])
        return entries._replace(keys=entries.keys.map(lambda name: label_of_column(name, role)))
    column = table[names[0]]
    if set(map(type, column.values)) != {dict}:
        column = column.map(lambda cell: _by_label(cell, order, flag, may_be_short))
    return column.exploded()


def _by_label(
    cell: Any, order: tuple[str, ...] | None, flag: str, may_be_short: bool = False
) -> dict[str, Any]:
    cell = {} if values.is_blank(cell) else values.nested(cell)
    if isinstance(cell, dict):
        return cell
    if not (isinstance(cell, list) and flag):
        raise InputError(f"expected a value for each label, found {shown(cell)}")
    if order is None:
        raise InputError(
            f"the list {shown(cell)} does not name its labels, and their order is never guessed. "
            f"Give it, as in {flag}"
        )
    if may_be_short and are_choices(order):
        order = order[: len(cell)]
    if len(cell) != len(order):
        raise InputError(f"{len(cell)} values for the {len(order)} labels {listed(order)}")
    return dict(zip(order, cell, strict=True))


def _counts(fields: Fields, layout: Layout, reading: Reading) -> Answers:
    table, names, order = fields.table, layout.columns, reading.order
    fields.used["shares of votes" if layout.name == "shares" else "counts of votes"] = names
    if (
        layout.role == "label_count"
        and fields.preset.has_chaos_order
        and holds_lists(table, names[0])
    ):
        chaos = CHAOS_ORDERS.get(len(_as_lists(table.sample[names[0]]).values[0]))
        order = chaos if table.find("label_counter") else order or chaos
    offered = fields.choices.array(len, int) if fields.choices else None
    such = "e,n,c" if offered is None else ",".join(choice_labels(offered.max()))
    rows, keys, cells = by_label(
        fields, names, layout.role, order, reading.advice(labels=such), offered is not None
    )
    if offered is not None and holds_lists(table, names[0]):
        lengths = np.bincount(rows, minlength=len(table))
        table[names[0]].refuse((lengths > 0) & (lengths < offered), "{} lacks a count for a choice")
    elif offered is not None and len(names) > 1:  # a choice that an item lacks has a blank
        is_offered = np.bincount(rows, ~cells.array(values.is_blank))[rows] >= offered[rows]
        rows, keys, cells = Entries(rows, keys, cells).where(
            ~(is_offered & cells.array(values.is_blank))
        )
    keys.refuse(repeats(rows, keys.map(label_name).codes), "the label {} is repeated")
    if cells.holds_only(lambda cell: isinstance(cell, list)):  # of the people who chose the label
        at, _, people = cells.map(lambda cell: cell or []).exploded()
        people.refuse(repeats(at, people.as_ids().codes), "{} is listed twice")
        return Answers(rows[at], keys.take(at), people, scale=keys.values)
    numbers = cells.numbers()
    blank = np.isnan(numbers)
    if (numbers == 0).any():
        is_labelled = np.bincount(rows, ~blank, len(table)) > 0
        keys.refuse(
            blank & is_labelled[rows],
            "the count of {} is blank. Other counts are written as 0, so it may be missing. Fill "
            "it in",
        )
    numbers = np.where(blank, 0, numbers)
    cells.refuse(numbers < 0, "a negative number of votes, {}")
    cells.refuse(numbers >= 2**40, "{} is too many votes")
    sums = np.bincount(rows, numbers, len(table))[rows]
    are_shares = (sums == 0) | (abs(sums - 1) <= sum_tolerance(len(keys.values)))
    is_fraction = numbers % 1 > 0
    if layout.name == "counts" and (reading.layout or not (is_fraction.any() and are_shares.all())):
        thousands = re.compile(r"\s*[1-9][0-9]{0,2}[.,][0-9]{3}\s*")
        cells.refuse(
            cells.array(lambda cell: isinstance(cell, str) and bool(thousands.fullmatch(cell))),
            "{} may be thousands or a decimal. Write votes as digits",
        )
        cells.refuse(
            is_fraction,
            "expected a whole number of votes, found {}. If these are shares or percentages, give "
            + reading.advice(layout="shares"),
        )
        return Answers(rows, keys, weights=numbers.astype(np.int64))
    if not ((sums == 0) | (abs(sums - 100) <= 100 * sum_tolerance(len(keys.values)))).all():
        cells.refuse(~are_shares, "the shares of this item do not sum to 1")
    return Answers(rows, keys, weights=numbers / np.where(sums > 0, sums, 1))


def repeats(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether an earlier row has the same pair of codes."""
    pairs = first * (second.max(initial=0) + 1) + second
    is_repeat, in_order = np.zeros(len(pairs), bool), np.sort(pairs)
    if (in_order[1:] == in_order[:-1]).any():
        is_repeat[:] = True
        is_repeat[np.unique(pairs, return_index=True)[1]] = False
    return is_repeat


def people_of(column: Column) -> Column:
    """`Ann` and `ann` are one person, who goes by the first of those spellings in the alphabet."""
    names = column.as_ids()
    spellings = {person_key(name): name for name in sorted(names.values, reverse=True)}
    return names.map(lambda name: spellings[person_key(name)])
