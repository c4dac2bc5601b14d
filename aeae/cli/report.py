"""Write an HTML report with tables, the six figures and an item browser."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from aeae.cli import flags, scoring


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
    parser.add_argument("--json", action="store_true", help="print every number, as JSON")
    flags.by(parser)
    flags.predictions_and_gold(parser)
    flags.multi_label(parser)
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.report import report

    verb = partial(
        report,
        flags.parse_recipes(args.recipes),
        gold=list(map(flags.parse_gold, args.gold)),
        output=args.output,
        note=args.note,
        findings=args.findings,
        by=args.by,
        **flags.reading_options(args),
    )
    scoring.show(verb, args.json)
