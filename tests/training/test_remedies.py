"""Label smoothing, a frozen encoder, and distillation."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from aeae.modeling.pair_classifier import PairClassifier
from tests import tiny
from tests.commands import aeae, allennlp
from tests.files import jsonl, load, named, rows, write
from tests.tasks import LABELS, VOTES, items, train_on_votes, write_task
from tests.training.runs import metrics, weights

FROZEN = {"model.freeze_encoder": True, "trainer.num_epochs": 3}
STEPS = {"trainer.num_epochs": 2, "validation_data_path": None}


@pytest.fixture(autouse=True)
def task(encoder):
    write_task()


def assert_close(folder, other):
    torch.testing.assert_close(weights(folder), weights(other), atol=2e-4, rtol=0)


def test_smoothing_is_training_on_targets_that_are_mixed_with_uniform():
    """Six votes and two more for each of three labels is a smoothing of a half."""
    more = [
        row | {"votes": {label: count + 2 for label, count in row["votes"].items()}}
        for row in rows("train.jsonl")
    ]
    mixed = {"train_data_path": [str(jsonl("mixed.jsonl", more))]}
    train_on_votes("smoothed", {"model.label_smoothing": 0.5}).ok()
    train_on_votes("mixed", mixed).ok()
    for key in ("training_loss", "validation_loss"):  # dev is not smoothed
        assert metrics("smoothed")[key] == pytest.approx(metrics("mixed")[key], abs=1e-5)
    train_on_votes("bad", {"model.label_smoothing": 1}).refused("less than 1")


@pytest.mark.parametrize("kind", ["bert", "roberta", "bart"])
def test_a_frozen_encoder_keeps_its_weights(kind, monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", str(tiny.save(kind, kind, LABELS)))
    train_on_votes("run", FROZEN).ok()
    aeae("export", "run", "after").ok()
    before, after = (load_file(f"{folder}/model.safetensors") for folder in (kind, "after"))
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if "classifi" in name or "pooler" in name}


def test_a_frozen_encoder_reads_each_item_once_and_to_the_same_effect(monkeypatch):
    read, original = [], PairClassifier.vectors
    monkeypatch.setattr(
        PairClassifier,
        "vectors",
        lambda model, tokens, metadata: read.extend(metadata) or original(model, tokens, metadata),
    )
    train_on_votes("once", FROZEN).ok()
    assert len(read) == 96 + 16
    train_on_votes("each-time", FROZEN | {"model.packed": False}).ok()
    assert len(read) == 96 + 16
    assert_close("once", "each-time")


def test_monte_carlo_dropout_reaches_an_encoder_that_was_frozen():
    train_on_votes("run", FROZEN).ok()
    aeae("export", "run", "exported").ok()
    for model in ("run", "exported"):
        aeae("predict", model, "test.jsonl", "-o", f"{model}.jsonl", "--mc-dropout", "2").ok()
    assert rows("run.jsonl") == rows("exported.jsonl")


def teacher_of(items, name="teacher.jsonl"):
    def shares(item):
        return named(np.array(VOTES[item["thing"]][::-1]) / 6, LABELS[::-1])

    return jsonl(name, [{"uid": one["id"], "label_probs": shares(one)} for one in items[::-1]])


def taught(corpus="texts.jsonl", **keys):
    return {"train_data_path": [{"corpus": corpus, "teacher": "teacher.jsonl"} | keys]}


def test_a_teacher_of_unlabelled_texts_is_as_good_as_the_votes_that_it_knows():
    known = list(items(96, 0))
    teacher_of(known)
    jsonl("texts.jsonl", [{"id": one["id"], "text": one["text"]} for one in known])
    train_on_votes("taught", taught() | STEPS).ok()
    train_on_votes("voted", STEPS).ok()
    assert metrics("taught")["training_loss"] == pytest.approx(metrics("voted")["training_loss"])
    assert load("taught/run.json")["train"][0]["teacher"]["name"] == "teacher.jsonl"


def test_a_teachers_file_may_be_a_table_with_other_labels_and_fewer_items():
    write("teacher.jsonl", "id;Poor;fine;great\n0-1;0.2;0.3;0.5\n0-0;0.9;0.1;0\n").rename("t.csv")
    entry = taught("train.jsonl", teacher="t.csv", map="poor=dull")
    assert "no prediction for 94 of the 96" in train_on_votes("run", entry).ok().err
    assert load("run/run.json")["train"][0]["used"] == 2


def test_a_teacher_that_does_not_fit_is_refused():
    teacher_of(list(items(5, 9)))
    train_on_votes("run", taught("train.jsonl")).refused("no id in common")
    train_on_votes("run", taught("train.jsonl", targets="votes")).refused("no vote is read")
    train_on_votes("run", taught("train.jsonl", teacher="no.jsonl")).refused("no.jsonl")


def test_a_teacher_of_other_sentences_is_refused_even_with_the_same_ids_in_order():
    def pairs(word):
        return [
            {"uid": f"q{at}", "premise": "A.", "hypothesis": f"{word} {at}."} for at in range(4)
        ]

    jsonl("texts.jsonl", pairs("Cat"))
    jsonl("teacher.jsonl", [one | {"label_probs": {"a": 0.4, "b": 0.6}} for one in pairs("Dog")])
    train_on_votes("run", taught() | {"validation_data_path": None}).refused("different sentences")


def test_a_run_does_not_recover_under_another_teacher():
    teacher_of(list(items(96, 0)))
    train_on_votes("run", taught("train.jsonl")).ok()
    again = ["train", "run/config.json", "-s", "run", "--recover"]
    allennlp(*again).ok()
    teacher_of(list(items(95, 0)))
    allennlp(*again).refused("not the teacher")


def test_scoring_a_model_on_the_file_that_it_trained_on_is_refused():
    folds = {
        "train_data_path": [{"corpus": "train.jsonl", "folds": [1, 2, 3, 4]}],
        "validation_data_path": [{"corpus": "train.jsonl", "folds": [5]}],
    }
    folds["train_data_path"][0]["without"] = [str(jsonl("one.jsonl", rows("train.jsonl")[:1]))]
    train_on_votes("run", folds).ok()
    for gold, status in [("train.jsonl", 2), ("test.jsonl", 0)]:
        aeae("predict", "run", gold, "-o", "out.jsonl").ok()
        assert aeae("score", gold, "out.jsonl").status == status
