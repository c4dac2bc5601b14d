"""Describe sets of votes: how much people disagree, where, and which votes may be mistakes."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from aeae.cli import flags, scoring
from aeae.system.errors import InputError


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", nargs="+", metavar="[NAME=]GOLD", help="a votes file or a corpus")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write the page there")
    flags.helping_predictions(parser, "to help rank the votes")
    parser.add_argument(
        "--run",
        action="append",
        dest="folders",
        metavar="DIR",
        help="a run that recorded its training dynamics",
    )
    parser.add_argument(
        "--equal-votes",
        type=int,
        metavar="N",
        help="compare at N votes an item (default: the most that nearly all items have)",
    )
    parser.add_argument("--json", action="store_true", help="print every number, as JSON")
    flags.by(parser)
    flags.predictions(parser)
    flags.gold(parser)
    flags.multi_label(parser, "if an answer holds several labels")
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.audit import audit

    folder, *more = args.folders or [None]
    if more:
        raise InputError("An audit takes one --run. Give other runs' predictions with --pred.")
    verb = partial(
        audit,
        list(map(flags.parse_gold, args.gold)),
        args.pred,
        folder,
        output=args.output,
        equal_votes=args.equal_votes,
        by=args.by,
        **flags.reading_options(args),
    )
    scoring.show(verb, args.json)
