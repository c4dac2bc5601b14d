"""Calibrate predictions: cross-fitted on a gold set, or with a saved calibrator."""

from argparse import ArgumentParser
from typing import Any

import aeae
from aeae.cli import flags


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PRED", help="a file, or P1,P2 with one a seed")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="the file to write, or one for each seed",
    )
    parser.add_argument(
        "--method",
        choices=("temperature", "dirichlet", "matrix", "annotator"),
        help="what to fit to --gold; annotator predicts each person's own vote",
    )
    parser.add_argument(
        "--coverage",
        type=float,
        metavar="SHARE",
        help="also give each item a set of labels that holds a person's vote so often, as in 0.9",
    )
    flags.fitting(parser, "a saved calibrator, or one for each seed")


def run(predictions: str, output: str, load: str | None, save: str | None, **options: Any) -> None:
    seeds = flags.comma_separated(predictions)

    def one_each(files: str | None) -> list[str] | str | None:
        return files.split(",") if files and len(seeds) > 1 else files

    saved = load and flags.comma_separated(load)
    aeae.calibrate(seeds, output=one_each(output), load=saved, save=one_each(save), **options)
