import json

import numpy as np
import pytest
import torch
from scipy.special import softmax

from aeae import analysis
from aeae.analysis import Calibrator, cross_fit, fit_calibrator
from aeae.formats import read_votes
from tests.analysis.own_scores import means
from tests.commands import aeae, score
from tests.files import (
    NLI,
    jsonl,
    load,
    named,
    overconfident,
    probs,
    probs_file,
    rows,
    votes_file,
    write,
)

METHODS = ["temperature", "dirichlet", "matrix"]


def calibrate(gold, method, *flags, source="pred.jsonl"):
    aeae("calibrate", source, "-o", "out.jsonl", "--gold", gold, "--method", method, *flags).ok()
    return probs("out.jsonl")


@pytest.mark.parametrize("votes", [1, 100], ids=["labels", "votes"])
def test_a_known_distortion_is_found(votes):
    rng = np.random.default_rng(0)
    q = rng.dirichlet([1, 1, 1], 20_000)
    cooled = rng.multinomial(votes, softmax(np.log(q) / 2.5, axis=1))
    assert 1 / fit_calibrator(cooled, q, "temperature").weights[0, 0] == pytest.approx(
        2.5, rel=0.05
    )
    truth = softmax(np.log(q) @ [[0.5, 0.2, 0], [0, 0.3, 0], [0.1, 0, 0.8]] + [0, 0.7, 0], axis=1)
    fitted = fit_calibrator(rng.multinomial(votes, truth), q, "dirichlet")
    assert abs(fitted.apply(q).probs - truth).mean() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_an_items_votes_reach_neither_its_own_prediction_nor_its_groups(method):
    counts, q = overconfident(60)
    probs_file(q)

    def gold():
        items = [
            {"uid": at, "premise": f"P{at // 3}", "votes": named(row)}
            for at, row in enumerate(counts)
        ]
        return jsonl("gold.jsonl", items)

    before = calibrate(gold(), method)
    counts[4] = [0, 0, 500]
    changed = (calibrate(gold(), method) != before).any(axis=1)
    assert not changed[3:6].any()
    assert changed.sum() == 48  # every item of the four other folds


@pytest.mark.parametrize("method", METHODS)
def test_cross_fitting_helps_whatever_the_order_of_rows(method):
    counts, q = overconfident()
    gold, raw = votes_file(counts), probs_file(q)
    forwards = calibrate(gold, method)
    assert means(gold, "out.jsonl")["kl"] < means(gold, raw)["kl"] / 3
    backwards = calibrate(jsonl("reversed.jsonl", rows(gold)[::-1]), method)
    np.testing.assert_allclose(backwards, forwards, atol=1e-6)
    np.testing.assert_allclose(cross_fit(gold, raw, method).probs, forwards)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_calibrator_applies_to_any_file_by_label_name(method):
    counts, q = overconfident()
    gold = votes_file(counts[:200])
    probs_file(q)
    crossed = calibrate(gold, method, "--save", "saved.json")
    assert load("saved.json")["method"] == method
    other = probs_file(q[:, ::-1], ["C", "N", "E"], "other.jsonl")
    aeae("calibrate", other, "-o", "loaded.jsonl", "--load", "saved.json").ok()
    np.testing.assert_allclose(probs("loaded.jsonl")[200:], crossed[200:])
    aeae("score", gold, "loaded.jsonl").refused("200 of the 200")
    assert analysis.load(gold, {"crossed": "out.jsonl"}).seen["crossed"].learnt == 0
    pets = probs_file(q, ["cat", "dog", "fox"], "pets.jsonl")
    aeae("calibrate", pets, "-o", "x.jsonl", "--load", "saved.json").refused("labels differ")


def test_each_gold_set_is_calibrated_by_itself():
    counts, q = overconfident()
    probs_file(q)
    items = rows(votes_file(counts))
    first, second = jsonl("first.jsonl", items[:100]), jsonl("second.jsonl", items[100:])
    both = calibrate(first, "dirichlet", "--gold", second)
    np.testing.assert_array_equal(both[100:], calibrate(second, "dirichlet")[100:])


def test_gold_sets_may_have_their_labels_in_different_orders():
    counts, q = overconfident()
    pred, whole = probs_file(q), read_votes(votes_file(counts))
    first, second = whole.take(np.arange(100)), whole.take(np.arange(100, 300))
    same, turned = (
        analysis.calibrate(pred, gold=[first, second.with_labels(labels)], method="temperature")
        for labels in (NLI, NLI[::-1])
    )
    np.testing.assert_allclose(turned.probs, same.probs)


def test_format_1_of_a_calibrator_reads():
    saved = {"format": 1, "method": "temperature", "labels": NLI, "temperature": 2}
    calibrator = Calibrator.load(write("saved.json", json.dumps(saved)))
    assert calibrator.apply([[4 / 6, 1 / 6, 1 / 6]], NLI).probs[0] == pytest.approx(
        [0.5, 0.25, 0.25]
    )
    for fault in (
        {"temperature": -1},
        {"temperature": np.inf},
        {"format": 2},
        {"method": "dirichlet"},
        {"labels": 3},
    ):
        write("saved.json", json.dumps(saved | fault))
        arguments = probs_file([[1, 0, 0]]), "-o", "out.jsonl", "--load", "saved.json"
        aeae("calibrate", *arguments).refused("not a calibrator")


