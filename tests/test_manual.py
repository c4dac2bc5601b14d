"""The manual stays short, and its reference whole."""

import re
from argparse import _SubParsersAction

import aeae
from aeae.cli.main import COMMANDS, parser_for
from tests.files import ROOT


def test_the_manual_has_at_most_25000_words():
    assert sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md")) <= 25_000


def test_the_table_of_public_names_has_every_verb():
    [row] = re.findall(r"^\| `aeae` \| (.*)", (ROOT / "docs/python.md").read_text(), re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", row)) == sorted(aeae.__all__)


def test_every_argument_of_every_command_is_explained():
    [commands] = (own for own in parser_for(COMMANDS)._actions if type(own) is _SubParsersAction)
    each = ((name, own) for name, command in commands.choices.items() for own in command._actions)
    assert [(name, own.dest) for name, own in each if not own.help] == []
