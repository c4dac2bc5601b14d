import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock

from aeae.modeling.readers import NliReader
from aeae.training.loader import PairLoader
from tests import tiny
from tests.commands import allennlp, train
from tests.files import load, snapshot, write
from tests.training import probes
from tests.training.runs import assert_same_run, metrics, same_weights, weights


def test_the_model_learns(trained):
    held_out = allennlp("evaluate", trained / "model.tar.gz", "snli/test").json()
    assert held_out["accuracy"] > 0.9


def test_the_archive_holds_the_best_round_when_that_is_not_the_last(encoder, monkeypatch):
    monkeypatch.setenv("PROBE", "spoil")
    overrides = {"data_loader.examples_per_round": 320, "trainer.num_epochs": 3} | probes.ON
    train("run", overrides, *probes.FLAGS).ok()
    found = metrics("run")
    assert found["best_epoch"] < found["epoch"] == 2
    assert same_weights(weights("run"), torch.load(f"round-{found['best_epoch']}.th", "cpu"))
    assert not same_weights(weights("run"), torch.load("round-2.th", "cpu"))


def test_the_rate_rises_for_six_percent_of_the_updates_and_falls_back(encoder, monkeypatch):
    monkeypatch.setenv("PROBE", "log")
    overrides = {"data_loader.examples_per_round": 50, "data_loader.batch_size": 1}
    overrides |= {"train_data_path": "anli-r1", "validation_data_path": None} | probes.ON
    train("run", overrides, *probes.FLAGS).ok()
    shares = np.loadtxt("updates.log") / 3e-3
    assert len(shares) == 100
    # After 3, 6, 53 and 100 updates: half way up, the top, half way down, and 1/32.
    assert shares[[2, 5, 52, 99]] == pytest.approx([0.515625, 1, 0.515625, 0.03125])


def test_the_seed_decides_the_run(encoder, monkeypatch):
    cpu = {"trainer.cuda_device": -1}
    train("overridden", cpu | {"random_seed": 1}).ok()
    train("zero", cpu).ok()
    monkeypatch.setenv("AEAE_SEED", "1")
    train("one", cpu).ok()
    assert_same_run("one", "overridden")
    assert not same_weights(weights("one"), weights("zero"))


def test_rounds_go_on_through_the_shuffled_data(encoder):
    loader = PairLoader(NliReader(str(encoder), seed=3), "snli", 8, True, examples_per_round=100)
    stream = np.concatenate([loader.rows_of_round(number) for number in range(5)])
    first, second = stream[:240], stream[240:480]
    assert sorted(first) == sorted(second) == list(range(240))
    assert list(first) != list(second) != sorted(second)
    assert [batch.size for batch in loader] == [8] * 12 + [4]


def test_a_run_records_itself_and_its_dev_scores_and_keeps_its_log_out_of_the_terminal(encoder):
    outcome = train("run", {"validation_data_path": "anli-r1", "trainer.precision": "float32"}).ok()
    again = allennlp("evaluate", "run/model.tar.gz", "anli-r1", "--batch-size", 7).json()
    for key in ("accuracy", "loss"):
        assert again[key] == pytest.approx(metrics("run")[f"best_validation_{key}"], abs=1e-6)
    record = load("run/run.json")
    assert record["seed"] == 0
    assert record["train"][0]["status"] == "synthetic and model-labelled"
    assert len(record["train"][0]["sha256"]) == 64
    assert record["attempts"][0]["versions"]["allennlp"] == "2.10.1"
    assert record["attempts"][0]["hardware"]["processes"] == 1
    assert "tokens/s" in outcome.err
    assert "Beginning training" in Path("run/out.log").read_text()
    assert "Beginning training" not in outcome.out + outcome.err
    assert list(Path("run/log/train").glob("events.*"))
    assert not Path("run/checkpoint.th").exists()


def test_bf16_autocast_changes_only_the_rounding(tmp_path, monkeypatch):
    no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}  # masks vary by type
    monkeypatch.setenv("AEAE_ENCODER", str(tiny.save("roberta", tmp_path / "enc", **no_dropout)))
    for precision in ("bf16", "float32"):
        train(precision, {"trainer.precision": precision}).ok()
    low, full = (metrics(folder)["validation_loss"] for folder in ("bf16", "float32"))
    assert low != full
    assert low == pytest.approx(full, abs=0.03)
    assert {tensor.dtype for tensor in weights("bf16").values()} == {torch.float32}


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_is_found_and_used(trained):
    [attempt] = load(trained / "run.json")["attempts"]
    assert attempt["hardware"]["gpu"]
    assert attempt["precision"] == ("bf16" if torch.cuda.is_bf16_supported(False) else "float32")


