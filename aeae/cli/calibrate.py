"""Calibrate predictions: cross-fitted on a gold set, or with a saved calibrator."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import fitting, flags
from aeae.corpora import locate
from aeae.formats import InputError, write_predictions
from aeae.system.output import check_output

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED", help="a file, or P1,P2 with one a seed")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="one for each seed")
    parser.add_argument("--method", choices=("temperature", "dirichlet", "matrix"))
    fitting.declare(parser, "a saved calibrator, or one for each seed", required=True)


def run(args: Namespace) -> None:
    fitting.check(args)
    if args.load and args.method:
        raise InputError("--load takes no --method.")
    if args.gold and not args.method:
        raise InputError("Choose --method temperature, dirichlet or matrix.")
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
        fitting.calibrated([seed], args.method, loads[at % len(loads)] if loads else None, args)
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
