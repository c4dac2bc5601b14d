"""Training from Python: our verb, and AllenNLP's own function."""

import json
import logging
import os
import random
import signal
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.image import imread

from aeae.formats import InputError
from aeae.predictors import load_predictor
from aeae.system.exits import Stopped
from aeae.training import train
from tests.commands import SMALL, config
from tests.files import load
from tests.tasks import LABELS, write_task
from tests.training import probes
from tests.training.runs import assert_same_run

# isort: split
from allennlp.commands.train import train_model_from_file
from allennlp.common import cached_transformers

from aeae.training.logs import logging_restored

pytestmark = pytest.mark.usefixtures("encoder")

FILES = {"train_data_path": ["train.jsonl"], "validation_data_path": ["dev.jsonl"]}
SHORT = SMALL | {"validation_data_path": "anli-r1", "trainer.cuda_device": -1}
OTHER_TRAINER = {"trainer.type": "gradient_descent", "trainer.checkpointer": None}


def test_a_run_stands_for_its_folder_and_shows_its_scores():
    write_task()
    overrides = FILES | {"train_data_path": [Path("train.jsonl")], "trainer.num_epochs": 2}
    run = train(config("votes"), "runs/mine", overrides=overrides)
    assert os.fspath(run) == "runs/mine"
    assert load_predictor(run).predict_all("test.jsonl").labels == LABELS
    assert repr(run).startswith("Dev accuracy") and repr(run).endswith("runs/mine/model.tar.gz")
    assert json.loads(json.dumps(run.to_json()))["metrics"] == load("runs/mine/metrics.json")
    assert run.to_frame()["validation_loss"].min() == run.metrics["best_validation_loss"]
    with pytest.raises(InputError, match="already holds a run"):
        train(config("votes"), run, overrides=overrides)
    with pytest.raises(InputError, match="Save data as a file"):
        train(config("votes"), overrides={"train_data_path": [pd.DataFrame()]})


@pytest.mark.parametrize(
    ("dev", "panels", "colour"),
    [(["dev.jsonl"], 3, (0xD5, 0x5E, 0)), (None, 2, (0, 0x72, 0xB2))],
    ids=["dev's", "training's alone"],
)
def test_each_panel_of_the_learning_curves_has_its_line(dev, panels, colour):
    write_task()
    overrides = FILES | {"validation_data_path": dev, "trainer.num_epochs": 2}
    run = train(config("votes"), overrides=overrides)
    pixels = imread(run.folder / "curves.png")[..., :3]
    for panel in np.array_split(pixels, panels, axis=1):
        assert np.isclose(panel, np.array(colour) / 255).all(axis=-1).sum() > 200


def process_state():
    loggers = map(logging.getLogger, (None, "aeae", "allennlp", "tqdm"))
    return (
        [(logger.level, logger.propagate, list(logger.handlers)) for logger in loggers],
        logging.root.manager.disable,
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        (sys.stdout, sys.stderr, sys.excepthook, list(sys.path), dict(os.environ)),
        (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
    )


def test_a_run_that_stops_fails_or_ends_leaves_the_process_as_it_was(monkeypatch, capsys):
    options = {"overrides": SHORT | probes.ON, "include_package": probes.__name__}
    monkeypatch.setenv("PROBE", "SIGINT@3")
    train(config("adversarial"), dry_run=True, **options)  # libraries set variables on first use
    before = process_state()
    with pytest.raises(Stopped):
        train(config("adversarial"), **options)
    with pytest.raises(InputError, match="adamww"):
        train(config("all"), overrides=SHORT | {"trainer.optimizer.type": "adamww"})
    assert train(config("adversarial"), recover=True, **options).archive.is_file()
    assert capsys.readouterr().out == ""
    train(config("classical"), overrides=SHORT | OTHER_TRAINER)
    assert process_state() == before


def test_runs_in_threads_are_as_one_alone(capsys):
    def train_in(folder):
        return train(config("adversarial"), folder, overrides=SHORT)

    alone, printed = train_in("alone"), 0
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(train_in, folder) for folder in ("first", "second")]
        while wait(runs, timeout=0.02).not_done:
            print("mine")
            printed += 1
    assert capsys.readouterr().out == "mine\n" * printed
    for run in runs:
        assert_same_run(run.result(), alone)


@pytest.mark.parametrize("name", ["votes", "classical", "adversarial", "all", "stock"])
def test_allennlps_own_function_trains_each_config_as_we_do(name, monkeypatch):
    write_task()
    monkeypatch.setenv("AEAE_EXAMPLES", "16")
    monkeypatch.setenv("AEAE_SEED", "3")
    overrides = {"trainer.cuda_device": -1} | (FILES if name == "votes" else {})
    ours = train(config(name), overrides=overrides)
    with logging_restored():
        cached_transformers._clear_caches()  # as in a new process
        train_model_from_file(config(name), "run[1]", overrides)
    assert_same_run("run[1]", ours)
    predicted = load_predictor("run[1]/model.tar.gz").predict_all(
        "train.jsonl" if name == "votes" else "anli-r1"
    )
    assert predicted.meta["seed"] == 3
    assert predicted.uses.any() == (name != "classical")  # the archive knows what it has seen


def test_with_another_trainer_a_seen_dev_set_stops_the_run_or_is_among_its_warnings():
    overrides = SHORT | OTHER_TRAINER | {"validation_data_path": "anli-r1/train"}
    overrides |= {"data_loader": {"batch_size": 64}, "validation_data_loader": None}
    del overrides["data_loader.examples_per_round"]
    overrides |= {"train_data_path": "anli-r1", "trainer.num_epochs": 1}
    with pytest.raises(InputError, match="--allow-seen"):
        train(config("adversarial"), overrides=overrides)
    run = train(config("adversarial"), overrides=overrides, allow_seen=True)
    assert any("optimistic" in warning for warning in run.warnings)
    assert load_predictor(run).predict_all("anli-r1/train").uses.all()