def test_votes_can_be_the_targets(encoder):
    source = {"corpus": "chaos-snli/dev", "targets": "votes"}
    long = {"data_loader.examples_per_round": 1200, "validation_data_path": None}
    long |= {"data_loader.batch_size": 40, "trainer.optimizer.lr": 1e-2}
    for name, entry in {"soft": source, "hard": source | {"targets": "labels"}}.items():
        train(name, long | {"train_data_path": [entry]}).ok()
    # Cross-entropy cannot fall below the votes' entropy, which plain labels do not have.
    assert metrics("soft")["training_loss"] > 0.65 > metrics("hard")["training_loss"]


@pytest.mark.parametrize("targets", ["votes", "labels"])
def test_shares_with_no_totals_give_the_targets_that_their_votes_do(targets, encoder):
    reader = NliReader(str(encoder), seed=0, targets=targets)
    loader = PairLoader(reader, "chaos-snli/dev", 16, shuffle=True)
    loader.gives_votes = True
    from_votes, votes = next(iter(loader)), loader.mix.examples
    shares = replace(votes, counts=votes.shares, has_totals=False)
    loader.mix, loader.round = replace(loader.mix, examples=shares), 0
    from_shares = next(iter(loader))
    assert from_shares["label"].dim() == (2 if targets == "votes" else 1)
    for key in ("label", "votes"):
        torch.testing.assert_close(from_shares[key], from_votes[key])


def test_nothing_is_overwritten_unasked(encoder):
    train("run").ok()
    before = snapshot("run")
    train("run").refused("--recover", "--force")
    train("run", None, "--force", "--dry-run").ok()
    assert snapshot("run") == before
    Path("run/model.tar.gz").unlink()
    own = write("run/notes.txt", "mine")
    train("run").refused("--recover")
    assert "Round" not in train("run", None, "--recover").ok().err
    assert own.exists() and Path("run/model.tar.gz").exists()


@pytest.mark.parametrize(
    ("overrides", "phrase"),
    [
        ({"trainer.optimizer.weight_decy": 0}, "weight_decy"),
        ({"trainer.optimizer.parameter_groups": [[["bias"], {"weight_decy": 0}]]}, "weight_decy"),
        ({"trainer.validation_metric": "+acuracy"}, "acuracy"),
        ({"train_data_path": [{"corpus": "snli", "count": 999}]}, "999"),
    ],
)
def test_a_bad_config_fails_a_dry_run_and_replaces_nothing(overrides, phrase, trained, encoder):
    before = snapshot(shutil.copytree(trained, "run", ignore=shutil.ignore_patterns(".lock")))
    train("run", overrides, "--dry-run").refused(phrase)
    train("run", overrides, "--force").refused(phrase)
    assert before.items() <= snapshot("run").items()


@pytest.mark.parametrize("name", ["adversarial", "stock"])
def test_a_run_that_replaces_another_is_as_a_first_one(name, trained, encoder):
    groups = [[["bias"], {"weight_decay": 0}]]
    overrides = {"trainer.optimizer.parameter_groups": groups, "validation_data_path": None}
    overrides |= {"trainer.num_epochs": 1, "trainer.cuda_device": -1}
    train("first", overrides, name=name).ok()
    train(shutil.copytree(trained, "run"), overrides, "--force", name=name).ok()
    assert_same_run("run", "first")


def test_two_launches_cannot_share_a_folder(encoder):
    Path("run").mkdir()
    with FileLock("run/.lock"):
        train("run").refused("Another process", "delete run/.lock")


def test_evaluate_keeps_several_sets_apart(trained):
    archive = trained / "model.tar.gz"
    both = allennlp("evaluate", archive, "snli/test,anli-r1/test", "--output-file", "a,b").json()
    assert both["snli/test"] == allennlp("evaluate", archive, "snli/test").json() == load("a")
    assert both["anli-r1/test"] == load("b") != load("a")
    allennlp("evaluate", archive, "snli,mnli", "--output-file", "a").refused("2 output files")
    allennlp("predict", archive, "snli", "-o", "out.jsonl").refused("--output-file")


@pytest.mark.parametrize("accumulated", [1, 2])
def test_our_optimiser_makes_torchs_plain_updates(accumulated, encoder):
    same = {"trainer.num_gradient_accumulation_steps": accumulated, "trainer.cuda_device": -1}
    same |= {"trainer.optimizer.eps": 1e-4}  # or gradients that are 0 but for rounding would count
    for kind in ("fused_adamw", "adamw"):
        train(kind, same | {"trainer.optimizer.type": kind}).ok()
    torch.testing.assert_close(weights("fused_adamw"), weights("adamw"), atol=1e-5, rtol=0)
