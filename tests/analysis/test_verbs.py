"""The verbs from Python, and what their results show."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aeae import analysis
from aeae.formats import InputError, read_predictions, read_votes
from tests.commands import aeae, program
from tests.files import load, overconfident, probs, probs_file, rows, votes_file

COUNTS, PROBS = overconfident(20)
RECIPES = {"old": "pred.jsonl", "new": "soft.jsonl"}


@pytest.fixture(autouse=True)
def files(in_own_folder):
    votes_file(COUNTS)
    probs_file(PROBS)
    probs_file(overconfident(20, sharpness=1)[1], name="soft.jsonl")


def numbers_in(text, title):
    [line] = [line for line in text.splitlines() if line.startswith(title)]
    return pytest.approx(list(map(float, re.findall(r"-?\d\.\d+", line))), abs=5e-4)


def test_the_first_screen_has_each_headline_beside_its_references():
    scores = analysis.score("gold.jsonl", "pred.jsonl")
    text = aeae("score", "gold.jsonl", "pred.jsonl").ok().out
    assert text == f"{scores}\n"
    assert len(text.splitlines()) < 16 and max(map(len, text.splitlines())) <= 100
    own = scores.metrics["kl"]
    uniform, prior, floor, right, _ = (row.metrics["kl"] for row in scores.references.values())
    shown = [own.mean, *own.ci, uniform.mean, prior.mean, floor.mean, *floor.ci, right.mean]
    assert numbers_in(text, "KL") == shown
    assert numbers_in(repr(scores.references["prior"]), "KL") == [prior.mean]
    assert "JSD" not in text
    assert "JSD" in aeae("score", "gold.jsonl", "pred.jsonl", "--all").ok().out


def test_a_comparison_shows_the_difference_and_both_sides():
    comparison = analysis.compare("gold.jsonl", RECIPES)
    old, new = (analysis.score("gold.jsonl", file).metrics["kl"].mean for file in RECIPES.values())
    difference = comparison.differences["new"].metrics["kl"]
    [line] = [line for line in repr(comparison).splitlines() if line.startswith("KL")]
    assert numbers_in(line.rsplit(maxsplit=2)[0], "KL") == [new - old, *difference.ci, new, old]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "Plurality accuracy, KL. Squared error can. Squared error leaves out the 1 item"),
        ({"strata": True}, "Plurality accuracy, KL, the strata of the votes. Squared error can."),
        ({"all": True}, "RankCS, KL, JSD, DistCE, EntCE, ECE, Manhattan, the slopes. Squared"),
    ],
)
def test_the_note_on_few_votes_names_only_what_is_printed(options, names):
    scores = analysis.score([[2, 1], [0, 3], [1, 0]], [[0.6, 0.4]] * 3, **options)
    assert names in " ".join(repr(scores).split())
    assert "JSD" in scores.to_json()["notes"][0] and "the strata" in scores.to_json()["notes"][0]


def test_a_users_own_file_is_not_set_beside_an_official_release():
    whole, part = (
        repr(analysis.score("gold.jsonl", "pred.jsonl", where=where)) for where in (None, "uid!=3")
    )
    assert whole.startswith("gold.jsonl: 20 items in 20 groups; 100 votes an item\n")
    assert "gold.jsonl (only where uid!=3): pred" in part and "official" not in part


def test_warnings_come_after_the_numbers():
    command = [program("aeae"), "score", "gold.jsonl", "pred.jsonl,pred.jsonl"]
    both = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert both.splitlines()[-1].startswith("Warning: Some of the 2 seeds of pred")


def test_scoring_does_not_wait_for_slow_imports():
    script = "from aeae.cli.main import main; import sys; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "score", "gold.jsonl", "pred.jsonl"]
    imported = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert not {"torch", "scipy.stats", "pandas", "matplotlib", "pydantic"} & set(imported)


def test_a_plan_is_a_table_and_a_frame():
    plan = analysis.plan(pd.DataFrame(rows("gold.jsonl")), RECIPES, items=80, metric="kl")
    widths = [size["widths"]["kl"] for size in plan.to_json()["plans"]["new"]]
    assert plan.to_frame().loc["new", "kl"].tolist() == widths
    assert numbers_in(repr(plan), "Seeds 1 and 1, items 80") == widths[1:]
    with pytest.raises(InputError, match="whole numbers"):
        analysis.plan("gold.jsonl", RECIPES, items=[2.5])


def test_calibrate_gives_predictions_for_each_seed_and_writes_only_if_asked():
    before = set(Path().iterdir())
    both = analysis.calibrate([*RECIPES.values()], gold=read_votes("gold.jsonl"), method="matrix")
    assert set(Path().iterdir()) == before
    for file, found in zip(RECIPES.values(), both, strict=True):
        alone = analysis.calibrate(file, output="out", gold="gold.jsonl", method="matrix", save="m")
        np.testing.assert_allclose([alone.probs, probs("out")], [found.probs] * 2)
    saved, given = (
        analysis.calibrate("soft.jsonl", load=calibrator).probs
        for calibrator in ("m", analysis.fit_calibrator("gold.jsonl", "soft.jsonl", "matrix"))
    )
    np.testing.assert_allclose(saved, given)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist])
def test_an_array_is_one_gold_set_and_one_model(form):
    found = analysis.calibrate(form(PROBS), gold=form(COUNTS), method="temperature")
    np.testing.assert_array_equal(
        found.probs, analysis.cross_fit(COUNTS, PROBS, "temperature").probs
    )


def test_an_ensemble_goes_into_a_submission():
    mean = analysis.ensemble([read_predictions("pred.jsonl"), "soft.jsonl"], output="mean.jsonl")
    np.testing.assert_allclose(probs("mean.jsonl"), (PROBS + probs("soft.jsonl")) / 2)
    submitted = analysis.submission(mean, output="board.json", name="mine")
    assert len(load("board.json")["mine"]) == 20
    assert "scoreboard cannot score it" in submitted.warnings[-1]
    with pytest.raises(InputError, match="each item's id"):
        analysis.submission(PROBS, labels="e,n,c")


@pytest.mark.parametrize(
    "call",
    [
        lambda file: analysis.score("gold.jsonl", "pred.jsonl", items=file),
        lambda file: analysis.compare("gold.jsonl", RECIPES, items=file),
        lambda file: analysis.calibrate(PROBS, gold=file, method="matrix", save=file),
        lambda file: analysis.ensemble([*RECIPES.values()], output=f"{file}.meta.json"),
        lambda file: analysis.submission(file, output=file),
    ],
)
def test_no_verb_writes_over_its_input(call):
    with pytest.raises(InputError, match="is an input"):
        call("pred.jsonl")


def test_a_misspelt_keyword_is_not_passed_over():
    with pytest.raises(TypeError, match="wehre"):
        analysis.score("gold.jsonl", "pred.jsonl", wehre="split=dev")


@pytest.fixture
def shares():
    votes = read_votes("gold.jsonl")
    return replace(votes, counts=votes.shares, has_totals=False)


def test_shares_score_as_their_votes_do_or_say_what_needs_totals(shares):
    scores = analysis.score(shares, "pred.jsonl", items="items.csv")
    of_votes = analysis.score("gold.jsonl", "pred.jsonl").to_frame().drop("squared_error")
    frame, with_totals = scores.to_frame(), ["floor", "if_right", "human", "less_human"]
    assert frame.loc["squared_error"].isna().all() and frame[with_totals].isna().all(axis=None)
    pd.testing.assert_frame_equal(
        frame.drop("squared_error").drop(columns=with_totals), of_votes.drop(columns=with_totals)
    )
    assert scores.to_json()["single_votes"] is None
    for result in (scores, analysis.compare(shares, RECIPES, all=True, strata=True)):
        [note] = result.to_json()["notes"]
        assert "no vote totals" in note and note in " ".join(repr(result).split())
        assert "1 vote" not in repr(result)
    items = pd.read_csv("items.csv")
    assert items["share_neutral"].tolist() == pytest.approx(COUNTS[:, 1] / 100)
    assert items["squared_error"].isna().all()


def test_the_command_says_what_a_file_of_shares_lacks():
    table = pd.DataFrame(COUNTS / 100, columns=["entailment", "neutral", "contradiction"])
    table.to_csv("shares.csv", index_label="id")
    text = aeae("score", "shares.csv", "pred.jsonl").ok().out
    assert "no vote totals" in text and "\nSquared error" not in text
    assert text.count("n/a") == 10  # the floor's, and the model's if it were right


def test_shares_plan_for_items_and_not_for_votes(shares):
    plan, of_votes = (analysis.plan(gold, RECIPES, items=80) for gold in (shares, "gold.jsonl"))
    size, expected = plan.plans["new"][1], of_votes.plans["new"][1]["widths"]
    assert size["widths"] == pytest.approx(expected | {"squared_error": None})
    assert size["votes"] is None and "no vote totals" in repr(plan)
    assert set(analysis.plan(shares, RECIPES, votes=5).plans["new"][1]["widths"].values()) == {None}


@pytest.mark.parametrize("method", ["temperature", "dirichlet"])
def test_shares_calibrate_as_their_votes_do(method, shares):
    found, expected = (
        analysis.calibrate("pred.jsonl", gold=gold, method=method).probs
        for gold in (shares, "gold.jsonl")
    )
    np.testing.assert_allclose(found, expected, atol=1e-9)
