"""The `aeae` command."""

import json
import logging
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

import aeae
from aeae.formats.fields import Columns
from aeae.system.console import show_messages
from aeae.system.exits import without_tracebacks
from aeae.system.extensions import include_packages
from aeae.system.results import Result
from aeae.system.warnings import gathering, logged_last

logger = logging.getLogger(__name__)

COMMANDS = (
    "init", "data", "predict", "score", "compare", "report", "plan", "calibrate", "ensemble",
    "audit", "aggregate", "judge", "prevalence", "select", "submission", "export", "run",
)  # fmt: skip


def parser_for(names: Sequence[str]) -> ArgumentParser:
    parser = ArgumentParser(prog="aeae", description=aeae.__doc__)
    parser.add_argument("--version", action="version", version=f"aeae {aeae.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        command = import_module(f"aeae.cli.{name}")
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.declare(subparser)
        subparser.add_argument(
            "--include-package",
            action="append",
            default=[],
            metavar="MODULE",
            help="import your own metrics and corpora; may be repeated",
        )
        subparser.set_defaults(command=name)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    named = [argv[0]] if argv and argv[0] in COMMANDS else COMMANDS  # import no more than needed
    options = vars(parser_for(named).parse_args(argv))
    name = options.pop("command")
    run = import_module(f"aeae.cli.{name}").run
    show_messages()
    for stream in (sys.stdout, sys.stderr):  # a name in any script prints in any locale
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with without_tracebacks(), gathering():
        include_packages(options["include_package"])
        if name != "run":  # a study passes them on to its workers
            del options["include_package"]
        if "columns" in options:
            options["columns"] = Columns(options["columns"])
        if "json" in options:
            as_json = options.pop("json")
            with logged_last():
                _print(run(**options), as_json)
        else:
            run(**options)


def _print(result: Result, as_json: bool) -> None:
    if not as_json:
        print(result.to_text(), flush=True)
        return
    numbers = result.to_json()
    for note in numbers.get("notes", ()):
        logger.info(note)
    print(json.dumps(numbers, indent=2, allow_nan=False), flush=True)
