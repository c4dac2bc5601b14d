"""Choose the items to send to annotators next, or those of an adversarial round."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file or a corpus of items, with any votes")
    flags.helping_predictions(parser, "on those items")
    parser.add_argument("-n", type=int, required=True, metavar="N", help="how many items to choose")
    flags.output_file(parser)
    parser.add_argument(
        "--goal",
        choices=("votes", "adversarial"),
        default="votes",
        help="where one more vote helps most (the default), or where the model is furthest from "
        "people",
    )
    flags.as_json(parser, "the summary")
    flags.predictions(parser)
    flags.gold(parser)
    parser.add_argument(
        "--allow-missing", action="store_true", help="go on though some items have no prediction"
    )
    flags.allow_seen(parser)


def run(**options: Any) -> Result:
    return aeae.select(**options)
