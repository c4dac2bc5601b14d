"""The `aeae` command."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

import aeae
from aeae.console import show_messages
from aeae.exits import without_tracebacks
from aeae.formats.columns import Columns

COMMANDS = (
    "init", "data", "predict", "score", "compare", "report", "calibrate", "ensemble",
    "submission", "export", "run",
)  # fmt: skip


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = ArgumentParser(prog="aeae", description=aeae.__doc__)
    parser.add_argument("--version", action="version", version=f"aeae {aeae.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in (
        argv[:1] if argv and argv[0] in COMMANDS else COMMANDS
    ):  # import no more than needed
        command = import_module(f"aeae.cli.{name}")
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.declare(subparser)
        subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    show_messages()
    for stream in (sys.stdout, sys.stderr):  # a name in any script prints in any locale
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    with without_tracebacks():
        if "columns" in args:
            args.columns = Columns(args.columns)
        args.run(args)
