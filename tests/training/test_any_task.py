"""Training and predicting with other labels, and with one text."""

import json
import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from aeae.formats import InputError, read_predictions
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples
from aeae.predictors import load_predictor
from tests import tiny
from tests.commands import aeae, allennlp, config, score, train
from tests.files import NLI, jsonl, load, rows, write
from tests.tasks import LABELS, items, train_on_votes, write_task
from tests.training.runs import same_weights, weights


@pytest.fixture(scope="module")
def task(encoder_folder, tmp_path_factory):
    """The task's files, and in `run` a model that has learnt it."""
    folder = tmp_path_factory.mktemp("task")
    write_task(folder)
    with patch.dict(os.environ, AEAE_ENCODER=str(encoder_folder)):
        settings = {"trainer.num_epochs": 12, "trainer.patience": 12}
        train_on_votes(folder / "run", settings, folder).ok()
    return folder


def plain_probs(folder, *sides):
    """What transformers gives for each item alone, by the model's own names."""
    words = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    inputs = [words(*texts, return_tensors="pt") for texts in zip(*sides, strict=True)]
    with torch.no_grad():
        probs = torch.cat([model(**one).logits for one in inputs]).softmax(-1).tolist()
    names = [name.lower() for name in model.config.id2label.values()]
    return [pytest.approx(dict(zip(names, row, strict=True)), abs=1e-5) for row in probs]


def predicted(model, data, *flags):
    aeae("predict", model, data, "-o", "out.jsonl", *flags).ok()
    return [row["label_probs"] for row in rows("out.jsonl")]


def test_a_model_learns_the_votes_shares_with_their_ties(task):
    [account] = load(task / "run/run.json")["train"]
    assert (account["used"], account["ties"], account["targets"]) == (96, 24, "votes")
    allennlp("predict", task / "run/model.tar.gz", task / "test.jsonl", "--output-file", "p").ok()
    kettles = [row["label_probs"] for row in rows("p")[1::4]]
    assert kettles == [pytest.approx({"dull": 0, "fine": 0.5, "great": 0.5}, abs=0.15)] * 6
    assert score(task / "test.jsonl", "p")["kl"] < 0.1


def test_dev_scores_are_those_of_aeae_score_and_of_evaluate(task):
    predicted(task / "run", task / "dev.jsonl")
    scores, metrics = score(task / "dev.jsonl", "out.jsonl"), load(task / "run/metrics.json")
    evaluated = allennlp("evaluate", task / "run/model.tar.gz", task / "dev.jsonl").json()
    for ours, theirs in {
        "kl": "kl",
        "loss": "cross_entropy",
        "accuracy": "plurality_accuracy",
    }.items():
        assert metrics[f"best_validation_{ours}"] == pytest.approx(scores[theirs], abs=1e-5)
        assert evaluated[ours] == pytest.approx(scores[theirs], abs=1e-5)
    rounds = [load(task / f"run/metrics_epoch_{at}.json")["validation_loss"] for at in range(12)]
    assert metrics["best_epoch"] == np.argmin(rounds)


def test_an_export_gives_transformers_the_same_probabilities(task):
    ours = predicted(task / "run", task / "test.jsonl")
    aeae("export", task / "run", "exported").ok()
    texts = [row["text"] for row in rows(task / "test.jsonl")]
    assert ours == plain_probs("exported", texts)
    predictor = load_predictor("exported")
    assert [predictor.predict(texts[0])["label_probs"]] == plain_probs("exported", texts[:1])
    frame = predictor.predict_all(pd.DataFrame({"tweet": texts}), columns="text=tweet").to_frame()
    assert frame.to_dict("records") == plain_probs("exported", texts)


