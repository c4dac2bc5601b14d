"""`allennlp count-instances`. AllenNLP's own ignores `--overrides`, and knows of no rounds."""

from argparse import ArgumentParser, Namespace
from typing import Any

from allennlp.commands import Subcommand
from allennlp.commands import count_instances as stock
from allennlp.training.util import data_loaders_from_params

from aeae.formats import InputError
from aeae.training.config import read_config
from aeae.training.loader import PairLoader


@Subcommand.register("count-instances", exist_ok=True)
class CountInstances(stock.CountInstances):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.set_defaults(func=run)
        return subparser


def run(args: Namespace) -> None:
    params = read_config(args.param_path, args.overrides)
    loader = data_loaders_from_params(params, validation=False, test=False).get("train")
    if loader is None:
        raise InputError(f"{args.param_path} has no train_data_path.")
    if isinstance(loader, PairLoader):
        size = len(loader.mix.examples)
        print(f"The training data has {size} instances. A round trains on {loader.round_size}.")
    else:
        print(f"The training data has {sum(1 for _ in loader.iter_instances())} instances.")
