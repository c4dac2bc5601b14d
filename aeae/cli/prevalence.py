"""Estimate each label's share of a whole corpus, from predictions and a labelled sample."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags
from aeae.system.results import Result


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="votes on a random sample of the corpus")
    parser.add_argument("predictions", metavar="PRED", help="labels or predictions on all of it")
    flags.as_json(parser)
    flags.by(parser)
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def run(**options: Any) -> Result:
    return aeae.prevalence(**options)
