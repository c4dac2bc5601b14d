"""`aeae predict --mc-dropout`."""

import numpy as np
import pytest
import torch
import transformers

from aeae.predictors import load_predictor
from tests import tiny
from tests.commands import aeae
from tests.files import NLI, jsonl, load, probs

PAIR = {"premise": "A baker lifts a kettle.", "hypothesis": "Someone lifts a kettle."}


def predict(model, *flags):
    file = jsonl("pairs.jsonl", [PAIR | {"uid": at} for at in range(200)])
    return aeae("predict", model, file, "-o", "out.jsonl", *flags)


@pytest.mark.parametrize("kind", ["roberta", "bart"])
def test_it_is_the_mean_of_what_transformers_gives_with_dropout_on(kind):
    folder = tiny.save(kind, "model", NLI)
    predict(folder, "--mc-dropout", "10").ok()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).train()
    words = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = words([tuple(PAIR.values())] * 2000, return_tensors="pt")
    torch.manual_seed(0)
    with torch.no_grad():
        passes = model(**inputs).logits.softmax(-1).numpy()
    ours = probs("out.jsonl")
    np.testing.assert_allclose(ours.mean(axis=0), passes.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(ours.std(axis=0), passes.std(axis=0) / 10**0.5, rtol=0.3)
    assert load("out.jsonl.meta.json")["mc_dropout"] == {"passes": 10, "seed": 0}


def test_the_seed_decides_and_the_model_is_left_as_it_was(trained):
    predictor = load_predictor(trained)
    before, state = predictor.predict_all("chaos-snli").probs, torch.get_rng_state()
    first, again, other = (
        predictor.predict_all("chaos-snli", mc_dropout=2, seed=seed).probs for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(predictor.predict_all("chaos-snli").probs, before)
    assert torch.equal(torch.get_rng_state(), state)


def test_what_would_have_no_effect_is_refused():
    folder = tiny.save("bert", "model", NLI, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    predict(folder, "--mc-dropout", "3").refused("no dropout")
    predict(folder, "--mc-dropout", "1").refused("at least 2")
    predict(folder, "--seed", "1").refused("--seed")
    predict("m", "--server", "http://127.0.0.1:9", "--mc-dropout", "3").refused("for classifiers")
