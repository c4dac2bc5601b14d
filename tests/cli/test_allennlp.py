"""Every command that `allennlp --help` lists, on our configs and archives."""

import json
import math
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.commands import allennlp, config, train
from tests.files import jsonl, load, write

pytestmark = pytest.mark.usefixtures("encoder")


def test_each_listed_command_has_a_test_here():
    listed = re.findall(r"^    ([a-z-]+)", allennlp("--help").ok().out, re.MULTILINE)
    tests = [name for name in globals() if name.startswith("test_")]
    assert {"train", "find-lr", "count-instances"} <= set(listed)
    for command in listed:
        assert any(name.startswith(f"test_{command.replace('-', '_')}_") for name in tests), command
        assert f"allennlp {command}" in allennlp(command, "--help").ok().out


@pytest.fixture
def own_votes():
    """The overrides that give `votes.jsonnet` seven items."""
    rows = [{"id": n, "text": f"a kettle {n}", "votes": {"yes": n, "no": 1}} for n in range(7)]
    data = {"train_data_path": [str(jsonl("own.jsonl", rows))], "validation_data_path": None}
    return json.dumps(data)


def test_train_makes_an_archive(trained):
    assert (trained / "model.tar.gz").is_file()


def test_predict_gives_a_row_for_each_item(predicted, data):
    gold = data / "chaos-snli/dev.jsonl"
    assert len(predicted.read_text().splitlines()) == len(gold.read_text().splitlines())


def test_evaluate_gives_the_runs_own_dev_score(trained):
    dev = json.dumps(["anli-r1", "anli-r2", "anli-r3"])
    best = load(trained / "metrics.json")["best_validation_loss"]
    assert allennlp("evaluate", trained, dev).json()["loss"] == pytest.approx(best, abs=1e-5)


def test_evaluate_scores_every_item_once_however_the_run_drew_its_own(trained):
    def loss(overrides):
        return allennlp("evaluate", trained, "snli", "-o", json.dumps(overrides)).json()["loss"]

    whole = pytest.approx(loss({}), abs=1e-6)
    assert loss({"validation_data_loader": None, "data_loader.examples_per_round": 8}) == whole
    for key in ("examples", "max_instances"):
        assert loss({f"validation_dataset_reader.{key}": 5}) != whole

    capped = {"validation_dataset_reader.examples": 5, "trainer.num_epochs": 1}
    train("trial", capped).ok()
    unrelated = '{"data_loader.examples_per_round": 8}'
    with_it, without = (allennlp("evaluate", "trial", "snli", "-o", own) for own in (unrelated, ""))
    assert with_it.json() == without.json()


def test_evaluate_says_where_a_key_about_reading_goes(trained):
    jsonl("own.jsonl", [{"premise": "A.", "hypothesis": f"{at}.", "label": at} for at in range(3)])
    allennlp("evaluate", trained, "own.jsonl").refused('"labels": ', '{"corpus": "own.jsonl", ...}')
    allennlp("evaluate", trained, '{"corpus": "own.jsonl", "labels": "e,n,c"}').ok()


def test_count_instances_counts_the_overridden_data(own_votes):
    printed = allennlp("count-instances", config("votes"), "-o", own_votes).ok().out
    assert printed == "The training data has 7 instances. A round trains on 7.\n"
    printed = allennlp("count-instances", config("adversarial")).ok().out
    assert printed == "The training data has 720 instances. A round trains on 10000.\n"


def test_build_vocab_holds_the_labels_of_the_overridden_data(own_votes, trained):
    build = ("build-vocab", config("votes"), "-o", own_votes)
    allennlp(*build, "labels.tar.gz").ok()
    with tarfile.open("labels.tar.gz") as archive:
        assert archive.extractfile("labels.txt").read().split() == [b"no", b"yes"]
    allennlp(*build, "labels.tar.gz").refused("--force")
    shutil.copytree(trained, "run")
    allennlp(*build, "run/model.tar.gz", "--force").refused("belongs to the run")


