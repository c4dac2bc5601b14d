"""Real processes, really killed. They fork from one that has already imported torch."""

import itertools
import json
import multiprocessing
import os
import resource
import shutil
import signal
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest

from tests import tiny
from tests.commands import allennlp, train, training
from tests.files import load, snapshot, write
from tests.training import probes
from tests.training.runs import assert_same_run, flipped, metrics

pytestmark = pytest.mark.usefixtures("encoder")

RUN = probes.ON | {
    "trainer.num_epochs": 3,
    "trainer.cuda_device": -1,
    "trainer.checkpointer.save_every_num_batches": 2,
    "validation_data_path": "anli-r1",
}
TWO_ROUNDS = RUN | {"trainer.num_epochs": 2, "trainer.checkpointer.save_every_num_batches": 3}
STOPS_EARLY = RUN | {"trainer.num_epochs": 9, "trainer.patience": 1, "trainer.optimizer.lr": 1e-7}


def _child(arguments, folder, environment, copies, size_limit):
    os.chdir(folder)
    os.environ.update(environment)
    numbers = itertools.count()

    def copy_the_run(event, details):
        """As a kill would leave it just before a file is renamed or removed, so in mid-write."""
        if event in ("os.rename", "os.remove") and "run" in Path(details[0]).parts:
            shutil.copytree("run", f"{copies}/{next(numbers)}")

    if copies:
        sys.addaudithook(copy_the_run)
    if size_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
    outcome = allennlp(*arguments)
    write("stderr", outcome.err)
    sys.exit(outcome.status)


def launch(overrides, *flags, probe="", copies=None, size_limit=None, name="adversarial"):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["aeae.cli.allennlp.main", "tests.training.probes"])
    arguments = training("run", overrides, *probes.FLAGS, *flags, name=name)
    environment = dict(os.environ, PROBE=probe)
    process = context.Process(
        target=_child, args=(arguments, Path.cwd(), environment, copies, size_limit)
    )
    process.start()
    process.join()
    return process.exitcode


def recover(overrides=RUN, folder="run", **options):
    return train(folder, overrides, *probes.FLAGS, "--recover", **options)


@pytest.fixture(scope="module")
def unbroken(encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with patch.dict(os.environ, AEAE_ENCODER=str(encoder_folder)):
        train(folder, RUN, *probes.FLAGS).ok()
    return folder


@pytest.fixture(scope="module")
def killed_folder(encoder_folder, tmp_path_factory):
    with (
        chdir(tmp_path_factory.mktemp("killed")),
        patch.dict(os.environ, AEAE_ENCODER=str(encoder_folder)),
    ):
        assert launch(RUN, probe="SIGKILL@7") == -signal.SIGKILL
        return Path("run").absolute()


@pytest.fixture
def killed(killed_folder):
    """`run` was killed after its seventh update, and so has the checkpoint of its sixth."""
    shutil.copytree(killed_folder, "run")


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [TWO_ROUNDS, pytest.param(STOPS_EARLY, marks=pytest.mark.long)],
    ids=["to the end", "stopping early"],
)
def test_a_kill_at_every_change_to_a_file_loses_nothing(overrides, encoder):
    overrides = overrides | {
        "train_data_path": "anli-r1",
        "validation_data_path": {"corpus": "anli-r1", "count": 32},
    }
    assert launch(overrides, copies="killed") == 0
    assert metrics("run")["epoch"] == 1
    folders = list(Path("killed").iterdir())
    assert len(folders) > 10
    for folder in folders:
        if (folder / "model.tar.gz").exists():  # then it is finished, and whole
            assert_same_run(folder, "run")
        recover(overrides, folder).ok()
        assert_same_run(folder, "run")
        assert not list(folder.glob(".*.partial"))


@pytest.mark.parametrize("moment", ["1", "dev", "12"])
def test_a_kill_in_mid_round_loses_nothing(moment, unbroken):
    assert launch(RUN, probe=f"SIGKILL@{moment}") == -signal.SIGKILL
    assert not Path("run/model.tar.gz").exists()
    recover().ok()
    assert_same_run("run", unbroken)


def test_sigterm_saves_the_step_it_falls_in(unbroken):
    for moment, updates in [("3", 0), ("dev", 3), ("5", 4), ("12", 5)]:
        assert launch(RUN, "--recover", probe=f"SIGTERM@{moment}") == 143
        assert not updates or f"Recovered after {updates} updates" in Path("stderr").read_text()
        assert not Path("run/model.tar.gz").exists()
    allennlp("predict", "run/model.tar.gz", "chaos-snli").refused("unfinished")
    assert "Recovered after 12 updates" in recover().ok().err
    assert_same_run("run", unbroken)


def test_a_recovered_run_keeps_the_precision_that_it_began_with(monkeypatch):
    monkeypatch.setattr("aeae.modeling.devices._LEAST_WIDTH_FOR_BF16", 0)
    monkeypatch.setattr("aeae.modeling.devices.cpu_has_bf16", lambda: True)
    train("unbroken", RUN, *probes.FLAGS).ok()
    with monkeypatch.context() as stopping:
        stopping.setenv("PROBE", "SIGTERM@3")
        assert train("run", RUN, *probes.FLAGS).status == 143
    monkeypatch.setattr("aeae.modeling.devices.cpu_has_bf16", lambda: False)
    train("run", RUN | {"trainer.read_every": 5}, *probes.FLAGS, "--recover").ok()
    assert [one["precision"] for one in load("run/run.json")["attempts"]] == ["bf16", "bf16"]
    assert_same_run("run", "unbroken")


