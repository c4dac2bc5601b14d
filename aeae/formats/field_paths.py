"""Finding what a user names in a record: `Worker ID`, or with dots `meta.labels`."""

import re
from functools import lru_cache
from typing import Any

from aeae.formats.values import nested

ABSENT: Any = object()


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """Without case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]", "", name.lower())


def lookup(value: Any, path: str) -> Any:
    """The value at a bare path, or `ABSENT`. Through a list, it is a list of its elements'."""
    value = nested(value)
    if isinstance(value, list):
        found = [lookup(element, path) for element in value]
        return [None if one is ABSENT else one for one in found] if _any_of(found) else ABSENT
    if not isinstance(value, dict):
        return ABSENT
    named = {bare(str(key)): part for key, part in value.items()}
    if path in named:
        return named[path]
    for name, part in named.items():  # a key may hold dots of its own
        if path.startswith(f"{name}."):
            return lookup(part, path.removeprefix(f"{name}."))
    return ABSENT


def _any_of(found: list[Any]) -> bool:
    return any(one is not ABSENT for one in found)
