"""What `calibrate` and `ensemble` share: fitting to a gold set, or loading a saved fit."""

import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from aeae.cli import flags
from aeae.data.folds import FOLDS
from aeae.formats import InputError, Predictions

if TYPE_CHECKING:
    from aeae.analysis import Calibrator

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser, loaded: str, required: bool) -> None:
    source = parser.add_mutually_exclusive_group(required=required)
    source.add_argument(
        "--gold", action="append", help="votes or labels to fit to; may be repeated"
    )
    source.add_argument("--load", metavar="FILE", help=loaded)
    parser.add_argument("--folds", type=int, help=f"for cross-fitting (default: {FOLDS})")
    parser.add_argument("--save", metavar="FILE", help="save the fit to all the gold")
    flags.predictions_and_gold(parser)
    parser.set_defaults(allow_seen=True)  # nothing is scored yet


def check(args: Namespace) -> None:
    if not args.gold and (args.save or args.where or args.gold_map):
        raise InputError("--save, --where and --gold-map need --gold. --load takes none of them.")
    if args.save and len(args.gold) > 1:
        raise InputError("--save takes a single --gold.")


def calibrated(
    files: list[str], method: str, saved: str | None, args: Namespace
) -> tuple[Predictions, "Calibrator"]:
    """By the calibrator that is `saved`, or else cross-fitted by `method`."""
    from aeae.analysis import Calibrator, load
    from aeae.analysis.calibration.cross_fitting import cross_fit_each
    from aeae.analysis.calibration.fitting import as_recipes
    from aeae.analysis.calibration.members import read_members

    members = read_members(files, args.labels, args.columns, args.map)
    if saved is None:
        options = flags.reading_options(args)
        del options["map"]  # it is applied
        golds = [load(gold, as_recipes(members), **options) for gold in args.gold]
        return cross_fit_each(members, golds, method, FOLDS if args.folds is None else args.folds)
    args.columns.check_all_seen()
    calibrator = Calibrator.load(saved)
    if calibrator.method == "temperature":
        logger.info(f"{files[0]}: temperature {calibrator.temperature:.4g}, from {saved}.")
    return calibrator.apply(members), calibrator
