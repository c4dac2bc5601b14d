"""Who gave each vote, and what is known of those people."""

import re

import numpy as np

from aeae.formats import values
from aeae.formats.answers import Answers, people_of
from aeae.formats.examples import Annotators, person_key
from aeae.formats.fields import Columns, Fields
from aeae.formats.files import Data
from aeae.formats.items import Items
from aeae.formats.parsers import as_source, read_table
from aeae.formats.slices import BLANK, in_one_spelling
from aeae.formats.tables import Column
from aeae.system.errors import InputError, counted, shown
from aeae.system.warnings import warn


def annotators_of(
    answers: Answers, people: Column | None, file: Data, source: str
) -> tuple[Annotators, np.ndarray]:
    """The people, and each answer's number among them, which is -1 for a blank name."""
    if not (people and any(people.values)):
        if file is not None:
            raise InputError(f"{source} does not say who gave its votes, so they have no traits.")
        return Annotators(), np.full(len(answers.rows), -1)
    named = np.array(list(map(bool, people.values)), bool)
    names = [name for name in people.values if name]
    traits = {name: own[named] for name, own in _traits_beside(answers, people).items()}
    if file is not None:
        traits |= _traits_in(file, names)
    return Annotators(names, traits), np.where(named, named.cumsum() - 1, -1)[people.codes]


def _traits_beside(answers: Answers, people: Column) -> dict[str, np.ndarray]:
    """The columns that have one value for each person, in those of their rows that have any."""
    if answers.beside is None or not people.has_repeats:
        return {}
    table, traits = answers.beside, {}
    some, everyone = (Items(own, True, False) for own in (people.take(table.sample_rows), people))

    def is_constant(column: Column, among: Items) -> bool:
        return column.holds_only(values.is_single) and not len(
            among.per_item(column.map(_compared))[1]
        )

    for name in answers.others:
        if is_constant(table.sample.peek(name), some) and is_constant(table.peek(name), everyone):
            traits[name] = _as_array(everyone.per_item(table.peek(name))[0])
    return traits


def _compared(cell: object) -> str:
    return "" if cell is None else str(cell).strip().lower()


def _as_array(column: Column) -> np.ndarray:
    return np.array(in_one_spelling(column).cells, object)


def _traits_in(file: Data, names: list[str]) -> dict[str, np.ndarray]:
    """From a table with a row for each person, who is its annotator, its id or its first column."""
    table = read_table(as_source(file), Columns().is_field)
    fields = Fields(table, Columns())
    [name, *_] = fields.names("annotator") or fields.names("uid") or table.cells
    people = people_of(table[name])
    people.refuse(people.first_rows[people.codes] != np.arange(len(people)), "{} is repeated")
    rows = {person_key(own): row for row, own in enumerate(people.values)}
    keys = list(map(person_key, names))
    if rows.keys().isdisjoint(keys) and all(map(values.is_number, rows)):
        numbers = [re.sub(r"^\D+", "", key) for key in keys]  # LeWiDi's Ann7 is 7 among the traits
        keys = numbers if len(set(numbers)) == len(keys) else keys
    if absent := [own for own, key in zip(names, keys, strict=True) if key not in rows]:
        fault = (
            f"{table.source} lacks {counted(len(absent), 'annotator')}, such as {shown(absent[0])}"
        )
        if len(absent) == len(names):
            raise InputError(f"{fault}. It has {shown(people.values[0])} in {name}.")
        warn(f"{fault}, whose traits are left blank.")
    at = [rows.get(key, -1) for key in keys]
    traits = (own for own in table.cells if own != name and table.holds_only(own, values.is_single))
    return {own: np.append(_as_array(table[own]), BLANK)[at] for own in traits}
