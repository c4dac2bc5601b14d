"""Compare recipes on the same items. The first is the baseline."""

from argparse import ArgumentParser, Namespace

from aeae.cli import flags


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="a votes file or a corpus")
    flags.recipes(parser)
    parser.add_argument("--json", action="store_true", help="print every number, as JSON")
    parser.add_argument("--strata", action="store_true", help="print the stratified tables")
    flags.predictions_and_gold(parser)


def run(args: Namespace) -> None:
    from aeae.analysis import load
    from aeae.analysis.scorecard import Scorecard
    from aeae.analysis.tables import tables
    from aeae.cli.printing import print_json, print_tables

    recipes = flags.parse_recipes(args.recipes)
    card = Scorecard(load(args.gold, recipes, **flags.reading_options(args)))
    if args.json:
        print_json(card.comparison.to_json())
    else:
        print_tables(card, tables(card, differences=True, strata=args.strata))
