from pathlib import Path

import pytest

from aeae.cli.main import COMMANDS
from tests.commands import aeae
from tests.files import ROOT, write


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f"usage: aeae {command}" in aeae(command, "--help").ok().out
    assert command in aeae("--help").out


def test_init_copies_the_starter_files_and_keeps_the_users():
    own = write("study/training_config/all.jsonnet", "mine")
    assert "Kept your" in aeae("init", "study").ok().err
    assert own.read_text() == "mine"
    for name in (
        "training_config/recipe.libsonnet",
        "experiments/study.libsonnet",
        "analysis/1-paper-figures.ipynb",
    ):
        assert Path("study", name).read_bytes() == (ROOT / name).read_bytes()
