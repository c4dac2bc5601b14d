import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import wasserstein_distance

from aeae import analysis
from aeae.analysis.metrics import METRICS
from tests.analysis.own_scores import means, own_scores
from tests.commands import aeae, score
from tests.files import NLI, jsonl, named, overconfident, probs_file, votes_file

# Votes, the source corpus's label, and a model's probabilities.
FOUR_ITEMS = [
    ([6, 3, 1], "n", [0.20, 0.70, 0.10]),
    ([0, 2, 8], "c", [0.05, 0.10, 0.85]),
    ([5, 5, 0], "n", [0.65, 0.30, 0.05]),
    ([2, 7, 1], "", [0.15, 0.75, 0.10]),
]
KNOWN = {
    # Worked out item by item.
    "expected_accuracy": 0.575,  # .3, .8, .5, .7
    "plurality_accuracy": 0.625,  # wrong, right, a tie, right
    "original_accuracy": 0.666667,  # right, right, wrong, and no label
    "macro_f1": 0.657143,  # 2 * .5 / 2.5, 2 * 1 / 3.5 and 1, with the tie as two halves
    "kappa": 0.428571,  # chance is (1 * 1.5 + 2 * 1.5 + 1 * 1) / 16
    "rank_cs": 0.75,  # only the first is out of order
    "dist_ce": 0.1875,  # .4, .1, .2, .05
    "confidence_gap": 0.1625,  # .4, .05, .15, .05
    "ece": 0.3125,  # the first and third share a bin and are .85 off; the others, .15 and .25
    "manhattan": 0.375,  # .8, .2, .4, .1
    "squared_error": 0.050694,  # .32, .015, .065 and .005, less a ninth of .54, .32, .5 and .46
    # From scipy.stats.entropy and scipy.spatial.distance.jensenshannon, which we do not use.
    "perplexity": 2.047611,
    "kl": 0.157145,
    "cross_entropy": 0.880474,  # KL, and the votes' entropies .898, .500, .693 and .802
    "jsd": 0.175368,
    "ent_ce": 0.070745,
}


def test_each_metric_has_its_known_value():
    rows = [
        {"uid": at, "votes": named(votes), "old_label": label}
        for at, (votes, label, _) in enumerate(FOUR_ITEMS)
    ]
    found = score(jsonl("gold.jsonl", rows), probs_file([probs for *_, probs in FOUR_ITEMS]))
    assert {key: found[key] for key in KNOWN} == pytest.approx(KNOWN, abs=1e-6)


@pytest.mark.parametrize(
    ("counts", "probs", "removable", "residual"),
    [
        ([[2, 1]], [0.8, 0.2], 0.048728, 0),  # a temperature of 2 gives the votes exactly
        ([[5, 0], [1, 4]], [0.9, 0.1], 0.311239, 0.422810),  # the best gives their mean, .6 and .4
    ],
)
def test_kl_splits_into_what_a_temperature_removes_and_the_rest(counts, probs, removable, residual):
    found = means(counts, [probs] * len(counts))
    assert found["kl_removable"] == pytest.approx(removable, abs=1e-6)
    assert found["kl_residual"] == pytest.approx(residual, abs=1e-6)


def test_every_metric_has_a_known_value():
    assert set(METRICS) == {*KNOWN, "kl_removable", "kl_residual", "wasserstein"}


@pytest.mark.parametrize(
    ("labels", "flags", "expected"),
    [
        (["-1", "2", "10"], [], 0.7),  # the running sums differ by .4 and by .3
        (["0.5", "2.5", "10"], [], 0.7),
        (["-1", "2", "10"], ["--gold-labels=10,-1,2"], 0.7),  # numbers have their own order
        (["low", "mid", "high"], ["--gold-labels", "low,mid,high"], 0.7),
        (["low", "mid", "high"], ["--labels", "high,mid,low"], 0.7),
        (["low", "mid", "high"], ["--gold-labels", "mid,low,high"], 0.4),  # .1 and .3
        (["low", "mid", "high"], [], None),
        (NLI, ["--labels", "e,c,n"], None),
    ],
)
def test_wasserstein_follows_the_labels_order_and_needs_one(labels, flags, expected):
    files = votes_file([[6, 3, 1]], labels), probs_file([[0.2, 0.4, 0.4]], labels)
    found = aeae("score", *files, "--json", *flags).json()["metrics"]["wasserstein"]
    assert found["mean"] == pytest.approx(expected)
    assert ("Wasserstein along" in aeae("score", *files, *flags).ok().out) == bool(expected)


