"""Keeping only some of a file's rows: `--where`."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from aeae.formats.field_paths import ABSENT, bare, lookup
from aeae.formats.labels import label_name
from aeae.formats.values import nested
from aeae.system.errors import InputError, listed
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

Where = str | Sequence[str] | Mapping[str, object] | None
"""As in `"split=dev"`, `["split=dev", "status!=rejected"]` or `{"split": "dev"}`."""

_MOST_VALUES = 13
_BEFORE_A_CONDITION = re.compile(r" and (?=(?:(?! and )[^=])+=)")


@dataclass
class _Condition:
    name: str
    value: str
    is_wanted: bool
    matches: int = 0
    values_seen: dict[str, None] = field(default_factory=dict)

    def list_among(self, record: dict[str, Any]) -> str | None:
        """The key of the list whose elements this is about, as `votes.status` is."""
        inside = (key for key in record if bare(self.name).startswith(f"{bare(key)}."))
        return next((key for key in inside if isinstance(nested(record[key]), list)), None)

    def excludes(self, other: "_Condition") -> bool:
        if bare(self.name) != bare(other.name):
            return False
        if self.value == other.value:
            return self.is_wanted != other.is_wanted
        return self.is_wanted and other.is_wanted

    def holds(self, record: dict[str, Any]) -> bool:
        """A row that lacks the field has it blank."""
        found = lookup(record, bare(self.name))
        value = "" if found is ABSENT else label_name(found)
        if found is not ABSENT and len(self.values_seen) < _MOST_VALUES:
            self.values_seen[value or "a blank"] = None
        self.matches += value == self.value
        return (value == self.value) == self.is_wanted


class RowFilter:
    """For the rows of one file. Values are compared as labels are, whatever their case."""

    def __init__(self, where: Where) -> None:
        if isinstance(where, Mapping):
            where = [f"{name}={label_name(value)}" for name, value in where.items()]
        given = [where] if isinstance(where, str) else where or []
        self.conditions = list(given)
        self._conditions = list(map(_parse, given))
        self.names = [condition.name for condition in self._conditions]
        self._rows = self._kept = 0

    def applied(
        self, record: Any, flattened: Callable[[Any], dict[str, Any]]
    ) -> dict[str, Any] | None:
        """The flattened record, or None. A condition on a list's elements keeps some of those."""
        if not self._conditions or not isinstance(record, dict):
            return flattened(record)
        on_the_row = []
        for condition in self._conditions:
            if key := condition.list_among(record):
                kept = [one for one in nested(record[key]) if condition.holds({key: one})]
                record = record | {key: kept}
            else:
                on_the_row.append(condition)
        flat = flattened(record)
        verdicts = [condition.holds(record | flat) for condition in on_the_row]
        is_kept = all(verdicts)
        self._rows += 1
        self._kept += is_kept
        return flat if is_kept else None

    def conclude(self, path: Path) -> None:
        """Once the file is read. A misspelt field or value would keep rows that are not wanted."""
        for one in self._conditions:
            if not one.values_seen:
                raise InputError(f"{path} has no field {one.name} to choose rows by.")
            if not one.matches:
                fault = (
                    f"{path}: {one.name} is never {one.value!r}, only {listed(one.values_seen)}."
                )
                if one.is_wanted:
                    raise InputError(fault)
                warn(fault)
        if self._conditions and not self._kept:
            raise InputError(f"{path}: no row meets every condition on {listed(self.names)}.")
        if self._conditions:
            logger.info(f"{path}: kept {self._kept:,} of {self._rows:,} rows.")


def exclude_each_other(first: str, second: str) -> bool:
    """Whether no row can meet both. Each is some conditions, joined by `and`."""
    try:
        ours, theirs = (
            list(map(_parse, _BEFORE_A_CONDITION.split(one))) for one in (first, second)
        )
    except InputError:  # a user may write their own meta
        return False
    return any(one.excludes(other) for one, other in product(ours, theirs))


def _parse(text: object) -> _Condition:
    match = (
        re.fullmatch(r"(.*?[^\s!=])\s*(!=|==?)(.*)", text, re.S) if isinstance(text, str) else None
    )
    if not match:
        raise InputError(f"Expected a condition as FIELD=VALUE or FIELD!=VALUE; found {text!r}.")
    return _Condition(match[1].strip(), label_name(match[3]), is_wanted=match[2] != "!=")
