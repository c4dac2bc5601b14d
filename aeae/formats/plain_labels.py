"""Finding a model's plain labels, in a table of predictions that has no probabilities."""

import re
from contextlib import suppress

import numpy as np

from aeae.formats import values
from aeae.formats.fields import Fields
from aeae.formats.labels import MAX_LABELS, label_name, position, resolve
from aeae.formats.layouts import (
    Unclear,
    check_no_other_votes,
    holds_labels,
    holds_lists,
)
from aeae.formats.tables import Column, Table
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed

PREDICTED = (
    "predictedlabel", "predictedclass", "predlabel", "predclass", "toplabel", "prediction",
    "predicted", "pred",
)  # fmt: skip
"""The names of a column that can only be a model's."""
NAME_THE_COLUMN = "--columns prediction=NAME"

_OF_A_MODEL = re.compile("(output|predictions?|preds?|response|completion|llm)$", re.I)
_BESIDE_AN_ANSWER = re.compile(
    "(?<![a-z])(reason|rationale|expla|justif|prompt|conf|score|prob|token|time|latency|cost|id$)",
    re.I,
)
_OF_GOLD = ("majority_label", "old_label", "soft_label")


def predicted_columns(fields: Fields) -> list[str]:
    """Those that say they hold a model's labels."""
    found = (name for wanted in PREDICTED for name in fields.table.find(wanted))
    return fields.named.get("prediction") or list(found)


def plain_column(fields: Fields) -> str | None:
    """The column of the model's labels, if there is one. Where it may be another, we stop."""
    table, predicted = fields.table, predicted_columns(fields)
    named = [] if "prediction" in fields.named else fields.named.get("label", [])
    names = list(dict.fromkeys([*named, *predicted])) or table.find("label")
    if not names or ("prediction" not in fields.named and holds_lists(table, names[0])):
        return None
    if len(names) > 1:
        raise _which(fields, names)
    if not (predicted or named):
        _check_is_no_gold(fields, names[0])
    return names[0]


def _which(fields: Fields, names: list[str]) -> InputError:
    return InputError(
        f"{fields.table.source}: the model's labels may be in any of {listed(names)}. "
        f"Say which, with {NAME_THE_COLUMN}."
    )


def _check_is_no_gold(fields: Fields, name: str) -> None:
    """A column that is just called `label` is often the gold's."""
    table = fields.table
    column = _names(table[name])
    _refuse_numbers(column)
    try:
        check_no_other_votes(fields, name)
        has_votes = any(map(fields.names, _OF_GOLD))
    except Unclear:
        has_votes = True
    if has_votes:
        raise InputError(
            f"{table.source} seems to hold votes, not predictions. The gold file comes first. "
            f"If one of {listed(table.cells)} holds a model's labels, give {NAME_THE_COLUMN}."
        )
    known = set(column.values) - {""}
    others = (own for outer in fields.spare() for own in table.inner_names(outer) or [outer])
    if rivals := [own for own in others if own != name and _may_be_a_models(table, own, known)]:
        raise _which(fields, [name, *rivals])


def _may_be_a_models(table: Table, name: str, labels: set[str]) -> bool:
    """It holds the labels, has words among its own that are, or is named as a model's answers."""
    if holds_labels(table, name, labels):
        return True
    if _BESIDE_AN_ANSWER.search(name):
        return False
    cells = [label_name(str(cell)) for cell in table.sample.peek(name).values if cell is not None]
    words = {label for label in labels if len(label) > 1 and not values.is_number(label)}
    naming = [cell for cell in cells if not words.isdisjoint(re.split(r"[\W_]+", cell))]
    are_as_few = 1 < len(set(cells)) <= 2 * len(labels)
    return 2 * len(naming) > len(cells) or bool(are_as_few and _OF_A_MODEL.search(name))


def read_labels(fields: Fields, name: str, order: tuple[str, ...] | None) -> Column:
    """Each row's label in our spelling, or `""` for a blank."""
    fields.used["plain labels"] = fields.of_labels = [name]
    column = _names(fields.table[name])
    if "prediction" not in fields.named:
        _refuse_numbers(column)
    names = set(column.values) - {""}
    if not names:
        raise InputError(f"{fields.table.source}: {name} is blank in every row.")
    if len(names) > MAX_LABELS:
        raise InputError(
            f"{fields.table.source}: {name} has {len(names):,} different values, over the limit "
            f"of {MAX_LABELS:,} labels. If it is free text, take the label out of each answer."
        )
    try:
        meanings = resolve(names, None) | _numbered(names, order)
    except InputError as error:
        raise InputError(f"{fields.table.source}: in {name}, {error}.") from None
    return column.map(lambda own: meanings.get(own, ""))


def _names(column: Column) -> Column:
    return column.map(lambda cell: label_name(cell) if cell == cell else "")  # NaN is a blank


def _numbered(names: set[str], order: tuple[str, ...] | None) -> dict[str, str]:
    """The labels that numbers stand for. Words among them, such as a refusal, change nothing."""
    numbers = {name for name in names if position(name) is not None}
    if not order or all(position(label) is None for label in order):
        return resolve(numbers, order)
    with suppress(InputError):  # on a scale of 1 to 5, a 6 is only a wrong answer
        return resolve(numbers, order)
    return {}


def _refuse_numbers(column: Column) -> None:
    numbers = np.array([values.number(own) for own in column.values if _is_finite(own)])
    if len(numbers) and (numbers % 1).any() and numbers.min() >= 0 and numbers.max() <= 1:
        row = column.array(lambda own: _is_finite(own) and values.number(own) % 1 > 0).argmax()
        raise column.fault(
            row,
            f"in {column.name}, {column.cell(row)} looks like a probability, and no label. Give "
            f"a column for each label. If it is a label, give --columns prediction={column.name}",
        )


def _is_finite(name: str) -> bool:
    return values.is_number(name) and bare(name).lstrip("+") not in ("nan", "inf")
