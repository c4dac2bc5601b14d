"""Real processes, really killed. They fork from one that has already imported torch."""

import itertools
import json
import multiprocessing
import os
import resource
import shutil
import signal
import sys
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
STOPS_EARLY = RUN | {"trainer.num_epochs": 9, "trainer.patience": 1, "trainer.optimizer.lr": 1e-7}


def _child(arguments, folder, environment, fatal_event, size_limit):
    os.chdir(folder)
    os.environ.update(environment)
    events = itertools.count(1)

    def die_in_time(event, details):
        """Just before the run's nth renaming or removal of a file, and so in mid-write."""
        counts = event in ("os.rename", "os.remove") and "run" in Path(details[0]).parts
        if counts and next(events) == fatal_event:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(die_in_time)
    if size_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
    outcome = allennlp(*arguments)
    write("stderr", outcome.err)
    sys.exit(outcome.status)


def launch(overrides, *flags, probe="", fatal_event=None, size_limit=None, name="adversarial"):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["aeae.cli.allennlp.main", "tests.training.probes"])
    arguments = training("run", overrides, *probes.FLAGS, *flags, name=name)
    environment = dict(os.environ, PROBE=probe)
    process = context.Process(
        target=_child, args=(arguments, Path.cwd(), environment, fatal_event, size_limit)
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


@pytest.mark.parametrize(
    "overrides",
    [RUN, pytest.param(STOPS_EARLY, marks=[pytest.mark.slow, pytest.mark.long])],
    ids=["to the end", "stopping early"],
)
def test_a_kill_at_every_change_to_a_file_loses_nothing(overrides, encoder):
    train("unbroken", overrides, *probes.FLAGS).ok()
    assert (metrics("unbroken")["epoch"] == 1) == (overrides is STOPS_EARLY)
    for event in itertools.count(1):
        if (status := launch(overrides, fatal_event=event)) == 0:
            break
        assert status == -signal.SIGKILL
        if Path("run/model.tar.gz").exists():  # then it is finished, and whole
            assert_same_run("run", "unbroken")
        recover(overrides).ok()
        assert_same_run("run", "unbroken")
        assert not list(Path("run").glob(".*.partial"))
        shutil.rmtree("run")
    assert event > 10


@pytest.mark.parametrize("moment", ["1", "3", "4", "dev", "7", "12"])
def test_a_kill_in_mid_round_loses_nothing(moment, unbroken):
    assert launch(RUN, probe=f"SIGKILL@{moment}") == -signal.SIGKILL
    assert not Path("run/model.tar.gz").exists()
    recover().ok()
    assert_same_run("run", unbroken)


def test_sigterm_saves_the_step_it_falls_in(unbroken):
    for moment, updates in [("3", 3), ("dev", 4), ("5", 5), ("12", 12)]:
        assert launch(RUN, "--recover", probe=f"SIGTERM@{moment}") == 143
        assert not Path("run/model.tar.gz").exists()
        shutil.copytree("run", moment)
        assert f"Recovered after {updates} updates" in recover(folder=moment).ok().err
        assert_same_run(moment, unbroken)
    allennlp("predict", "run/model.tar.gz", "chaos-snli").refused("unfinished")


def test_a_recovered_run_keeps_the_revision_that_it_began_with(encoder):
    assert launch(RUN, probe="SIGKILL@7") == -signal.SIGKILL
    write("run/run.json", json.dumps(load("run/run.json") | {"encoder_revision": "a" * 40}))
    recover().ok()
    assert load("run/run.json")["encoder_revision"] == "a" * 40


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


def test_a_nan_between_readings_reaches_no_checkpoint(unbroken, monkeypatch):
    rarely = RUN | {"trainer.read_every": 50}
    with monkeypatch.context() as spoiling:
        spoiling.setenv("PROBE", "nan@5")
        train("run", rarely, *probes.FLAGS).refused("diverged: the loss is")
    train("run", rarely, *probes.FLAGS, "--recover").ok()
    assert_same_run("run", unbroken)


def test_the_stock_model_recovers_too(encoder):
    train("unbroken", RUN, *probes.FLAGS, name="stock").ok()
    assert launch(RUN, probe="SIGKILL@7", name="stock") == -signal.SIGKILL
    recover(name="stock").ok()
    assert_same_run("run", "unbroken")


def test_the_data_may_move_but_not_change(unbroken, own_data, monkeypatch):
    launch(RUN, probe="SIGKILL@7")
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


def test_recovering_a_finished_run_changes_nothing(unbroken):
    before = snapshot(unbroken)
    assert "already finished" in recover(folder=unbroken).ok().err
    assert snapshot(unbroken) == before


def test_a_full_disk_leaves_the_last_checkpoint(unbroken):
    launch(RUN, probe="SIGKILL@3")
    checkpoint = Path("run/checkpoint.th").read_bytes()
    assert launch(RUN, "--recover", size_limit=len(checkpoint) // 2) == 2
    assert "Error: Cannot write run/checkpoint.th: File too large" in Path("stderr").read_text()
    assert Path("run/checkpoint.th").read_bytes() == checkpoint
    recover().ok()
    assert_same_run("run", unbroken)


@pytest.mark.parametrize("moment", ["5", "6", "dev"])
def test_nan_stops_the_run_and_spares_the_checkpoint(moment, unbroken, monkeypatch):
    monkeypatch.setenv("PROBE", f"nan@{moment}")
    train("run", RUN, *probes.FLAGS).refused("diverged", "NaN")
    assert not Path("run/model.tar.gz").exists()
    monkeypatch.delenv("PROBE")
    assert "Recovered after 4 updates" in recover().ok().err
    assert_same_run("run", unbroken)


def test_a_flipped_bit_in_a_runs_weights_is_never_trained_on_or_archived(unbroken, monkeypatch):
    monkeypatch.setenv("PROBE", "SIGTERM@6")
    assert train("run", RUN, *probes.FLAGS).status == 143
    monkeypatch.delenv("PROBE")
    shutil.copytree(unbroken, "finished", ignore=shutil.ignore_patterns("*.tar.gz"))
    for file in map(Path, ["run/checkpoint.th", "run/best.th", "finished/best.th"]):
        sound = file.read_bytes()
        write(file, flipped(sound))
        assert "Round" not in recover(folder=file.parent).refused(f"{file} is damaged").err
        assert not file.with_name("model.tar.gz").exists()
        write(file, sound)
        recover(folder=shutil.copytree(file.parent, f"mended-{file.parent}-{file.stem}")).ok()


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
