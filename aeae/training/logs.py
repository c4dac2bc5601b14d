"""Keeping AllenNLP from taking over the process's logging, and hiding its progress bars."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from allennlp.common import Tqdm

_hidden = ContextVar("hidden", default=False)
_stock_bar = Tqdm.tqdm


def _bar(*args: Any, **kwargs: Any) -> Any:
    return _stock_bar(*args, **{"disable": _hidden.get(), **kwargs})


Tqdm.tqdm = staticmethod(_bar)


@contextmanager
def without_allennlp_bars() -> Iterator[None]:
    before = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(before)


@contextmanager
def logging_restored() -> Iterator[None]:
    """After the block, nothing more is written to the `out.log` that was opened in it."""
    root, bars = logging.getLogger(), logging.getLogger("tqdm")
    before = {logger: list(logger.handlers) for logger in (root, bars)}
    level, excepthook = root.level, sys.excepthook
    try:
        yield
    except BaseException:
        logging.getLogger("allennlp").info("The run ended here.", exc_info=True)
        raise
    finally:
        for logger, handlers in before.items():
            for added in set(logger.handlers) - set(handlers):
                added.close()
            logger.handlers = handlers
        root.setLevel(level)
        sys.excepthook = excepthook
