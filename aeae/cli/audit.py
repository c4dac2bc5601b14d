"""Describe sets of votes: how much people disagree, where, and which votes may be mistakes."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import flags
from aeae.corpora import locate
from aeae.system.errors import InputError, listed
from aeae.system.folders import AUDIT, check_kind

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", nargs="+", metavar="[NAME=]GOLD", help="a votes file or a corpus")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--pred",
        action="append",
        default=[],
        metavar="P1,P2",
        help="models' predictions, to help rank the votes; may be repeated",
    )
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
        help="compare at N votes an item (default: the most that all sets allow)",
    )
    parser.add_argument("--json", action="store_true", help="print every number, as JSON")
    flags.by(parser)
    flags.predictions(parser)
    flags.gold(parser)
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.audit import audit, tables, write_audit
    from aeae.cli.scoring import print_json

    check_kind(args.output, AUDIT)
    folder, *more = args.folders or [None]
    if more:
        raise InputError("An audit takes one --run. Give other runs' predictions with --pred.")
    golds = list(map(flags.parse_gold, args.gold))
    files = [file for given in args.pred for file in flags.comma_separated(given)]
    keys = ("equal_votes", "by", "labels", "gold_labels", "columns", "where", "map", "gold_map")
    found = audit(
        golds,
        files or None,
        folder,
        allow_seen=args.allow_seen,
        **{key: vars(args)[key] for key in keys},
    )
    inputs = [*(locate(gold) for _, gold in golds), *flags.prediction_files(files)]
    page = write_audit(found, args.output, inputs)
    for one in found.sets.values():
        votes = (f"{label} {count:,}" for label, count in one.votes_by_label.items())
        logger.info(f"{one.name}: the votes are {listed(votes, 20)}.")
        for note in one.notes:
            logger.info(f"{one.name}: {note}")
    if args.json:
        print_json(found.to_json())
        logger.info(f"Wrote {page}")
        return
    slices = [table for one in found.sets.values() for table in tables.of_slices(one)]
    texts = [table.to_text() for table in tables.of_agreement(found) + slices]
    print(*texts, *filter(None, [found.stamp]), page, sep="\n\n")
