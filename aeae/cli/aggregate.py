"""Turn votes, and any model's predictions, into the best estimate for each item."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.output_file(parser)
    flags.helping_predictions(parser, "to add to the votes")
    parser.add_argument(
        "--target",
        choices=("shares", "truth"),
        default="shares",
        help="the shares that very many people would give (the default), or the one right answer",
    )
    flags.as_json(parser, "the summary")
    flags.predictions(parser)
    flags.gold(parser)
    parser.add_argument(
        "--allow-missing",
        action="store_true",
        help="let an item with no prediction rest on its votes alone",
    )
    flags.multi_label(parser)
    flags.allow_seen(parser)


def run(**options: Any) -> Result:
    return aeae.aggregate(**options)
