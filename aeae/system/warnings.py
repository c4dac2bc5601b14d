"""Warnings: each is logged once, and kept for the result that it bears on."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import product, takewhile

logger = logging.getLogger(__name__)

_lists: ContextVar[tuple[list[str], ...]] = ContextVar("lists", default=())
"""One for each `gathering` that is open, from the outermost in."""


def warn(message: str) -> None:
    if message not in warnings_so_far():
        logger.warning(message)
    keep([message])


def keep(messages: Iterable[str]) -> None:
    """Warnings that were logged earlier, as when a file was read, bear on this result too."""
    for gathered, message in product(_lists.get(), messages):
        if message not in gathered:
            gathered.append(message)


@contextmanager
def gathering() -> Iterator[list[str]]:
    """The block's warnings, each once and in order."""
    gathered: list[str] = []
    token = _lists.set((*_lists.get(), gathered))
    try:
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


@contextmanager
def logged_last() -> Iterator[None]:
    """The block's warnings are logged once it has ended, so that they are not scrolled away."""
    held: list[logging.LogRecord] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    logger.addFilter(hold)
    try:
        yield
    finally:
        logger.removeFilter(hold)
        for record in held:
            logger.handle(record)


def for_a_page(messages: Iterable[str]) -> list[str]:
    """A page is shared, so of each absolute path only the file's name is left."""
    return list(dict.fromkeys(map(_without_folders, messages)))


def _without_folders(message: str) -> str:
    if not (path := re.search(r"(?<![^\s(])/(?=\S)", message)):
        return message
    before, rest = message[: path.start()], message[path.start() :]
    ends = (slash.end() for slash in re.finditer("/", rest))
    end = max(takewhile(lambda at: os.path.isdir(rest[:at]), ends))  # noqa: PTH112  # never raises
    return before + _without_folders(rest[end:])
