"""Single values from a row: ids, sentences, numbers, and a number for each label."""

import ast
import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from aeae.formats.files import AbsentCell, without_repeats
from aeae.formats.labels import MAX_LABELS, label_name
from aeae.system.errors import InputError, listed, shown

_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?%?|nan|inf)", re.I)


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_uid(value: Any) -> bool:
    if isinstance(value, float):
        return value.is_integer()
    return isinstance(value, (str, int)) and not is_blank(value)


def uid(value: Any) -> str:
    """An id as text, so that `7`, `7.0` and `"7"` are one id."""
    if not is_uid(value):
        raise InputError(f"expected an id, found {shown(value)}")
    text = sentence(int(value) if isinstance(value, float) else value, "id").strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def as_key(value: Any) -> str:
    """To tell equal values from others: an id, or anything else as it is written."""
    return uid(value) if is_uid(value) else repr(value)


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
    if isinstance(value, AbsentCell):
        raise InputError(value.complaint)
    if isinstance(value, str) and _NUMBER.fullmatch(text := value.strip()):
        value = float(text.replace(",", ".").removesuffix("%"))
        if text.endswith("%"):
            value /= 100
    if (type(value) is int and abs(value) < 2**63) or type(value) is Decimal:
        return float(value)
    if type(value) is not float or math.isnan(value):
        raise InputError(f"expected a number, found {'NaN' if value != value else shown(value)}")
    return value


def count(value: Any) -> int:
    """A number of votes. An empty cell is none."""
    if type(value) is int and 0 <= value < 2**40:
        return value
    if isinstance(value, AbsentCell):
        raise InputError(value.complaint)
    if is_blank(value):
        return 0
    if isinstance(value, list):  # of the people who chose the label
        if not all(isinstance(person, str | int) for person in value) or len(set(value)) < len(
            value
        ):
            raise InputError(f"expected a count or a list of annotators, found {shown(value)}")
        return len(value)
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
        for parse in (partial(json.loads, object_pairs_hook=without_repeats), _python_literal):
            try:
                return parse(text)
            except InputError:
                raise
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def _python_literal(text: str) -> Any:
    tree = ast.parse(text, mode="eval").body
    if isinstance(tree, ast.Dict):
        pairs = zip(tree.keys, tree.values, strict=True)
        return without_repeats([(ast.literal_eval(k or v), ast.literal_eval(v)) for k, v in pairs])
    return ast.literal_eval(tree)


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


def is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal) or (
        isinstance(value, str) and bool(_NUMBER.fullmatch(value.strip()))
    )
