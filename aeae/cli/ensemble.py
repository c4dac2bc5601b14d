"""Combine several prediction files: by their mean, or by a stack that is fitted to votes."""

from argparse import ArgumentParser, Namespace

from aeae.cli import fitting, flags


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "predictions", nargs="+", metavar="PRED", help="a file for each model, with the same ids"
    )
    flags.output_file(parser)
    fitting.declare(parser, "a saved stack")


def run(args: Namespace) -> None:
    from aeae.analysis import ensemble

    files = [file for listed in args.predictions for file in flags.comma_separated(listed)]
    keywords = {key: getattr(args, key) for key in ("output", "gold", "load", "folds", "save")}
    ensemble(files, **keywords, **flags.reading_options(args))
