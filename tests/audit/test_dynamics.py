"""`trainer.record_dynamics`, and the data map."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from aeae import audit
from aeae.data.dynamics import read_dynamics
from tests.commands import aeae, train
from tests.files import jsonl, rows, write
from tests.tasks import items, train_on_votes, write_task
from tests.training import probes
from tests.training.runs import same_weights, weights
from tests.training.test_distributed import TWO, UNEVEN
from tests.training.test_recovery import RUN, launch, recover

pytestmark = pytest.mark.usefixtures("encoder")

ON = {"trainer.record_dynamics": True}


def sightings(folder):
    parts = sorted(Path(folder).glob("dynamics/update-*"))
    return sorted((row for part in parts for row in rows(part)), key=lambda row: row["update"])


def table(name):
    with Path(f"out/{name}.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_map_is_of_what_training_saw_and_finds_a_wrong_label():
    write_task()
    wanted = {"ladder": "dull", "kettle": "fine", "mirror": "great", "bench": "fine"}
    labelled = [
        {"id": one["id"], "text": one["text"], "label": wanted[one["thing"]]}
        for one in items(96, 0)
    ]
    labelled[0]["label"] = "great"
    jsonl("train.jsonl", labelled)
    settings = {"trainer.num_epochs": 8, "validation_data_path": None}
    train_on_votes("run", settings | ON).ok()
    train_on_votes("unrecorded", settings).ok()
    assert same_weights(weights("run"), weights("unrecorded"))

    aeae("audit", "train.jsonl", "--run", "run", "-o", "out").ok()
    label_of, seen = {one["id"]: one["label"] for one in labelled}, defaultdict(list)
    for row in sightings("run"):
        seen[row["uid"]].append(row["label_probs"][label_of[row["uid"]]])
    assert [row["sightings"] for row in table("data-map")] == ["8"] * 96
    for row in table("data-map"):
        assert float(row["confidence"]) == pytest.approx(np.mean(seen[row["uid"]]))
        assert float(row["variability"]) == pytest.approx(np.std(seen[row["uid"]]))
    assert table("suspects")[0]["uid"] == "0-0"
    assert Path("out/figures/train-jsonl-data-map.png").is_file()

    aeae("audit", "dev.jsonl", "--run", "run", "-o", "out").refused("no item in common")
    aeae("audit", "train.jsonl", "--run", "a", "--run", "run", "-o", "out").refused("one --run")
    aeae("audit", "train.jsonl", "--run", "unrecorded", "-o", "out").refused("record_dynamics")
    write("run/dynamics/update-000000001-rank-0.jsonl", "{")
    aeae("audit", "train.jsonl", "--run", "run", "-o", "out").refused("damaged")


def test_files_that_number_their_rows_alike_are_told_apart():
    write_task()
    for name, count in [("first", 20), ("second", 30)]:
        jsonl(
            f"{name}.jsonl",
            [{key: one[key] for key in ("text", "votes")} for one in items(count, count)],
        )
    train_on_votes("run", ON | {"train_data_path": ["first.jsonl", "second.jsonl"]}).ok()
    assert audit("second.jsonl", run="run").to_frame("data-map")["sightings"].tolist() == [1] * 30


@pytest.mark.slow
def test_a_killed_run_records_what_an_unbroken_one_does():
    train("unbroken", RUN | ON, *probes.FLAGS).ok()
    assert launch(RUN | ON, probe="SIGKILL@7") < 0
    write("run/dynamics/update-000000008-rank-0.jsonl", "from after the checkpoint")
    recover(RUN | ON).ok()
    assert sightings("run") == sightings("unbroken")


@pytest.mark.slow
def test_two_processes_record_each_sighting_once():
    train("run", UNEVEN | TWO | ON).ok()
    assert sum(len(one.items) for one in read_dynamics(Path("run"))) == 2 * 22
