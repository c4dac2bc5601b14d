"""What a study will cost, and what it leaves on the disk."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from safetensors.torch import load_file

from aeae.study.cost import Disk, Speed, seconds
from tests.study.studies import SHORT, dry_run, finish, plan, run, run_folders, study

pytestmark = pytest.mark.usefixtures("encoder")

SPEED = Speed(0.25, 1, 10, 100, 1000, "", "", 0)


def test_a_dry_run_gives_sizes_hours_memory_and_disk_and_writes_nothing():
    outcome = dry_run("", "--jobs", "2").ok()
    out = outcome.out
    assert out.startswith("4 runs of") and "Warning" not in outcome.err
    assert " ".join(out.splitlines()[3].split()).startswith("classical, seed 1 2")
    assert out.count(" 1,440 ") == out.count(" 180 ") == 4 and "Updates, at most" in out
    assert len(re.findall(r"^\w+ +float32 +0\.\d+ +\S+ +2 +\S+$", out, re.MULTILINE)) == 2
    assert re.search(r"about \S+ hours.*\n.* GB of memory.*\nWith 2 at a time, .* GB of disk", out)
    assert not Path("out").exists()


def test_a_runs_time_adds_up_its_start_updates_rounds_and_predictions():
    first = plan(study()).runs[0]
    dev, gold = first.size.dev, len(first.sets[0].examples)
    assert seconds(first, SPEED) == 10 + 2 * 0.25 + 180 + 6 * (10 + 100 * dev) + 1000 * (gold + dev)


def test_the_peak_is_seven_copies_for_each_run_in_training_and_one_for_each_finished(encoder):
    size = sum(one.nbytes for one in load_file(encoder / "model.safetensors").values())
    runs = plan(study()).runs
    assert Disk.of(runs, Path("out"), drop_weights=False).peak(1) == (7 + 3) * size
    assert Disk.of(runs, Path("out"), drop_weights=True).peak(2) == 14 * size
    for one in runs:  # what the others hold is of no use to the one in training
        one.folder.model.mkdir(parents=True)
        (one.folder.model / "checkpoint.th").write_bytes(bytes(3 * size))
    assert Disk.of(runs, Path("out"), drop_weights=True).peak(1) == 4 * size


def test_a_disk_that_is_too_small_is_refused_before_any_run(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    run().refused("of disk", "--drop-weights")
    assert not run_folders()


def test_a_trained_run_costs_only_the_sets_that_it_has_yet_to_predict():
    finish(SHORT)
    [later] = plan(study(f"{SHORT}, evaluation: ['chaos-snli', 'chaos-mnli']")).runs
    assert seconds(later, SPEED) == 10 + 0.25 + 1000 * len(later.sets[1].examples)
