"""The `allennlp` command. Importing this module loads AllenNLP and registers our parts."""

import logging

import aeae.predictors
import aeae.training  # noqa: F401

# isort: split
import allennlp.commands
from allennlp.common.checks import ConfigurationError

from aeae.cli.allennlp import evaluate, predict, train  # noqa: F401
from aeae.console import show_messages
from aeae.exits import without_tracebacks


def main() -> None:
    show_messages()
    logging.getLogger().addHandler(logging.NullHandler())  # AllenNLP's log belongs in out.log
    with without_tracebacks(ConfigurationError, to_go_on="the same command with --recover"):
        allennlp.commands.main(prog="allennlp")
