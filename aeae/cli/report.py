"""Write an HTML report with tables, the six figures and an item browser."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gold",
        action="append",
        required=True,
        metavar="[NAME=]GOLD",
        help="a votes file or a corpus, with your name for it if you like; may be repeated",
    )
    flags.recipes(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write the page there")
    parser.add_argument("--note", action="append", default=[], help="a line for the page's top")
    parser.add_argument(
        "--findings",
        action="store_true",
        help="judge the paper's findings, on the recipes classical, adversarial and all",
    )
    flags.as_json(parser)
    flags.by(parser)
    flags.predictions_and_gold(parser)
    flags.multi_label(parser)
    flags.allow_seen(parser)


def run(recipes: list[str], gold: list[str], **options: Any) -> Result:
    golds = list(map(flags.parse_gold, gold))
    return aeae.report(flags.parse_recipes(recipes), gold=golds, **options)
