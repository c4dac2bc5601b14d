"""`import aeae` offers what the commands do, with the same results."""

import argparse
import json
import pickle
from importlib import import_module

import pandas as pd
import pytest

import aeae
from aeae.cli.main import COMMANDS
from tests import commands
from tests.files import overconfident, probs_file, write

RECIPES = {"a": "a.jsonl", "b": "b.jsonl"}
CALLS = {
    "score": ("gold.csv a.jsonl", lambda **more: aeae.score("gold.csv", "a.jsonl", **more)),
    "compare": (
        "gold.csv a.jsonl b.jsonl",
        lambda **more: aeae.compare("gold.csv", RECIPES, **more),
    ),
    "plan": ("gold.csv a.jsonl b.jsonl", lambda **more: aeae.plan("gold.csv", RECIPES, **more)),
    "report": (
        "--gold gold.csv a.jsonl b.jsonl",
        lambda **more: aeae.report(RECIPES, gold="gold.csv", **more),
    ),
    "aggregate": (
        "gold.csv --pred a.jsonl -o best.jsonl",
        lambda **more: aeae.aggregate("gold.csv", pred="a.jsonl", **more),
    ),
    "judge": (
        "answers.csv a.jsonl",
        lambda **more: aeae.judge("answers.csv", {"a": "a.jsonl"}, **more),
    ),
    "prevalence": (
        "sample.csv a.jsonl",
        lambda **more: aeae.prevalence("sample.csv", "a.jsonl", **more),
    ),
    "select": (
        "gold.csv --pred a.jsonl -n 5 -o next.jsonl",
        lambda **more: aeae.select("gold.csv", pred="a.jsonl", n=5, **more),
    ),
    "audit": (
        "gold.csv --pred a.jsonl",
        lambda **more: aeae.audit("gold.csv", pred="a.jsonl", **more),
    ),
}


@pytest.fixture(autouse=True)
def files():
    counts, probs = overconfident(30)
    rows = [f"{at},{'xy'[at % 2]},{e},{n},{c}\n" for at, (e, n, c) in enumerate(counts)]
    write("gold.csv", "".join(["id,topic,e,n,c\n", *rows]))
    write("sample.csv", "".join(["id,topic,e,n,c\n", *rows[:20]]))
    answers = (f"{at},x,{who},{'enc'[at * who % 3]}\n" for at in range(30) for who in (1, 2, 4))
    write("answers.csv", "".join(["id,topic,annotator,label\n", *answers]))
    probs_file(probs, name="a.jsonl")
    probs_file((probs + 1) / 4, name="b.jsonl")


def has_json(command):
    parser = argparse.ArgumentParser()
    import_module(f"aeae.cli.{command}").declare(parser)
    return "--json" in parser.format_usage()


@pytest.mark.parametrize("command", filter(has_json, COMMANDS))
def test_to_json_equals_what_the_command_prints(command):
    arguments, call = CALLS[command]
    printed = commands.aeae(command, *arguments.split(), "--where", "topic!=z", "--json").json()
    result = call(where="topic!=z")
    assert result.to_json() == printed
    assert "topic is never 'z'" in json.dumps(printed["warnings"])
    assert len(result.to_frame()) > 0
    assert len(repr(result)) < 4000


def test_every_command_that_computes_has_a_function():
    functions = {"run_study" if name == "run" else name for name in COMMANDS} - {"init", "data"}
    assert all(callable(getattr(aeae, name)) for name in [*functions, "train", "load_predictor"])


def test_anything_that_holds_votes_may_stand_for_the_file():
    expected = aeae.score("gold.csv", "a.jsonl").metrics
    predictions = pickle.loads(pickle.dumps(aeae.read_predictions("a.jsonl")))
    for gold in (pd.read_csv("gold.csv"), aeae.read_votes("gold.csv")):
        assert aeae.score(gold, predictions).metrics == expected
    [found] = aeae.audit(pd.read_csv("gold.csv"), by="topic").to_json()["sets"].values()
    assert list(found["by"]["topic"]) == ["x", "y"]
    assert len(aeae.read_votes("chaos-snli")) == 240


def test_a_frame_of_ratings_is_read_as_its_file_is():
    frame = pd.DataFrame({f"rater{who}": [1, 2, 3, 2] for who in (1, 2, 3)})
    [found] = aeae.audit(frame).to_json()["sets"].values()
    assert (found["votes"], found["alpha"]["mean"]) == (12, 1)
    with pytest.raises(ValueError, match="--layout by-item"):
        aeae.audit(frame.set_axis(["ann", "bo", "cy"], axis=1))


def test_a_misspelt_keyword_is_refused():
    for call in (
        lambda **more: aeae.read_votes("gold.csv", **more),
        *(own for _, own in CALLS.values()),
    ):
        with pytest.raises(TypeError, match="wher"):
            call(wher="topic=x")
