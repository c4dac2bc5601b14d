"""The readings that fit a table whose layout is unclear. Each is tried before it is offered."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

from aeae.formats import values
from aeae.formats.answers import repeats
from aeae.formats.checks import is_constant_for
from aeae.formats.examples import Examples
from aeae.formats.fields import Columns, Fields
from aeae.formats.layouts import (
    MOST_CHOICES,
    NUMBERED,
    have_one_sum,
    label_column,
    sharing_values,
)
from aeae.formats.options import Reading
from aeae.formats.tables import FILE, Column, Table
from aeae.system.console import without_messages
from aeae.system.errors import InputError, counted, listed

Roles = dict[str, list[str]]
Candidates = Iterator[tuple[str | None, Roles]]
"""Each is a layout, and the columns of some roles. The likelier come first."""

_PEOPLE = re.compile(r"annotator|worker|rater|user|coder|judge|person|particip|who", re.I)
_JOINED = re.compile(r"[^,;|]{1,30}([,;|] ?[^\s,;|]{1,30})+")
_MOST_COLUMNS, _MOST_OFFERS = 30, 6


def fitting(
    fields: Fields, reading: Reading, read: Callable[[Reading], Examples]
) -> dict[str, str]:
    """What each reading gives, by the flags that select it."""
    offers: dict[object, tuple[str, str]] = {}
    for candidates in (_of_several_votes(fields), _of_one_label(fields)):
        for layout, roles in candidates if not offers else ():
            named = dict(Columns.of(reading.columns).own)
            named |= {role: "+".join(names) for role, names in roles.items()}
            columns = ",".join(f"{role.replace('uid', 'id')}={own}" for role, own in named.items())
            options = {"no_header": reading.no_header, "layout": layout, "columns": columns}
            flags = reading.advice(**{key: value for key, value in options.items() if value})
            with suppress(InputError), without_messages():
                found = read(replace(reading, layout=layout, columns=columns or None))
                is_one_item = len(found) == 1 < len(fields.table)
                if not is_one_item and 1 not in (
                    len(found.used_labels),
                    len(found.annotators.names),
                ):
                    same = found.counts.tobytes(), found.labels
                    offers.setdefault(same, (flags, _described(found)))
            if len(offers) == _MOST_OFFERS:
                return dict(offers.values())
    return dict(offers.values())


def _described(found: Examples) -> str:
    if not found.used_labels:
        return counted(len(found), "item")
    votes = counted(found.counts.sum(), "vote") if found.has_totals else "shares"
    people = f" by {counted(len(found.annotators.names), 'annotator')}" if found.votes else ""
    labels = listed(found.shown_labels.values(), 6)
    return f"{counted(len(found), 'item')}, {votes}{people}, for {labels}"


def begins_with_data(headless: Table) -> bool:
    """Whether most cells of the first row come again in their columns, as no header's would."""
    columns = [headless.peek(name) for name in list(headless.cells)[:_MOST_COLUMNS]]
    return 2 * sum((column.codes[1:] == 0).any() for column in columns) > len(columns)


def _of_several_votes(fields: Fields) -> Candidates:
    table, ids = fields.table, _ids(fields)
    spare = [name for name in fields.spare() if name not in ids.get("uid", ())]
    outer = [*fields.names("answers"), *spare[:_MOST_COLUMNS]]
    leaves = [own for name in outer for own in (name, *table.inner_names(name))]
    lists = [name for name in leaves if _holds_several(table, name)]
    people = [name for name in lists if _PEOPLE.search(name.rpartition(".")[2])][:1]
    if FILE in table.cells:
        yield "by-annotator", {}
    for name in (name for name in lists if name not in people):
        if people:
            yield None, ids | {"answers": [name], "annotator": people}
        yield None, ids | {"votes": [name]}
        yield None, ids | {"answers": [name]}
    if len(table.cells) <= _MOST_COLUMNS:
        yield from _of_answers(fields, [name for name in leaves if name not in people])
    yield from _of_columns(fields, ids, spare)
    if label := label_column(fields):
        yield "by-item", ids | {"label": label}


def _of_one_label(fields: Fields) -> Candidates:
    ids = _ids(fields)
    for name in fields.spare()[:_MOST_COLUMNS]:
        if name not in ids.get("uid", ()) and fields.table.few_values(name, MOST_CHOICES):
            yield "by-item", ids | {"label": [name]}


