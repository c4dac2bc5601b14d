"""What `score`, `compare` and `report` share: results for the terminal, and their files."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from aeae.analysis import load
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Table, tables
from aeae.analysis.tables.items import write_items
from aeae.cli import flags
from aeae.corpora import locate
from aeae.formats import InputError
from aeae.system.output import check_output, replacing
from aeae.system.warnings import warnings_so_far

logger = logging.getLogger(__name__)


def score_and_show(args: Namespace, recipes: dict[str, list[str]], differences: bool) -> None:
    _check_outputs(args, recipes)
    card = Scorecard(load(args.gold, recipes, by=args.by, **flags.reading_options(args)))
    tell_notes(card)
    if args.items:
        write_items(card.evaluation, args.items)
    if args.plot:
        _write_plot(card, differences, args.plot)
    if not args.json:
        shown = tables(card, differences=differences, strata=args.strata)
        print_tables(card, shown + slice_tables(card, differences))
    elif differences:
        print_json(card.comparison.to_json())
    else:
        print_json(card.only_recipe.to_json() | {"scope": card.scope} | card.gold_to_json())


def _check_outputs(args: Namespace, recipes: dict[str, list[str]]) -> None:
    if args.plot and not args.by:
        raise InputError("--plot draws slices, so it needs --by FIELD.")
    if args.plot and args.plot.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"--plot writes a .png or a .pdf file, and not {args.plot}.")
    if outputs := [path for path in (args.items, args.plot) if path]:
        taken = [locate(args.gold), *flags.prediction_files(chain(*recipes.values()))]
        for at, output in enumerate(outputs):
            check_output(output, taken + outputs[:at])


def _write_plot(card: Scorecard, differences: bool, path: Path) -> None:
    from aeae.analysis.figures import style  # Matplotlib is slow to import
    from aeae.analysis.figures.slices import forest_plot

    caption, figure = forest_plot(card, list(card.evaluation.votes.fields), differences)
    style.stamp(figure, caption)
    with replacing(path, binary=True) as file:
        file.write(style.rendered(figure, path.suffix.lower()[1:]))


def print_json(result: dict[str, Any]) -> None:
    """With every warning that the command has printed."""
    print(json.dumps(result | {"warnings": warnings_so_far()}, indent=2, allow_nan=False))


def tell_notes(card: Scorecard) -> None:
    for note in card.notes:
        logger.info(f"{card.evaluation.name}: {note}")


def slice_tables(card: Scorecard, differences: bool = False) -> list[Table]:
    fields = card.evaluation.votes.fields
    return [one for field in fields for one in tables(card, differences=differences, by=field)]


def print_tables(card: Scorecard, shown: Iterable[Table]) -> None:
    print(card.summary, card.scope, sep="\n")
    for table in shown:
        print(f"\n{table.to_text()}")
