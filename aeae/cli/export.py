"""Write a model as a folder that plain transformers loads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import flags
from aeae.console import show_messages


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("folder", type=Path, metavar="DIR")


def run(args: Namespace) -> None:
    from aeae.predictors import load_predictor
    from aeae.predictors.export import export

    show_messages()
    export(load_predictor(args.model, args.labels, cuda_device=-1), args.folder)
    print(args.folder)
