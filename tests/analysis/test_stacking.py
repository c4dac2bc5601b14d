"""`aeae ensemble --gold`, and its saved stacks."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from aeae import analysis
from aeae.analysis.loading.arrays import votes_from_array
from aeae.formats.files import checksum
from benchmarks.experiments.remedies.budgets import cross_fitted
from tests.analysis.own_scores import means
from tests.commands import aeae
from tests.files import NLI, jsonl, load, named, overconfident, probs, probs_file, rows, votes_file

MEMBERS = ["a.jsonl", "b.jsonl"]


@pytest.fixture
def counts():
    counts, q = overconfident(90)
    probs_file(q, name="a.jsonl")
    probs_file(np.random.default_rng(1).dirichlet([1, 1, 1], 90), name="b.jsonl")
    votes_file(counts)
    return counts


def stacked(*flags, members=MEMBERS):
    aeae("ensemble", *members, "-o", "out.jsonl", *flags).ok()
    return probs("out.jsonl")


def name_models(**models):
    for file, model in models.items():
        jsonl(f"{file}.jsonl.meta.json", [{"model": model}])


def test_a_known_combination_is_found():
    rng = np.random.default_rng(0)
    first, second, noise = rng.dirichlet([1, 1, 1], (3, 3000))
    truth = softmax(0.6 * np.log(first) + np.log(second) * [0, 0.4, 0.1] + [0, 0.5, 0], axis=1)
    stack = analysis.fit_calibrator(rng.multinomial(50, truth), [first, second, noise], "stack")
    assert abs(stack.apply([first, second, noise]).probs - truth).mean() < 0.005


def test_with_few_votes_it_stays_near_the_tempered_mean():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([2, 2, 2], 2030)
    members = softmax(3 * np.log(truth) + rng.normal(0, 1, (8, *truth.shape)), axis=-1)
    stack = analysis.fit_calibrator(rng.multinomial(5, truth[:30]), members[:, :30], "stack")
    assert abs(stack.apply(members[:, 30:]).probs - truth[30:]).mean() < 0.05


def test_a_useless_member_harms_the_mean_and_not_the_stack(counts):
    stacked()
    mean = means("gold.jsonl", "out.jsonl")["kl"]
    stacked("--gold", "gold.jsonl")
    assert means("gold.jsonl", "out.jsonl")["kl"] < mean / 2


def test_an_items_votes_reach_neither_its_own_prediction_nor_its_groups(counts):
    def gold():
        items = [
            {"uid": at, "group": at // 3, "votes": named(row)} for at, row in enumerate(counts)
        ]
        return jsonl("gold.jsonl", items)

    before = stacked("--gold", gold())
    counts[4] = [0, 0, 500]
    changed = (stacked("--gold", gold()) != before).any(axis=1)
    assert not changed[3:6].any()
    assert changed.sum() == 72


def test_the_order_of_members_rows_and_labels_does_not_matter(counts):
    before = stacked("--gold", "gold.jsonl", "--folds", "3")
    turned = [
        row | {"label_probs": dict(reversed(row["label_probs"].items()))} for row in rows("a.jsonl")
    ]
    jsonl("a.jsonl", turned[::-1])
    jsonl("gold.jsonl", rows("gold.jsonl")[::-1])
    after = stacked("--gold", "gold.jsonl", "--folds", "3", members=MEMBERS[::-1])
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_a_saved_stack_finds_its_members_by_name(counts):
    name_models(a="large", b="small")
    stacked("--gold", "gold.jsonl", "--save", "stack.json")
    saved = load("stack.json")
    logs = np.log(np.hstack([probs(member) for member in MEMBERS]))
    expected = softmax(logs @ np.transpose(saved["weights"]) + saved["bias"], axis=1)
    assert (saved["members"], saved["labels"]) == (["large", "small"], list(NLI))
    for members in (MEMBERS, MEMBERS[::-1]):
        np.testing.assert_allclose(stacked("--load", "stack.json", members=members), expected)
    aeae("score", "gold.jsonl", "out.jsonl").refused("90 of the 90")

    flags = ["-o", "out.jsonl", "--load", "stack.json"]
    jsonl("b.jsonl.meta.json", [{"model": "small", "training_data": [{"name": "more"}]}])
    aeae("ensemble", *MEMBERS, *flags).refused("b.jsonl is from small, data")
    name_models(b="other")
    aeae("ensemble", *MEMBERS, *flags).refused("b.jsonl is from other", "small")
    aeae("ensemble", "a.jsonl", *flags).refused("takes 2 models")
    aeae("calibrate", "a.jsonl", *flags).refused("takes 2 models")
    jsonl("stack.json", [saved | {"members": ["large"]}])
    aeae("ensemble", "a.jsonl", *flags).refused("do not fit")


def test_a_named_member_finds_its_place_beside_one_with_no_name(counts):
    name_models(a="large")
    stacked("--gold", "gold.jsonl", "--save", "stack.json")
    expected = stacked("--load", "stack.json")
    np.testing.assert_allclose(stacked("--load", "stack.json", members=MEMBERS[::-1]), expected)


def test_calibrating_does_not_hide_what_a_model_was_trained_on(counts):
    source = {"sha256": checksum(Path("gold.jsonl")), "left_out": 1}
    jsonl("a.jsonl.meta.json", [{"training_data": [source]}])
    stacked("--gold", "gold.jsonl")
    aeae("score", "gold.jsonl", "out.jsonl").refused("90 of the 90")


def test_members_with_no_names_are_taken_in_order_with_a_warning(counts):
    stacked("--gold", "gold.jsonl", "--save", "stack.json")
    outcome = aeae("ensemble", *MEMBERS, "-o", "out.jsonl", "--load", "stack.json").ok()
    assert "do not tell their models apart" in outcome.err


def test_a_second_cross_fit_on_the_same_votes_is_warned_of(counts):
    flags = ["--gold", "gold.jsonl", "-o"]
    first = aeae("calibrate", "a.jsonl", *flags, "c.jsonl", "--method", "dirichlet").ok()
    second = aeae("ensemble", "c.jsonl", "b.jsonl", *flags, "out.jsonl").ok()
    assert "second fit learns" in second.err
    assert "second fit" not in first.err
    aeae("score", "gold.jsonl", "out.jsonl").refused("90 of the 90")


@pytest.mark.parametrize("method", ["temperature", "dirichlet", "stack"])
def test_an_item_buys_no_vote_for_itself_in_the_curve_of_budgets(method, counts):
    def own_prediction():
        return cross_fitted(method, votes_from_array(counts), probs("a.jsonl"), 70, 5, 0)[4]

    before = own_prediction()
    counts[4] = [0, 0, 500]
    assert np.array_equal(own_prediction(), before)
    counts[5:] = counts[5:, ::-1]
    assert not np.array_equal(own_prediction(), before)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--save", "s.json"], "need --gold"),
        (["--folds", "3"], "needs --gold"),
        (["--gold", "gold.jsonl", "--folds", "1"], "from 2"),
        (["--gold", "gold.jsonl", "--save", "out.jsonl"], "out.jsonl"),
        (["--gold", "gold.jsonl", "--save", "gold.jsonl"], "gold.jsonl"),
        (["--load", "t.json"], "belongs to one model"),
    ],
)
def test_flags_that_cannot_be_met_are_refused(flags, phrase, counts):
    stored = {"format": 1, "method": "temperature", "labels": NLI, "temperature": 2}
    jsonl("t.json", [stored])
    aeae("ensemble", *MEMBERS, "-o", "out.jsonl", *flags).refused(phrase)
