"""AllenNLP's commands that need only a small change."""

import tarfile
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

import allennlp
import torch
from allennlp.commands.diff import _diff as stock_diff
from allennlp.training.util import data_loaders_from_params, make_vocab_from_params

import aeae
from aeae.cli.allennlp.flags import amend
from aeae.formats import InputError
from aeae.modeling.archives import archive_path, extracted_archive
from aeae.system.archives import WEIGHTS
from aeae.system.output import check_output, replacing
from aeae.training.config import read_config
from aeae.training.loader import PairLoader


def build_vocab(args: Namespace) -> None:
    """AllenNLP's own ignores `--overrides`, and finds no labels in votes."""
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


def count_instances(args: Namespace) -> None:
    """AllenNLP's own ignores `--overrides`, and knows of no rounds."""
    params = read_config(args.param_path, args.overrides)
    loader = data_loaders_from_params(params, validation=False, test=False).get("train")
    if loader is None:
        raise InputError(f"{args.param_path} has no train_data_path.")
    if isinstance(loader, PairLoader):
        size = len(loader.mix.examples)
        print(f"The training data has {size} instances. A round trains on {loader.round_size}.")
    else:
        print(f"The training data has {sum(1 for _ in loader.iter_instances())} instances.")


def diff(args: Namespace) -> None:
    """AllenNLP's own takes no run's folder, and leaves each archive unpacked in its cache."""
    with ExitStack() as stack:
        for name in ("checkpoint1", "checkpoint2"):
            source = getattr(args, name)
            if source.endswith(".tar.gz") or Path(source).is_dir():
                folder = stack.enter_context(extracted_archive(archive_path(source)))
                setattr(args, name, str(Path(folder, WEIGHTS)))
        stock_diff(args)


def declare_default_keys(parser: ArgumentParser) -> None:
    """AllenNLP's `print-results` crashes without `--keys`."""
    keys = ["best_epoch", "best_validation_accuracy", "best_validation_loss"]
    text = f"the keys to print from each metrics file (default: {' '.join(keys)})"
    amend(parser, "--keys", default=keys, help=text)


def print_versions(args: Namespace) -> None:
    """AllenNLP's `test-install` answers only in its log. By now, everything has been imported."""
    for package in (aeae, allennlp, torch):
        print(package.__name__, package.__version__)
    print("GPUs:", torch.cuda.device_count())