def test_pairs_with_numbers_as_labels_go_all_the_way(encoder):
    write_task(labels=("0", "2", "10"), pairs=True)
    train_on_votes().ok()
    aeae("export", "run", "exported").ok()
    texts = [row["text"] for row in rows("test.jsonl")]
    sides = ([text[side] for text in texts] for side in ("left", "right"))
    assert predicted("exported", "test.jsonl") == plain_probs("exported", *sides)
    assert read_predictions("out.jsonl").labels == ("0", "2", "10")
    assert aeae("score", "test.jsonl", "out.jsonl", "--json").json()["scale"] == ["0", "2", "10"]


def test_dev_kl_is_to_the_votes_whatever_the_targets_and_can_select(encoder):
    for seed, (split, count) in enumerate({"train": 96, "dev": 16}.items()):
        jsonl(f"{split}.jsonl", [row for row in items(count, seed) if row["thing"] != "kettle"])
    targets = {f"{side}dataset_reader.targets": "labels" for side in ("", "validation_")}
    settings = {
        "trainer.validation_metric": "-kl",
        "trainer.num_epochs": 10,
        "trainer.patience": 10,
    }
    assert "KL" in train_on_votes("run", targets | settings).ok().out
    rounds = [load(f"run/metrics_epoch_{at}.json") for at in range(10)]
    kl, loss = ([one[f"validation_{key}"] for one in rounds] for key in ("kl", "loss"))
    assert load("run/metrics.json")["best_epoch"] == np.argmin(kl) != np.argmin(loss)
    predicted("run", "dev.jsonl")
    assert score("dev.jsonl", "out.jsonl")["kl"] == pytest.approx(min(kl), abs=1e-5)


def test_ties_are_kept_only_for_votes_and_under_either_reader(encoder):
    write_task(labels=NLI, pairs=True)
    mix = [{"corpus": "train.jsonl", "targets": targets} for targets in ("labels", "votes")]
    train_on_votes("any", {"train_data_path": mix}).ok()
    train("nli", {"train_data_path": mix, "trainer.num_epochs": 1}).ok()
    for run in ("any", "nli"):
        assert [one["used"] for one in load(f"{run}/run.json")["train"]] == [72, 96]


def test_the_same_votes_in_another_form_train_the_same_weights(encoder):
    write_task()
    train_on_votes("clean").ok()
    answers = [
        f"{row['id']};{row['text']};w{label}{number};{label.upper()}\n"
        for row in rows("train.jsonl")
        for label in reversed(LABELS)
        for number in range(row["votes"][label])
    ]
    write("answers.csv", "".join(["Our survey\n\nID;Sentence;Worker;Label\n", *answers]))
    train_on_votes("saved", {"train_data_path": ["answers.csv"]}).ok()
    assert same_weights(weights("clean"), weights("saved"))


def test_a_dev_label_that_training_never_saw_is_refused_with_two_ways_out(encoder):
    write_task()
    jsonl(
        "dev.jsonl",
        [*rows("dev.jsonl"), {"id": "x", "text": "A", "votes": {"awful": 2, "dull": 1}}],
    )
    train_on_votes().refused("dev.jsonl", "'awful'", "never saw", "dull, fine, great")
    train_on_votes(
        "a", {"validation_data_path": [{"corpus": "dev.jsonl", "map": "awful=dull"}]}
    ).ok()
    allennlp("evaluate", "a/model.tar.gz", "dev.jsonl").refused("'awful'")
    train_on_votes("b", {"vocabulary.tokens_to_add.labels": ["Awful", *LABELS]}).ok()
    assert set(predicted("b", "test.jsonl")[0]) == {"awful", *LABELS}


def for_training(content, **options):
    return read_examples(write("t.csv", content), Purpose.TRAIN, Reading(**options))


@pytest.mark.parametrize(
    ("totals", "others"),
    [([4, 5, 6], [2019, 2020, 2021]), ([4, 5, 6], [4, 5, 6]), ([4, 4, 4], [0, 1, 0])],
    ids=["a year", "a total", "a flag"],
)
def test_a_column_of_other_numbers_is_no_label(totals, others):
    lines = [f"{at},A,{at % 4},{totals[at % 3] - at % 4},{others[at % 3]}" for at in range(12)]
    table = "\n".join(["id,text,bad,good,other", *lines])
    with pytest.raises(InputError, match=r"--columns votes=bad\+good\n"):
        for_training(table)
    assert for_training(table, labels="bad,good").labels == ("bad", "good")


