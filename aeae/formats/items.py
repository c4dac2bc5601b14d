"""A table's items: their ids, texts and groups, and the rows that each one has."""

from dataclasses import dataclass

import numpy as np

from aeae.formats import values
from aeae.formats.examples import WITH_CHOICES, Examples
from aeae.formats.fields import AN_ID, Fields
from aeae.formats.tables import Column, renumbered
from aeae.formats.text_hashes import text_hash
from aeae.system.errors import InputError, listed, shown

KINDS = {1: "one text", 2: "a pair of texts", WITH_CHOICES: "a text with choices"}
"""What an item is called, by its number of texts."""

_MOST_COPIES = 0.02


@dataclass(frozen=True)
class Items:
    """`ids` has a cell for each row of the table, and its values are the items if rows `merge`.

    Items are `numbered` by their first rows if the file has no ids.
    """

    ids: Column
    merge: bool
    numbered: bool

    @property
    def uids(self) -> list[str]:
        return self.ids.values if self.merge else self.ids.cells

    @property
    def of_rows(self) -> np.ndarray:
        return self.ids.codes if self.merge else np.arange(len(self.ids))

    def __len__(self) -> int:
        return len(self.ids.values if self.merge else self.ids)

    def per_item(self, column: Column, blank: object = "") -> tuple[Column, np.ndarray]:
        """Each item's first cell that is not blank, and the rows that have another."""
        if not self.merge:
            return column, np.array([], int)
        if column.is_constant_for(self.ids):
            return column.take(self.ids.first_rows), np.array([], int)
        filled = np.flatnonzero(
            column.array(lambda cell: cell != blank and not values.is_blank(cell))
        )
        first = np.full(len(self), len(column))
        np.minimum.at(first, self.of_rows[filled], filled)
        first = np.where(first < len(column), first, self.ids.first_rows)
        differs = column.codes[filled] != column.codes[first[self.of_rows[filled]]]
        return column.take(first), filled[differs]


def find_items(fields: Fields, texts: list[Column], merge: bool) -> Items:
    """With `merge`, rows are one item if they have one id, or failing ids the same texts."""
    table = fields.table
    if (ids := fields.column("uid", "the id")) is not None:
        ids = ids.as_ids()
        if "" in ids.values:
            raise ids.fault(ids.first_row_of(""), f"{ids.name} is blank. Fill in any merged cells")
        return Items(ids, merge, numbered=False)
    numbers = Column("", list(map(str, table.numbers.tolist())), np.arange(len(table)), table.place)
    if not (merge and texts):
        return Items(numbers, False, numbered=True)
    same, annotator = Column.zipped(texts), fields.column("annotator", "the annotator")
    others = [name for name in fields.spare() if AN_ID.fullmatch(name)]
    if (is_pair(fields) and len(texts) == 1) or any(table.peek(own).has_repeats for own in others):
        return Items(numbers, False, numbered=True)  # more than these texts may make an item
    if annotator is not None and len(texts) == 2:
        # The annotator may be the pair's writer, and a corpus may hold a pair twice.
        copies = _occurrences(Column.zipped([same, annotator.as_ids()]).codes)
        if copies.astype(bool).mean() <= _MOST_COPIES or not annotator.values[1:]:
            same = Column.zipped([same, Column.of("", copies.tolist(), table.place)])
    return Items(numbers.take(same.first_rows[same.codes]), True, numbered=True)


def _occurrences(codes: np.ndarray) -> np.ndarray:
    """How many earlier rows have each row's code."""
    order = codes.argsort(kind="stable")
    return (np.arange(len(codes)) - np.searchsorted(codes[order], codes[order]))[order.argsort()]


def is_pair(fields: Fields) -> bool:
    """A premise and a hypothesis are read, unless the user has named a text in their place."""
    named, has_premise = fields.named, bool(fields.names("premise") and not fields.choices)
    return has_premise and ("text" not in named or "premise" in named)


def text_columns(fields: Fields, for_a_model: bool) -> list[Column]:
    """Whatever text the table has, which for scoring may be none."""
    table = fields.table
    if fields.choices:
        return _beside_choices(fields, for_a_model)
    if is_pair(fields):
        found = [fields.column(role, f"the {role}") for role in ("premise", "hypothesis")]
    elif names := _parts(fields):
        fields.used["the texts, in that order"] = names
        found = [table[name] for name in names]
    else:
        found = [fields.column("text", "the text")]
    columns = [column for column in found if column is not None]
    if for_a_model:
        _check_for_a_model(fields, columns)
    return [column.as_texts() for column in columns]


