"""Write an HTML report with tables, the six figures and an item browser."""

from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from aeae.cli import flags
from aeae.corpora import locate
from aeae.formats import InputError, Predictions, read_predictions
from aeae.formats.slices import NoSuchField, check_found
from aeae.system.folders import REPORT, check_kind

if TYPE_CHECKING:
    from aeae.analysis import Evaluation


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gold",
        action="append",
        required=True,
        metavar="[NAME=]GOLD",
        help="a votes file or a corpus, with your name for it if you like; may be repeated",
    )
    flags.recipes(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--note", action="append", default=[], help="a line for the page's top")
    parser.add_argument(
        "--findings",
        action="store_true",
        help="judge the paper's findings, on the recipes classical, adversarial and all",
    )
    flags.by(parser)
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.report import findings, write_report
    from aeae.analysis.report.contents import named_apart
    from aeae.analysis.scorecard import Scorecard
    from aeae.analysis.tables import tables
    from aeae.cli.scoring import print_tables, slice_tables, tell_notes

    check_kind(args.output, REPORT)
    files = flags.parse_recipes(args.recipes)
    if args.findings and not {"classical", "adversarial"} <= files.keys():
        raise InputError(
            "--findings needs recipes named classical and adversarial, as in "
            "classical=c0.jsonl,c1.jsonl adversarial=a0.jsonl,a1.jsonl. Finding 5 needs `all` too."
        )
    recipes = {
        name: [read_predictions(file, args.labels, args.columns) for file in seeds]
        for name, seeds in files.items()
    }
    golds = list(map(flags.parse_gold, args.gold))
    evaluations = [_loaded(gold, name, recipes, args.by, args) for name, gold in golds]
    pairs = zip(golds, evaluations, strict=True)
    check_found(args.by, [(gold, one.votes.fields) for (_, gold), one in pairs])
    inputs = [*(locate(gold) for _, gold in golds), *flags.prediction_files(chain(*files.values()))]
    cards = list(named_apart(list(map(Scorecard, evaluations))).values())
    sections = [findings.section(cards, files)] if args.findings else []
    page = write_report(cards, args.output, notes=args.note, inputs=inputs, sections=sections)
    for card in cards:
        tell_notes(card)
        accuracy, uncertainty, *_ = tables(card)
        print_tables(card, [accuracy, uncertainty, *slice_tables(card)])
        print()
    for section in sections:
        print(section.tables[0].to_text(), end="\n\n")
    print(page)


def _loaded(
    gold: str,
    name: str | None,
    recipes: dict[str, list[Predictions]],
    by: list[str],
    args: Namespace,
) -> "Evaluation":
    """With those of the fields that this gold set has."""
    from aeae.analysis import load

    try:
        return load(gold, recipes, by=by, name=name, **flags.reading_options(args))
    except NoSuchField as error:
        return _loaded(gold, name, recipes, [field for field in by if field != error.name], args)
