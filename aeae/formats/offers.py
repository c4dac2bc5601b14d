"""The readings that fit a table whose layout is unclear. Each is tried before it is offered."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations

import numpy as np

from aeae.formats import values
from aeae.formats.answers import repeats
from aeae.formats.checks import DoubtfulRows
from aeae.formats.examples import Examples
from aeae.formats.fields import IN_ANSWERS, PERSON, Columns, Fields
from aeae.formats.filters import conditions_in
from aeae.formats.layouts import (
    MOST_CHOICES,
    have_one_sum,
    holds_lists,
    label_column,
    numbered_columns,
    sharing_values,
    totals,
)
from aeae.formats.options import Reading
from aeae.formats.tables import FILE, Column, Table
from aeae.system.console import without_messages
from aeae.system.errors import InputError, counted, listed

Roles = dict[str, list[str]]
Candidates = Iterator[tuple[str | None, Roles]]
"""Each is a layout, and the columns of some roles. The likelier come first."""

_JOINED = re.compile(r"[^,;|]{1,30}([,;|] ?[^\s,;|]{1,30})+")
_MOST_COLUMNS, _MOST_OFFERS, _FEW_LABELS = 30, 6, 12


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
            own = replace(reading, layout=layout, columns=columns or None)
            with suppress(InputError), without_messages():
                found, where = _without_doubtful_rows(own, read)
                is_one_item = len(found) == 1 < len(fields.table)
                if not (is_one_item or 1 in (len(found.used_labels), len(found.annotators.names))):
                    options = {"no_header": reading.no_header, "layout": layout, "columns": columns}
                    given = {key: value for key, value in options.items() if value}
                    flags = reading.advice(**given | ({"where": where} if where else {}))
                    same = found.counts.tobytes(), found.labels
                    offers.setdefault(same, (flags, _described(found)))
            if len(offers) == _MOST_OFFERS:
                return dict(offers.values())
    return dict(offers.values())


def _without_doubtful_rows(
    reading: Reading, read: Callable[[Reading], Examples]
) -> tuple[Examples, list[str]]:
    """With the conditions that it takes, which leave out totals or rejected answers."""
    try:
        return read(reading), []
    except DoubtfulRows as doubt:
        where = [*conditions_in(reading.where), *doubt.without]
        return read(replace(reading, where=where)), doubt.without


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
    again = np.array([column.codes == 0 for column in columns])
    again = again[:, ~again.all(axis=0)]  # a whole header comes again in files that were joined
    return 2 * again.any(axis=1).sum() > len(columns)


def _of_several_votes(fields: Fields) -> Candidates:
    table, ids = fields.table, _ids(fields)
    spare = [name for name in fields.spare() if name not in ids.get("uid", ())]
    leaves = [name for role in ("answers", "annotator", "votes") for name in fields.names(role)]
    leaves += [*filter(partial(holds_lists, table), label_column(fields)), *spare[:_MOST_COLUMNS]]
    for _ in range(2):
        leaves = list({own: None for name in leaves for own in (name, *table.inner_names(name))})
    lists = [name for name in leaves if _holds_several(table, name)]
    lists.sort(key=lambda name: not table.few_values(name, _FEW_LABELS))
    people = [name for name in lists if PERSON.search(name.rpartition(".")[2])]
    people = [name for name in people if not table.inner_names(name)][:1]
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
    cells = [values.nested(cell) for cell in table.sample.peek(name).values if cell]
    several = [isinstance(cell, list | dict) or _JOINED.fullmatch(str(cell)) for cell in cells]
    return 2 * sum(map(bool, several)) >= len(cells) > 0


def _of_columns(fields: Fields, ids: Roles, spare: list[str]) -> Candidates:
    """A column is a label's, a person's or an item's."""
    table = fields.table
    numeric = [name for name in fields.numeric() if name in spare]
    alike = sharing_values(table, [name for name in spare if not _holds_several(table, name)])
    sets = [numeric, fields.names("votes")]
    if 2 < len(numeric) < _MOST_COLUMNS:
        sets[:0] = map(list, combinations(numeric, len(numeric) - 1))
    for names in (
        names for names in sets if len(names) > 1 and set(names) <= {*fields.numeric(), *sets[-1]}
    ):
        if (total := totals(table, names)) or have_one_sum(table, names):
            yield "counts", ids | {"votes": [name for name in names if name not in total]}
    uneven = [
        (layout, ids | ({} if names == fields.numeric() else {"votes": names}))
        for names in ([name for name in numeric if name in alike], numeric)
        for layout in ("counts", "shares")
        if len(names) > 1
    ]
    has_zeros = any((table[name].numbers() == 0).any() for name in numeric)
    if has_zeros and len(numeric) < len(table):
        yield from uneven
    yield from _of_people(fields, ids, spare, alike)
    yield from uneven


