"""The range that the votes allow for the floor, against truths that are known."""

import numpy as np
import pytest
from scipy.optimize import OptimizeResult
from scipy.stats import binom

from aeae import analysis
from aeae.analysis.metrics import floor_range
from tests.commands import aeae
from tests.files import probs_file, votes_file

OF_ANY_LABELS = {"kl", "kl_residual", "cross_entropy", "dist_ce", "manhattan"}
OF_TWO_LABELS = {
    "expected_accuracy",
    "plurality_accuracy",
    "rank_cs",
    "perplexity",
    "jsd",
    "ent_ce",
}


def floor_of(counts, **options):
    counts = np.array(counts)
    guess = np.full(counts.shape, 1 / counts.shape[1])
    return analysis.score(counts, guess, **options).references["floor"]


def ranges(scores):
    return {key: value.ci for key, value in scores.metrics.items() if value.ci}


def held(truth, totals, **options):
    """The floor's ranges, once each is seen to hold its mean and what the truth scores."""
    real = analysis.score(np.random.default_rng(0).multinomial(totals, truth), truth, **options)
    floor = real.references["floor"]
    assert ranges(floor).keys() >= OF_ANY_LABELS
    for key, (low, high) in ranges(floor).items():
        assert low <= real.metrics[key].mean <= high, key
        assert low <= floor.metrics[key].mean <= high, key
    return ranges(floor)


def test_two_priors_with_the_same_three_votes_both_lie_in_the_range():
    # Half the items are sure and half are coin tosses; or all are about 85 to 15.
    near = (1 + np.sqrt(0.5)) / 2
    priors = np.array([[0, 0.5, 0.5, 1], [near, near, 1 - near, 1 - near]])
    for shares in priors:
        patterns = binom.pmf(np.arange(4), 3, shares[:, None]).mean(axis=0)
        assert patterns * 16 == pytest.approx([5, 3, 3, 5])
    # KL is the truth's entropy less the votes', and 6 items in 16 split two to one.
    of_votes = 6 / 16 * (np.log(3) - 2 / 3 * np.log(2))
    least = np.log(2) / 2 - of_votes
    most = -near * np.log(near) - (1 - near) * np.log(1 - near) - of_votes
    assert most > 1.6 * least
    counts = np.repeat([[0, 3], [1, 2], [2, 1], [3, 0]], [2500, 1500, 1500, 2500], axis=0)
    low, high = floor_of(counts).metrics["kl"].ci
    assert least - 0.015 < low < least  # these two priors are the extremes
    assert most < high < most + 0.015


def test_the_range_holds_the_truth_where_the_fitted_floor_is_far_too_low():
    truth = 0.97 * np.eye(10)[np.arange(2000) % 10] + 0.003
    assert held(truth, 2).keys() == OF_ANY_LABELS


def test_many_votes_give_a_narrow_range():
    low, high = held(np.random.default_rng(1).dirichlet([1.2, 1.8], 1500), 100)["kl"]
    assert 0.004 < low < high < 0.006  # about (K - 1) / 2n


def test_two_labels_give_a_range_in_every_metric_that_has_one():
    truth = np.array([[1, 0], [0.5, 0.5], [0.1, 0.9]] * 200)
    assert held(truth, 5).keys() == OF_ANY_LABELS | OF_TWO_LABELS
    assert floor_of([[1, 1]] * 2).metrics["perplexity"].ci[1] <= 2


def test_a_scale_gives_a_range_in_wasserstein_along_its_order():
    truth = np.array([[0.5, 0, 0.5], [0, 0, 1]] * 300)
    ends = held(truth, 20, labels=["1", "2", "3"])["wasserstein"]
    neighbours = held(truth, 20, labels=["1", "3", "2"])["wasserstein"]
    assert neighbours[1] < ends[0]


def test_the_range_holds_with_300_labels_and_50_items():
    zipf = 1 / np.arange(1, 301)
    held(np.tile(zipf / zipf.sum(), (50, 1)), 3)


def test_items_with_one_vote_need_not_be_like_the_rest():
    truth = np.array([[1 / 3] * 3, [1, 0, 0]] * 300)
    assert held(truth, np.array([1, 10] * 300))["kl"][1] > np.log(3) / 2


@pytest.mark.parametrize("totals", [(1, 12), (100, 3000)])
def test_unequal_votes_give_one_range_in_any_order_of_items_and_labels(totals):
    rng = np.random.default_rng(2)
    truth = rng.dirichlet([0.5, 1, 2, 0.1], 200)
    totals = rng.integers(*totals, 200)
    found = held(truth, totals)
    counts = np.random.default_rng(0).multinomial(totals, truth)
    for key, ends in ranges(floor_of(rng.permutation(counts)[:, [2, 0, 3, 1]])).items():
        assert ends == pytest.approx(found[key], abs=1e-9), key


@pytest.mark.parametrize("share", [1 / 3, 0.01, 0.4321])
@pytest.mark.parametrize("votes", [3, 100])
def test_a_share_between_the_grids_points_fits_however_many_items_there_are(share, votes):
    yes = np.arange(votes + 1)
    chances = binom.pmf(yes, votes, share)
    counts = np.c_[yes, votes - yes].repeat((chances * 200_000).round().astype(int), axis=0)
    found = floor_range.ranges(counts, counts.sum(axis=1), lambda p, q: {"gap": abs(p - q)})
    low, high = found["gap"]
    assert low <= 2 * chances @ abs(yes / votes - share) <= high


@pytest.mark.parametrize("counts", [[2, 2], [20_000, 1]])
def test_votes_that_no_prior_fits_or_that_are_too_many_have_a_floor_and_no_range(counts):
    floor = floor_of([counts] * 300)  # even coin tosses split two to two only 3 times in 8
    assert floor.metrics["kl"].mean is not None
    assert not ranges(floor)


def test_a_solver_that_gives_up_leaves_no_range(monkeypatch):
    stopped = OptimizeResult(success=False, fun=0.1)
    monkeypatch.setattr(floor_range, "milp", lambda *_, **__: stopped)
    assert not ranges(floor_of([[3, 0, 0], [2, 1, 0]]))


def test_the_command_gives_the_floors_metrics_a_range_and_no_other_reference():
    files = votes_file([[3, 0, 0], [2, 1, 0]] * 30), probs_file([[0.5, 0.3, 0.2]] * 60)
    rows = aeae("score", *files, "--json").json()["references"]
    floor = rows.pop("floor")
    assert {key for key, value in floor["metrics"].items() if value["ci"]} == OF_ANY_LABELS
    others = [*floor["slopes"].values(), *floor["strata"]["kl"]]
    others += [value for row in rows.values() for value in row["metrics"].values()]
    assert all(value["ci"] is None for value in others)