def _ids(fields: Fields) -> Roles:
    """In a table with no id, the first column or two that never repeat and count nothing."""
    table, first = fields.table, list(fields.table.cells)[:2]
    if fields.names("uid") or fields.names("annotator"):
        return {}
    for names in (first[:1], first):
        columns = [table.peek(name).map(repr) for name in names]
        is_distinct = not Column.zipped(columns).has_repeats
        are_answers = len(table) < 20 and len(first) > 1 and sharing_values(table, first) == first
        if is_distinct and set(names) < set(fields.spare()) and not are_answers:
            return {"uid": names}
    return {}


def _holds_several(table: Table, name: str) -> bool:
    """Lists, objects, or short words that are joined by commas."""
    cells = [values.nested(cell) for cell in table.head.peek(name).values]
    several = [isinstance(cell, list | dict) or _JOINED.fullmatch(str(cell)) for cell in cells]
    return 2 * sum(map(bool, several)) >= len(cells)


def _of_columns(fields: Fields, ids: Roles, spare: list[str]) -> Candidates:
    """A column is a label's, a person's or an item's."""
    table, label = fields.table, label_column(fields)
    numeric = [name for name in fields.numeric() if name in spare]
    fewer = combinations(numeric, len(numeric) - 1) if 2 < len(numeric) < _MOST_COLUMNS else []
    for names in (names for names in [*map(list, fewer), numeric] if len(names) > 1):
        if have_one_sum(table, names):
            yield "counts", ids | {"votes": names}
    alike = sharing_values(table, [name for name in spare if not _holds_several(table, name)])
    answers = {} if alike == spare and not label else {"answers": _pattern(table, alike)}
    people = {"annotator": ids["uid"]} if ids else {}
    wide: list[tuple[str | None, Roles]] = [("by-item", ids | answers)] if len(alike) > 1 else []
    if numbered := list(filter(NUMBERED.fullmatch, alike)):
        wide += [("by-item", ids | {"answers": own}) for own in ([*label, *alike], numbered)]
    elif not label and (len(alike) > 1 or (len(spare) == 1 and not alike)):
        wide.insert(len(alike) <= len(table), ("by-annotator", people | answers))
    if len(numeric) > 1 and not have_one_sum(table, numeric):
        votes = {} if numeric == fields.numeric() else {"votes": numeric}
        has_zeros = any((table[name].numbers() == 0).any() for name in numeric)
        at = 0 if has_zeros and len(numeric) < len(table) else len(wide)
        wide[at:at] = [("counts", ids | votes), ("shares", ids | votes)]
        if (
            1
            < len(likely := [name for name in _without_totals(table, numeric) if name in alike])
            < len(numeric)
        ):
            wide.insert(at, ("counts", ids | {"votes": likely}))
    yield from wide


def _without_totals(table: Table, names: list[str]) -> list[str]:
    columns = {name: np.nan_to_num(table[name].numbers()) for name in names}
    sums = sum(columns.values())
    return [name for name in names if not np.array_equal(2 * columns[name], sums)]


def _pattern(table: Table, names: list[str]) -> list[str]:
    """A pattern for many columns, if one fits just those."""
    pattern = re.sub(r"(?s)[0-9].*", "*", names[0]) if len(names) > 5 else ""
    return [pattern] if pattern and table.find(pattern) == names else names


def _of_answers(fields: Fields, leaves: list[str]) -> Candidates:
    """A row is an answer if an id and a person each repeat, but never together."""
    table, known_id = fields.table, fields.names("uid")
    label = [name for name in fields.names("label") if "gold" not in name.lower()]
    texts = [name for role in ("text", "premise", "hypothesis") for name in fields.names(role)]
    columns = {name: table.peek(name).map(repr) for name in [*table.cells, *leaves]}
    keys = [
        name
        for name in table.cells
        if name not in (*texts, *label) and not NUMBERED.fullmatch(name)
        if not _holds_several(table, name)
        if 1 < len(columns[name].values) <= 0.75 * len(table)
    ]
    people = fields.names("annotator") or list(filter(_PEOPLE.search, keys)) or keys
    pairs = [
        (item, person)
        for item, person in permutations(keys, 2)
        if person in people and not repeats(columns[item].codes, columns[person].codes).any()
    ]
    for item, person in sorted(pairs, key=lambda pair: [pair[0]] != known_id)[:2]:
        roles = {"uid": [item], "annotator": [person]}
        yield "ticks", roles
        for name in (name for name in [*label, *leaves] if name not in (item, person)):
            varies = not any(is_constant_for(columns[own], columns[name]) for own in (item, person))
            if table.inner_names(name):
                yield "ticks", roles | {"answers": [name]}
            elif (varies or name in label) and table.few_values(name, MOST_CHOICES):
                yield None, roles | {"label": [name]}
    if not pairs and label and set(known_id) <= set(keys):
        yield "answers", {} if known_id or texts else {"uid": keys[:1]}
