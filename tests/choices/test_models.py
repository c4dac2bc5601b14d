"""`ForMultipleChoice` models: predicting as transformers does, training, and exporting."""

from functools import partial
from pathlib import Path

import numpy as np
import peft
import pytest
import torch
import transformers

from tests import tiny
from tests.choices.items import by_choice, gold, items, only, shuffled
from tests.commands import aeae, allennlp, train
from tests.files import NLI, jsonl, load, rows
from tests.study.studies import study

ITEMS = items(12, (2, 5, 3))


def chooser(kind, folder):
    tiny.save(kind if kind == "bert" else "roberta", folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    words = transformers.AutoTokenizer.from_pretrained(folder)
    sizes |= {"intermediate_size": 64, "initializer_range": 0.3, "vocab_size": len(words)}
    config = transformers.AutoConfig.for_model(kind, pad_token_id=words.pad_token_id, **sizes)
    torch.manual_seed(0)
    transformers.AutoModelForMultipleChoice.from_config(config).save_pretrained(folder)
    return folder


@torch.no_grad()
def plain(folder, found, model=None):
    """What transformers itself gives, one item at a time."""
    words = transformers.AutoTokenizer.from_pretrained(folder)
    model = model or transformers.AutoModelForMultipleChoice.from_pretrained(folder)
    expected = {}
    for item in found:
        choices = item["choices"]
        inputs = words([item["text"]] * len(choices), choices, padding=True, return_tensors="pt")
        [logits] = model.eval()(**{name: part[None] for name, part in inputs.items()}).logits
        keys = ((item["uid"], choice) for choice in choices)
        expected |= zip(keys, logits.softmax(-1).tolist(), strict=True)
    return expected


def predicted(model, found, *flags):
    aeae("predict", model, gold(found, "items.jsonl"), "-o", "out.jsonl", *flags).ok()
    return by_choice(found, "out.jsonl")


@pytest.mark.parametrize("kind", ["bert", "roberta", "electra"])
def test_predictions_are_transformers_own_in_any_order_of_the_choices(kind, tmp_path):
    model = chooser(kind, tmp_path / kind)
    expected = plain(model, ITEMS)
    assert np.ptp([value for (uid, _), value in expected.items() if uid == "q0-1"]) > 0.01
    assert predicted(model, ITEMS) == pytest.approx(expected, abs=1e-5)
    assert predicted(model, shuffled(ITEMS), "--batch-size", 1) == pytest.approx(expected, abs=1e-5)


def test_a_story_is_its_beginning_paired_with_a_choice_and_its_ending(tmp_path):
    model = chooser("bert", tmp_path / "bert")
    story = {
        "uid": "s",
        "obs1": "A baker.",
        "hyp1": "A bench.",
        "hyp2": "A kettle.",
        "obs2": "Near.",
    }
    aeae("predict", model, jsonl("story.jsonl", [story]), "-o", "out.jsonl").ok()
    item = {"uid": "s", "text": "A baker.", "choices": ["A bench. Near.", "A kettle. Near."]}
    assert by_choice([item], "out.jsonl") == pytest.approx(plain(model, [item]), abs=1e-5)


def test_a_long_context_gives_way_to_its_question(tmp_path):
    same = {"article": "A baker. " * 400, "choices": ["A bench.", "A kettle."]}
    asked = jsonl("long.jsonl", [same | {"question": own} for own in ("Someone?", "Nobody?")])
    aeae("predict", chooser("bert", tmp_path / "bert"), asked, "-o", "out.jsonl").ok()
    first, second = rows("out.jsonl")
    assert first["logits"] != second["logits"]


def test_a_model_takes_only_its_own_kind_of_item(tmp_path):
    model, classifier = chooser("bert", tmp_path / "a"), tiny.save("bert", tmp_path / "b", "xy")
    texts = jsonl("texts.jsonl", only(ITEMS, "text"))
    aeae("predict", model, texts, "-o", "out.jsonl").refused("a text with choices")
    aeae("predict", classifier, gold(ITEMS), "-o", "out.jsonl").refused("multiple choice")
    aeae("predict", classifier, texts, "-o", "bare.jsonl").ok()
    listed = [own | {"choices": ["x", "y"]} for own in only(ITEMS, "text")]
    aeae("predict", classifier, jsonl("listed.jsonl", listed), "-o", "out.jsonl").ok()
    assert rows("out.jsonl") == rows("bare.jsonl")


def trained_on_choices(folder, **overrides):
    data = {
        "train_data_path": [str(gold(items(64, (2, 3), seed=1), "train.jsonl"))],
        "validation_data_path": [str(gold(ITEMS, "dev.jsonl"))],
    }
    return train(folder, data | overrides, name="votes")


@pytest.mark.parametrize("overrides", [{"model.label_smoothing": 0.1}, {"model.lora": {"r": 2}}])
def test_a_trained_model_its_dev_scores_and_its_export_agree(overrides, encoder):
    trained_on_choices("run", **overrides).ok()
    found = predicted("run", ITEMS)
    scores = aeae("score", "dev.jsonl", "out.jsonl", "--json").json()["metrics"]
    evaluated = allennlp("evaluate", "run/model.tar.gz", "dev.jsonl").json()
    best = load("run/metrics.json")
    assert best["training_loss"] < 2
    for ours, theirs in [
        ("cross_entropy", "loss"),
        ("kl", "kl"),
        ("plurality_accuracy", "accuracy"),
    ]:
        assert best[f"best_validation_{theirs}"] == pytest.approx(scores[ours]["mean"], abs=1e-5)
        assert evaluated[theirs] == pytest.approx(scores[ours]["mean"], abs=1e-5)

    flags = ["--gold", "dev.jsonl", "--method", "temperature", "--save", "t.json"]
    aeae("calibrate", "out.jsonl", "-o", "crossed.jsonl", *flags).ok()
    aeae("calibrate", "out.jsonl", "-o", "cool.jsonl", "--load", "t.json").ok()
    aeae("export", "run", "raw").ok()
    aeae("export", "run", "cool", "--calibrator", "t.json").ok()
    assert plain("raw", ITEMS) == pytest.approx(found, abs=1e-4)
    assert plain("cool", ITEMS) == pytest.approx(by_choice(ITEMS, "cool.jsonl"), abs=1e-3)

    seen = shuffled(items(64, (2, 3), seed=1))
    predicted("raw", seen)
    aeae("score", "items.jsonl", "out.jsonl").refused("has learnt from 64 of the 64")


def test_training_learns_which_choice_people_prefer(encoder):
    def liking_kettles(count, seed):
        found = [item for item in items(count, seed=seed) if "A kettle." in item["choices"]]
        return [item | {"label": "A kettle."} for item in only(found, "text", "choices")]

    data = {
        "train_data_path": [str(jsonl("train.jsonl", liking_kettles(300, 1)))],
        "validation_data_path": [str(jsonl("dev.jsonl", liking_kettles(60, 2)))],
    }
    train("run", data | {"data_loader.examples_per_round": 400}, name="votes").ok()
    assert load("run/metrics.json")["best_validation_accuracy"] == 1


def test_a_teacher_must_say_which_choice_it_means(encoder):
    lettered = [
        {"uid": own["uid"], "label_probs": {"a": 0.9, "b": 0.1}} for own in items(64, seed=1)
    ]
    mix = [{"corpus": "train.jsonl", "teacher": str(jsonl("teacher.jsonl", lettered))}]
    trained_on_choices("run", train_data_path=mix).refused("Number the teacher's labels")


def test_a_head_of_the_other_kind_gives_way_to_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", str(tiny.save("bert", tmp_path / "nli", NLI)))
    trained_on_choices("run").ok()
    assert len(predicted("run", ITEMS)) == 40
    monkeypatch.setenv("AEAE_ENCODER", str(chooser("bert", tmp_path / "chooser")))
    train("pairs").ok()
    aeae("predict", "pairs", "chaos-snli", "-o", "out.jsonl").ok()
    assert tuple(rows("out.jsonl")[0]["label_probs"]) == NLI


@pytest.mark.slow
def test_a_study_trains_and_tempers_on_choices(encoder):
    gold(items(40, (2, 3), seed=1), "train.jsonl")
    gold(items(20, (2, 4), seed=2), "dev.jsonl")
    gold(items(30, (2, 5), seed=3), "test.jsonl")
    changes = """
        local data = ['train.jsonl', 'test.jsonl'],
        conditions: [{
          name: 'mine', folds: 2,
          config: recipe.votes(data, ['dev.jsonl']) + { trainer+: { num_epochs: 1 } },
        }],
        seeds: [0], evaluation: [{ corpus: 'test.jsonl' }], contrasts: [],
    """
    aeae("run", study(changes), "-o", "out").ok()
    [calibrated] = Path("out/joined").glob("*/calibrated/*.jsonl")
    assert [len(row["label_probs"]) for row in rows(calibrated)] == [2, 5] * 15
    assert "Choice 5" in Path("out/index.html").read_text()


@pytest.mark.parametrize("make", [chooser, partial(tiny.save, initializer_range=0.3)])
def test_an_adapter_on_such_a_model_or_on_a_bare_encoder_predicts_as_peft_does(make, tmp_path):
    base = make("roberta", tmp_path / "base")
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    model = transformers.AutoModelForMultipleChoice.from_pretrained(base)
    adapted = peft.get_peft_model(model, settings)
    adapted.save_pretrained("adapter")
    expected = plain(base, ITEMS, adapted.get_base_model())
    assert expected != pytest.approx(plain(base, ITEMS), abs=1e-2)
    assert predicted("adapter", ITEMS) == pytest.approx(expected, abs=1e-4)
