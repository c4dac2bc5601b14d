"""Write predictions in the ChaosNLI scoreboard's format."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED", help="a prediction file")
    flags.output_file(parser)
    parser.add_argument("--name", help="the model's name (default: that of PRED)")
    flags.predictions(parser)
    parser.add_argument(
        "--allow-missing", action="store_true", help="write a part of a ChaosNLI set"
    )
    flags.allow_seen(parser)


def run(**options: Any) -> None:
    aeae.submission(**options)