def test_diff_finds_the_one_changed_tensor(trained):
    weights = torch.load(trained / "best.th")
    changed = list(weights)[-1]
    torch.save(weights | {changed: weights[changed] + 0.5}, "other.th")
    lines = allennlp("diff", trained / "model.tar.gz", "other.th").ok().out.splitlines()
    assert allennlp("diff", trained, "other.th").ok().out.splitlines() == lines
    assert [line[0] for line in lines] == [" "] * (len(weights) - 1) + ["!"]
    assert changed in lines[-1] and "distance = 0.5000" in lines[-1]


def test_print_results_needs_no_keys(trained):
    header, row = (
        line.split(", ") for line in allennlp("print-results", trained).ok().out.splitlines()
    )
    metrics = load(trained / "metrics.json")
    assert list(map(float, row[1:])) == [metrics[key] for key in header[1:]]


def test_cached_path_unpacks_an_archive_and_removes_it(trained):
    cache = ("cached-path", "--cache-dir", "cache")
    unpacked = Path(allennlp(*cache, "-x", trained / "model.tar.gz").ok().out.strip())
    assert load(unpacked / "metrics.json") == load(trained / "metrics.json")
    allennlp(*cache, "--remove", "*").ok()
    assert not unpacked.exists()


def test_test_install_prints_the_versions():
    assert "allennlp 2.10.1\n" in allennlp("test-install").ok().out


def find_lr(name, overrides, *flags):
    outcome = allennlp("find-lr", config(name), "-s", "lr", "-o", json.dumps(overrides), *flags)
    assert outcome.ok().out == "lr/lr-losses.png\n"
    assert Path("lr/lr-losses.png").read_bytes().startswith(b"\x89PNG")
    return np.loadtxt("lr/lr-losses.csv", delimiter=",", skiprows=1).T


@pytest.mark.parametrize("name", ["adversarial", "stock"])
def test_find_lr_at_one_rate_has_the_losses_of_a_run_at_that_rate(name):
    """`stock` accumulates eight batches. The search goes on from one round to the next."""
    short = {"data_loader.examples_per_round": 48}
    flags = ("--start-lr", 0.003, "--end-lr", 0.003 + 1e-12, "--num-batches", 11)
    _, losses = find_lr(name, short, *flags)
    train("run", short | {"trainer.learning_rate_scheduler": None}, name=name).ok()
    by_round = [load(f"run/metrics_epoch_{number}.json")["training_loss"] for number in (0, 1)]
    assert losses.reshape(2, 6).mean(axis=1) == pytest.approx(by_round, abs=1e-5)


def test_find_lr_raises_the_rate_and_writes_only_its_two_files(own_votes):
    own = write("lr/thesis.tex", "mine")
    rates, losses = find_lr("votes", json.loads(own_votes), "--num-batches", 14)
    assert rates == pytest.approx(10 ** np.arange(-7, 0.1, 0.5))
    assert losses[:3] == pytest.approx(math.log(2), abs=0.15)
    assert losses[-3:].max() > 0.8
    allennlp("find-lr", config("adversarial"), "-s", "lr").refused("--force")

    flags = ("--start-lr", 1e-3, "--end-lr", 1e30, "--num-batches", 33, "--force")
    rates, losses = find_lr("adversarial", {"trainer.callbacks": ["tensorboard"]}, *flags)
    assert 2 < len(rates) < 34 and np.isfinite(losses).all()
    assert own.read_text() == "mine"
    assert {path.name for path in Path("lr").iterdir()} == {
        own.name,
        "lr-losses.csv",
        "lr-losses.png",
    }


def test_find_lr_takes_allennlps_trainer_too():
    trainer = {"type": "gradient_descent", "optimizer": "adamw", "cuda_device": -1}
    flags = ("--num-batches", 12, "--end-lr", 13e-5, "--linear")
    rates, losses = find_lr("adversarial", {"trainer": trainer}, *flags)
    assert rates == pytest.approx(np.arange(1, 14) * 1e-5)
    assert losses.mean() == pytest.approx(math.log(3), abs=0.2)


@pytest.mark.parametrize("flags", [("--start-lr", 0), ("--end-lr", 1e-9), ("--num-batches", 3)])
def test_find_lr_refuses_an_empty_search(flags):
    allennlp("find-lr", config("adversarial"), "-s", "lr", *flags).refused(flags[0])
    assert not Path("lr").exists()
