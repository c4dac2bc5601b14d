"""Calibrate predictions: cross-fitted on a gold set, or with a saved calibrator."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import flags
from aeae.corpora import locate
from aeae.data.folds import FOLDS
from aeae.formats import InputError, read_predictions, write_predictions
from aeae.formats.output import check_output

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED")
    flags.output_file(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--gold", action="append", help="votes or labels to fit to; may be repeated"
    )
    source.add_argument("--load", type=Path, metavar="FILE", help="a saved calibrator")
    parser.add_argument("--method", choices=("temperature", "dirichlet"))
    parser.add_argument(
        "--folds", type=int, default=FOLDS, help=f"for cross-fitting (default: {FOLDS})"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="save the fit to all the gold")
    flags.predictions_and_gold(parser)


def run(args: Namespace) -> None:
    from aeae.analysis import Calibrator, load
    from aeae.analysis.calibration.cross_fitting import cross_fit_each
    from aeae.analysis.calibration.fitting import fit_to_all

    if args.load and (args.method or args.save):
        raise InputError("--load takes neither --method nor --save.")
    if args.gold and not args.method:
        raise InputError("Choose --method temperature or --method dirichlet.")
    if args.save and len(args.gold) > 1:
        raise InputError("--save takes a single --gold.")
    inputs = flags.prediction_files([args.predictions])
    inputs += [args.load] if args.load else map(locate, args.gold)
    check_output(args.output, inputs)
    if args.save:
        check_output(args.save, inputs + flags.prediction_files([str(args.output)]))
    raw = read_predictions(args.predictions, args.labels, args.columns)
    if args.load:
        args.columns.check_all_seen()
        calibrated = Calibrator.load(args.load).apply(raw)
    else:
        golds = [load(gold, {"raw": raw}, **flags.reading_options(args)) for gold in args.gold]
        calibrated = cross_fit_each(raw, golds, args.method, args.folds)
        if args.save:
            fit_to_all(args.method, golds[0]).save(args.save)
    write_predictions(calibrated, args.output)
    logger.info(f"Wrote {len(calibrated):,} predictions to {args.output}")
