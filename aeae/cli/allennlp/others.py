"""AllenNLP's commands that need only a small change, and those that are not offered."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import allennlp
import torch
from allennlp.commands import Subcommand, diff, print_results, test_install

import aeae
from aeae.cli.allennlp.flags import amend
from aeae.modeling.archives import archive_path, extracted_archive
from aeae.system.archives import WEIGHTS

_NOT_OFFERED = (
    "checklist",  # it needs a package and test suites that aeae does not install
    "push-to-hf",  # the hub's client has dropped what it calls; `aeae export` makes the folder
)
for name in _NOT_OFFERED:
    del Subcommand._registry[Subcommand][name]


@Subcommand.register("diff", exist_ok=True)
class Diff(diff.Diff):
    """AllenNLP's own takes no run's folder, and leaves each archive unpacked in its cache."""

    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.set_defaults(func=_diff)
        return subparser


def _diff(args: Namespace) -> None:
    with ExitStack() as stack:
        for name in ("checkpoint1", "checkpoint2"):
            source = getattr(args, name)
            if source.endswith(".tar.gz") or Path(source).is_dir():
                folder = stack.enter_context(extracted_archive(archive_path(source)))
                setattr(args, name, str(Path(folder, WEIGHTS)))
        diff._diff(args)


@Subcommand.register("print-results", exist_ok=True)
class PrintResults(print_results.PrintResults):
    """AllenNLP's own crashes without `--keys`."""

    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        keys = ["best_epoch", "best_validation_accuracy", "best_validation_loss"]
        text = f"the keys to print from each metrics file (default: {' '.join(keys)})"
        amend(subparser, "--keys", default=keys, help=text)
        return subparser


@Subcommand.register("test-install", exist_ok=True)
class TestInstall(test_install.TestInstall):
    """AllenNLP's own answers only in its log. To get this far, everything has been imported."""

    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        subparser.set_defaults(func=_print_versions)
        return subparser


def _print_versions(args: Namespace) -> None:
    for package in (aeae, allennlp, torch):
        print(package.__name__, package.__version__)
    print("GPUs:", torch.cuda.device_count())
