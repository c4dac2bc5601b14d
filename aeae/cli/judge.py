"""Test whether models may stand in for an annotator."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="votes that say who gave them")
    parser.add_argument(
        "models", nargs="*", metavar="NAME=P", help="a model's labels or predictions"
    )
    parser.add_argument(
        "--judges", metavar="FILE", help="a file laid out as the gold, whose annotators are models"
    )
    parser.add_argument(
        "--epsilon",
        type=float,
        default=0.1,
        metavar="E",
        help="the allowance for being cheaper: 0.1 for crowd workers (the default), 0.15 for "
        "skilled annotators, 0.2 for experts",
    )
    parser.add_argument(
        "--scoring",
        choices=("accuracy", "rmse"),
        default="accuracy",
        help="whether equal answers agree (the default), or for ratings the nearer one wins",
    )
    flags.as_json(parser)
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def run(gold: str, models: list[str], **options: Any) -> Result:
    return aeae.judge(gold, flags.parse_recipes(models), **options)
