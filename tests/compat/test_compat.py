"""Each of these fails without its workaround."""

import json
import sys
from importlib.util import find_spec

import pytest
import torch

import aeae.compat  # noqa: F401  # isort: skip
from allennlp.common import Params, plugins
from allennlp.common.checks import ConfigurationError
from allennlp.data import Tokenizer, Vocabulary
from allennlp.data.token_indexers import PretrainedTransformerIndexer
from allennlp.data.tokenizers import PretrainedTransformerTokenizer
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from allennlp.training.optimizers import Optimizer

from aeae.compat.stand_ins import OPTIONAL
from tests.commands import allennlp
from tests.files import jsonl, load, write


def test_no_stand_in_is_left_for_other_libraries_to_find():
    from transformers.utils import is_torchvision_available

    for name in OPTIONAL:
        assert name not in sys.modules or sys.modules[name].__file__
    assert is_torchvision_available() == bool(find_spec("torchvision"))


@pytest.mark.skipif(find_spec("spacy") is not None, reason="spaCy is installed")
def test_using_a_stand_in_names_its_package():
    with pytest.raises(ModuleNotFoundError, match="needs the package spacy"):
        Tokenizer.from_params(Params({"type": "spacy"}))


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ConfigurationError, match="did you mean 'whitespace'"):
        Tokenizer.by_name("whitespase")


def test_no_plugin_that_downloads_is_imported():
    plugins.import_plugins()
    assert "allennlp_models.rc" not in sys.modules


def test_the_transformer_tokenizer_and_indexer_work(encoder):
    tokens = PretrainedTransformerTokenizer(str(encoder)).tokenize("A baker lifts a kettle")
    assert [token.text for token in tokens][:: len(tokens) - 1] == ["<s>", "</s>"]
    indexer = PretrainedTransformerIndexer(str(encoder), max_length=5)
    folded = indexer.tokens_to_indices(tokens, Vocabulary())["token_ids"]
    assert folded[:6] == [token.text_id for token in (*tokens[:4], tokens[-1], tokens[0])]


def test_the_repaired_optimiser_and_scheduler_work():
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = Optimizer.from_params(
        Params({"type": "huggingface_adamw", "lr": 0.5}), model_parameters=[("weight", weight)]
    )
    scheduler = LearningRateScheduler.from_params(
        Params({"type": "reduce_on_plateau", "patience": 0}), optimizer=optimizer
    )
    weight.sum().backward()
    optimizer.step()
    scheduler.step(1.0)
    scheduler.step(2.0)
    assert weight.item() == pytest.approx(0.5)
    assert optimizer.param_groups[0]["lr"] == pytest.approx(0.05)


def test_a_config_of_allennlp_models_own_parts_trains_and_predicts():
    rows = [
        {"sentence1": "a b", "sentence2": word, "gold_label": word}
        for word in ("neutral", "entailment", "contradiction")
    ]

    def layer(size_in, size_out):
        return {
            "input_dim": size_in,
            "num_layers": 1,
            "hidden_dims": size_out,
            "activations": "linear",
        }

    config = {
        "dataset_reader": {"type": "snli", "tokenizer": "whitespace"},
        "train_data_path": str(jsonl("train.jsonl", rows)),
        "model": {
            "type": "decomposable_attention",
            "text_field_embedder": {"token_embedders": {"tokens": {"embedding_dim": 4}}},
            "attend_feedforward": layer(4, 4),
            "matrix_attention": "dot_product",
            "compare_feedforward": layer(8, 4),
            "aggregate_feedforward": layer(8, 3),
        },
        "data_loader": {"batch_size": 3},
        "trainer": {"num_epochs": 30, "optimizer": {"type": "adam", "lr": 0.1}},
    }
    allennlp("train", write("own.json", json.dumps(config))).ok()
    pair = jsonl("in.jsonl", [{"premise": "a b", "hypothesis": "neutral"}])
    allennlp("predict", "runs/own/model.tar.gz", pair, "--output-file", "out.json").ok()
    assert load("out.json")["label"] == "neutral"
