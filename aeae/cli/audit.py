"""Describe sets of votes: how much people disagree, where, and which votes may be mistakes."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.errors import InputError
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", nargs="+", metavar="[NAME=]GOLD", help="a votes file or a corpus")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write the page there")
    flags.helping_predictions(parser, "to help rank the votes")
    parser.add_argument(
        "--run", action="append", metavar="DIR", help="a run that recorded its training dynamics"
    )
    parser.add_argument(
        "--equal-votes",
        type=int,
        metavar="N",
        help="compare at N votes an item (default: the most that nearly all items have)",
    )
    flags.as_json(parser)
    flags.by(parser)
    flags.predictions(parser)
    flags.gold(parser)
    flags.multi_label(parser, "if an answer holds several labels")
    flags.allow_seen(parser)


def run(gold: list[str], run: list[str] | None, **options: Any) -> Result:
    if run and len(run) > 1:
        raise InputError("An audit takes one --run. Give other runs' predictions with --pred.")
    return aeae.audit(list(map(flags.parse_gold, gold)), run=run[0] if run else None, **options)
