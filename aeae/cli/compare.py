"""Compare recipes on the same items. The first is the baseline."""

from argparse import ArgumentParser, Namespace

from aeae.cli import flags, scoring


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.recipes(parser)
    scoring.declare(parser)


def run(args: Namespace) -> None:
    from aeae.analysis import compare

    recipes = flags.parse_recipes(args.recipes)
    scoring.show(lambda: compare(args.gold, recipes, **scoring.keywords(args)), args.json)
