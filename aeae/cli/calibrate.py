"""Calibrate predictions: cross-fitted on a gold set, or with a saved calibrator."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from aeae.cli import flags
from aeae.corpora import locate
from aeae.data.folds import FOLDS
from aeae.formats import InputError, Predictions, read_predictions, write_predictions
from aeae.formats.output import check_output

if TYPE_CHECKING:
    from aeae.analysis import Calibrator

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED", help="a file, or P1,P2 with one a seed")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="one for each seed")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--gold", action="append", help="votes or labels to fit to; may be repeated"
    )
    source.add_argument("--load", metavar="FILE", help="a saved calibrator, or one for each seed")
    parser.add_argument("--method", choices=("temperature", "dirichlet"))
    parser.add_argument(
        "--folds", type=int, default=FOLDS, help=f"for cross-fitting (default: {FOLDS})"
    )
    parser.add_argument("--save", metavar="FILE", help="save the fit to all the gold")
    flags.predictions_and_gold(parser)


def run(args: Namespace) -> None:
    if args.load and (args.method or args.save or args.where or args.gold_map):
        raise InputError("--load takes none of --method, --save, --where and --gold-map.")
    if args.gold and not args.method:
        raise InputError("Choose --method temperature or --method dirichlet.")
    if args.save and len(args.gold) > 1:
        raise InputError("--save takes a single --gold.")
    seeds = flags.comma_separated(args.predictions)
    outputs = _one_each(args.output, seeds, "-o")
    saves = _one_each(args.save, seeds, "--save") if args.save else []
    loads = flags.comma_separated(args.load) if args.load else []
    if len(loads) not in (0, 1, len(seeds)):
        raise InputError(f"--load takes one calibrator, or one for each seed; found {args.load}.")
    taken = [*flags.prediction_files(seeds), *map(Path, loads), *map(locate, args.gold or [])]
    for output in outputs + saves:
        check_output(output, taken)
        taken += flags.prediction_files([str(output)])

    # Nothing is written until every seed is calibrated.
    results = [
        _calibrated(seed, loads[at % len(loads)] if loads else None, args)
        for at, seed in enumerate(seeds)
    ]
    for save, (_, calibrator) in zip(saves, results, strict=False):
        calibrator.save(save)
    for output, (calibrated, _) in zip(outputs, results, strict=True):
        write_predictions(calibrated, output)
        logger.info(f"Wrote {len(calibrated):,} predictions to {output}")


def _one_each(files: str, seeds: list[str], flag: str) -> list[Path]:
    names = [files] if len(seeds) == 1 else files.split(",")
    if len(names) != len(seeds):
        raise InputError(
            f"Each of the {len(seeds)} seeds is calibrated by itself, so {flag} takes as many "
            f"files, joined by commas; found {files}."
        )
    return list(map(Path, names))


def _calibrated(seed: str, saved: str | None, args: Namespace) -> tuple[Predictions, "Calibrator"]:
    from aeae.analysis import Calibrator, load
    from aeae.analysis.calibration.cross_fitting import cross_fit_each

    raw = read_predictions(seed, args.labels, args.columns, map=args.map)
    if saved is None:
        options = flags.reading_options(args)
        del options["map"]  # it is applied
        golds = [load(gold, {"raw": raw}, **options) for gold in args.gold]
        return cross_fit_each(raw, golds, args.method, args.folds)
    args.columns.check_all_seen()
    calibrator = Calibrator.load(saved)
    if calibrator.method == "temperature":
        logger.info(f"{seed}: temperature {calibrator.temperature:.4g}, from {saved}.")
    return calibrator.apply(raw), calibrator
