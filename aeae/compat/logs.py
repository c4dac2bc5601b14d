"""Undoing what AllenNLP does to the process's logging, which it takes over for good."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
