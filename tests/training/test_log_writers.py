"""The callbacks `tensorboard` and `wandb`. Weights & Biases is offline, and reports nothing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.commands import train
from tests.files import load
from tests.training import probes
from tests.training.logs import as_dict, tensorboard_series, wandb_records
from tests.training.runs import assert_same_run, metrics
from tests.training.test_recovery import launch

pytestmark = pytest.mark.usefixtures("encoder")

EACH_UPDATE = {"summary_interval": 1, "batch_size_interval": 1}
BY_ROUND = {
    "train/loss": "training_loss",
    "train/accuracy": "training_accuracy",
    "validation/loss": "validation_loss",
    "validation/accuracy": "validation_accuracy",
    "validation/kl": "validation_kl",
}


@pytest.fixture
def offline(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb-home"))
    # Nor does it look the machine over.
    monkeypatch.setenv("WANDB_X_DISABLE_STATS", "true")
    monkeypatch.setenv("WANDB_X_DISABLE_META", "true")
    monkeypatch.setenv("WANDB_X_DISABLE_MACHINE_INFO", "true")
    yield
    if wandb := sys.modules.get("wandb"):
        wandb.teardown()


def with_callback(kind, **settings):
    callbacks = [{"type": kind} | EACH_UPDATE | settings, "probe"]
    return {"trainer.callbacks": callbacks, "validation_data_path": "anli-r1"}


def by_round(key):
    return [load(f"run/metrics_epoch_{number}.json")[key] for number in (0, 1)]


def assert_losses_of_updates(losses, moving_means):
    assert np.reshape(losses, (2, 4)).mean(axis=1) == pytest.approx(by_round("training_loss"))
    assert moving_means == pytest.approx(np.cumsum(losses) / np.arange(1, 9))


def test_tensorboard_has_every_update_and_round_of_a_run_that_was_killed():
    overrides = with_callback("tensorboard", distribution_interval=1, should_log_learning_rate=True)
    overrides["trainer.checkpointer.save_every_num_batches"] = 2
    assert launch(overrides, probe="SIGKILL@7") == -signal.SIGKILL
    train("run", overrides, *probes.FLAGS, "--recover").ok()
    series = tensorboard_series("run")
    for tag, key in BY_ROUND.items():
        assert series[tag] == pytest.approx(dict(enumerate(by_round(key), 1)))
    assert series["train/mean_batch_size"] == dict.fromkeys(range(1, 9), 8)
    assert_losses_of_updates(
        *(list(series[f"train/batch_loss{kind}"].values()) for kind in ("", "_mov_avg"))
    )
    train("unbroken", overrides, *probes.FLAGS).ok()
    assert series == tensorboard_series("unbroken")


def test_wandb_has_every_update_and_round_of_a_run_that_was_stopped(offline, monkeypatch):
    overrides = with_callback("wandb", project="mine", distribution_interval=5)
    train("run", overrides, *probes.FLAGS, "--dry-run").ok()
    monkeypatch.setenv("PROBE", "SIGTERM@dev")
    assert train("run", overrides, *probes.FLAGS).status == 128 + signal.SIGTERM
    monkeypatch.delenv("PROBE")
    train("run", overrides, *probes.FLAGS, "--recover").ok()

    records = wandb_records("run")
    [(project, _)] = {(run.project, run.run_id) for run in records["run"]}
    assert project == "mine"
    assert as_dict(records["run"][0].config.update)["trainer"]["num_epochs"] == 2
    assert [end.exit_code for end in records["exit"]] == [1, 0]
    rows = [as_dict(row.item) for row in records["history"]]
    for name, key in BY_ROUND.items():
        logged = [(row["epoch"], row["update"], row[name]) for row in rows if name in row]
        assert logged == list(zip([0, 1], [4, 8], by_round(key), strict=True))
    updates = [row for row in rows if "train/batch_loss" in row]
    assert [row["update"] for row in updates] == list(range(1, 9))
    assert_losses_of_updates(
        *([row[f"train/batch_loss{kind}"] for row in updates] for kind in ("", "_mov_avg"))
    )
    summary = {
        key: value for one in records["summary"] for key, value in as_dict(one.update).items()
    }
    assert summary.items() >= metrics("run").items()

    train("plain", {"validation_data_path": "anli-r1"}).ok()
    assert_same_run("run", "plain")
    train("plain", overrides, *probes.FLAGS, "--force").ok()
    [saved] = Path("plain").glob("wandb/offline-run-*/files/config.json")
    assert load(saved) == load("plain/config.json")
    train("bad", with_callback("wandb", project="a/b"), *probes.FLAGS).refused("Weights & Biases")


@pytest.mark.parametrize(("kind", "package"), [("tensorboard", "tensorboardX"), ("wandb", "wandb")])
def test_a_callback_names_the_package_that_it_lacks(kind, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    train("run", {"trainer.callbacks": [kind]}).refused(f"pip install {package}")
    assert not Path("run/run.json").exists()


@pytest.mark.slow
def test_no_command_starts_by_importing_wandb():
    program = "import sys, aeae.cli.allennlp.main; sys.exit('wandb' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
