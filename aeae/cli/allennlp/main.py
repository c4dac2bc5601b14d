"""The `allennlp` command. Importing this module loads AllenNLP and registers our parts."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

import aeae.predictors
import aeae.training  # noqa: F401

# isort: split
import allennlp.commands
from allennlp.commands import Subcommand
from allennlp.common.checks import ConfigurationError

from aeae.cli.allennlp import evaluate, find_lr, others, predict, train
from aeae.system.console import show_messages
from aeae.system.exits import without_tracebacks
from aeae.system.extensions import include_packages


def _replace(
    name: str,
    run: Callable[[Namespace], None] | None = None,
    declare: Callable[[ArgumentParser], None] | None = None,
) -> None:
    """Have AllenNLP's command `run` our function, and let `declare` change its flags."""
    stock: Any = Subcommand.by_name(name)

    @Subcommand.register(name, exist_ok=True)
    class Replacement(stock):
        def add_subparser(self, commands: Any) -> ArgumentParser:
            parser = super().add_subparser(commands)
            if declare:
                declare(parser)
            if run:
                parser.set_defaults(func=run)
            return parser


_replace("build-vocab", others.build_vocab)
_replace("count-instances", others.count_instances)
_replace("diff", others.diff)
_replace("evaluate", evaluate.run, evaluate.declare)
_replace("find-lr", find_lr.run, find_lr.declare)
_replace("predict", predict.run, predict.declare)
_replace("print-results", declare=others.declare_default_keys)
_replace("test-install", others.print_versions)
_replace("train", train.run, train.declare)

_NOT_OFFERED = (
    "checklist",  # it needs a package and test suites that aeae does not install
    "push-to-hf",  # the hub's client has dropped what it calls; `aeae export` makes the folder
)
for _name in _NOT_OFFERED:
    del Subcommand._registry[Subcommand][_name]


def main() -> None:
    show_messages()
    logging.getLogger().addHandler(logging.NullHandler())  # AllenNLP's log belongs in out.log
    with without_tracebacks(ConfigurationError, to_go_on="the same command with --recover"):
        include_packages(_packages())  # AllenNLP's own import of them ends in a traceback
        allennlp.commands.main(prog="allennlp")


def _packages() -> list[str]:
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--include-package", action="append", default=[])
    return parser.parse_known_args()[0].include_package
