"""Score predictions against votes, with intervals and reference rows."""

from argparse import ArgumentParser, Namespace

from aeae.cli import flags, scoring


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    parser.add_argument("predictions", metavar="PRED", help="a file, or P1,P2 for several seeds")
    scoring.declare(parser)


def run(args: Namespace) -> None:
    from aeae.analysis import score

    recipes = flags.parse_recipes([args.predictions])
    scoring.show(lambda: score(args.gold, recipes, **scoring.keywords(args)), args.json)
