"""Keeping fields of the gold to score it by: `--by`."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np

from aeae.formats.fields import Fields
from aeae.formats.items import Items
from aeae.formats.labels import as_scale, label_name
from aeae.formats.tables import Column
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
            raise InputError(f"{', '.join(lacking)} has no field {field} to score by.")
        if lacking:
            warn(f"There is no field {field} in {', '.join(lacking)}, so no slices there.")


def slice_fields(fields: Fields, items: Items, by: Sequence[str]) -> dict[str, np.ndarray]:
    """Those of `by` that the file has. A name may be that of one nested field, as `meta.genre`."""
    table, found = fields.table, {}
    for name in by:
        inner = (own for outer in table.cells for own in table.inner_names(outer))
        paths = table.find(name) or [own for own in inner if bare(own).endswith(f".{bare(name)}")]
        if len(paths) > 1:
            raise InputError(f"{table.source}: {name} may be any of {listed(paths)}. Name one.")
        if paths:
            column = table[paths[0]]
            column.refuse(
                ~column.array(is_single), f"to score by {name}, it must be one value, not {{}}"
            )
            fields.used.setdefault("a field to score by", []).extend(paths)
            own, differing = items.per_item(in_one_spelling(column), BLANK)
            if len(differing):
                raise column.fault(
                    differing[0],
                    f"{name} differs from an earlier row of this item, and a slice holds whole "
                    "items. Try --where",
                )
            if len(set(own.values) - {BLANK}) > MOST_VALUES:
                raise InputError(
                    f"{table.source}: {name} is over the limit of {MOST_VALUES} values to score by."
                )
            found[name] = np.array(own.cells, object)
    return found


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
