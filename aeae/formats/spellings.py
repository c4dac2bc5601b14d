"""Labels as people typed them. They are matched in lower case, and this is only for showing."""

import re
from collections.abc import Collection, Iterator

from aeae.formats.labels import label_name
from aeae.formats.row_maker import PREFIXES

_SEPARATOR = re.compile(r"""[,;|=:"'\[\]{}]""")
"""Between labels in a flag, or in a cell that holds a list or an object."""


def as_typed(labels: Collection[str], *sources: object) -> dict[str, str]:
    """The first spelling of each label that occurs in the sources, whose values may be nested."""
    found: dict[str, str] = {}
    for text in _texts(sources):
        if (name := label_name(text)) in labels and text.lower() != text.upper():
            found.setdefault(name, " ".join(text.split()))
    return found


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        yield from _SEPARATOR.split(value)
        for pattern in PREFIXES.values():
            if column := pattern.fullmatch(value.lower()):
                yield value[column.start(1) :]
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _texts(part)
