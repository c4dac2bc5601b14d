"""Write predictions in the ChaosNLI scoreboard's format."""

import logging
from argparse import ArgumentParser, Namespace

from aeae.cli import flags
from aeae.formats import read_predictions
from aeae.formats.predictions import check_scoreboard_labels, write_scoreboard
from aeae.system.names import named_after
from aeae.system.output import check_output

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED")
    flags.output_file(parser)
    parser.add_argument("--name", help="the model's name (default: that of PRED)")
    flags.predictions(parser)
    parser.add_argument(
        "--allow-missing", action="store_true", help="write a part of a ChaosNLI set"
    )
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.submission import check_submission

    check_output(args.output, flags.prediction_files([args.predictions]))
    predictions = read_predictions(args.predictions, args.labels, args.columns, map=args.map)
    args.columns.check_all_seen()
    check_scoreboard_labels(predictions)
    check_submission(predictions, args.allow_missing, args.allow_seen)
    name = args.name or named_after(args.predictions)
    write_scoreboard(predictions, args.output, name)
    logger.info(f"Wrote {len(predictions):,} predictions to {args.output}")
