"""Tables with a column for each label."""

import re
from collections.abc import Collection, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats.examples import Examples
from aeae.formats.fields import Row
from aeae.formats.labels import NLI_LABELS, NLI_SPELLINGS, label_name
from aeae.formats.values import is_blank, is_number, nested
from aeae.system.errors import EarlierFault, InputError, shown

_NO_LABEL_COLUMN = re.compile(
    r"unnamed.*|index|level_0|row|#|total|sum|n_?votes|num_votes|entropy|fold|seed|conf(idence)?"
    r"|pred(iction|icted_label)?|__index_level_0__"
)
_ENOUGH_ROWS, _LEAST_ALPHA = 10, 0.05


class LabelColumns:
    """Finds the columns that are labels, in a table with one column for each."""

    def __init__(
        self, order: Sequence[str] | None, flag: str, likely_labels: Collection[str] = ()
    ) -> None:
        self._likely_labels = likely_labels
        self._order, self._flag = order, flag
        self._first: dict[str, tuple[bool, Any, str]] = {}  # whether numeric, the cell, its place

    def cells(self, row: Row, may_mix: bool = False) -> dict[str, Any]:
        """The row's value for each label: those named, else NLI's, else every numeric column.

        With `may_mix`, a column that began with numbers may go on with text, as ids do.
        """
        other = row.other
        if self._order and all(label in other for label in self._order):
            return {label: other[label] for label in self._order}
        nli = {name: value for name, value in other.items() if name in NLI_SPELLINGS}
        spelled_out = {name: value for name, value in nli.items() if len(name) > 1}
        for found in (spelled_out, nli):  # beside full names, a column `n` is a count
            if len({NLI_SPELLINGS[name] for name in found}) == len(NLI_LABELS):
                return found
        return {
            name: value
            for name, value in other.items()
            if self._is_label(name, value, row.place, may_mix)
        }

    def passed_over(self, row: Row, used: Collection[str]) -> tuple[list[str], list[str]]:
        """Other fields of the row that seem to hold answers, and then any that might hold votes."""
        rest = {
            name: nested(value)
            for name, value in row.other.items()
            if name not in used and not _NO_LABEL_COLUMN.fullmatch(name)
        }
        inner = {
            f"{name}.{key}": part
            for name, value in rest.items()
            if isinstance(value, dict)
            for key, part in value.items()
        }
        labels = {*NLI_SPELLINGS, label_name(row.fields.get("label"))} - {""}
        held = {name: _labels_in(value, labels) for name, value in (rest | inner).items()}
        lists = [name for name, count in held.items() if count > 1]
        singles = [name for name in rest if held[name] == 1 and not is_number(rest[name])]
        answers = lists or (singles if len(singles) > 1 else [])  # one alone may be a model's label
        parents = {name.partition(".")[0] for name in answers}
        others = [
            name
            for name, value in rest.items()
            if name not in parents and (isinstance(value, list | dict) or is_number(value))
        ]
        return answers, others

    def _is_label(self, name: str, value: Any, place: str, may_mix: bool) -> bool:
        if is_blank(value) or (
            name not in self._likely_labels and _NO_LABEL_COLUMN.fullmatch(name)
        ):
            return False
        numeric = is_number(value)
        first_numeric, first_value, first_place = self._first.setdefault(
            name, (numeric, value, place)
        )
        if numeric == first_numeric or (may_mix and first_numeric):
            return numeric
        text, place = (first_value, first_place) if numeric else (value, place)
        raise EarlierFault(
            place,
            f"the column {shown(name)} holds numbers, but here it has {shown(text)}. Correct that "
            f"cell, or if the column is no label, name those that are with {self._flag}",
        )


def check_all_are_counts(examples: Examples, path: Path) -> None:
    """Of a table whose numeric columns were all taken for labels."""
    totals = examples.counts.sum(axis=1)
    if len(examples.labels) < 3 or len(examples) < _ENOUGH_ROWS:
        return
    for label, own in zip(examples.labels, examples.counts.T, strict=True):
        others = totals - own
        signs = {
            "is the sum of the others": np.array_equal(own, others),
            "dwarfs the others": own.min() > 20 * others.max(),
            "is all that keeps the rows' sums from being equal": np.ptp(others) == 0 < np.ptp(own),
        }
        for sign in compress(signs, signs.values()):
            rest = ",".join(other for other in examples.labels if other != label)
            raise InputError(
                f"{path}: the column {shown(label)} {sign}, so it may be no count of votes. Name "
                f'the columns that are, as in {{"corpus": "FILE", "labels": "{rest}"}}.'
            )


def look_like_ratings(counts: np.ndarray) -> bool:
    """Ratings, taken for counts, have uneven sums and show hardly more agreement than chance."""
    counts = counts[counts.sum(axis=1) > 1].astype(float)
    totals = counts.sum(axis=1)
    if len(counts) < _ENOUGH_ROWS or np.ptp(totals) == 0:
        return False
    agreement = ((counts * (counts - 1)).sum(axis=1) / (totals - 1)).sum() / totals.sum()
    chance = ((counts.sum(axis=0) / totals.sum()) ** 2).sum()
    return bool(agreement - chance < _LEAST_ALPHA * (1 - chance))


def _labels_in(value: Any, labels: Collection[str]) -> int:
    parts = re.split("[,;|]", value) if isinstance(value, str) else value
    if not isinstance(parts, list):
        return 0
    return sum(isinstance(part, str | int) and label_name(part) in labels for part in parts)
