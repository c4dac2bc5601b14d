"""Two real processes, over gloo on loopback."""

import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import torch

from tests import tiny
from tests.commands import allennlp, program, train, training
from tests.files import ROOT, load
from tests.training import probes
from tests.training.runs import assert_same_run, metrics, weights

TWO = {"distributed": {"cuda_devices": [-1, -1]}}
# Dev is odd in size and in batches; a round's last batch has one pair, so one rank has none.
UNEVEN = {
    "validation_data_path": [{"corpus": "anli-r1", "count": 33}],
    "validation_data_loader.batch_size": 5,
    "data_loader.batch_size": 7,
    "data_loader.examples_per_round": 22,
}


@pytest.mark.slow
def test_two_processes_train_and_score_as_one_does(encoder, tmp_path, monkeypatch):
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    monkeypatch.setenv("AEAE_ENCODER", str(tiny.save("roberta", tmp_path / "still", **still)))
    overrides = UNEVEN | {"trainer.optimizer.eps": 1, "trainer.optimizer.lr": 0.3}  # like plain SGD
    train("one", overrides | {"trainer.cuda_device": -1}).ok()
    train("two", overrides | TWO).ok()
    assert load("two/run.json")["attempts"][0]["hardware"]["processes"] == 2
    assert metrics("two") == pytest.approx(metrics("one"), abs=1e-5)
    torch.testing.assert_close(weights("two"), weights("one"), atol=1e-5, rtol=0)
    dev = '{"corpus": "anli-r1", "count": 33}'
    alone = allennlp("evaluate", "two/model.tar.gz", dev).json()
    assert alone["accuracy"] == metrics("two")["best_validation_accuracy"]
    assert alone["loss"] == pytest.approx(metrics("two")["best_validation_loss"], abs=1e-6)


@pytest.mark.slow
def test_the_stock_model_trains_on_two_processes(encoder):
    train("two", UNEVEN | TWO, name="stock").ok()
    alone = allennlp("evaluate", "two/model.tar.gz", '{"corpus": "anli-r1", "count": 33}').json()
    assert alone["accuracy"] == pytest.approx(metrics("two")["best_validation_accuracy"])


@pytest.mark.slow
def test_a_terminated_pair_listens_on_loopback_and_recovers_exactly(encoder):
    overrides = UNEVEN | TWO | {"data_loader.examples_per_round": 701}
    train("unbroken", overrides).ok()
    process = subprocess.Popen([program("allennlp"), *map(str, training("run", overrides))])
    try:
        while not Path("run/run.json").exists():
            assert process.poll() is None
            time.sleep(0.02)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
        sockets = [one for member in family for one in member.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    finally:
        process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert Path("run/checkpoint.th").exists()
    train("run", overrides, "--recover").ok()
    assert_same_run("run", "unbroken")


@pytest.mark.slow
def test_a_workers_fault_is_one_message(encoder):
    arguments = map(str, training("run", TWO | probes.ON, *probes.FLAGS))
    environment = os.environ | {"PROBE": "nan@1", "PYTHONPATH": str(ROOT)}
    ended = subprocess.run(
        [program("allennlp"), *arguments], env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 2
    assert "Error: Training diverged" in ended.stderr
    assert "Traceback" not in ended.stderr
