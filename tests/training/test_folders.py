"""No command writes into a folder of another kind, and `--force` loses nothing."""

import json
import os
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest

from aeae.analysis.report.folder import write_files
from tests.commands import aeae, allennlp, config, train
from tests.files import ROOT, load, snapshot, write
from tests.training.runs import assert_same_run

RELEASES = ROOT / "tests/release"
FOLDERS = {
    "study": RELEASES / "9ca052d/stored/study",
    "run": RELEASES / "9ca052d/stored/stopped",
    "report": RELEASES / "9ca052d/stored/report",
    "audit": RELEASES / "7cdf0e5/stored/audit",
    "model": RELEASES / "7cdf0e5/stored/exported",
}
STOCK = {"type": "gradient_descent", "optimizer": "adamw", "num_epochs": 1, "cuda_device": -1}
ONE_CORPUS = {"train_data_path": "anli-r1", "validation_data_path": "anli-r1"}
OWN_FILES = ["notes.txt", "metrics_mine.json", "output.log", "log/mine.txt", "test/pred.jsonl"]


def stock(folder, *flags, **changes):
    trainer = STOCK | {"run_confidence_checks": False} | changes
    overrides = json.dumps({"trainer": trainer, "data_loader.examples_per_round": 16})
    return allennlp("train", config("adversarial"), "-s", folder, "-o", overrides, *flags)


@pytest.mark.parametrize("kind", [*FOLDERS, "a study's run"])
def test_no_command_writes_into_a_folder_of_another_kind(kind, encoder, trained, predicted):
    whole = shutil.copytree(FOLDERS.get(kind, FOLDERS["study"]), Path("there"))
    folder = whole if kind in FOLDERS else min(whole.glob("runs/*/model"))
    commands = [
        ("run", lambda: train(folder)),
        ("run", lambda: train(folder, None, "--force")),
        ("run", lambda: train(folder, None, "--recover")),
        ("run", lambda: stock(folder, "--force")),
        ("", lambda: allennlp("find-lr", config("adversarial"), "-s", folder, "--force")),
        ("report", lambda: aeae("report", "--gold", "chaos-snli", predicted, "-o", folder)),
        ("audit", lambda: aeae("audit", "chaos-snli", "-o", folder)),
        ("study", lambda: aeae("run", ROOT / "experiments/paper.jsonnet", "-o", folder)),
        ("model", lambda: aeae("export", trained, folder)),
        ("", lambda: aeae("init", folder)),
    ]
    before = snapshot(whole)
    for own, command in commands:
        if own != kind:
            command().refused(f"earlier {kind}" if kind in FOLDERS else "part of the study")
    assert snapshot(whole) == before


def test_no_output_file_replaces_a_folders_own(trained, predicted):
    before = snapshot(shutil.copytree(trained, "run"))
    allennlp("evaluate", "run", "snli", "--output-file", "run/metrics.json").refused("belongs to")
    aeae("score", "chaos-snli", predicted, "--items", "run/run.json").refused("belongs to")
    assert snapshot("run") == before
    aeae("score", "chaos-snli", predicted, "--items", "run/items.csv").ok()


def test_a_replacement_archives_the_users_own_files(trained, encoder):
    write(shutil.copytree(trained, Path("run")) / "card.md", "mine")
    train("run", {"include_in_archive": ["card.md", "metrics_epoch_*"]}, "--force").ok()
    with tarfile.open("run/model.tar.gz") as archive:
        names = set(archive.getnames())
    assert {"card.md", "metrics_epoch_1.json"} <= names and "metrics_epoch_2.json" not in names


def test_force_empties_no_folder_of_the_users(encoder):
    own = [write("papers/thesis.tex", "..."), write("papers/.lock", "")]
    train("papers", None, "--force").refused("not a run's folder")
    stock("papers", "--force").refused("not a run's folder")
    assert sorted(Path("papers").iterdir()) == sorted(own)


@pytest.mark.parametrize("is_ours", [True, False], ids=["our trainer", "AllenNLP's"])
def test_force_removes_only_what_a_run_wrote(is_ours, trained, encoder):
    shutil.copytree(trained, "run")
    own = [write(f"run/{name}", "mine") for name in OWN_FILES]
    (train("run", None, "--force") if is_ours else stock("run", "--force")).ok()
    assert [file.read_text() for file in own] == ["mine"] * len(own)
    assert not Path("run/metrics_epoch_2.json").exists() and not any(Path("run").glob(".*/"))
    assert Path("run/model.tar.gz").read_bytes() != (trained / "model.tar.gz").read_bytes()
    aeae("predict", "run", "chaos-snli", "-o", "out.jsonl").ok()


def test_the_old_run_stays_whole_if_the_new_one_fails(trained, encoder):
    before = snapshot(shutil.copytree(trained, "run", ignore=shutil.ignore_patterns(".lock")))
    train("run", {"trainer.optimizer.lr": 1e30}, "--force").refused("diverged")
    stock("run", "--force", optimizer="adamww").refused("adamww")
    stock("run", "--force", "--dry-run").ok()
    assert before.items() <= snapshot("run").items()


@pytest.fixture(scope="module")
def unbroken(encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with patch.dict(os.environ, AEAE_ENCODER=str(encoder_folder)):
        train(folder, ONE_CORPUS).ok()
    return folder


@pytest.mark.parametrize(
    "last", ["checkpoint.th", "best.th", ".moving-in", "run.json", "model.tar.gz"]
)
def test_a_replacement_that_is_cut_short_leaves_an_archive_and_recovers(
    last, trained, unbroken, encoder
):
    """It is interrupted as a file or a folder is about to get the name `last`."""
    shutil.copytree(trained, "run")
    in_training = last.endswith(".th")

    def interrupting(move):
        def moved(path, target):
            if target.name == last and (in_training or ".replacement" not in target.parts):
                if in_training:
                    move(path, target)
                raise KeyboardInterrupt
            return move(path, target)

        return moved

    moves = {name: interrupting(getattr(Path, name)) for name in ("replace", "rename")}
    with patch.multiple(Path, **moves):
        assert train("run", ONE_CORPUS, "--force").status == 130
    assert Path("run/model.tar.gz").read_bytes() == (trained / "model.tar.gz").read_bytes()
    train("run", ONE_CORPUS, "--recover").ok()
    assert_same_run("run", unbroken)
    assert not any(Path("run").glob(".*/"))


def test_overlapping_commands_leave_one_whole_page():
    def write_one(name):
        listed = [f"tables/{name}-{at}.csv" for at in range(30)]
        metrics = json.dumps({"aeae": "0", "kind": "audit", "files": listed, "name": name})
        files = dict.fromkeys([*listed, "index.html"], name.encode())
        write_files(Path("out"), files | {"metrics.json": metrics.encode()}, [], "audit")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_one, "abcdefgh"))
    last = load("out/metrics.json")["name"]
    assert {
        file.read_text() for file in [Path("out/index.html"), *Path("out/tables").iterdir()]
    } == {last}
