"""Keeping fields of the gold to score it by: `--by`."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats.field_paths import ABSENT, bare, lookup
from aeae.formats.fields import Row
from aeae.formats.labels import as_scale, label_name
from aeae.formats.values import is_number
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import warn

By = str | Sequence[str] | None
"""A field's name, or several."""

MOST_VALUES = 100
BLANK = "(blank)"


class NoSuchField(InputError):
    def __init__(self, path: Path | str, name: str) -> None:
        super().__init__(f"{path} has no field {name} to score by.")
        self.name = name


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
            raise NoSuchField(", ".join(lacking), field)
        if lacking:
            warn(f"There is no field {field} in {', '.join(lacking)}, so no slices there.")


class SliceField:
    """One field of one file. Values are compared as labels are, whatever their case."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.path: str | None = None
        self._values: list[str] = []
        self._spellings: dict[str, Counter[str]] = {}

    def note(self, row: Row, item: int) -> None:
        """With a row for each answer, any one of an item's rows may give its value."""
        found = self._find(row)
        if isinstance(found, list | dict):
            raise InputError(f"to score by {self.name}, it must be one value, not {shown(found)}")
        if item == len(self._values):
            self._values.append("")
        if not (value := label_name(found)):
            return
        if self._values[item] not in ("", value):
            raise InputError(
                f"{self.name} is {shown(value)} here, and {shown(self._values[item])} in an "
                "earlier row of this item, and a slice holds whole items. Try --where"
            )
        self._values[item] = value
        spelling = (
            " ".join(found.split()) if isinstance(found, str) and not is_number(found) else value
        )
        self._spellings.setdefault(value, Counter())[spelling] += 1
        if len(self._spellings) > MOST_VALUES:
            raise InputError(f"{self.name} is over the limit of {MOST_VALUES} values to score by")

    def _find(self, row: Row) -> Any:
        """A name that is not at the top may be that of one nested field, as `metadata.genre`."""
        if self.path is None:
            paths = {path for record in row.records for path in _paths(record, self.name)}
            if self.name in paths:
                self.path = self.name
            elif len(paths) > 1:
                raise InputError(f"{self.name} may be any of {listed(sorted(paths))}. Name one")
            elif paths:
                [self.path] = paths
        found = (lookup(record, bare(self.path)) for record in row.records) if self.path else ()
        return next((value for value in found if value is not ABSENT), None)

    def column(self, path: Path) -> np.ndarray:
        """Each item's value, in its commonest spelling."""
        if self.path is None:
            raise NoSuchField(path, self.name)
        names = {
            value: max(sorted(seen), key=seen.__getitem__)
            for value, seen in self._spellings.items()
        }
        return np.array([names.get(value, BLANK) for value in self._values], dtype=object)


def _paths(record: dict[str, Any], name: str) -> Iterator[str]:
    if lookup(record, bare(name)) is not ABSENT:
        yield name
        return
    for key, part in record.items():
        if isinstance(part, dict):
            yield from (f"{key}.{path}" for path in _paths(part, name))


def in_order(values: np.ndarray) -> list[str]:
    """A column's distinct values: numbers by size, words by the alphabet, and the blank last."""
    distinct = set(values.tolist())
    named = sorted(distinct - {BLANK}, key=str.casefold)
    return [*(as_scale(named, None) or named), *(distinct & {BLANK})]
