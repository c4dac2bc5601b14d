"""A classifier's adapter that peft saved, against peft's own predictions."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import torch
import transformers
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from tests import tiny
from tests.commands import aeae, train
from tests.files import NLI, jsonl, load, probs, rows, write
from tests.modeling import adapted, families

TASK = {"task_type": "SEQ_CLS"}
ATTENTION = {"target_modules": ["query", "key", "value"], **TASK}
METHODS = {
    "lora": peft.LoraConfig(target_modules="all-linear", **TASK),
    "dora": peft.LoraConfig(use_dora=True, use_rslora=True, bias="all", **ATTENTION),
    "pissa": peft.LoraConfig(init_lora_weights="pissa", **ATTENTION),
    "embeddings": peft.LoraConfig(target_modules=["word_embeddings"], **TASK),
    "no task": peft.LoraConfig(modules_to_save=["classifier"]),
    "adalora": peft.AdaLoraConfig(total_step=9, **ATTENTION),
    "ia3": peft.IA3Config(**TASK),
    "loha": peft.LoHaConfig(**ATTENTION),
    "lokr": peft.LoKrConfig(**ATTENTION),
    "oft": peft.OFTConfig(oft_block_size=4, **ATTENTION),
    "hra": peft.HRAConfig(**ATTENTION),
    "vera": peft.VeraConfig(r=8, **ATTENTION),
    "fourier": peft.FourierFTConfig(n_frequency=50, **ATTENTION),
    "norms": peft.LNTuningConfig(target_modules=["LayerNorm"], **TASK),
}


@pytest.fixture
def items(data):
    return rows(jsonl("items.jsonl", rows(data / "snli/dev.jsonl")[:6]))


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return tiny.save("roberta", tmp_path_factory.mktemp("classifier"), NLI)


def predict(model="adapter", *flags):
    return aeae("predict", model, "items.jsonl", "-o", "out.jsonl", *flags)


def assert_predicts(expected, model="adapter", *flags):
    outcome = predict(model, *flags).ok()
    np.testing.assert_allclose(probs("out.jsonl"), expected, atol=1e-4)
    return outcome


@pytest.mark.parametrize("method", METHODS)
def test_predictions_are_pefts(method, classifier, items):
    expected = adapted.probs(
        adapted.save(classifier, "adapter", METHODS[method]), classifier, items
    )
    assert abs(expected - tiny.plain_probs(classifier, items, [0, 1, 2])).max() > 0.01
    assert_predicts(expected)


@pytest.mark.parametrize("kind", ["llama", "distilbert"])
def test_other_families_have_other_heads(kind, items):
    base = families.save(kind, "base", ["yes", "no"])
    settings = peft.LoraConfig(target_modules="all-linear", **TASK)
    model = adapted.save(base, "adapter", settings, num_labels=3, ignore_mismatched_sizes=True)
    assert_predicts(adapted.probs(model, base, items), "adapter", "--labels", "e,n,c")


def test_a_new_heads_labels_are_given_or_saved_beside_it(encoder_folder, items):
    model = adapted.save(encoder_folder, "adapter", id2label=dict(enumerate(NLI[::-1])))
    expected = adapted.probs(model, encoder_folder, items)[:, ::-1]
    predict().refused("never guessed")
    predict("adapter", "--labels", "yes,no").refused("3 outputs")
    assert_predicts(expected, "adapter", "--labels", "c,n,e")
    model.config.save_pretrained("adapter")
    assert_predicts(expected)
    predict("adapter", "--labels", "e,n,c").refused("names its labels")


def test_a_config_beside_it_gives_all_the_settings_that_it_was_trained_with(classifier, items):
    model = adapted.save(classifier, "adapter", hidden_act="relu")
    expected = adapted.probs(model, classifier, items)
    predict().ok()
    assert abs(probs("out.jsonl") - expected).max() > 0.01
    model.config.save_pretrained("adapter")
    assert_predicts(expected)


def test_a_decoder_is_read_before_the_token_that_its_own_tokenizer_pads_with(items):
    base = families.save("llama", "base", NLI)
    words, config = transformers.AutoTokenizer.from_pretrained(base), load("base/config.json")
    write("base/config.json", json.dumps(config | {"pad_token_id": None}))
    words.pad_token = words.convert_ids_to_tokens(words("a", items[0]["hypothesis"]).input_ids[-1])
    model = adapted.save(base, "adapter", pad_token_id=words.pad_token_id)
    words.save_pretrained("adapter")
    assert_predicts(adapted.probs(model, "adapter", items), "adapter", "--labels", "e,n,c")


def test_the_bases_labels_serve_with_a_warning_unless_others_are_given(classifier, items):
    expected = adapted.probs(adapted.save(classifier, "adapter"), classifier, items)
    assert "they are its base's" in assert_predicts(expected).err
    assert "took its base's labels" in aeae("score", "items.jsonl", "out.jsonl").ok().err
    assert "base's" not in assert_predicts(expected[:, ::-1], "adapter", "--labels", "c,n,e").err
    assert "base's" not in aeae("score", "items.jsonl", "out.jsonl").ok().err


def test_a_head_or_a_pooler_that_was_not_saved_is_refused(encoder_folder, items):
    adapted.save(encoder_folder, "adapter", peft.LoraConfig(), num_labels=2)
    predict("adapter", "--labels", "yes,no").refused("classifier.dense.bias", "random")
    base = tiny.save("bert", "bert")
    transformers.BertModel.from_pretrained(base, add_pooling_layer=False).save_pretrained(base)
    adapted.save(base, "lost", num_labels=3)
    predict("lost", "--labels", "e,n,c").refused("pooler.dense", "modules_to_save")
    settings = peft.LoraConfig(modules_to_save=["pooler"], **TASK)
    model = adapted.save(base, "kept", settings, num_labels=3)
    assert_predicts(adapted.probs(model, base, items), "kept", "--labels", "e,n,c")


def test_added_tokens_need_their_tokenizer_and_their_embeddings(classifier, items):
    words = transformers.AutoTokenizer.from_pretrained(classifier)
    words.add_tokens([items[0]["premise"]])
    model = adapted.save(
        classifier, "adapter", change=lambda base: base.resize_token_embeddings(len(words))
    )
    predict().refused("Save the tokenizer")
    words.save_pretrained("adapter")
    assert_predicts(adapted.probs(model, "adapter", items))
    model.save_pretrained("adapter", save_embedding_layers=False)
    predict().refused("save_embedding_layers")


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"target_modules": ["query", "key", "value"]}, "lacks some of its weights"),
        ({"target_modules": ["query"]}, "has no place for"),
        ({"r": 4}, "does not fit its base"),
        ({"peft_type": "PREFIX_TUNING"}, "PREFIX_TUNING, which aeae cannot apply"),
        ({"task_type": "TOKEN_CLS"}, "not for a sequence classifier"),
        ({"init_lora_weights": "pissa_niter_4"}, "changed its base at random"),
        ({"alora_invocation_tokens": [5]}, "alora_invocation_tokens"),
        ({"megatron_config": {"a": 1}, "megatron_core": "this"}, "megatron_config"),
        ({"base_model_name_or_path": None}, "names no base model"),
        ({"base_model_name_or_path": "lab/gone"}, "adapter_config.json is lab/gone"),
        ({"base_model_name_or_path": "adapter"}, "an adapter too"),
    ],
)
def test_what_cannot_be_applied_whole_is_refused(settings, phrase, classifier, items, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    adapted.save(classifier, "adapter")
    adapted.edit("adapter", **settings)
    predict().refused(phrase)


def test_a_merge_that_would_change_a_shared_weight_is_refused(items):
    base = tiny.save("bart", "base", NLI)
    adapted.save(base, "adapter", peft.LoraConfig(target_modules=["encoder.embed_tokens"]))
    predict().refused("Cannot merge")


class Code:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_its_files_are_plain_tensors_and_nothing_else(classifier, items):
    expected = adapted.probs(adapted.save(classifier, "adapter"), classifier, items)
    shutil.copytree(classifier, shutil.copytree("adapter", "both"), dirs_exist_ok=True)
    predict("both").refused("both a whole model and an adapter")
    safe = Path("adapter/adapter_model.safetensors")
    tensors = load_file(safe)
    save_file({key: value for key, value in tensors.items() if "out_proj" not in key}, "less")
    Path("less").replace(safe)
    predict().refused("lacks some of its weights", "out_proj")
    safe.unlink()
    predict().refused("no adapter_model.safetensors")
    torch.save(tensors, "adapter/adapter_model.bin")
    assert_predicts(expected)
    torch.save({"code": Code()}, "adapter/adapter_model.bin")
    predict().refused("never run")
    assert not Path("ran").exists()


def test_a_hub_adapter_gets_its_base_at_the_revision_that_it_names(classifier, items, monkeypatch):
    def snapshot(name, branch, commit):
        write(f"cache/models--lab--{name}/refs/{branch}", commit)
        return Path(f"cache/models--lab--{name}/snapshots/{commit}")

    shutil.copytree(classifier, snapshot("base", "first", "1" * 40))
    tiny.save("roberta", snapshot("base", "main", "2" * 40), NLI, initializer_range=0.2)
    folder = snapshot("adapter", "main", "3" * 40)
    expected = adapted.probs(adapted.save(classifier, folder), classifier, items)
    adapted.edit(folder, base_model_name_or_path="lab/base", revision="first")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("cache").absolute()))
    assert_predicts(expected, "lab/adapter")
    meta = load("out.jsonl.meta.json")
    assert (meta["model"], meta["encoder_revision"]) == ("lab/adapter", "3" * 40)
    assert (meta["base_model"], meta["base_revision"]) == ("lab/base", "1" * 40)
    adapted.edit(folder, revision=None)
    predict("lab/adapter").ok()
    assert load("out.jsonl.meta.json")["weights"] != meta["weights"]


def test_it_exports_and_trains_on_and_keeps_what_its_base_has_seen(trained, items, monkeypatch):
    aeae("export", trained, "base").ok()
    model = adapted.save("base", "adapter")
    expected = adapted.probs(model, "base", items)
    aeae("export", "adapter", "merged").ok()
    assert not list(Path("merged").glob("adapter*"))
    np.testing.assert_allclose(tiny.plain_probs("merged", items, [0, 1, 2]), expected, atol=1e-4)
    for name in ("adapter", "merged"):
        aeae("predict", name, "anli-r1/train", "-o", f"{name}.jsonl").ok()
        aeae("score", "anli-r1/train", f"{name}.jsonl").refused("--allow-seen")
    monkeypatch.setenv("AEAE_ENCODER", "adapter")
    train("run", {"trainer.optimizer.lr": 1e-12}).ok()
    assert_predicts(expected, "run")
    train("stock", name="stock").refused("aeae export")
