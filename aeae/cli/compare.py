"""Compare recipes on the same items. The first is the baseline."""

from argparse import ArgumentParser, Namespace

from aeae.cli import flags


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.recipes(parser)
    flags.results(parser)
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.cli.scoring import score_and_show

    score_and_show(args, flags.parse_recipes(args.recipes), differences=True)
