"""Warnings: each is logged once, and kept for the result that it bears on."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile

logger = logging.getLogger(__name__)

_lists: ContextVar[tuple[list[str], ...]] = ContextVar("lists", default=())
"""One for each `gathering` that is open, from the outermost in."""


def warn(message: str) -> None:
    if message not in warnings_so_far():
        logger.warning(message)
    _keep(message)


def _keep(message: str) -> None:
    for gathered in _lists.get():
        if message not in gathered:
            gathered.append(message)


@contextmanager
def gathering(earlier: Iterable[str] = ()) -> Iterator[list[str]]:
    """The block's warnings, after the `earlier` ones, which have been logged already."""
    gathered: list[str] = []
    token = _lists.set((*_lists.get(), gathered))
    try:
        for message in earlier:
            _keep(message)
        yield gathered
    finally:
        _lists.reset(token)


def warnings_so_far() -> list[str]:
    """Those of the outermost `gathering`, which in a command is all of them."""
    return list(next(iter(_lists.get()), ()))


@contextmanager
def apart_from_results() -> Iterator[None]:
    """For work that may be thrown away: no `gathering` outside the block gets its warnings."""
    token = _lists.set(())
    try:
        yield
    finally:
        _lists.reset(token)


def without_folders(message: str) -> str:
    """For a page that is shared: of each absolute path, only the file's name is left."""
    if not (path := re.search(r"(?<![^\s(])/(?=\S)", message)):
        return message
    before, rest = message[: path.start()], message[path.start() :]
    ends = (slash.end() for slash in re.finditer("/", rest))
    end = max(takewhile(lambda at: os.path.isdir(rest[:at]), ends))  # noqa: PTH112  # never raises
    return before + without_folders(rest[end:])
