"""Our progress notes and warnings, on standard error."""

import logging
import os
import sys


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)  # above any progress bar


def show_messages(quiet: bool = False) -> None:
    """Show ours, and not transformers' notes on loading, which we check and report ourselves."""
    logger = logging.getLogger("aeae")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.NullHandler() if quiet else _Handler()]
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if transformers := sys.modules.get("transformers"):
        transformers.logging.set_verbosity(
            transformers.logging.log_levels.get(os.environ["TRANSFORMERS_VERBOSITY"], logging.ERROR)
        )
        transformers.logging.disable_progress_bar()
