"""Runs with `model.lora`."""

import json
import shutil
import signal

import numpy as np
import peft
import pytest
import torch
import transformers

from aeae.formats import InputError
from aeae.modeling.lora import LEARNING_RATE
from aeae.training.config import read_config
from tests import tiny
from tests.commands import aeae, config, train
from tests.files import NLI, jsonl, load, probs, rows, write
from tests.modeling import adapted, families
from tests.modeling.test_export import assert_exported_gives_the_same, fit
from tests.training import probes
from tests.training.runs import assert_same_run, metrics, weights

pytestmark = pytest.mark.usefixtures("encoder")

LORA = {"model.lora": {"r": 4}}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("roberta", {"r": 4}),
        ("bert", {"target_modules": ["value", "word_embeddings"], "use_dora": True}),
        ("gpt2", {"use_rslora": True, "lora_dropout": 0.1}),
    ],
)
def test_an_archive_and_its_export_predict_as_peft_does(kind, settings, data, monkeypatch):
    base = families.save(kind, "base", NLI)
    monkeypatch.setenv("AEAE_ENCODER", base)
    train("run", {"model.lora": settings}).ok()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    began = {name: part.clone() for name, part in model.named_parameters()}
    stored = {key.removeprefix("transformer."): part for key, part in weights("run").items()}
    for name, part in began.items():
        is_head = "pooler" in name or not name.startswith(model.base_model_prefix)
        in_a_layer = ".base_layer.".join(name.rsplit(".", 1))
        assert torch.equal(stored.get(name, stored.get(in_a_layer)), part) != is_head, name
    resolved = peft.LoraConfig(**load("run/config.json")["model"]["lora"])
    peft.inject_adapter_in_model(resolved, model.base_model)
    model.load_state_dict(stored)
    assert all(part.any() for name, part in stored.items() if "lora_B" in name)
    items = rows(jsonl("items.jsonl", rows(data / "snli/dev.jsonl")[:6]))
    expected = adapted.probs(model.eval(), base, items)
    shutil.rmtree(base)
    aeae("export", "run", "merged").ok()
    np.testing.assert_allclose(tiny.plain_probs("merged", items, [0, 1, 2]), expected, atol=1e-4)
    for name in ("run", "merged"):
        aeae("predict", name, "items.jsonl", "-o", f"{name}.jsonl").ok()
        np.testing.assert_allclose(probs(f"{name}.jsonl"), expected, atol=1e-4)
    assert load("run.jsonl.meta.json")["weights"] == load("merged.jsonl.meta.json")["weights"]


def test_a_calibrator_folds_in_and_dropout_can_be_left_on(data):
    train("run", LORA).ok()
    fit("run", "matrix")
    assert_exported_gives_the_same("run", data, [0, 1, 2])
    aeae("predict", "run", "snli/test", "-o", "dropped.jsonl", "--mc-dropout", 2).ok()


def test_a_stopped_run_recovers_exactly_and_keeps_no_state_for_frozen_weights(monkeypatch):
    overrides = probes.ON | {"model.lora": {"lora_dropout": 0.1}}
    train("unbroken", overrides, *probes.FLAGS).ok()
    monkeypatch.setenv("PROBE", "SIGTERM@6")
    assert train("run", overrides, *probes.FLAGS).status == 128 + signal.SIGTERM
    saved = torch.load("run/checkpoint.th")
    trains = [name for name in saved["model_state"] if "lora_" in name or "classifier" in name]
    assert len(saved["trainer_state"]["optimizer"]["state"]) == len(trains)
    monkeypatch.delenv("PROBE")
    train("run", overrides | LORA, *probes.FLAGS, "--recover").refused("model.lora.r was 8")
    train("run", overrides, *probes.FLAGS, "--recover").ok()
    assert_same_run("run", "unbroken")


@pytest.mark.slow
def test_two_processes_train_as_one_does(monkeypatch):
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    monkeypatch.setenv("AEAE_ENCODER", tiny.save("bert", "still", **still))
    overrides = LORA | {"trainer.optimizer.eps": 1, "trainer.optimizer.lr": 0.1}  # like plain SGD
    train("one", overrides | {"trainer.cuda_device": -1}).ok()
    train("two", overrides | {"distributed": {"cuda_devices": [-1, -1]}}).ok()
    assert metrics("two") == pytest.approx(metrics("one"), abs=1e-5)
    torch.testing.assert_close(weights("two"), weights("one"), atol=1e-5, rtol=0)


def test_the_rate_suits_lora_unless_one_is_given():
    def rate(path, overrides):
        return read_config(path, json.dumps(overrides))["trainer"]["optimizer"]["lr"]

    def with_lora(more):
        return write(
            "mine.jsonnet", f"(import '{config('all')}') + {{model+: {{lora: {{}}}}, {more}}}"
        )

    assert rate(config("all"), LORA) == rate(with_lora(""), {}) == LEARNING_RATE
    assert rate(config("all"), LORA | {"trainer.optimizer.lr": 2e-6}) == 2e-6
    assert rate(with_lora("trainer+: {optimizer+: {lr: 0.001}}"), LORA) == 0.001
    with pytest.raises(InputError, match="is for LoRA"):
        rate(with_lora(""), {"model.lora": None})
    assert rate(with_lora(""), {"model.lora": None, "trainer.optimizer.lr": 2e-6}) == 2e-6
    without = read_config(config("all"), '{"model.lora": null}')
    assert without.params == read_config(config("all")).params


@pytest.mark.parametrize(
    ("overrides", "phrase"),
    [
        ({"model.lora": {"rank": 8}}, "rank is not among the keys"),
        ({"model.lora": {"r": 0}}, "In model.lora: r: it should be greater"),
        ({"model.lora": True}, "expected an object"),
        ({"model.lora": {"target_modules": ["query", "valeu"]}}, "valeu, which the encoder lacks"),
        ({"model.lora": {"target_modules": "query"}}, "Cannot apply"),
        (LORA | {"model.freeze_encoder": True}, "freeze_encoder"),
    ],
)
def test_a_slip_is_refused(overrides, phrase):
    train("run", overrides).refused(phrase)


def test_a_layer_that_shares_its_weights_is_refused_before_training(monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", str(tiny.save("bart", "bart", NLI)))
    train("run", {"model.lora": {"target_modules": ["embed_tokens"]}}).refused("shares its weights")
