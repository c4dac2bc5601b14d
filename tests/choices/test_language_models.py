"""A language model is shown the choices as its options, in orders that owe nothing to theirs."""

import numpy as np
import pytest

from aeae import load_predictor
from tests.choices.items import by_choice, gold, items, only, shuffled
from tests.commands import aeae
from tests.files import jsonl, rows
from tests.language_models import small
from tests.language_models.mock_server import completion, options, serving

ITEMS = items(6)


def by_length(body, number):
    """Longer choices are likelier, and A gets a bonus."""
    masses = [(letter, len(text) / 100) for letter, text in options(body)]
    return completion("A", [*masses, (" A", 0.1)])


def test_each_choice_gets_its_own_probability():
    with serving() as server:
        server.respond = by_length
        flags = ["--server", server.url, "-o", "out.jsonl"]
        aeae("predict", "m", jsonl("items.jsonl", only(ITEMS, "text", "choices")), *flags).ok()
        aeae("predict", "m", "items.jsonl", *flags, "--labels", "1,2").refused("own choices")
    for item, row in zip(ITEMS, rows("out.jsonl"), strict=True):
        masses = np.array(list(map(len, item["choices"]))) / 100 + 0.1 / len(item["choices"])
        assert list(row["label_probs"].values()) == pytest.approx(masses / masses.sum())
    aeae("score", gold(ITEMS), "out.jsonl").ok()
    aeae("score", gold(shuffled(ITEMS)), "out.jsonl").refused("different orders")


def test_shuffling_the_choices_only_shuffles_a_real_models_probabilities(tmp_path):
    model, found = small.save("llama", tmp_path / "llama"), []
    examples = gold(items(2, seed=4), "examples.jsonl")
    for own in (ITEMS, shuffled(ITEMS)):
        output = f"{len(found)}.jsonl"
        aeae("predict", model, gold(own), "-o", output, "--examples", examples).ok()
        found.append(by_choice(own, output))
    assert found[0] == pytest.approx(found[1], abs=1e-6)
    assert np.ptp([value for (uid, _), value in found[0].items() if uid == "q0-2"]) > 1e-3


def test_the_prompt_shows_the_choices_and_the_story_around_them(tmp_path):
    predictor = load_predictor(small.save("llama", tmp_path / "llama"))
    story = {"obs1": "It began.", "hyp1": "Rain fell.", "hyp2": "All was dry.", "obs2": "It ended."}
    shown = predictor.preview(jsonl("story.jsonl", [story | {"uid": 1}]))
    assert "Beginning: It began.\nEnding: It ended.\n\nA. All was dry.\nB. Rain fell.\n" in shown
    row = predictor.predict("Which?", choices=["x", "y", "z"])
    assert list(row["label_probs"]) == ["1", "2", "3"]


def test_examples_that_count_from_0_get_advice_that_can_be_followed():
    asked = {"text": "Which?", "choices": ["x", "y"]}
    flags = ["--server", "http://127.0.0.1:9", "--dry-run", "--examples", "examples.jsonl"]
    command = ["predict", "m", gold(ITEMS), "-o", "out.jsonl", *flags]
    jsonl("examples.jsonl", [asked | {"label": 0}])
    aeae(*command).refused("count from 1", "no such flag for --examples")
    jsonl("examples.jsonl", [asked | {"label": "A"}])
    assert "A. x\nB. y\n\nReply with one letter.\nAnswer:\n\n[assistant]\nA" in aeae(*command).out