def test_an_ensemble_is_the_mean_by_id_and_label():
    first = probs_file([[0.6, 0.4, 0], [0, 0, 1]])
    second = write("second.csv", "id,c,n,e\n1,0,0,1\n0,0.2,0.4,0.4\n")
    aeae("ensemble", first, second, "-o", "out.jsonl").ok()
    np.testing.assert_allclose(probs("out.jsonl"), [[0.5, 0.4, 0.1], [0.5, 0, 0.5]])
    short = probs_file([[1, 0, 0]], name="short.jsonl")
    aeae("ensemble", first, short, "-o", "out.jsonl").refused("different items")


def test_a_submission_is_in_the_scoreboards_order_and_reads_back():
    source = probs_file([[0.7, 0.2, 0.1]], ["c", "n", "e"])
    aeae("submission", source, "-o", "board.json", "--name", "mine").ok()
    entry = load("board.json")["mine"]["0"]
    assert entry["predicted_probabilities"] == pytest.approx([0.1, 0.2, 0.7])
    assert entry["predicted_label"] == "contradiction"
    gold = votes_file([[1, 2, 3]])
    assert score(gold, "board.json") == pytest.approx(score(gold, source))
    write("two.json", json.dumps(load("board.json") | {"yours": load("board.json")["mine"]}))
    aeae("score", gold, "two.json").refused("mine, yours")
    assert score(gold, "two.json#yours") == score(gold, "board.json")


def test_an_array_stays_in_the_golds_row_order_whatever_its_ids():
    counts, q = overconfident()
    gold = jsonl(
        "gold.jsonl", [{"uid": 300 - at, "votes": named(v)} for at, v in enumerate(counts)]
    )
    calibrator = fit_calibrator(gold, q, "temperature", labels=NLI)
    raw = means(gold, q, labels=NLI)
    mean = analysis.ensemble([q, q], labels=NLI)
    assert means(gold, mean)["kl"] == pytest.approx(raw["kl"])
    cooled = means(gold, calibrator.apply(q, NLI), allow_seen=True)["kl"]
    assert cooled == pytest.approx(raw["kl_residual"])
    assert cross_fit(gold, mean, "temperature").uids[0] == "300"


def test_each_seed_is_calibrated_by_itself_and_its_temperature_is_told():
    gold = votes_file([[20, 10, 10]] * 10)
    for name, row in [("a", [4, 1, 1]), ("b", [8, 1, 1])]:  # the votes, squared and cubed
        probs_file([np.divide(row, sum(row))] * 10, name=name)
    fit = ["--gold", gold, "--method", "temperature"]
    aeae("calibrate", "a,b", "-o", "x", *fit).refused("2 seeds", "-o")
    aeae("calibrate", "a,b", "-o", "x,x", *fit).refused("x")
    told = aeae("calibrate", "a,b", "-o", "x,y", *fit, "--save", "s,t").ok().err
    assert "a on gold.jsonl: temperature 2 " in told and "b on gold.jsonl: temperature 3 " in told
    assert "bound" not in told
    assert (
        "temperature 3, from t" in aeae("calibrate", "a,b", "-o", "v,w", "--load", "s,t").ok().err
    )
    for output in "xyvw":
        np.testing.assert_allclose(probs(output), [[0.5, 0.25, 0.25]] * 10)


@pytest.mark.parametrize(("votes", "bound"), [([0, 5, 0], "1,000"), ([5, 0, 0], "0.001")])
def test_a_temperature_at_its_bound_draws_a_warning(votes, bound):
    files = probs_file([[0.6, 0.1, 0.3]] * 10), "--gold", votes_file([votes] * 10)
    outcome = aeae("calibrate", *files, "-o", "out", "--method", "temperature").ok()
    assert f"at its bound of {bound}" in outcome.err


@pytest.mark.parametrize("method", ["dirichlet", "matrix"])
def test_a_fit_that_lands_on_its_least_loss_stays_a_number(method):
    """One item is fitted in a step or two, and its gradient is then rounding error alone."""
    for seed in range(25):
        counts, q = overconfident(1, 2, seed, sharpness=6)
        assert np.isfinite(fit_calibrator(counts, q, method).weights).all()


@pytest.mark.parametrize(
    ("items", "labels", "votes"), [(1, 2, 100), (7, 3, 100), (200, 60, 100), (300, 60, 2)]
)
def test_a_dirichlet_calibrator_is_at_the_least_of_its_loss(items, labels, votes):
    """torch differentiates the loss as the docstring of `calibrate` states it."""
    counts, q = overconfident(items, labels, sharpness=6)
    counts = np.random.default_rng(0).multinomial(votes, counts / 100)
    fitted, temperature = (fit_calibrator(counts, q, method) for method in METHODS[1::-1])
    weights, bias = (torch.tensor(x, requires_grad=True) for x in (fitted.weights, fitted.bias))
    logits = torch.tensor(q).clamp(min=1e-15).log() @ weights.T + bias
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(counts / votes), reduction="sum")
    pull = (weights - torch.tensor(temperature.weights)).square().sum() + bias.square().sum()
    (loss + pull / 2).backward()
    assert max(weights.grad.abs().max(), bias.grad.abs().max()) < 1e-4