def test_only_what_people_voted_for_is_a_label():
    table = "id,text,rater_1,rater_2,rater_3,label\n1,A,yes,NA,yes,1\n2,B,no,yes,NA,tie\n"
    examples = for_training(table)
    assert (examples.labels, examples.hard_labels.tolist()) == (("no", "yes"), [1, -1])
    assert for_training(table, labels="yes,no,NA").counts.sum() == 6


def test_data_that_one_model_cannot_take_is_refused(encoder):
    allennlp("train", config("votes")).refused("train_data_path", "-o")
    write_task()
    write_task("pairs", pairs=True)
    write_task("other", labels="xyz")
    train_on_votes("run", {"validation_data_path": ["pairs/dev.jsonl"]}).refused("one text", "pair")
    for other, phrase in {"pairs": "a pair of texts", "other": "x, y, z"}.items():
        mix = ["train.jsonl", f"{other}/train.jsonl"]
        train_on_votes("run", {"train_data_path": mix}).refused(phrase)
    train("run", {"train_data_path": ["train.jsonl"]}).refused("votes.jsonnet")
    off_scale = {"text": "A", "annotations": "1,-3,-3", "soft_label": {"0": 0.33, "1": 0.67}}
    train_on_votes("run", {"train_data_path": [str(jsonl("x", [off_scale]))]}).refused("soft_label")


def test_a_model_refuses_items_of_the_other_kind(task, trained):
    pairs = jsonl("pairs.jsonl", [{"premise": "A bench", "hypothesis": "", "label": "dull"}])
    aeae("predict", task / "run", pairs, "-o", "p").refused("takes one text", "--columns text=")
    allennlp("evaluate", task / "run/model.tar.gz", pairs).refused("takes one text")
    aeae("predict", trained, task / "test.jsonl", "-o", "p").refused("takes a pair")
    alone = predicted(task / "run", jsonl("one.jsonl", [{"text": "A bench"}]))
    assert predicted(task / "run", pairs, "--columns", "text=premise") == alone


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ([{"tweet": "A"}], "--columns text=NAME"),
        ([{"context": "A", "text": "B"}], "--columns hypothesis=NAME"),
        ([{"text": "A", "text_pair": "B"}], "--columns premise=NAME"),
        ([{"text": {"a": "A", "b": "B", "c": "C"}}], "3 parts (text.a, text.b, text.c)"),
        ([{"text": "A"}, {"premise": "A", "hypothesis": "B"}], "line 1: expected text"),
        ([{"text": None}], "expected text"),
    ],
)
def test_no_part_of_an_item_is_passed_over(content, phrase, task):
    data = jsonl("data.jsonl", [{"id": at} | row for at, row in enumerate(content)])
    aeae("predict", task / "run", data, "-o", "p").refused(phrase)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_hub_classifier_on_one_text_gives_what_transformers_does(kind):
    tiny.save(kind, Path("model"), ["POSITIVE", "NEGATIVE"])
    texts = [row["text"] for row in items(5, 0)]
    data = jsonl("data.jsonl", [{"sentence": text} for text in texts])
    assert predicted("model", data) == plain_probs("model", texts)

    settings = load("model/config.json") | {"problem_type": "multi_label_classification"}
    write("model/config.json", json.dumps(settings))
    aeae("predict", "model", data, "-o", "p").refused("multi label", "no distribution")


def test_a_pairs_parts_keep_their_places_whatever_the_order_of_keys(trained):
    texts = [{"a": "A nurse", "b": "A pilot"}, {"b": "A pilot", "a": "A nurse"}]
    first, second = predicted(
        trained, jsonl("data.jsonl", [{"id": 1, "text": one} for one in texts])
    )
    assert first == pytest.approx(second, abs=1e-6)
