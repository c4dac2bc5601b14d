"""Write a model as a folder that plain transformers loads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import flags
from aeae.console import show_messages


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("folder", type=Path, metavar="DIR")


def run(args: Namespace) -> None:
    from aeae.archives.export import export
    from aeae.predictors import load_predictor

    show_messages()
    predictor = load_predictor(args.model, args.labels, cuda_device=-1)
    export(predictor.model, predictor.tokenizer, args.folder)
    print(args.folder)