def test_wasserstein_is_scipys_and_an_arrays_columns_are_no_scale():
    counts, probs = overconfident(20, labels=11)
    steps = np.arange(11)
    each = [wasserstein_distance(steps, steps, p, q) for p, q in zip(counts, probs, strict=True)]
    found = own_scores(counts, probs, labels=list(range(-5, 6))).metrics["wasserstein"]
    assert found.mean == pytest.approx(np.mean(each))
    assert means(counts, probs)["wasserstein"] is None


def test_a_tie_scores_what_breaking_it_at_random_would():
    found = means([[5, 3, 2]], [[0.4, 0.4, 0.2]])
    assert (found["expected_accuracy"], found["plurality_accuracy"]) == pytest.approx((0.4, 0.5))
    assert means([[4, 4, 2]], [[0.5, 0.3, 0.2]])["plurality_accuracy"] == 0.5
    stated = jsonl("gold.jsonl", [{"uid": 0, "label_count": [4, 4, 2], "majority_label": "n"}])
    assert score(stated, probs_file([[0.3, 0.5, 0.2]]))["plurality_accuracy"] == 1


@pytest.mark.parametrize(
    ("votes", "odds", "chance"),
    [
        ([4, 3, 2, 1], [9, 5, 2, 1], 1),
        ([4, 3, 2, 1], [9, 5, 1, 2], 0),
        ([4, 1, 1, 0], [9, 2, 5, 1], 1),  # labels with equal votes may come in either order
        ([4, 3, 2, 1], [9, 5, 5, 1], 1 / 2),
        ([4, 3, 2, 1], [5, 5, 1, 1], 1 / 4),
        ([4, 3, 2, 1], [1, 1, 1, 1], 1 / 24),
        ([4, 2, 2, 1], [9, 1, 1, 1], 2 / 6),
        ([2, 2, 1, 1], [1, 1, 1, 1], 4 / 24),
        ([1, 3, 2, 1], [9, 5, 5, 1], 0),
    ],
)
def test_rank_cs_is_the_share_of_tie_breaks_that_fit_the_votes(votes, odds, chance):
    assert means([votes], [np.divide(odds, sum(odds))])["rank_cs"] == pytest.approx(chance)


def test_bins_are_closed_on_the_right_and_hold_both_ends():
    counts = [[1, 1, 1], [42, 30, 28], [43, 30, 27], [58, 42, 0], [9, 0, 0]]
    strata = own_scores(counts, np.array(counts) / np.sum(counts, 1, keepdims=True)).strata
    for key in ("expected_accuracy", "expected_accuracy_by_confidence"):
        assert [one.count for one in strata[key]] == [2, 1, 1, 0, 0, 0, 0, 1]
    assert (strata["kl"][0].count, strata["perplexity"][-1].count) == (1, 3)
    # 0.7 and 0.65 share a bin, so their errors cancel; 0.71 would not.
    assert means([[1, 0], [0, 1]], [[0.7, 0.3], [0.65, 0.35]])["ece"] == pytest.approx(0.175)


def test_jsd_is_zero_when_the_model_is_the_votes_up_to_rounding():
    assert means([[1, 2, 7]], [[0.1 + 1e-16, 0.2, 0.7 - 1e-16]])["jsd"] == 0


def test_a_zero_that_meets_a_vote_is_floored_with_a_warning():
    files = votes_file([[1, 1, 0], [1, 0, 0]]), probs_file([[1, 0, 0], [1, 0, 0]])
    assert score(*files)["kl"] == pytest.approx(8.288121)  # with q at 1e-15
    assert "with a vote, on 1 item" in aeae("score", *files).err


def test_reference_rows_on_paper():
    references = analysis.score([[3, 1], [3, 1]], [[0.9, 0.1]] * 2).references
    assert references["uniform"].metrics["kl"].mean == pytest.approx(0.130812, abs=1e-6)
    assert references["prior"].metrics["kl"].mean == pytest.approx(0)
    # Two new votes from (1/2, 1/2) are unanimous half of the time, and then KL is log 2.
    floor = analysis.score([[1, 1]], [[0.9, 0.1]]).references["floor"]
    assert floor.metrics["kl"].mean == pytest.approx(0.347, abs=0.01)


