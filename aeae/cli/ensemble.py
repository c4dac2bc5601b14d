"""Average several prediction files' probabilities."""

import logging
from argparse import ArgumentParser, Namespace

from aeae.cli import flags
from aeae.formats import write_predictions
from aeae.formats.output import check_output

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", nargs="+", metavar="PRED")
    flags.output_file(parser)
    flags.predictions(parser)


def run(args: Namespace) -> None:
    from aeae.analysis import ensemble

    files = [file for listed in args.predictions for file in flags.comma_separated(listed)]
    check_output(args.output, flags.prediction_files(files))
    mean = ensemble(files, labels=args.labels, columns=args.columns, map=args.map)
    write_predictions(mean, args.output)
    logger.info(f"Wrote {len(mean):,} predictions to {args.output}")