def test_a_moving_average_recovers_too(monkeypatch):
    averaged = RUN | {"trainer.moving_average": {"type": "exponential", "decay": 0.9}}
    train("unbroken", averaged, *probes.FLAGS).ok()
    with monkeypatch.context() as stopping:
        stopping.setenv("PROBE", "SIGTERM@3")
        assert train("run", averaged, *probes.FLAGS).status == 143
    train("run", averaged, *probes.FLAGS, "--recover").ok()
    assert_same_run("run", "unbroken")


def test_the_stock_model_recovers_too(encoder):
    train("unbroken", RUN, *probes.FLAGS, name="stock").ok()
    assert launch(RUN, probe="SIGKILL@7", name="stock") == -signal.SIGKILL
    recover(name="stock").ok()
    assert_same_run("run", "unbroken")


def test_the_data_may_move_but_not_change(unbroken, killed, own_data, monkeypatch):
    write("run/run.json", json.dumps(load("run/run.json") | {"encoder_revision": "a" * 40}))
    moved = own_data.rename("moved")
    monkeypatch.setenv("AEAE_DATA", str(moved))
    file, before = moved / "anli-r2/train.jsonl", snapshot("run")
    text = file.read_text()
    file.write_text(text.replace("neutral", "entailment", 1))
    recover().refused("data has changed", file)
    file.write_text(text)
    recover(RUN | {"trainer.optimizer.lr": 1}).refused("trainer.optimizer.lr was 0.003 and is 1")
    assert snapshot("run") == before
    recover().ok()
    assert_same_run("run", unbroken)
    assert len(load("run/run.json")["attempts"]) == 2
    assert load("run/run.json")["encoder_revision"] == "a" * 40  # the one that it began with


def test_recovering_a_finished_run_changes_nothing(unbroken):
    before = snapshot(unbroken)
    assert "already finished" in recover(folder=unbroken).ok().err
    assert snapshot(unbroken) == before


def test_a_full_disk_leaves_the_last_checkpoint(unbroken, killed):
    checkpoint = Path("run/checkpoint.th").read_bytes()
    assert launch(RUN, "--recover", size_limit=len(checkpoint) // 2) == 2
    assert "Error: Cannot write run/checkpoint.th: File too large" in Path("stderr").read_text()
    assert Path("run/checkpoint.th").read_bytes() == checkpoint
    recover().ok()
    assert_same_run("run", unbroken)


def test_nan_stops_the_run_and_spares_the_checkpoint(unbroken, monkeypatch):
    for moment in ("dev", "5", "6"):
        monkeypatch.setenv("PROBE", f"nan@{moment}")
        recover().refused("diverged", "NaN")
        assert not Path("run/model.tar.gz").exists()
    monkeypatch.setenv("PROBE", "nan@5")  # between two readings of the loss
    recover(RUN | {"trainer.read_every": 50}).refused("diverged: the loss is")
    monkeypatch.delenv("PROBE")
    assert "Recovered after 4 updates" in recover().ok().err
    assert_same_run("run", unbroken)


def test_a_flipped_bit_in_a_runs_weights_is_never_trained_on_or_archived(unbroken, killed):
    shutil.copytree(unbroken, "finished", ignore=shutil.ignore_patterns("*.tar.gz"))
    for file in map(Path, ["run/checkpoint.th", "run/best.th", "finished/best.th"]):
        sound = file.read_bytes()
        write(file, flipped(sound))
        assert "Round" not in recover(folder=file.parent).refused(f"{file} is damaged").err
        assert not file.with_name("model.tar.gz").exists()
        write(file, sound)
    for folder in ("run", "finished"):
        recover(folder=folder).ok()
        assert_same_run(folder, unbroken)


def test_a_last_update_that_ruins_the_weights_leaves_no_archive():
    """They stay finite, and there is no dev set to show that the model overflows."""
    one_update = {"trainer.num_epochs": 1, "data_loader.examples_per_round": 8}
    ruinous = one_update | {"trainer.optimizer.lr": 1e30, "validation_data_path": None}
    train("run", ruinous).refused("diverged", "outputs")
    assert not [*Path("run").glob("*.th"), *Path("run").glob("*.tar.gz")]


def test_another_tokenizer_or_a_damaged_checkpoint_is_refused(encoder, monkeypatch):
    own = shutil.copytree(encoder, Path("own").absolute())
    monkeypatch.setenv("AEAE_ENCODER", str(own))
    launch(RUN, probe="SIGKILL@3")
    words = tiny.tokenizer("roberta")
    words.add_tokens(["zebra"])
    words.save_pretrained(own)
    recover().refused("tokenizer has changed")
    write("run/checkpoint.th", Path("run/checkpoint.th").read_bytes()[:5000])
    recover().refused("checkpoint.th is damaged")
