"""Our progress bars, notes and warnings, on standard error."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from aeae.system.warnings import apart_from_results


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)  # above any progress bar


def show_messages(quiet: bool = False) -> None:
    """Show ours, and not transformers' notes on loading, which we check and report ourselves."""
    logger = logging.getLogger("aeae")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.NullHandler() if quiet else _Handler()]
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if transformers := sys.modules.get("transformers"):  # it has read those variables already
        level = transformers.logging.log_levels.get(os.environ["TRANSFORMERS_VERBOSITY"])
        transformers.logging.set_verbosity(level or logging.ERROR)
        transformers.logging.disable_progress_bar()


def progress_bar(
    total: int, unit: str, done: int = 0, delay: float = 0, for_a_log: bool = False
) -> tqdm:
    """On a terminal it redraws often; in a log, twice a minute. It first waits `delay` seconds."""
    live = sys.stderr.isatty() and not for_a_log
    return tqdm(
        total=total,
        unit=unit,
        initial=done,
        delay=delay,
        smoothing=0,
        mininterval=0.2 if live else 30,
        maxinterval=60,
        dynamic_ncols=live,
    )


@contextmanager
def without_messages() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(max(logging.WARNING, before))
    try:
        with apart_from_results():
            yield
    finally:
        logging.disable(before)