@st.composite
def cases(draw):
    """Small whole numbers, so that zeros, ones, ties and empty strata are common."""
    seeds, items, labels = draw(st.tuples(st.integers(1, 3), st.integers(1, 9), st.integers(2, 5)))
    weights = draw(
        arrays(int, (seeds + 1, items, labels), elements=st.integers(0, 4), fill=st.nothing())
    )
    weights[..., 0] += ~weights.any(axis=-1)
    groups = draw(arrays(int, items, elements=st.integers(0, 5)))
    orders = draw(st.permutations(range(items))), draw(st.permutations(range(labels)))
    return weights[0], weights[1:] / weights[1:].sum(-1, keepdims=True), groups, *orders


def numbers(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers(part)]
    return [value]


@settings(max_examples=25)
@given(cases())
def test_no_number_is_nan_or_depends_on_the_order_of_rows_or_labels(case):
    counts, probs, groups, rows, columns = case
    scores = analysis.score(counts, probs, groups=groups)
    json.dumps(scores.to_json(), allow_nan=False)
    undefined = {key for key, one in scores.metrics.items() if one.mean is None}
    assert undefined <= {"original_accuracy", "wasserstein", "squared_error", "kappa"}
    for key, metric in METRICS.items():
        if scores.metrics[key].mean is not None:
            assert metric.bounds[0] - 1e-9 <= scores.metrics[key].mean <= metric.bounds[1] + 1e-9
    moved = analysis.score(
        counts[rows][:, columns], probs[:, rows][..., columns], groups=groups[rows]
    )
    before, after = scores.to_json(), moved.to_json()
    # These tell tied labels apart, and so see which of them got which draws.
    for own, row, key in product((before, after), ("floor", "if_right"), ("macro_f1", "kappa")):
        del own["references"][row]["metrics"][key]
    assert numbers(after) == pytest.approx(numbers(before), abs=1e-5)


@given(cases())
def test_a_difference_is_the_difference_of_the_scores(case):
    counts, probs, *_ = case
    other = probs[:1, :, ::-1]
    comparison = analysis.compare(counts, {"base": probs, "other": other})
    json.dumps(comparison.to_json(), allow_nan=False)
    base, own = means(counts, probs), means(counts, other)
    for key in set(METRICS) - {key for key in own if None in (own[key], base[key])}:
        assert comparison.differences["other"].metrics[key].mean == pytest.approx(
            own[key] - base[key], abs=1e-9
        )


def test_files_and_arrays_give_the_same():
    counts, probs = overconfident(40)
    on_files = aeae("score", votes_file(counts), probs_file(probs), "--json").json()
    on_arrays = analysis.score(counts, probs).to_json()
    for part in ("items", "seeds", "metrics", "strata", "slopes", "references"):
        assert numbers(on_files[part]) == pytest.approx(numbers(on_arrays[part]))


@pytest.mark.parametrize(
    ("counts", "probs", "phrase"),
    [
        ([[0.5, 0.5]], [[1, 0]], "whole numbers"),
        ([[1, 0], [0, 0]], [[1, 0]] * 2, "Row 1 of the votes has no votes"),
        ([[1, 0]], [[2.0, -1.0]], "negative"),
        ([[1, 0]], [[np.nan, 1]], "NaN"),
        ([[1, 0]], [[2, 1]], "sum to 1"),
        ([[1, 0]], [[1, 0]] * 2, "2 rows"),
        ([[1, 0]], [[1, 0, 0]], "labels differ"),
        ("chaos-snli", np.full((240, 3), 1 / 3), "does not name its columns"),
    ],
)
def test_bad_arrays_are_refused(counts, probs, phrase):
    with pytest.raises(ValueError, match=phrase):
        analysis.score(counts, probs)


def test_a_slope_and_a_stratum_have_their_known_values():
    # Human perplexity is 1, 1, 2 and 2. The model's is 1, 2, 2 and 2.
    scores = analysis.score([[4, 0], [0, 4], [2, 2], [2, 2]], [[1, 0], *[[0.5, 0.5]] * 3])
    assert scores.slopes["perplexity"].mean == pytest.approx(0.5)
    first, *between, last = scores.strata["perplexity"]
    assert (first.mean, last.mean) == pytest.approx((1.5, 2))
    assert {one.mean for one in between} == {None}