def _of_people(fields: Fields, ids: Roles, spare: list[str], alike: list[str]) -> Candidates:
    table, label = fields.table, label_column(fields)
    numbered = [own for own in numbered_columns(fields).values() if 4 * len(own) >= len(alike)]
    people = {"annotator": ids["uid"]} if ids else {}
    known = any(PERSON.search(name) or "label" in name.lower() for own in numbered for name in own)
    if label and f"{label[0]}.1" in spare:  # as pandas names a column's repeats
        yield "by-item", ids | {"answers": [*label, *table.find(f"{label[0]}.*")]}
    for names in [alike, *numbered] if len(alike) < len(table) else [*numbered, alike]:
        answers = (
            {} if names == spare and not (label or known) else {"answers": _pattern(table, names)}
        )
        readings = [("by-item", ids | answers)] if len(names) > 1 else []
        if not (label or known) and (readings or (len(spare) == 1 and not names)):
            readings.insert(len(names) <= len(table), ("by-annotator", people | answers))
        yield from readings
    if label and alike and label[0] in sharing_values(table, [*label, *alike]):
        yield "by-item", ids | {"answers": [*label, *alike]}


def _pattern(table: Table, names: list[str]) -> list[str]:
    """A pattern for many columns, if one fits just those."""
    pattern = re.sub(r"(?s)[0-9].*", "*", names[0]) if len(names) > 5 else ""
    return [pattern] if pattern and table.find(pattern) == names else names


def _of_answers(fields: Fields, leaves: list[str]) -> Candidates:
    """A row is an answer if an id and a person each repeat, but never together."""
    table, known_id = fields.table, fields.names("uid")
    label = [name for wanted in IN_ANSWERS["label"] for name in table.find(wanted)]
    texts = [name for role in ("text", "premise", "hypothesis") for name in fields.names(role)]
    columns = {name: table.peek(name).map(repr) for name in [*table.cells, *leaves]}
    numbered = [name for names in numbered_columns(fields).values() for name in names]
    keys = [
        name
        for name in table.cells
        if name not in (*label, *numbered) and (name in texts or not _holds_several(table, name))
        if 1 < len(columns[name].values) <= 0.9 * len(table)
    ]
    keys.sort(key=texts.__contains__)
    people = fields.names("annotator") or list(filter(PERSON.search, keys)) or keys
    pairs = [
        (item, person)
        for item, person in permutations(keys, 2)
        if person in people
        and person not in texts
        and not repeats(columns[item].codes, columns[person].codes).any()
    ]
    for item, person in sorted(pairs, key=lambda pair: [pair[0]] != known_id)[:2]:
        if item in texts and item != pairs[0][0]:
            continue
        roles = {"uid": [item], "annotator": [person]}
        yield "ticks", roles
        for name in (name for name in [*label, *leaves] if name not in (item, person)):
            varies = not any(columns[name].is_constant_for(columns[own]) for own in (item, person))
            if table.inner_names(name):
                yield "ticks", roles | {"answers": [name]}
            elif (varies or name in label) and table.few_values(name, MOST_CHOICES):
                yield None, roles | {"label": [name]}
    if not pairs and label and keys:
        needs_no_id = known_id == keys[:1] or (texts and not known_id)
        yield "answers", {} if needs_no_id else {"uid": keys[:1]}
