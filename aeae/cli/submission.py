"""Write predictions in the ChaosNLI scoreboard's format."""

import logging
from argparse import ArgumentParser, Namespace

from aeae.cli import flags
from aeae.corpora.provenance import official_name
from aeae.formats import Predictions, read_predictions
from aeae.formats.matching import is_made_from
from aeae.formats.names import named_after
from aeae.formats.output import check_output
from aeae.formats.predictions import write_scoreboard
from aeae.formats.warnings import warn

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED")
    flags.output_file(parser)
    parser.add_argument("--name", help="the model's name (default: that of PRED)")
    flags.predictions(parser)


def run(args: Namespace) -> None:
    check_output(args.output, flags.prediction_files([args.predictions]))
    predictions = read_predictions(args.predictions, args.labels, args.columns, map=args.map)
    args.columns.check_all_seen()
    _warn_if_fitted(predictions)
    name = args.name or named_after(args.predictions)
    write_scoreboard(predictions, args.output, name)
    logger.info(f"Wrote {len(predictions):,} predictions to {args.output}")


def _warn_if_fitted(predictions: Predictions) -> None:
    """The scoreboard's format has no place to say so."""
    from aeae.analysis.loading.seen import sets_seen

    seen = [sha256 for sha256, _ in sets_seen(predictions.meta) if isinstance(sha256, str)]
    if any(is_made_from(predictions, one) or "chaos" in (official_name(one) or "") for one in seen):
        warn(
            f"{predictions.source} was fitted to the votes of ChaosNLI or of the file that it "
            "predicts, so it does not compare with the scoreboard's models."
        )
