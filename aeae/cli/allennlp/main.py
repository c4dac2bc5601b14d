"""The `allennlp` command. Importing this module loads AllenNLP and registers our parts."""

import logging
from argparse import ArgumentParser

import aeae.predictors
import aeae.training  # noqa: F401

# isort: split
import allennlp.commands
from allennlp.common.checks import ConfigurationError

from aeae.cli.allennlp import (  # noqa: F401
    build_vocab,
    count_instances,
    evaluate,
    find_lr,
    others,
    predict,
    train,
)
from aeae.system.console import show_messages
from aeae.system.exits import without_tracebacks
from aeae.system.extensions import include_packages


def main() -> None:
    show_messages()
    logging.getLogger().addHandler(logging.NullHandler())  # AllenNLP's log belongs in out.log
    with (
        without_tracebacks(ConfigurationError, to_go_on="the same command with --recover"),
    ):
        include_packages(_packages())  # AllenNLP's own import of them ends in a traceback
        allennlp.commands.main(prog="allennlp")


def _packages() -> list[str]:
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--include-package", action="append", default=[])
    return parser.parse_known_args()[0].include_package
