"""Write an HTML report with tables, the six figures and an item browser."""

import logging
from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from aeae.cli import flags
from aeae.corpora import locate
from aeae.formats import Predictions, read_predictions
from aeae.formats.slices import NoSuchField

if TYPE_CHECKING:
    from aeae.analysis import Evaluation

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gold", action="append", required=True, help="a votes file or a corpus; may be repeated"
    )
    flags.recipes(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--note", action="append", default=[], help="a line for the page's top")
    flags.by(parser)
    flags.predictions_and_gold(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.report import write_report
    from aeae.analysis.scorecard import Scorecard
    from aeae.analysis.tables import tables
    from aeae.cli.scoring import print_tables, slice_tables

    files = flags.parse_recipes(args.recipes)
    recipes = {
        name: [read_predictions(file, args.labels, args.columns) for file in seeds]
        for name, seeds in files.items()
    }
    evaluations = [_loaded(gold, recipes, args.by, args) for gold in args.gold]
    for field in args.by:
        lacking = [
            gold
            for gold, one in zip(args.gold, evaluations, strict=True)
            if field not in one.votes.fields
        ]
        if len(lacking) == len(evaluations):
            raise NoSuchField(", ".join(lacking), field)
        if lacking:
            logger.warning(
                f"There is no field {field} in {', '.join(lacking)}, so no slices there."
            )
    inputs = [*map(locate, args.gold), *flags.prediction_files(chain(*files.values()))]
    cards = list(map(Scorecard, evaluations))
    page = write_report(cards, args.output, notes=args.note, inputs=inputs)
    for card in cards:
        accuracy, uncertainty, *_ = tables(card)
        print_tables(card, [accuracy, uncertainty, *slice_tables(card)])
        print()
    print(page)


def _loaded(
    gold: str, recipes: dict[str, list[Predictions]], by: list[str], args: Namespace
) -> "Evaluation":
    """With those of the fields that this gold set has."""
    from aeae.analysis import load

    try:
        return load(gold, recipes, by=by, **flags.reading_options(args))
    except NoSuchField as error:
        return _loaded(gold, recipes, [field for field in by if field != error.name], args)
