"""The one error that is the user's to mend."""

import reprlib
from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Bad input. The message says where, what was found and what to do."""


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60


def shown(value: object) -> str:
    """A value from a file, cut to a length that fits in a message."""
    return _short.repr(value)


def listed(names: Iterable[object], most: int = 12) -> str:
    first = [str(name)[:60] for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def counted(number: int, noun: str) -> str:
    """As in `1 item` and `2,386 items`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
