"""Calibrate predictions: cross-fitted on a gold set, or with a saved calibrator."""

from argparse import ArgumentParser, Namespace

from aeae.cli import fitting, flags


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
    fitting.declare(parser, "a saved calibrator, or one for each seed")


def run(args: Namespace) -> None:
    from aeae.analysis import calibrate

    seeds = flags.comma_separated(args.predictions)

    def one_each(files: str | None) -> list[str] | str | None:
        return files.split(",") if files and len(seeds) > 1 else files

    calibrate(
        seeds,
        output=one_each(args.output),
        method=args.method,
        gold=args.gold,
        load=args.load and flags.comma_separated(args.load),
        folds=args.folds,
        coverage=args.coverage,
        save=one_each(args.save),
        **flags.reading_options(args),
    )
