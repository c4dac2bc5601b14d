"""Changing the flags that AllenNLP's commands declare."""

from argparse import ArgumentParser
from typing import Any


def amend(parser: ArgumentParser, flag: str, **changes: Any) -> None:
    vars(parser._option_string_actions[flag]).update(changes)


def find_gpu_by_default(parser: ArgumentParser) -> None:
    text = "the GPU to use, or -1 for the CPU (default: the first GPU, if there is one)"
    amend(parser, "--cuda-device", default=None, help=text)
