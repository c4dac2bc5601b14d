"""Compare recipes on the same items. The first is the baseline."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.recipes(parser)
    flags.scoring(parser)


def run(gold: str, recipes: list[str], **options: Any) -> Result:
    return aeae.compare(gold, flags.parse_recipes(recipes), **options)
