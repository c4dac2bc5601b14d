"""The real commands, run in this process to save the seconds that importing torch takes."""

import json
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.files import ROOT

MISSING = "this machine lacks "
SMALL = {
    "data_loader.examples_per_round": 32,
    "trainer.num_epochs": 2,
    "trainer.optimizer.lr": 3e-3,
}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def ok(self):
        assert self.status == 0, self.err
        return self

    def json(self):
        return json.loads(self.ok().out, parse_constant=pytest.fail)

    def refused(self, *phrases):
        assert self.status == 2, self.err
        message = self.err.partition("Error: ")[2]
        for phrase in phrases:
            assert str(phrase) in message, self.err
        return self


def _run(main, arguments):
    out, err, status = StringIO(), StringIO(), 0
    argv = ["program", *map(str, arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as ended:
            status = ended.code
    return Outcome(status, out.getvalue(), err.getvalue())


def aeae(*arguments):
    from aeae.cli.main import main

    return _run(main, arguments)


def allennlp(*arguments):
    from aeae.cli.allennlp.main import main

    return _run(main, arguments)


def score(gold, predictions, *flags):
    """The mean of each metric that does not depend on the labels' order."""
    metrics = aeae("score", gold, predictions, "--json", *flags).json()["metrics"]
    return {key: value["mean"] for key, value in metrics.items() if key != "wasserstein"}


def config(name):
    return ROOT / "training_config" / f"{name}.jsonnet"


def training(folder, overrides=None, *flags, name="adversarial"):
    """The arguments of a run of two rounds of four updates."""
    return [
        "train",
        config(name),
        "-s",
        folder,
        "-o",
        json.dumps(SMALL | (overrides or {})),
        *flags,
    ]


def train(*arguments, **options):
    return allennlp(*training(*arguments, **options))


def program(name):
    return Path(sys.executable).with_name(name)


def needs(what):
    """Skip the test. With --needing-programs that is a failure."""
    pytest.skip(f"{MISSING}{what}")


def installed(*names):
    """The path of the first of these programs that is there."""
    return next(filter(None, map(shutil.which, names)), None) or needs(f"{names[0]} on the path")
