"""Tables with a column for each label."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from aeae.formats.columns import Row
from aeae.formats.errors import InputError, shown
from aeae.formats.labels import NLI_LABELS, NLI_SPELLINGS, label_name
from aeae.formats.values import is_blank, is_number, nested

_NO_LABEL_COLUMN = re.compile(
    r"unnamed.*|index|level_0|row|#|total|sum|n_?votes|num_votes|entropy|fold|seed|conf(idence)?"
    r"|pred(iction|icted_label)?|__index_level_0__"
)


class LabelColumns:
    """Finds the columns that are labels, in a table with one column for each."""

    def __init__(self, order: Sequence[str] | None, flag: str) -> None:
        self._order, self._flag = order, flag
        self._numeric: dict[str, bool] = {}

    def cells(self, row: Row) -> dict[str, Any]:
        """The row's value for each label: those named, else NLI's, else every numeric column."""
        other = row.other
        if self._order and all(label in other for label in self._order):
            return {label: other[label] for label in self._order}
        nli = {name: value for name, value in other.items() if name in NLI_SPELLINGS}
        spelled_out = {name: value for name, value in nli.items() if len(name) > 1}
        for found in (spelled_out, nli):  # beside full names, a column `n` is a count
            if len({NLI_SPELLINGS[name] for name in found}) == len(NLI_LABELS):
                return found
        return {name: value for name, value in other.items() if self._is_label(name, value)}

    def passed_over(self, row: Row, used: Collection[str]) -> list[str]:
        """The row's other columns that could hold votes."""
        rest = {
            name: nested(value)
            for name, value in row.other.items()
            if name not in used and not _NO_LABEL_COLUMN.fullmatch(name)
        }
        found = [n for n, v in rest.items() if isinstance(v, list | dict) or is_number(v)]
        labels = {*NLI_SPELLINGS, label_name(row.fields.get("label"))} - {""}
        answers = {
            name: sum(label_name(word) in labels for word in re.split("[,;|]", value))
            for name, value in rest.items()
            if isinstance(value, str) and name not in found
        }
        several = sum(answers.values()) > 1  # a single one may be a model's label
        return found + [name for name, count in answers.items() if count and several]

    def _is_label(self, name: str, value: Any) -> bool:
        if is_blank(value) or _NO_LABEL_COLUMN.fullmatch(name):
            return False
        numeric = is_number(value)
        if self._numeric.setdefault(name, numeric) != numeric:
            raise InputError(
                f"the column {shown(name)} mixes numbers and text (here {shown(value)}). "
                f"If it is no label, name those that are with {self._flag}"
            )
        return numeric
