"""Which labels a file's own names stand for: those that it turns out to have, or a model's."""

import shlex
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol

from aeae.formats.labels import (
    MAX_LABELS,
    MISSING,
    NLI_LABELS,
    NLI_SPELLINGS,
    NO_LABEL,
    NO_NLI_LABEL,
    in_standard_order,
    position,
    resolve,
)
from aeae.formats.values import is_number
from aeae.system.errors import InputError, listed, shown

Indexer = Callable[[str], int]
"""From a file's name for a label to that label's index, or to `NO_LABEL`."""


class LabelSet(Protocol):
    order: tuple[str, ...] | None
    """The user's order of numbered or unnamed labels."""
    option: str
    """How the user gives that order."""

    def add(self, name: str, place: str) -> None:
        """Take note of a name that the file uses as a label."""

    def may_be_among(self, columns: Collection[str]) -> bool:
        """Whether a table with these columns could have one for each label."""

    def resolved(self, path: Path) -> tuple[tuple[str, ...], Indexer]:
        """The labels, once the whole file is read."""


class FileLabels:
    """Whatever labels the file has."""

    option = "--gold-labels"

    def __init__(
        self,
        order: tuple[str, ...] | None,
        mapped: Collection[str] = (),
        likely: Collection[str] = (),
    ) -> None:
        """`mapped` are names that the user will rename or drop, and that may be anything."""
        self.order = order
        self._mapped = mapped
        self._known = {*(order or ()), *likely}
        self._first_places: dict[str, str] = {}

    def add(self, name: str, place: str) -> None:
        self._first_places.setdefault(name, place)
        if len(self._first_places) > MAX_LABELS:
            raise InputError(f"over the limit of {MAX_LABELS:,} labels")

    def may_be_among(self, columns: Collection[str]) -> bool:
        return True

    def resolved(self, path: Path) -> tuple[tuple[str, ...], Indexer]:
        try:
            set_aside = self._set_aside()
            meanings = self._meanings(set_aside)
        except InputError as error:
            raise InputError(f"{path}, {error}.") from None
        found = set(meanings.values())
        if self.order and found <= set(self.order):
            found = set(self.order)
        elif found <= set(NLI_LABELS):
            found = set(NLI_LABELS)
        if found == set(NLI_LABELS):
            meanings = NLI_SPELLINGS | meanings
        meanings |= {name: name for name in set_aside}
        labels = in_standard_order(found | set_aside)
        indices = {name: labels.index(label) for name, label in meanings.items()}
        return labels, lambda name: indices.get(name, NO_LABEL)

    def _knows(self, labels: Collection[str]) -> bool:
        return set(labels) <= self._known

    def _set_aside(self) -> set[str]:
        """Mapped names that would keep the others from being read as NLI's, or along the order."""
        names = self._first_places.keys()
        if self.order:
            odd = {name for name in names if position(name) is None and name not in NLI_SPELLINGS}
        elif len({NLI_SPELLINGS[name] for name in names & NLI_SPELLINGS.keys()}) > 1:
            odd = names - NLI_SPELLINGS.keys()
        else:
            odd = names & MISSING
        return odd & set(self._mapped)

    def _meanings(self, set_aside: set[str]) -> dict[str, str]:
        """The label behind each name. A name that means "no label" is left out."""
        places = {name: at for name, at in self._first_places.items() if name not in set_aside}
        real = [name for name in places if name not in NO_NLI_LABEL]
        try:
            meanings = resolve(real, self.order)
        except InputError as error:
            raise InputError(f"{next(iter(places.values()))}: {error}") from None
        if set(meanings.values()) <= set(NLI_LABELS):
            return meanings
        nli = {NLI_SPELLINGS[name] for name in real if name in NLI_SPELLINGS}
        if len(nli) == len(NLI_LABELS) and not set(real) <= set(self.order or ()):
            unknown = next(name for name in real if name not in NLI_SPELLINGS)
            raise InputError(
                f"{places[unknown]}: unknown label {shown(unknown)} among NLI's three. "
                f"If it is meant, name all the labels with {self.option}. "
                f"To drop it, give --gold-map {shlex.quote(unknown + '=')}"
            )
        marks = [name for name in places if name and name not in real]
        if all(map(is_number, real)) or self._knows(real):  # then `NA` is an empty cell
            marks = [name for name in marks if name not in MISSING or name in self._known]
        if marks and any(name != label for name, label in meanings.items()):
            raise InputError(
                f"{places[marks[0]]}: the label {shown(marks[0])} has no place in "
                f"{listed(self.order or ())}, along which numbers count from 0"
            )
        return meanings | {name: name for name in marks}  # outside NLI, labels like any other


class TrainingLabels(FileLabels):
    """No predictions can show that `NA` is meant as a label, so only the user's list does."""

    option = "labels"

    def _knows(self, labels: Collection[str]) -> bool:
        return True


class AuditLabels(TrainingLabels):
    option = FileLabels.option


class NliLabels:
    """NLI's three. Any other name is refused in the line where it stands."""

    option = "labels"

    def __init__(self, order: tuple[str, ...] | None) -> None:
        self.order = order

    def add(self, name: str, place: str) -> None:
        if name in NLI_SPELLINGS or name in NO_NLI_LABEL or self._index(name) != NO_LABEL:
            return
        if position(name) is not None and self.order is None:
            raise InputError(
                f"the label {shown(name)} is a number, and the order of labels is never guessed. "
                'Give it, as in {"corpus": "FILE", "labels": "e,n,c"}'
            )
        raise InputError(
            f"unknown label {shown(name)}: expected entailment, neutral or contradiction. "
            'To rename or drop it, give a map, as in {"corpus": "FILE", "map": "yes=e,skip="}. '
            "For a task with other labels, use votes.jsonnet"
        )

    def may_be_among(self, columns: Collection[str]) -> bool:
        if len(columns) < len(NLI_LABELS):
            return False
        return len(set(map(self._index, columns)) - {NO_LABEL}) == len(NLI_LABELS)

    def resolved(self, path: Path) -> tuple[tuple[str, ...], Indexer]:
        return NLI_LABELS, self._index

    def _index(self, name: str) -> int:
        if self.order and (number := position(name)) is not None and number < len(self.order):
            name = self.order[number]
        return NLI_LABELS.index(NLI_SPELLINGS[name]) if name in NLI_SPELLINGS else NO_LABEL
