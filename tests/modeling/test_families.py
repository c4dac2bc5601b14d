"""Every major family against transformers' own logits for each pair alone."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from aeae.predictors import load_predictor
from tests import tiny
from tests.commands import aeae, train
from tests.files import NLI, jsonl, load, rows, write
from tests.modeling import families
from tests.modeling.families import DECODER, FAMILIES
from tests.training.runs import weights

PAIRS = [
    {"premise": "A baker lifts a kettle near the school.", "hypothesis": "Nobody lifts a kettle."},
    {"premise": "A nurse.", "hypothesis": "A pilot."},
    {"premise": "A sailor washes a mirror near the harbour.", "hypothesis": "Someone"},
    {"premise": "A judge.", "hypothesis": "A nurse."},
]
LONG = {"premise": "A baker lifts a kettle. " * 20, "hypothesis": "Nobody."}
SHORT = {
    "trainer.num_epochs": 1,
    "data_loader.examples_per_round": 16,
    "validation_data_path": None,
}


def assert_logits_are_transformers(model, reference=None):
    aeae("predict", model, jsonl("in.jsonl", [*PAIRS, LONG]), "-o", "out.jsonl").ok()
    found = [[row["logits"][label] for label in NLI] for row in rows("out.jsonl")[:-1]]
    expected = tiny.plain_logits(reference or model, PAIRS).numpy()
    assert np.ptp(expected, axis=0).max() > 1e-2  # or any input would pass
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_pair_in_a_batch_has_its_own_logits(kind):
    assert_logits_are_transformers(families.save(kind, "model", NLI))


@pytest.mark.parametrize("kind", ["gpt2", "llama", "qwen3"])
@pytest.mark.parametrize(
    ("layout", "pad_token", "pad_id"),
    [
        (DECODER, None, 2),
        (DECODER, "<pad>", 2),
        ("$A $B </s>", "<pad>", 2),
        (DECODER, None, None),
        ("$A $B <s>", "<s>", None),
        (DECODER, "<pad>", -1),
    ],
)
def test_a_decoder_scores_its_last_token_whatever_the_pad_ids(kind, layout, pad_token, pad_id):
    words = families.tokenizer(layout, pad_token)
    assert_logits_are_transformers(families.save(kind, "model", NLI, words, pad_token_id=pad_id))


def test_a_pair_with_no_token_is_refused():
    file = jsonl("in.jsonl", [*PAIRS, {"premise": "", "hypothesis": " "}])
    aeae("predict", families.save("gpt2", "model", NLI), file, "-o", "out").refused("no token")


@pytest.mark.parametrize(
    ("kind", "maker", "settings"),
    [
        ("gpt2", transformers.AutoModelForCausalLM, {"pad_token_id": None}),
        ("modernbert", transformers.AutoModelForMaskedLM, {}),
        ("funnel", transformers.AutoModelForMaskedLM, {}),
    ],
)
def test_a_language_model_trains_from_all_its_weights_and_exports(
    kind, maker, settings, monkeypatch
):
    monkeypatch.setenv("AEAE_ENCODER", families.save(kind, "model", NLI, maker=maker, **settings))
    train("run", SHORT | {"trainer.optimizer.lr": 1e-6}).ok()
    before, after = maker.from_pretrained("model").state_dict(), weights("run")
    kept = [name for name in before if f"transformer.{name}" in after]
    assert ("head.dense.weight" in kept) == (kind == "modernbert")
    for name in kept:
        torch.testing.assert_close(after[f"transformer.{name}"], before[name], atol=1e-4, rtol=0)
    aeae("export", "run", "exported").ok()
    assert_logits_are_transformers("run", "exported")


def test_modernbert_keeps_its_dense_layer_under_another_tasks_head():
    from allennlp.data import Vocabulary

    from aeae.modeling.pair_classifier import PairClassifier

    before = load_file(f"{families.save('modernbert', 'model', 'abc')}/model.safetensors")
    model = PairClassifier(Vocabulary(tokens_to_add={"labels": NLI}), "model")
    for name, tensor in model.transformer.state_dict().items():
        assert torch.equal(tensor, before[name]) != name.startswith("classifier.")


@pytest.fixture
def deberta_v3():
    """As it is published: the tokenizer is `spm.model` and two settings."""
    import sentencepiece

    model = io.BytesIO()
    special = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(tiny.TEXT),
        model_writer=model,
        vocab_size=80,
        minloglevel=2,
        **{f"{name}_id": at for at, name in enumerate(special)},
        **{f"{name}_piece": piece for name, piece in special.items()},
    )
    folder = without_tokenizer("deberta-v2", vocab_size=128, pad_token_id=0)
    write(folder / "spm.model", model.getvalue())
    write(folder / "tokenizer_config.json", '{"do_lower_case": false, "vocab_type": "spm"}')
    return folder, sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def without_tokenizer(kind, **settings):
    folder = families.save(kind, Path("model"), NLI, **settings)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    config = load(folder / "config.json")
    del config["tokenizer_class"]
    return write(folder / "config.json", json.dumps(config)).parent


def test_a_folder_with_only_spm_model_gives_sentencepieces_tokens(deberta_v3):
    folder, pieces = deberta_v3
    assert_logits_are_transformers(folder)
    premise, hypothesis = PAIRS[0].values()
    encoded = load_predictor(folder).tokenizer.encode([(premise, hypothesis)])
    assert encoded.ids.tolist() == [1, *pieces.encode(premise), 2, *pieces.encode(hypothesis), 2]


def test_a_damaged_spm_model_is_named():
    write(without_tokenizer("deberta-v2") / "spm.model", "version 1 of a pointer to a large file")
    aeae("predict", "model", "snli", "-o", "out").refused("SentencePiece", "Copy the file again")


@pytest.mark.parametrize("kind", ["bert", "deberta-v2", "gpt2", "llama", "t5", "xlm-roberta"])
def test_a_folder_with_no_tokenizer_is_refused(kind):
    aeae("predict", without_tokenizer(kind), "snli", "-o", "out").refused("tokenizer")
