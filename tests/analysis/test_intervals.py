import numpy as np
import pytest
from scipy import stats

from aeae.analysis import intervals
from benchmarks.validation import printed_intervals
from benchmarks.validation.coverage import CASES, coverage
from benchmarks.validation.printed_intervals import Case
from tests.analysis.own_scores import own_scores
from tests.commands import aeae
from tests.files import NLI, jsonl, named, overconfident, probs_file, votes_file

rng = np.random.default_rng(0)
X, Y = rng.random(400), rng.normal(size=400)
ALONE = np.arange(400)
EVEN_CASES = [
    pytest.param(
        case, marks=[pytest.mark.slow, pytest.mark.long] * (case in ("small", "large", "dominant"))
    )
    for case, (one_side, other_side) in CASES.items()
    if one_side == other_side
]


def test_one_seed_and_lone_items_give_students_interval():
    found = intervals.estimate(intervals.mean(Y[None]), ALONE)
    assert found.ci == pytest.approx(tuple(stats.ttest_1samp(Y, 0).confidence_interval()))
    paired = intervals.difference(intervals.mean(Y[None]), intervals.mean(X[None]), ALONE)
    assert paired.ci == pytest.approx(tuple(stats.ttest_rel(Y, X).confidence_interval()))


def test_seeds_that_differ_on_identical_items_give_welchs_interval():
    first, second = np.array([1.0, 2.0, 4.0]), np.array([0.5, 0.6, 0.9, 0.1])
    sides = (intervals.mean(np.outer(seeds, np.ones(400))) for seeds in (first, second))
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert intervals.difference(*sides, ALONE).ci == pytest.approx(tuple(welch))


def test_a_slopes_interval_is_that_of_refitting_without_each_group():
    groups = ALONE // 4
    slopes = [np.polyfit(X[groups != out], Y[groups != out], 1)[0] for out in range(100)]
    half = stats.t.ppf(0.975, 99) * np.sqrt(99 * np.var(slopes))
    slope, intercept = np.polyfit(X, Y, 1)
    found = intervals.estimate(intervals.line(X, Y[None]), groups)
    assert found.ci == pytest.approx((slope - half, slope + half))
    assert intervals.point(intervals.line(X, Y[None], at=0)).mean == pytest.approx(intercept)


def test_copies_of_an_item_under_one_premise_add_no_certainty():
    counts, probs = overconfident(50)
    rows = [
        {"uid": at, "premise": f"P{at % 50}", "votes": named(counts[at % 50])} for at in range(200)
    ]
    copied = own_scores(jsonl("gold.jsonl", rows), probs_file(np.tile(probs, (4, 1))))
    for key, once in own_scores(counts, probs, labels=NLI).metrics.items():
        assert copied.metrics[key].ci == pytest.approx(once.ci)


@pytest.mark.parametrize("case", EVEN_CASES)
def test_intervals_hold_the_truth_as_often_as_they_say(case):
    for share in coverage(case):
        assert 0.93 <= share <= 0.99


def test_items_that_are_all_right_leave_room_for_a_wrong_one():
    def interval(items):
        return own_scores([[5, 0]] * items, [[0.9, 0.1]] * items).metrics["plurality_accuracy"].ci

    assert interval(2) is None
    for items in (5, 60, 1000):
        exact = stats.binomtest(items, items).proportion_ci().low  # Clopper and Pearson's
        assert interval(items) == pytest.approx((exact, 1), abs=(1 - exact) / 4)


def test_five_sure_and_right_items_prove_no_underconfidence():
    sure = [[1 - 2 * doubt, doubt, doubt] for doubt in (0.005, 0.01, 0.004, 0.008, 0.006)]
    metrics = own_scores([[5, 0, 0]] * 5, sure).metrics
    assert all(metrics[key].ci[1] > 0.4 for key in ("ece", "confidence_gap", "jsd", "dist_ce"))


@pytest.mark.slow
@pytest.mark.parametrize("case", [Case(200, 100, 1), Case(1500, 1, 1, "calibrated")])
def test_ece_and_small_skewed_strata_are_covered(case):
    """`make coverage` holds every interval to 90%, with the trials that it takes to show that."""
    shares = printed_intervals.coverage(case, trials=60)
    assert {("ECE", "score ece"), ("stratum", "score kl 0")} <= shares.keys()
    assert min(shares.values()) > 0.8


def test_compare_says_what_its_claim_is_about():
    counts, probs = overconfident()
    gold = votes_file(counts)
    a, b, c, d = (
        probs_file(probs**power / (probs**power).sum(1, keepdims=True), name=f"{power}.jsonl")
        for power in (1, 1.4, 1.2, 1.6)
    )
    models = aeae("compare", gold, f"old={a}", f"new={c}", "--json").json()
    assert "these two models, and not their recipes" in models["scope"]
    assert models["baseline"] == "old"
    assert models["differences"]["new"]["kl"]["ci"][0] > 0
    assert models["slopes"]["new"].keys() == {"perplexity", "kl"}
    assert len(models["strata"]["new"]["kl"]) == 8
    recipes = aeae("compare", gold, f"old={a},{b}", f"new={c},{d}", "--json").json()
    assert "about recipes" in recipes["scope"]
    assert recipes["differences"]["new"]["kl"]["ci"][0] < 0
    assert "identical" in aeae("compare", gold, f"old={a},{a}", f"new={c}").ok().err
    aeae("compare", gold, f"old={a}").refused("two or more")
    aeae("compare", gold, f"old={a}", f"old={b}").refused("Two recipes are named old")


def test_a_stratum_that_only_one_of_several_seeds_reaches_has_no_interval():
    reached = np.array([[True], [False], [False]]) & (X > 0)
    found = intervals.estimate(intervals.mean(np.tile(Y, (3, 1)), reached), ALONE)
    assert (found.mean, found.ci) == (pytest.approx(Y.mean()), None)
