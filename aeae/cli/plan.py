"""From pilot predictions, say how precise a larger study would be. The first is the baseline."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.recipes(parser)
    sizes = {"seeds": "seeds a recipe", "items": "items", "votes": "votes an item"}
    for flag, what in sizes.items():
        parser.add_argument(
            f"--{flag}", type=_numbers, default=[], metavar="N,N", help=f"numbers of {what} to try"
        )
    parser.add_argument(
        "--metric",
        action="append",
        metavar="KEY",
        help="may be repeated (default: kl, squared_error, expected_accuracy, confidence_gap)",
    )
    flags.as_json(parser)
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def _numbers(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and part[0] != "0" for part in parts):
        raise ArgumentTypeError(f"expected whole numbers from 1 up, as in 500,2000; found {text}")
    return list(map(int, parts))


def run(gold: str, recipes: list[str], **options: Any) -> Result:
    return aeae.plan(gold, flags.parse_recipes(recipes), **options)
