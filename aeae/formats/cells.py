"""Single values from a row: ids, sentences, numbers, and a number for each label."""

import ast
import json
import math
import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

from aeae.formats.columns import Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.labels import MAX_LABELS, NLI_LABELS, NLI_SPELLINGS, label_name

_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?%?|nan|inf)", re.I)
_NO_LABEL_COLUMN = re.compile(
    r"unnamed.*|index|level_0|row|#|total|sum|n_?votes|num_votes|entropy|fold|seed|conf(idence)?"
    r"|pred(iction|icted_label)?|__index_level_0__"
)


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def uid(value: Any) -> str:
    """An id as text, so that `7`, `7.0` and `"7"` are one id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if is_blank(value) or not isinstance(value, str | int):
        raise InputError(f"expected an id, found {shown(value)}")
    text = sentence(value, "id").strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def sentence(value: Any, field: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise InputError(f"the {field} holds half of a Unicode surrogate pair")
        return value
    if isinstance(value, int | float) and value == value:
        return str(value)
    raise InputError(f"expected text as the {field}, found {shown(value)}")


def number(value: Any) -> float:
    """A number, written with a decimal point or comma. It may be infinite, but is never NaN."""
    if isinstance(value, str) and _NUMBER.fullmatch(text := value.strip()):
        value = float(text.replace(",", ".").rstrip("%")) / (100 if text.endswith("%") else 1)
    if (type(value) is int and abs(value) < 2**63) or type(value) is Decimal:
        return float(value)
    if type(value) is not float or math.isnan(value):
        raise InputError(f"expected a number, found {'NaN' if value != value else shown(value)}")
    return value


def count(value: Any) -> int:
    """A number of votes. An empty cell is none."""
    if type(value) is int and 0 <= value < 2**40:
        return value
    if is_blank(value):
        return 0
    if isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", value.strip()):
        raise InputError(f"{shown(value)} may be thousands or a decimal. Write votes as digits")
    votes = number(value)
    if votes < 0:
        raise InputError(f"a negative number of votes, {shown(value)}")
    if not votes.is_integer() or votes >= 2**40:
        raise InputError(
            f"expected a whole number of votes, found {shown(value)}. "
            "If these are predictions: the gold file comes first"
        )
    return int(votes)


def nested(value: Any) -> Any:
    """A list or an object, which a table may hold as JSON or Python text in one cell."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        text = value.strip()
        if "," not in text:  # as NumPy prints an array
            text = re.sub(r"(?<=['0-9.])\s+(?=['0-9.-])", ",", text)
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def by_label(value: Any, order: Sequence[str] | None, flag: str) -> dict[str, Any]:
    """An object's values by label; or a list's, named by `order`, which `flag` supplies."""
    value = nested(value)
    if not isinstance(value, dict | list):
        raise InputError(f"expected a value for each label, found {shown(value)}")
    if len(value) > MAX_LABELS:
        raise InputError(f"over the limit of {MAX_LABELS:,} labels")
    if isinstance(value, dict):
        named = {label_name(name): item for name, item in value.items()}
        if len(named) < len(value):
            raise InputError(f"a label is repeated among {listed(value)}")
        return named
    if order is None:
        raise InputError(
            f"the list {shown(value)} does not name its labels, and their order is never "
            f"guessed. Give it, as in {flag} e,n,c"
        )
    if len(value) != len(order):
        raise InputError(f"{len(value)} values for the {len(order)} labels {listed(order)}")
    return dict(zip(order, value, strict=True))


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
        found = [n for n, v in rest.items() if isinstance(v, list | dict) or _is_number(v)]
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
        numeric = _is_number(value)
        if self._numeric.setdefault(name, numeric) != numeric:
            raise InputError(
                f"the column {shown(name)} mixes numbers and text (here {shown(value)}). "
                f"If it is no label, name those that are with {self._flag}"
            )
        return numeric


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal) or (
        isinstance(value, str) and bool(_NUMBER.fullmatch(value.strip()))
    )
