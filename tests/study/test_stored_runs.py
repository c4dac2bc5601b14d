"""Which stored runs a study uses, in a folder that the release left half finished."""

import shutil
from pathlib import Path

import pytest

from tests.commands import aeae
from tests.files import load, snapshot, write
from tests.release.frozen import FROZEN
from tests.study.studies import run_folders


@pytest.fixture(autouse=True)
def in_the_stored_folder(tmp_path, monkeypatch):
    shutil.copytree(FROZEN / "stored", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("AEAE_DATA", "data")
    monkeypatch.setenv("AEAE_ENCODER", "encoder")


def launch(conditions, *flags, seeds="[0, 1]"):
    """`plain` has finished, and `votes` has begun its first seed."""
    text = f"""
        local study = import 'study.jsonnet';
        local plain(name) = study.conditions[0] {{ name: name }};
        local votes(name) = study.conditions[1] {{ name: name }};
        study {{ conditions: [{conditions}], seeds: {seeds}, contrasts: [], curve: null }}
    """
    return aeae("run", write("changed.jsonnet", text), "-o", "study", *flags).ok()


def states(conditions):
    table = launch(conditions, "--dry-run").out.partition("\n\n")[0]
    return " ".join(line.split()[-1] for line in table.splitlines()[2:])


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("plain('A'), votes('B')", "finished finished begun new"),
        ("plain('With votes'), votes('Plain')", "finished finished begun new"),
        ("plain('Twin'), plain('Plain')", "new new finished finished"),
        ("plain('A'), plain('B')", "finished finished new new"),
    ],
)
def test_a_renamed_condition_finds_its_runs_and_takes_no_others(conditions, expected):
    assert states(conditions) == expected


@pytest.mark.slow
@pytest.mark.long
def test_a_renamed_condition_goes_on_where_it_stopped():
    finished, _, begun, _ = folders = run_folders("study")
    before = snapshot(finished)
    outcome = launch("plain('A'), votes('B')", seeds="[0]")
    assert "A uses the runs that were made as Plain" in outcome.err
    assert run_folders("study") == folders
    assert snapshot(finished) == before
    assert "Recovered after 6 updates" in (begun / "log.txt").read_text()
    runs = load("study/metrics.json")["study"]["runs"]
    assert [(one["condition"], Path("study", one["folder"])) for one in runs] == [
        ("A", finished),
        ("B", begun),
    ]


def test_predictions_that_have_changed_are_not_used():
    [file] = run_folders("study")[0].glob("predictions/chaos-*.jsonl")
    write(file, file.read_text().replace("0.3", "0.2", 1))
    assert states("plain('Plain')") == "begun finished"
