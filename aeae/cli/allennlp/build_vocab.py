"""`allennlp build-vocab`. AllenNLP's own ignores `--overrides`, and finds no labels in votes."""

import tarfile
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand
from allennlp.commands import build_vocab as stock
from allennlp.training.util import make_vocab_from_params

from aeae.formats import InputError
from aeae.system.output import check_output, replacing
from aeae.training.config import read_config


@Subcommand.register("build-vocab", exist_ok=True)
class BuildVocab(stock.BuildVocab):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.set_defaults(func=run)
        return subparser


def run(args: Namespace) -> None:
    output = Path(args.output_path)
    check_output(output, [args.param_path])
    if not output.name.endswith(".tar.gz"):
        raise InputError(f"Expected an output that ends with .tar.gz; found {output}.")
    if output.exists() and not args.force:
        raise InputError(f"{output} exists. Add --force to replace it.")
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        make_vocab_from_params(read_config(args.param_path, args.overrides), scratch)
        with replacing(output, binary=True) as file, tarfile.open(output, "w:gz", file) as archive:
            for namespace in sorted(Path(scratch, "vocabulary").glob("*.txt")):
                archive.add(namespace, namespace.name)
    print(output)
