"""A command that a signal ends leaves nothing behind, and spoils nothing."""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from tests.commands import aeae, allennlp
from tests.files import write


def _child(command, arguments, folder, environment, number, moment):
    os.chdir(folder)
    os.environ.update(environment)
    tempfile.tempdir = str(folder / "scratch")
    signal.signal(number, signal.SIG_DFL)
    waiting = [number]

    def signal_in_time(event, details):
        if event == moment[0] and moment[1] in str(details[0]) and waiting:
            signal.raise_signal(waiting.pop())

    sys.addaudithook(signal_in_time)
    sys.exit(command(*arguments).status)


@pytest.mark.parametrize(
    ("command", "flag", "number", "moment"),
    [
        ("predict", None, signal.SIGTERM, ("os.rename", ".partial")),
        ("predict", "--output-file", signal.SIGHUP, ("open", "weights.th")),
        ("evaluate", "--predictions-output-file", signal.SIGTERM, ("os.rename", ".partial")),
    ],
)
def test_a_signal_leaves_the_earlier_output_and_no_other_file(
    command, flag, number, moment, trained
):
    output = write("out/rows.jsonl", "earlier")
    Path("scratch").mkdir()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["aeae.cli.allennlp.main", "tests.training.probes"])
    arguments = [command, trained, "chaos-snli", flag or "-o", output]
    given = (allennlp if flag else aeae, arguments, Path.cwd(), dict(os.environ), number, moment)
    process = context.Process(target=_child, args=given)
    process.start()
    process.join()
    assert [*Path("out").iterdir(), *Path("scratch").glob("aeae-*")] == [output]
    assert output.read_text() == "earlier"
    assert process.exitcode == 128 + number
