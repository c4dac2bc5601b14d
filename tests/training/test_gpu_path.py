"""The update that a GPU makes: on the `meta` device, on a CPU, and on a GPU if there is one."""

import json
from itertools import islice

import pytest
import torch
from transformers import AutoConfig

from benchmarks.speed.meta_device import on_meta  # isort: skip
from aeae.modeling import devices
from aeae.training.config import read_config
from aeae.training.workers import started_trainer
from tests import tiny
from tests.commands import SMALL, config, train
from tests.files import load
from tests.training import replays
from tests.training.runs import metrics, weights

pytestmark = pytest.mark.usefixtures("encoder")

NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
ON_CPU = {"trainer.cuda_device": -1, "trainer.optimizer.eps": 1e-4}
needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def settings(overrides=None):
    own = SMALL | {"data_loader.examples_per_round": 404} | (overrides or {})
    return read_config(config("all"), json.dumps(own)).as_dict(quiet=True)


def start(trainer):
    for callback in trainer.callbacks:
        callback.on_start(trainer)


def test_updates_read_nothing_from_the_device_until_the_fiftieth():
    with on_meta(settings({"trainer.grad_norm": 1.0})) as trainer:
        start(trainer)
        groups = trainer.groups_of_round(0)
        trainer.updates_done = 46
        trainer.run_updates(islice(groups, 3), 0)
        assert len(trainer.optimizer.state) == len(list(trainer.model.parameters()))
        with pytest.raises(NotImplementedError, match="meta"):
            trainer.run_updates(islice(groups, 1), 0)


def test_a_users_callback_gets_the_loss_of_every_update():
    with on_meta(settings({"trainer.callbacks": ["track_epoch_callback"]})) as trainer:
        assert trainer.read_every == 1
        assert "token_ids" in next(trainer.groups_of_round(0))[0]["tokens"]["tokens"]


def test_auto_takes_bf16_only_where_it_is_faster_and_works(monkeypatch):
    def auto(kind, width):
        config = AutoConfig.for_model(kind, hidden_size=width)
        return devices.choose_precision("auto", torch.device("cpu"), config)

    monkeypatch.setattr(devices, "cpu_has_bf16", lambda: True)
    assert auto("roberta", 768) == "bf16"
    assert auto("roberta", 96) == auto("deberta", 768) == "float32"


def trained_by(way, overrides=None, between_rounds=lambda model: None):
    """The weights, the round's metrics and the number of graphs."""
    with started_trainer(settings(ON_CPU | (overrides or {}))) as trainer:
        trainer.callbacks.clear()
        if way != "padded":
            trainer.model.transformer.get_input_embeddings().sparse = False
            trainer.use_strips(capture=way == "captured")
        trainer._train_epoch(0)
        between_rounds(trainer.model)
        found = trainer._train_epoch(1)
        scores = {key: value for key, value in found.items() if "memory" not in key}
        return trainer.model.state_dict(), scores, len(trainer.graphs or ())


@pytest.mark.parametrize("kind", ["roberta", "bert"])
def test_strips_train_as_padded_batches_do(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", str(tiny.save(kind, tmp_path / "enc", **NO_DROPOUT)))
    short = {"data_loader.examples_per_round": 28}
    torch.testing.assert_close(
        trained_by("strips", short), trained_by("padded", short), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    "overrides",
    [
        {"data_loader.examples_per_round": 100},
        {"data_loader.examples_per_round": 40, "model.lora": {"lora_dropout": 0.1}},
        {
            "data_loader.examples_per_round": 72,
            "trainer.num_gradient_accumulation_steps": 2,
            "trainer.grad_norm": 0.1,
            "model.regularizer": {"regexes": [["weight", {"type": "l2", "alpha": 1e-4}]]},
        },
    ],
)
def test_replays_make_the_plain_updates_dropout_and_all(overrides, monkeypatch):
    replays.install(monkeypatch)
    *captured, graphs = trained_by("captured", overrides)
    *plain, _ = trained_by("strips", overrides)
    assert 1 < graphs < 10
    torch.testing.assert_close(captured, plain, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.zero_grad(),
        lambda model: model.transformer.roberta.requires_grad_(False),
    ],
)
def test_replays_follow_what_a_callback_changes(change, monkeypatch):
    replays.install(monkeypatch)
    short = {"data_loader.examples_per_round": 48}
    captured, plain = (trained_by(way, short, change)[:2] for way in ("captured", "strips"))
    torch.testing.assert_close(captured, plain, atol=1e-6, rtol=0)


def test_a_batch_too_long_for_a_strip_is_padded_among_the_replays(monkeypatch):
    replays.install(monkeypatch)
    with started_trainer(settings(ON_CPU)) as trainer:
        lengths = sorted(batch.tokens for [batch] in trainer.groups_of_round(0))
    monkeypatch.setattr("aeae.modeling.encoding.LONGEST_STRIP", lengths[25])
    short = {"data_loader.examples_per_round": 64}
    captured, plain = (trained_by(way, short)[:2] for way in ("captured", "strips"))
    torch.testing.assert_close(captured, plain, atol=1e-6, rtol=0)


def test_what_cannot_be_captured_says_why_and_runs_plainly(caplog):
    with on_meta(settings({"trainer.capture": True, "model.packed": False})) as trainer:
        assert trainer.graphs is None
    assert "only a packed BERT or RoBERTa" in caplog.text


@pytest.mark.cuda
@needs_a_gpu
def test_on_a_gpu_a_captured_run_is_the_plain_run():
    same = {"data_loader.examples_per_round": 200, "trainer.precision": "float32"}
    same |= {"trainer.optimizer.eps": 1e-4, "trainer.optimizer.lr": 1e-3}
    for name, capture in {"captured": True, "plain": False}.items():
        train(name, same | {"trainer.capture": capture}).ok()
        assert load(f"{name}/run.json")["attempts"][0]["captured"] == capture
    torch.testing.assert_close(weights("captured"), weights("plain"), atol=1e-3, rtol=0)
    loss = metrics("plain")["training_loss"]
    assert metrics("captured")["training_loss"] == pytest.approx(loss, abs=1e-3)


@pytest.mark.cuda
@needs_a_gpu
@pytest.mark.parametrize("capture", [False, True])
def test_on_a_gpu_an_update_never_waits_and_its_dropout_is_its_own(capture):
    with started_trainer(
        settings({"trainer.capture": capture, "trainer.optimizer.lr": 0})
    ) as trainer:
        batches = next(trainer.groups_of_round(0))
        trainer.model.train()
        trainer.update(batches)
        torch.cuda.set_sync_debug_mode("error")
        try:
            first, second = (trainer.update(batches)[0][0]["logits"] for _ in range(2))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        trainer.updates_done -= 1
        assert torch.equal(trainer.update(batches)[0][0]["logits"], second)
        assert not torch.equal(first, second)
