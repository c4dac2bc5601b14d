"""Score predictions against votes, with intervals and reference rows."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    parser.add_argument("predictions", metavar="PRED", help="a file, or P1,P2 for several seeds")
    flags.scoring(parser)


def run(gold: str, predictions: str, **options: Any) -> Result:
    return aeae.score(gold, flags.parse_recipes([predictions]), **options)
