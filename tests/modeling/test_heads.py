import numpy as np
import pytest
import torch
from transformers import AutoModel

from tests import tiny
from tests.commands import aeae, train
from tests.files import probs, rows
from tests.training.runs import weights

SHORT = {"trainer.num_epochs": 1, "data_loader.examples_per_round": 8, "validation_data_path": None}
STILL = SHORT | {"trainer.optimizer.lr": 0}


def after_no_training(overrides=None):
    train("run", STILL | (overrides or {}), "--force").ok()
    aeae("predict", "run", "snli", "-o", "out.jsonl").ok()
    return probs("out.jsonl")


@pytest.fixture
def use(encoder, tmp_path, monkeypatch):
    def use(labels, kind="roberta"):
        monkeypatch.setenv("AEAE_ENCODER", str(tiny.save(kind, tmp_path / "model", labels)))
        return tmp_path / "model"

    return use


@pytest.mark.parametrize("kind", ["roberta", "bert", "bart"])
def test_an_nli_head_is_kept_and_matched_by_name(kind, use, data):
    model = use(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"], kind)
    expected = tiny.plain_probs(model, rows(data / "snli/dev.jsonl"), [1, 2, 0])
    np.testing.assert_allclose(after_no_training(), expected, atol=1e-4)


def test_a_head_with_numbered_labels_needs_their_order(use, data):
    model = use(["LABEL_0", "LABEL_1", "LABEL_2"])
    train("run").refused("never guessed", "model.labels")
    train("run", {"model.labels": "e,n,contradicton"}).refused("contradicton")
    expected = tiny.plain_probs(model, rows(data / "snli/dev.jsonl"), [2, 1, 0])
    np.testing.assert_allclose(after_no_training({"model.labels": "c,n,e"}), expected, atol=1e-4)


@pytest.mark.parametrize("labels", [["bad", "good"], ["bad", "neutral", "good"]])
def test_another_tasks_head_is_replaced_and_its_encoder_kept(labels, use):
    from safetensors.torch import load_file

    before = load_file(use(labels) / "model.safetensors")
    train("run", STILL).ok()
    after = weights("run")
    for name, tensor in before.items():
        kept = torch.equal(after[f"transformer.{name}"], tensor)
        assert kept == name.startswith("roberta.")


@pytest.mark.parametrize("name", ["adversarial", "stock"])
def test_half_precision_weights_train_in_float32(name, use):
    model = use(None)
    AutoModel.from_pretrained(model).half().save_pretrained(model)
    train("run", SHORT, name=name).ok()
    assert {tensor.dtype for tensor in weights("run").values()} == {torch.float32}
