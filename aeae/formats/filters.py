"""Keeping only some of a file's rows, or some of the answers in its lists: `--where`."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from aeae.formats.labels import label_name
from aeae.formats.tables import Column, Table
from aeae.formats.values import bare, nested
from aeae.system.errors import InputError, listed
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

Where = str | Sequence[str] | Mapping[str, object] | None
"""As in `"split=dev"`, `["split=dev", "status!=rejected"]` or `{"split": "dev"}`."""

_BEFORE_A_CONDITION = re.compile(r" and (?=(?:(?! and )[^=])+=)")


@dataclass(frozen=True)
class Condition:
    """Values are compared as labels are, whatever their case. `*` is any value."""

    name: str
    value: str
    is_wanted: bool

    @classmethod
    def parse(cls, text: object) -> "Condition":
        pattern = r"(.*?[^\s!=])\s*(!=|==?)(.*)"
        if not (isinstance(text, str) and (match := re.fullmatch(pattern, text, re.S))):
            raise InputError(
                f"Expected a condition as FIELD=VALUE or FIELD!=VALUE; found {text!r}."
            )
        return cls(match[1].strip(), label_name(match[3]), is_wanted=match[2] != "!=")

    def excludes(self, other: "Condition") -> bool:
        if bare(self.name) != bare(other.name) or "*" in (self.value, other.value):
            return False
        if self.value == other.value:
            return self.is_wanted != other.is_wanted
        return self.is_wanted and other.is_wanted

    def holds(self, column: Column) -> np.ndarray:
        matches = column.array(lambda cell: self.value in ("*", label_name(cell)))
        return matches == self.is_wanted

    def check_occurs(self, column: Column, source: str) -> None:
        """A misspelt value would keep rows that are not wanted."""
        found = column.map(label_name).values
        if self.value not in ("*", *found):
            only = listed(value or "a blank" for value in found)
            fault = f"{source}: {self.name} is never {self.value!r}, only {only}."
            if self.is_wanted:
                raise InputError(fault)
            warn(fault)


def conditions_in(where: Where) -> list[str]:
    if isinstance(where, Mapping):
        return [f"{name}={label_name(value)}" for name, value in where.items()]
    return [where] if isinstance(where, str) else list(where or [])


def filtered(table: Table, where: Where, built_in: Sequence[str]) -> tuple[Table, list[Condition]]:
    """The rows that are kept, and the conditions that are on the elements of lists.

    A preset's conditions give way to the user's on the same field.
    """
    own = list(map(Condition.parse, conditions_in(where)))
    names = {bare(condition.name) for condition in own}
    more = [found for found in map(Condition.parse, built_in) if bare(found.name) not in names]
    kept, on_lists = np.ones(len(table), bool), []
    for condition in own + more:
        if len(found := table.find(condition.name)) != 1:
            raise InputError(f"{table.source} has no field {condition.name} to choose rows by.")
        column = table[found[0]]
        if column.holds_only(lambda cell: isinstance(nested(cell), list)):
            on_lists.append(condition)
            continue
        if condition in own:
            condition.check_occurs(column, table.source)
        kept &= condition.holds(column)
    if not kept.any():
        fields = listed(condition.name for condition in own + more)
        raise InputError(f"{table.source}: no row meets every condition on {fields}.")
    if own or not kept.all():
        logger.info(f"{table.source}: kept {kept.sum():,} of {len(table):,} rows.")
    return table if kept.all() else table.take(np.flatnonzero(kept)), on_lists


def exclude_each_other(first: str, second: str) -> bool:
    """Whether no row can meet both. Each is some conditions, joined by `and`."""
    try:
        ours = list(map(Condition.parse, _BEFORE_A_CONDITION.split(first)))
        theirs = list(map(Condition.parse, _BEFORE_A_CONDITION.split(second)))
    except InputError:  # a user may write their own meta
        return False
    return any(own.excludes(other) for own, other in product(ours, theirs))
