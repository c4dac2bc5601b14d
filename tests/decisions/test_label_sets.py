"""`calibrate --coverage`, and scoring its sets."""

import numpy as np
import pytest

import aeae
from benchmarks.validation import decisions
from tests import commands
from tests.files import NLI, jsonl, named, overconfident, probs_file, rows, votes_file

ASKED = "--method", "temperature", "--coverage", 0.9


def test_sets_hold_the_votes_on_other_items_and_outlast_saving():
    counts, probs = overconfident(900)
    gold, pred = votes_file(counts[:300]), probs_file(probs)
    commands.aeae(
        "calibrate", pred, "-o", "sets.jsonl", "--gold", gold, *ASKED, "--save", "fit.json"
    ).ok()
    sets = np.array([[label in row["label_set"] for label in NLI] for row in rows("sets.jsonl")])
    for part in slice(300), slice(300, None):
        assert (counts * sets)[part].sum() / counts[part].sum() == pytest.approx(0.9, abs=0.012)
    loaded = aeae.calibrate(pred, load="fit.json")
    assert (loaded.label_sets == sets)[300:].all()
    assert loaded.to_frame().label_set.tolist()[300:] == [
        row["label_set"] for row in rows("sets.jsonl")[300:]
    ]
    assert aeae.calibrate(loaded, gold=gold, method="dirichlet").label_sets is None


def test_too_few_items_promise_nothing_less_than_every_label():
    counts, probs = overconfident(8)
    found = aeae.calibrate(
        probs_file(probs), gold=votes_file(counts), method="temperature", coverage=0.9
    )
    assert found.label_sets.all()


def test_score_gives_the_coverage_and_the_size_by_agreement():
    gold = votes_file([(4, 0, 0), (2, 1, 1), (10, 5, 5), (0, 3, 1)])
    sets = [["entailment"], ["Entailment", "neutral"], ["neutral"], list(NLI)]
    lines = [
        {"uid": at, "label_probs": named([0.4, 0.3, 0.3]), "label_set": own}
        for at, own in enumerate(sets)
    ]
    pred = jsonl("sets.jsonl", lines)
    found = commands.aeae("score", gold, pred, "--json").json()["label_sets"]
    assert (found["coverage"]["mean"], found["size"]["mean"]) == ((1 + 0.75 + 0.25 + 1) / 4, 7 / 4)
    [split] = [own for own in found["by_agreement"] if own["high"] == 0.5]
    assert (split["items"], split["coverage"]["mean"], split["size"]["mean"]) == (2, 0.5, 1.5)
    assert "Mean size" in commands.aeae("score", gold, pred).ok().out
    odd = jsonl("odd.jsonl", [line | {"label_set": ["maybe"]} for line in lines])
    commands.aeae("score", gold, odd).refused("maybe")


def test_a_coverage_that_cannot_be_given_is_refused():
    counts, probs = overconfident(20)
    given = "calibrate", probs_file(probs), "-o", "sets.jsonl", "--gold", votes_file(counts)
    commands.aeae(*given, *ASKED[:3], 90).refused("between 0 and 1")
    commands.aeae(*given, "--method", "annotator", *ASKED[2:]).refused("--coverage")


@pytest.mark.slow
@pytest.mark.parametrize("corpus", decisions.SETS)
def test_sets_cover_real_votes(shared, monkeypatch, corpus):
    monkeypatch.setenv("AEAE_DATA", str(shared / "small"))
    cross_fitted, _, on_others, _ = decisions.covered(*decisions.with_a_model(shared, corpus))
    assert 0.89 <= min(cross_fitted, on_others) <= max(cross_fitted, on_others) <= 0.92
