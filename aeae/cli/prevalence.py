"""Estimate each label's share of a whole corpus, from predictions and a labelled sample."""

from argparse import ArgumentParser, Namespace
from functools import partial

from aeae.cli import flags, scoring


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("gold", metavar="GOLD", help="votes on a random sample of the corpus")
    parser.add_argument("predictions", metavar="PRED", help="labels or predictions on all of it")
    parser.add_argument("--json", action="store_true", help="print every number, as JSON")
    flags.by(parser)
    flags.predictions_and_gold(parser)
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.decisions.prevalences import prevalence

    options = flags.reading_options(args)
    scoring.show(partial(prevalence, args.gold, args.predictions, by=args.by, **options), args.json)
