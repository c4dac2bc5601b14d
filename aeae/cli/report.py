"""Write an HTML report with tables, the six figures and an item browser."""

from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

from aeae.cli import flags
from aeae.corpora import locate
from aeae.formats import read_predictions


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gold", action="append", required=True, help="a votes file or a corpus; may be repeated"
    )
    flags.recipes(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--note", action="append", default=[], help="a line for the page's top")
    flags.predictions_and_gold(parser)


def run(args: Namespace) -> None:
    from aeae.analysis import load
    from aeae.analysis.report import write_report
    from aeae.analysis.scorecard import Scorecard
    from aeae.analysis.tables import tables
    from aeae.cli.printing import print_tables

    files = flags.parse_recipes(args.recipes)
    recipes = {
        name: [read_predictions(file, args.labels, args.columns) for file in seeds]
        for name, seeds in files.items()
    }
    evaluations = [load(gold, recipes, **flags.reading_options(args)) for gold in args.gold]
    inputs = [*map(locate, args.gold), *flags.prediction_files(chain(*files.values()))]
    cards = list(map(Scorecard, evaluations))
    page = write_report(cards, args.output, notes=args.note, inputs=inputs)
    for card in cards:
        accuracy, uncertainty, *_ = tables(card)
        print_tables(card, [accuracy, uncertainty])
        print()
    print(page)
