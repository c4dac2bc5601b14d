"""What one cell holds: an id, a text, a number, or a list or an object."""

import ast
import json
import math
import re
from collections import Counter
from decimal import Decimal
from functools import lru_cache
from typing import Any

from aeae.system.errors import InputError, shown

_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?%?|nan|inf)", re.I)
_DIGIT = re.compile("[0-9]")
_ELEMENT = re.compile(r"""'[^']*'|"[^"]*"|[\w.+-]+""")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:u?int|float|str_)[0-9]*\(([^()]*)\)")
_ROUNDED_ID = re.compile(r"-?[0-9](?:[.,][0-9]+)?e\+[0-9]{2}", re.I)


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """A column's name without case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]", "", name.lower())


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_single(value: Any) -> bool:
    return not isinstance(value, list | dict)


def is_object(value: Any) -> bool:
    return isinstance(value, dict)


def is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value.strip()))
    return type(value) in (int, float, Decimal)


def has_digit(text: str) -> bool:
    return bool(_DIGIT.search(text))


def key(value: Any) -> str:
    """A name as text, so that `7`, `7.0` and `"7"` are one. A blank gives `""`."""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    name = text(value).removeprefix("\ufeff").strip()  # joined files keep their byte order marks
    if name.startswith(("'-", "'+", "'=", "'@")):  # as our CSV files keep a formula from running
        name = name[1:]
    if "+" in name and _ROUNDED_ID.fullmatch(name):
        raise InputError(
            f"the id {name} was rounded, as a spreadsheet rounds long numbers, so different ids "
            "may have become one. Export the file again, with that column as text"
        )
    return name[:-2] if name.endswith((".0", ",0")) and name[:-2].isdecimal() else name


def text(value: Any) -> str:
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise InputError("the text holds half of a Unicode surrogate pair")
        return value
    if value is None or (isinstance(value, int | float) and value == value):
        return "" if value is None else str(value)
    raise InputError(f"expected text, found {shown(value)}")


def number(value: Any) -> float:
    """With a decimal point or comma. It may be infinite, and is NaN only for a blank."""
    if is_blank(value):
        return math.nan
    if isinstance(value, str) and is_number(value):
        digits = value.strip().replace(",", ".")
        value = float(digits[:-1]) / 100 if digits.endswith("%") else float(digits)
    if not is_number(value) or value != value or (type(value) is int and abs(value) >= 2**63):
        raise InputError(f"expected a number, found {'NaN' if value != value else shown(value)}")
    return float(value)


def nested(value: Any) -> Any:
    """A list or an object, which a table may hold as JSON or Python text in one cell."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    source = _NUMPY_SCALAR.sub(r"\1", value.strip())
    elements = _ELEMENT.findall(source[1:-1])
    if source[0] == "[" and " ".join(elements).split() == source[1:-1].split():
        source = f"[{','.join(elements)}]"  # as NumPy prints an array
    for parse in (JSON.decode, _python_literal):
        try:
            return parse(source)
        except InputError:
            raise
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return value


def _python_literal(source: str) -> Any:
    tree = ast.parse(source, mode="eval").body
    if isinstance(tree, ast.List):  # pandas writes a missing element as `nan`
        return [None if ast.unparse(own) == "nan" else ast.literal_eval(own) for own in tree.elts]
    if not isinstance(tree, ast.Dict):
        return ast.literal_eval(tree)
    pairs = zip(tree.keys, tree.values, strict=True)
    return _without_repeats([(ast.literal_eval(k or v), ast.literal_eval(v)) for k, v in pairs])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        first, second, *_ = (shown(value) for own, value in pairs if own == name)
        raise InputError(
            f"the id or key {shown(name)} is repeated, as {first} and as {second}. Keep one"
        )
    return found


JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)


def lookup(value: Any, path: str) -> Any:
    """The value at a bare path such as `meta.labels`, or None. A list gives its elements'."""
    value = nested(value)
    if isinstance(value, list):
        return [lookup(element, path) for element in value]
    parts = {bare(str(name)): part for name, part in value.items()} if type(value) is dict else {}
    if path in parts:
        return parts[path]
    inside = (name for name in parts if path.startswith(f"{name}."))  # a key may hold dots too
    return next((lookup(parts[name], path[len(name) + 1 :]) for name in inside), None)


def is_empty(value: Any) -> bool:
    """Blank, or a list of nothing else."""
    return all(map(is_empty, value)) if isinstance(value, list) else is_blank(value)
