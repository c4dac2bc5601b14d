"""The floor, `if_right` and `squared_error`, against truths that are known."""

import numpy as np
import pytest
from scipy.stats import binom, qmc

from aeae import analysis
from aeae.analysis.figures import figures
from aeae.analysis.metrics import draws
from aeae.formats import read_votes
from benchmarks.validation.few_votes import compared
from tests.analysis.own_scores import means
from tests.commands import aeae
from tests.files import probs_file, votes_file

rng = np.random.default_rng(0)
TRUTH = rng.dirichlet([1.2, 1.8, 0.7], 2000)


@pytest.mark.parametrize(("count", "dimensions"), [(4096, 7), (100, 601)])
def test_the_sobol_sequence_is_scipys(count, dimensions):
    expected = qmc.Sobol(dimensions, seed=0).random_base2(12)[:count]
    np.testing.assert_array_equal(draws.sobol(count, dimensions), expected)


def test_the_binomials_quantiles_are_scipys():
    rng = np.random.default_rng(0)
    shares = np.r_[0, 1, 0.5, rng.beta(0.3, 0.3, 4997)]
    given = rng.random(5000), rng.integers(1, 201, 5000), shares
    np.testing.assert_array_equal(draws.binomial(*given), binom.ppf(*given))


def test_if_right_is_exact_where_it_can_be_worked_out():
    # Of two votes from (.8, .2), both go to the first label with chance .64, and one with .32.
    right = analysis.score([[0, 2]], [[0.8, 0.2]]).references["if_right"].metrics
    kl = -0.64 * np.log(0.8) - 0.04 * np.log(0.2) + 0.32 * np.log(0.5 / 0.4)
    expected = {"kl": kl, "expected_accuracy": 0.8, "plurality_accuracy": 0.8, "squared_error": 0}
    assert {key: right[key].mean for key in expected} == pytest.approx(expected, abs=5e-4)


def test_the_truth_scores_what_the_floor_and_if_right_say():
    scores = analysis.score(np.random.default_rng(1).multinomial(4, TRUTH), TRUTH)
    floor, right = (scores.references[key] for key in ("floor", "if_right"))

    def is_near(real, reference):
        return abs(reference.mean - real.mean) < real.ci[1] - real.ci[0]

    for key in ("kl", "jsd", "plurality_accuracy", "ece", "manhattan", "squared_error"):
        assert is_near(scores.metrics[key], right.metrics[key]), key
        assert is_near(scores.metrics[key], floor.metrics[key]), key
    assert scores.slopes["perplexity"].ci[1] < 0.5
    for reference in (floor, right):
        assert is_near(scores.slopes["perplexity"], reference.slopes["perplexity"])
        bins = zip(scores.strata["kl"], reference.strata["kl"], strict=True)
        assert [is_near(real, one) for real, one in bins if real.count > 100] == [True] * 4


def test_with_plain_labels_if_right_has_the_ece_that_noise_gives():
    sets = np.random.default_rng(2).multinomial(1, TRUTH[:300], (60, 300))
    ece = np.mean([means(votes, TRUTH[:300])["ece"] for votes in sets])
    scores = analysis.score(sets[0], TRUTH[:300])
    assert scores.references["if_right"].metrics["ece"].mean == pytest.approx(ece, rel=0.12)
    assert scores.references["floor"].metrics["kl"].mean is None
    assert scores.metrics["squared_error"].mean is None


def test_the_floor_needs_more_than_one_dirichlet_where_most_items_have_one_clear_label():
    rng = np.random.default_rng(3)
    truth = np.array([rng.dirichlet(0.1 + 12 * np.eye(6)[at % 6]) for at in range(3000)])
    found = compared(truth, 5, repeats=1)
    assert found["Floor's KL"] == pytest.approx(found["KL"], rel=0.15)  # one is 45% too low


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chaos-snli", "chaos-mnli"])
def test_the_floor_is_near_the_truths_kl_on_chaosnli(name, shared):
    found = compared(read_votes(shared / f"small/{name}/dev.jsonl").shares, 3, repeats=2)
    assert found["Floor's KL"] == pytest.approx(found["KL"], rel=0.15)


@pytest.mark.parametrize("votes", [2, 50])
def test_squared_error_is_the_distance_to_the_truth_at_any_number_of_votes(votes):
    q = (TRUTH + 0.2) / 1.6
    gold = analysis.load(np.random.default_rng(4).multinomial(votes, TRUTH), {"q": q})
    each = gold.to_frame()["squared_error"]
    assert each.mean() == pytest.approx(((q - TRUTH) ** 2).sum(axis=1).mean(), abs=3 * each.sem())
    assert each.min() < 0


def test_notes_say_what_few_votes_do_and_count_the_single_ones():
    predictions = probs_file([[0.5, 0.3, 0.2]] * 3)
    outcome = aeae("score", votes_file([[3, 2, 0], [1, 0, 0], [0, 5, 0]]), predictions, "--json")
    assert "cannot be compared across data sets" in outcome.err
    assert "leaves out the 1 item with one vote" in outcome.err
    assert outcome.json()["single_votes"] == 1
    assert outcome.json()["references"].keys() >= {"floor", "if_right"}
    many = aeae("score", votes_file([[60, 40, 0]] * 3), predictions, "--all").ok()
    assert "If pred were right" in many.out
    assert "compared" not in many.out + many.err


def test_figures_draw_the_floor_and_each_model_if_it_were_right():
    counts, q = np.random.default_rng(5).multinomial(5, TRUTH[:60]), TRUTH[:60]
    drawn, scores = figures([analysis.load(counts, {"q": q})]), analysis.score(counts, q)

    def lines(name):
        by_colour = {line.get_color(): line for line in drawn[name].axes[0].lines}  # the last wins
        return {"floor": by_colour["#222222"], "if_right": by_colour["#0072B2"]}

    for key, line in lines("3-perplexity").items():
        slope = np.diff(line.get_ydata()) / np.diff(line.get_xdata())
        assert slope == pytest.approx(scores.references[key].slopes["perplexity"].mean)
    for key, line in lines("1-expected-accuracy").items():
        bins = scores.references[key].strata["expected_accuracy"]
        assert line.get_ydata().tolist() == [one.mean for one in bins if one.count]