def _beside_choices(fields: Fields, for_a_model: bool) -> list[Column]:
    """One text, which joins any context to its question. Only αNLI has a second."""
    table = fields.table
    if names := fields.names("around_choices"):
        fields.used["the texts before and after a choice"] = names
        return [table[name].as_texts() for name in names]
    question = [name for name in table.find("question") if name not in fields.names("uid")]
    parts = [*_context(fields), *fields.names("text"), *fields.names("hypothesis")]
    if names := fields.named.get("text") or parts + question:
        fields.used["the text"] = names
        return [Column.zipped([table[name].as_texts() for name in names]).map(" ".join)]
    if for_a_model:
        raise InputError(
            f"{table.source}: no text to go with the choices, among the columns "
            f"{listed(table.cells)}. Name it with --columns text=NAME, or text=A+B."
        )
    return []


def _context(fields: Fields) -> list[str]:
    return fields.names("premise") or fields.table.find("article") or fields.table.find("passage")


def _parts(fields: Fields) -> list[str]:
    """Of a text that is an object, in the order of the first row's keys."""
    names = fields.names("text")
    is_object = len(names) == 1 and fields.table.holds_only(names[0], values.is_object)
    return fields.table.inner_names(names[0]) if is_object else []


def _check_for_a_model(fields: Fields, columns: list[Column]) -> None:
    """A model takes one text or two, and none of an item's text may be passed over."""
    source = fields.table.source
    halves = [role for role in ("premise", "hypothesis") if fields.names(role)]
    is_text_chosen = "text" in fields.named and fields.named.keys().isdisjoint(halves)
    if len(halves) == 1 and not is_text_chosen:
        [absent] = {"premise", "hypothesis"} - set(halves)
        raise InputError(
            f"{source}: there is a {halves[0]}, but no {absent}. To read a pair, give "
            f"--columns {absent}=NAME. To read one text alone, give --columns text=NAME."
        )
    if not columns:
        raise InputError(
            f"{source}: no premise and no text among the columns {listed(fields.table.cells)}. "
            "Name one text with --columns text=NAME, or two with "
            "--columns premise=NAME,hypothesis=NAME."
        )
    if len(columns) > 2:
        raise InputError(
            f"{source}: the text has {len(columns)} parts ({listed(own.name for own in columns)}), "
            "and a model takes one or two. Choose, as in "
            "--columns premise=text.A+text.B,hypothesis=text.C."
        )
    for column in columns if not fields.in_answers else []:  # one of an item's rows may give it
        column.refuse(column.array(lambda cell: cell is None), f"expected text in {column.name}")


def texts_of(items: Items, columns: list[Column]) -> list[Column]:
    """For each item. An id must stand for the same texts in all of its rows."""
    texts = []
    for column in columns:
        own, differing = items.per_item(column)
        for row in differing:
            given, known = column.cell(row), own.cell(items.of_rows[row])
            if text_hash([given]) != text_hash([known]):
                raise column.fault(
                    row,
                    f"the id {shown(items.uids[items.of_rows[row]])} has the text {shown(given)} "
                    f"here, and {shown(known)} in an earlier row. Give each item an id of its own, "
                    "or join several columns, as in --columns id=A+B",
                )
        texts.append(own)
    return texts


def choices_of(items: Items, column: Column) -> Column:
    """For each item. Its rows must show them in one order, or their numbers would mean nothing."""
    own, differing = items.per_item(column, blank=())
    for row in differing[:1]:
        uid = shown(items.uids[items.of_rows[row]])
        raise column.fault(row, f"the id {uid} has other choices, or another order, than before")
    return own


def groups_of(fields: Fields, items: Items, texts: list[Column]) -> np.ndarray:
    """Items are dependent if they have one `group`, or failing that one first text of several."""
    keys = np.arange(len(items))
    sharing = [texts[0].map(str.strip)] if len(texts) > 1 or (texts and is_pair(fields)) else []
    if len(texts) > 2:
        sharing = []
    if fields.choices and (context := _context(fields)):
        sharing = [items.per_item(fields.table[context[0]].map(_group_key))[0]]
    if (group := fields.column("group", "the group")) is not None:
        own, differing = items.per_item(group.map(_group_key))
        if len(differing) and "group" not in fields.named:
            del fields.used["the group"]  # it is the annotators' group
        else:
            sharing.append(own)
    for column in sharing:
        keys = np.where(column.array(bool), column.codes + keys.max() + 1, keys)
    return renumbered(keys)[1]


def _group_key(cell: object) -> str:
    return repr(cell) if isinstance(cell, list | dict) else values.key(cell)


def check_same_kind(train: Examples, other: Examples, name: str) -> None:
    if train.texts_each != other.texts_each:
        raise InputError(
            f"A training item is {KINDS[train.texts_each]}, and an item of {name} is "
            f"{KINDS[other.texts_each]}. One model cannot take both."
        )
