"""Combine several prediction files: by their mean, or by a stack that is fitted to votes."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import fitting, flags
from aeae.corpora import locate
from aeae.formats import InputError, write_predictions
from aeae.system.output import check_output

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", nargs="+", metavar="PRED")
    flags.output_file(parser)
    fitting.declare(parser, "a saved stack", required=False)


def run(args: Namespace) -> None:
    from aeae.analysis import ensemble

    fitting.check(args)
    if args.folds is not None and not args.gold:
        raise InputError("--folds needs --gold.")
    files = [file for listed in args.predictions for file in flags.comma_separated(listed)]
    taken = [*flags.prediction_files(files), *map(locate, args.gold or [])]
    check_output(args.output, [*taken, Path(args.load)] if args.load else taken)
    if args.save:
        check_output(Path(args.save), [*taken, *flags.prediction_files([str(args.output)])])
    if args.gold or args.load:
        combined, stack = fitting.calibrated(files, "stack", args.load, args)
        if args.save:
            stack.save(args.save)
    else:
        combined = ensemble(files, labels=args.labels, columns=args.columns, map=args.map)
    write_predictions(combined, args.output)
    logger.info(f"Wrote {len(combined):,} predictions to {args.output}")
