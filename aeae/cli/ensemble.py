"""Combine several prediction files: by their mean, or by a stack that is fitted to votes."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "predictions", nargs="+", metavar="PRED", help="a file for each model, with the same ids"
    )
    flags.output_file(parser)
    flags.fitting(parser, "a saved stack")


def run(predictions: list[str], **options: Any) -> None:
    files = [file for listed in predictions for file in flags.comma_separated(listed)]
    aeae.ensemble(files, **options)
