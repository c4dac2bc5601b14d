"""Write a model as a folder that plain transformers loads."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import aeae
from aeae.cli import flags


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--calibrator", metavar="FILE", help="a saved temperature or matrix, to fold into the head"
    )


def run(**options: Any) -> None:
    print(aeae.export(**options))
