"""MkDocs' hook: the site has the repository's own paths, and its reference comes from the code."""

import re
from argparse import ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

from aeae.cli.main import COMMANDS, parser_for

ROOT = Path(__file__).resolve().parent.parent
PUBLISHED = ("*.md", "LICENSE", "CITATION.cff", "docs/*", "experiments/results/**/*.*")


def on_files(files: Files, config: Any) -> Files:
    """So a link that works in the repository works in the site."""
    paths = (path.relative_to(ROOT).as_posix() for kind in PUBLISHED for path in ROOT.glob(kind))
    ours = [File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files([*(file for file in files if file.src_dir != config.docs_dir), *ours])


def on_page_markdown(markdown: str, **_: Any) -> str:
    for mark, sections in {"<!-- commands -->": _commands, "<!-- names -->": _names}.items():
        if mark in markdown:
            markdown = markdown.replace(mark, "\n\n".join(sections(markdown)))
    return markdown


def _commands(_: str) -> Iterator[str]:
    for program in (parser_for(COMMANDS), _allennlp_parser()):
        yield f"## {program.prog}"
        [commands] = (own for own in program._actions if isinstance(own, _SubParsersAction))
        for name, command in commands.choices.items():
            yield f"### {program.prog} {name}"
            yield f"```text\n{_help(command)}```"


def _allennlp_parser() -> ArgumentParser:
    """AllenNLP makes its own only while it parses a command line."""
    import aeae.cli.allennlp.main  # noqa: F401

    # isort: split
    from allennlp.commands import ArgumentParserWithDefaults, Subcommand

    parser = ArgumentParserWithDefaults(prog="allennlp")
    commands = parser.add_subparsers()
    for name in sorted(Subcommand.list_available()):
        Subcommand.by_name(name)().add_subparser(commands)
    return parser


def _help(command: ArgumentParser) -> str:
    formatter = command.formatter_class
    command.formatter_class = lambda prog: formatter(prog, width=88)  # and not the terminal's
    return command.format_help()


def _names(page: str) -> Iterator[str]:
    """Each one in the page's own table."""
    yield "## Reference"
    for module, names in re.findall(r"^\| `(aeae[\w.]*)` \| (.*) \|$", page, re.MULTILINE):
        for name in re.findall(r"`(\w+)`", names):
            found = getattr(import_module(module), name)
            options = f"heading: {module}.{name}\n      toc_label: {name}"
            yield f"::: {found.__module__}.{found.__qualname__}\n    options:\n      {options}"
