"""Keeping fields of the items, and traits of the annotators, to score by: `--by`."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

import numpy as np

from aeae.formats.examples import Examples
from aeae.formats.fields import ColumnNames, Columns, Fields
from aeae.formats.files import Data
from aeae.formats.items import Items, find_items
from aeae.formats.labels import as_scale, label_name
from aeae.formats.multi_label import BY_LABEL
from aeae.formats.options import Reading
from aeae.formats.parsers import as_source, read_table
from aeae.formats.tables import Column, Table
from aeae.formats.values import bare, is_number, is_single
from aeae.system.errors import InputError, listed
from aeae.system.warnings import warn

By = str | Sequence[str] | None
"""A field's name, or several."""

MOST_VALUES = 100
BLANK = "(blank)"


def field_names(by: By) -> tuple[str, ...]:
    names = [by] if isinstance(by, str) else by or []
    if not isinstance(names, Sequence) or not all(isinstance(one, str) and one for one in names):
        raise InputError(f"Expected the name of a field to score by, or several; found {by!r}.")
    return tuple(dict.fromkeys(names))


def check_found(fields: Iterable[str], sets: Sequence[tuple[str, Container[str]]]) -> None:
    """Each field must be in some set. `sets` gives each one's name, and the fields that it has."""
    for field in fields:
        lacking = [name for name, own in sets if field not in own]
        if len(lacking) == len(sets):
            raise InputError(
                f"{', '.join(lacking)} has no field {field} to score by, and no such trait of its "
                "annotators. In Python, `read_votes` keeps only the fields in its own `by`."
            )
        if lacking:
            warn(f"There is no field {field} in {', '.join(lacking)}, so no slices there.")


def with_slices(examples: Examples, fields: Fields, items: Items, reading: Reading) -> Examples:
    """With those of `reading.by` that the file has, as a trait of people or a field of items."""
    traits = {} if reading.in_config else _traits(examples, reading.by)
    table, found = fields.table, {}
    for name in reading.by:
        if examples.multi_label and name.lower() == BY_LABEL:
            continue  # `with_traits` keeps its place
        if paths := _paths(table, name):
            fields.used.setdefault("a field to score by", []).extend(paths)
            if name not in traits or _goes_with_items(table[paths[0]], items):
                found[name] = _field(table[paths[0]], items, name, table.source)
    return with_traits(replace(examples, fields=found), () if reading.in_config else reading.by)


def read_field(data: Data, name: str, columns: ColumnNames) -> dict[str, str]:
    """Its value by id, in a file with a row for each item. Empty if the file has no such field."""
    columns = Columns.of(columns)
    table = read_table(as_source(data), columns.is_field)
    items = find_items(Fields(table, columns), [], merge=False)
    if not (paths := _paths(table, name)):
        return {}
    return dict(zip(items.uids, _field(table[paths[0]], items, name, table.source), strict=True))


def _paths(table: Table, name: str) -> list[str]:
    """The one column of that name, if there is any."""
    inner = (own for outer in table.cells for own in table.inner_names(outer))
    paths = table.find(name) or _ending_with(name, inner)
    if len(paths) > 1:
        raise InputError(f"{table.source}: {name} may be any of {listed(paths)}. Name one.")
    return paths


def with_traits(examples: Examples, by: Sequence[str]) -> Examples:
    """To be sliced by those of `by` that are traits of its annotators, and no fields.

    Yes-or-no items may be sliced by their label, whose column is filled in when they are made.
    """
    traits = _traits(examples, [name for name in by if name not in examples.fields])
    for name, values in traits.items():
        _check_are_few(values, name, "Among the annotators")
    annotators = replace(examples.annotators, by=examples.annotators.by | traits)
    by_label = [name for name in by if examples.multi_label and name.lower() == BY_LABEL]
    fields = examples.fields | {name: np.full(len(examples), BLANK, object) for name in by_label}
    return replace(examples, annotators=annotators, fields=fields)


def _traits(examples: Examples, by: Sequence[str]) -> dict[str, np.ndarray]:
    traits, found = examples.annotators.traits, {}
    for name in by:
        paths = [own for own in traits if bare(own) == bare(name)] or _ending_with(name, traits)
        if paths:
            found[name] = traits[paths[-1]]  # those of `--annotators` come last
    return found


def _ending_with(name: str, paths: Iterable[str]) -> list[str]:
    """A name may be that of one nested field, as `genre` for `meta.genre`."""
    return [path for path in paths if bare(path).endswith(f".{bare(name)}")]


def _goes_with_items(column: Column, items: Items) -> bool:
    """As a language does, if each item has one and each person works in one."""
    has_several_rows = items.merge and items.ids.has_repeats
    return has_several_rows and not len(items.per_item(in_one_spelling(column), BLANK)[1])


def _field(column: Column, items: Items, name: str, source: str) -> np.ndarray:
    column.refuse(~column.array(is_single), f"to score by {name}, it must be one value, not {{}}")
    own, differing = items.per_item(in_one_spelling(column), BLANK)
    if len(differing):
        raise column.fault(
            differing[0],
            f"{name} differs from an earlier row of this item, and is no trait with one value for "
            "each annotator either. Try --where",
        )
    _check_are_few(own.values, name, source)
    return np.array(own.cells, object)


def _check_are_few(values: Iterable[str], name: str, source: str) -> None:
    if len(set(values) - {BLANK}) > MOST_VALUES:
        raise InputError(f"{source}: {name} is over the limit of {MOST_VALUES} values to score by.")


def in_one_spelling(column: Column) -> Column:
    """Values are compared as labels are, whatever their case, and take their commonest spelling."""
    typed = column.map(
        lambda cell: (
            " ".join(cell.split())
            if isinstance(cell, str) and not is_number(cell)
            else label_name(cell)
        )
    )
    counts = Counter(dict(zip(typed.values, np.bincount(typed.codes).tolist(), strict=True)))
    spellings = {"": BLANK}
    for spelling in sorted(counts, key=lambda own: (-counts[own], own)):
        spellings.setdefault(label_name(spelling), spelling)
    return typed.map(lambda spelling: spellings[label_name(spelling)])


def in_order(values: np.ndarray) -> list[str]:
    """A column's distinct values: numbers by size, words by the alphabet, and the blank last."""
    distinct = set(values.tolist())
    named = sorted(distinct - {BLANK}, key=str.casefold)
    return [*(as_scale(named, None) or named), *(distinct & {BLANK})]
