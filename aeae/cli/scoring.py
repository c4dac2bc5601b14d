"""Printing a verb's result, and the flags that `score` and `compare` share."""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aeae.cli import flags
from aeae.system import warnings
from aeae.system.results import Result

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="print every metric")
    flags.results(parser)
    flags.predictions_and_gold(parser)
    flags.multi_label(parser)
    flags.allow_seen(parser)


def keywords(args: Namespace) -> dict[str, Any]:
    own = {key: getattr(args, key) for key in ("by", "all", "strata", "items", "plot")}
    return own | flags.reading_options(args)


def show(verb: Callable[[], Result], as_json: bool) -> None:
    """The result, and then its warnings, so that they are not scrolled away."""
    with _warnings_last():
        result = verb()
        if not as_json:
            print(result.to_text())
            return
        numbers = result.to_json()
        for note in numbers.get("notes", ()):
            logger.info(note)
        print(json.dumps(numbers, indent=2, allow_nan=False))


@contextmanager
def _warnings_last() -> Iterator[None]:
    held: list[logging.LogRecord] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    warnings.logger.addFilter(hold)
    try:
        yield
        sys.stdout.flush()
    finally:
        warnings.logger.removeFilter(hold)
        for record in held:
            warnings.logger.handle(record)
