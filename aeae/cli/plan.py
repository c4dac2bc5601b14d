"""From pilot predictions, say how precise a larger study would be. The first is the baseline."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from aeae.cli import flags
from aeae.formats import InputError

logger = logging.getLogger(__name__)

_METRICS = ["kl", "squared_error", "expected_accuracy", "confidence_gap"]


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.recipes(parser)
    for flag, what in {
        "seeds": "seeds a recipe",
        "items": "items",
        "votes": "votes an item",
    }.items():
        parser.add_argument(
            f"--{flag}", type=_numbers, default=[], metavar="N,N", help=f"numbers of {what} to try"
        )
    parser.add_argument(
        "--metric",
        action="append",
        metavar="KEY",
        help=f"may be repeated (default: {', '.join(_METRICS)})",
    )
    parser.add_argument("--json", action="store_true", help="print every number, as JSON")
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def _numbers(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and 0 < int(part) <= 10**9 and part[0] != "0" for part in parts):
        raise ArgumentTypeError(f"expected whole numbers from 1 up, as in 500,2000; found {text}")
    return list(map(int, parts))


def run(args: Namespace) -> None:
    from aeae.analysis import load
    from aeae.analysis.planning.plan import Plan, sizes_to_try
    from aeae.cli.scoring import print_json

    recipes = flags.parse_recipes(args.recipes)
    if len(recipes) < 2:
        raise InputError("A plan is for a difference, so it needs two or more recipes.")
    pilot = load(args.gold, recipes, **flags.reading_options(args))
    plan = Plan(
        pilot, sizes_to_try(pilot, args.seeds, args.items, args.votes), args.metric or _METRICS
    )
    for note in plan.notes:
        logger.info(note)
    if args.json:
        print_json(plan.to_json())
    else:
        print(*(table.to_text() for table in plan.tables()), sep="\n\n")
