"""What `calibrate` and `ensemble` share: the flags to fit to a gold set, or to load a saved fit."""

from argparse import ArgumentParser

from aeae.cli import flags
from aeae.data.folds import FOLDS


def declare(parser: ArgumentParser, loaded: str) -> None:
    parser.add_argument(
        "--gold",
        action="append",
        help="votes or labels to fit to; each repeat is calibrated by itself",
    )
    parser.add_argument("--load", metavar="FILE", help=loaded)
    parser.add_argument("--folds", type=int, help=f"for cross-fitting (default: {FOLDS})")
    parser.add_argument("--save", metavar="FILE", help="save the fit to all the gold")
    flags.predictions_and_gold(parser)
