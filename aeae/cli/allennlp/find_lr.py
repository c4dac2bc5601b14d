"""`allennlp find-lr`. AllenNLP's own would empty its folder on `--force`, whatever that held."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand
from allennlp.commands import find_learning_rate as stock

from aeae.cli.allennlp.flags import amend
from aeae.formats import InputError
from aeae.system.folders import check_kind
from aeae.system.output import replacing

_PLOT = "lr-losses.png"


@Subcommand.register("find-lr", exist_ok=True)
class FindLearningRate(stock.FindLearningRate):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        amend(subparser, "--force", help=f"replace an earlier {_PLOT}")
        subparser.set_defaults(func=run)
        return subparser


def run(args: Namespace) -> None:
    plot = Path(args.serialization_dir, _PLOT)
    check_kind(plot.parent, None)
    if plot.exists() and not args.force:
        raise InputError(f"{plot} exists. Add --force to replace it, or name another folder.")
    with tempfile.TemporaryDirectory(prefix="aeae-") as args.serialization_dir:
        stock.find_learning_rate_from_args(args)
        with replacing(plot, binary=True) as file:
            file.write(Path(args.serialization_dir, _PLOT).read_bytes())
    print(plot)
