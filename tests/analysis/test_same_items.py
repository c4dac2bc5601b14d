"""An id must mean the same texts in the predictions as in the gold."""

import numpy as np
import pytest

from tests import tiny
from tests.commands import aeae, score
from tests.files import jsonl, load, probs_file, rows
from tests.tasks import LABELS, items


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny.save("roberta", tmp_path_factory.mktemp("model"), LABELS)


def numbered(seed, **more):
    return [one | {"id": at} | more for at, one in enumerate(items(20, seed))]


def without_ids(own):
    return [{key: one[key] for key in ("text", "votes")} for one in own]


def test_predictions_for_another_split_with_the_same_numbers_are_refused(model):
    for split, seed in [("dev", 1), ("test", 2)]:
        aeae("predict", model, jsonl(f"{split}.jsonl", numbered(seed)), "-o", split).ok()
    aeae("score", "test.jsonl", "dev").refused("different sentences for 20 of 20")
    aeae("audit", "test.jsonl", "--pred", "dev", "-o", "out").refused("different sentences")
    aeae("ensemble", "test", "dev", "-o", "out").refused("different sentences")


def test_so_are_those_for_another_part_of_the_same_file(model):
    gold = jsonl("gold.jsonl", numbered(1, split="dev") + numbered(2, split="test"))
    aeae("predict", model, gold, "--where", "split=dev", "-o", "dev").ok()
    aeae("score", gold, "dev", "--where", "split=test").refused("different sentences")


def test_a_gold_file_with_no_ids_may_be_edited_but_not_sorted_anew(model):
    own = without_ids(numbered(1))
    aeae("predict", model, jsonl("gold.jsonl", own), "-o", "pred.jsonl").ok()
    jsonl("gold.jsonl", [one | {"topic": "new"} for one in own])
    assert aeae("score", "gold.jsonl", "pred.jsonl", "--json").json()["warnings"] == []
    jsonl("gold.jsonl", [own[1], own[0], *own[2:]])
    aeae("score", "gold.jsonl", "pred.jsonl").refused("2 of 20 ids", "sorted anew")


def test_a_model_may_be_given_another_column_of_the_gold_file(model):
    gold = jsonl("gold.jsonl", numbered(1))
    aeae("predict", model, gold, "--columns", "text=thing", "-o", "pred.jsonl").ok()
    assert score(gold, "pred.jsonl") == score(gold, "pred.jsonl", "--columns", "text=thing")


def test_another_tools_rows_are_checked_by_their_own_text():
    uniform = dict.fromkeys(LABELS, 1 / 3)
    theirs = [{"id": one["id"], "text": one["text"], "probs": uniform} for one in numbered(1)]
    jsonl("pred.jsonl", theirs)
    aeae("score", jsonl("gold.jsonl", numbered(1)), "pred.jsonl").ok()
    aeae("score", jsonl("gold.jsonl", numbered(2)), "pred.jsonl").refused("different sentences")


def test_a_submission_holds_all_of_a_set(predicted):
    part = jsonl("part.jsonl", rows(predicted)[:100])
    aeae("submission", part, "-o", "out.json").refused("100 of the 240 items", "--allow-missing")
    assert (
        "100 of the 240" in aeae("submission", part, "-o", "out.json", "--allow-missing").ok().err
    )
    assert "Warning" not in aeae("submission", predicted, "-o", "out.json").ok().err
    assert len(load("out.json")["chaos"]) == 240


def test_without_the_sets_a_submission_is_judged_by_its_size(monkeypatch):
    monkeypatch.setenv("AEAE_DATA", "empty")
    uniform = np.full((1514, 3), 1 / 3)
    aeae("submission", probs_file(uniform[:700]), "-o", "out.json").refused("700 items", "1,514")
    aeae("submission", probs_file(uniform), "-o", "out.json").ok()
