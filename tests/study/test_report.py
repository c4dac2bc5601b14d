"""A study's report on planted predictions, whose right answers are known."""

from pathlib import Path

import numpy as np
import pytest

from aeae.analysis import cross_fit, intervals, score
from aeae.analysis import load as joined
from aeae.analysis.findings import CLAIMS, judge_findings, overall
from aeae.analysis.gaps import closing
from tests.files import NLI
from tests.study.planted import VOTES, gold, model, report


@pytest.mark.slow
def test_a_clear_effect_a_precise_null_and_a_noisy_null_get_their_verdicts(encoder):
    planted = {
        "effect": {"classical": [1.5] * 3, "adversarial": [5, 5.1, 5.2], "all": [1.5] * 3},
        "precise": {"classical": [1.5] * 3, "adversarial": [1.5] * 3, "all": [5, 5.1, 5.2]},
        "noisy": {"classical": [1, 2, 4], "adversarial": [4, 1.1, 2], "all": [2, 4, 0.9]},
    }
    changes = (
        "conditions: [condition(name) for name in ['classical', 'adversarial', 'all']], "
        f"seeds: [0, 1, 2], findings: true, evaluation: {[str(gold(name)) for name in planted]}"
    )
    findings = report(changes, lambda name, condition, seed: planted[name][condition][seed])[
        "findings"
    ]
    verdicts = {name: [one["verdict"] for one in own.values()] for name, own in findings.items()}
    assert verdicts["effect.jsonl"] == ["supported"] * 6
    assert verdicts["precise.jsonl"][:5] == ["supported", *["contradicted"] * 4]
    assert verdicts["noisy.jsonl"][:5] == ["supported", *["undecided"] * 4]
    row = "| 3. adversarial has higher and steeper KL | supported | contradicted | undecided |"
    assert row in Path("out/tables/findings.md").read_text()
    stamped = {"3 seeds a condition" in file.read_text() for file in Path("out").glob("*/*.tex")}
    assert stamped == {True}


def test_the_findings_own_statistics_have_their_known_values():
    counts = [[9, 1], [7, 3], [67, 33], [4, 6]]  # the first two are clear: over 0.67
    classical = [[0.9, 0.1], [0.6, 0.4], [0.85, 0.15], [0.8, 0.2]]
    adversarial = [[0.95, 0.05], [0.1, 0.9], [0.7, 0.3], [0.2, 0.8]]
    judged = judge_findings(joined(counts, {"classical": classical, "adversarial": adversarial}))
    # Above 0.8, classical's confidence is 0 and .18 too high, and adversarial's .05 and .6.
    assert judged[4][0].estimate.mean == pytest.approx(0.325 - 0.09)
    # classical is right on both clear items and on one other; adversarial, the other way round.
    assert [judged[6][at].estimate.mean for at in (0, 2)] == pytest.approx([0.5, -0.5])


@pytest.mark.parametrize(
    ("kind", "interval", "verdict"),
    [
        ("above", (0.01, 0.09), "contradicted"),
        ("above", (0.01, 0.11), "supported"),
        ("above", (-0.01, 0.11), "undecided"),
        ("above", None, "undecided"),
        ("below", (-0.04, -0.01), "contradicted"),
        ("below", (-0.06, -0.01), "supported"),
        ("below", (-0.06, 0.01), "undecided"),
        ("within", (-0.02, 0.02), "supported"),
        ("within", (0.02, 0.04), "undecided"),
        ("within", (-0.04, 0.04), "undecided"),
        ("within", (-0.06, -0.04), "contradicted"),
    ],
)
def test_the_rule_at_its_margins(kind, interval, verdict):
    assert next(claim for claim in CLAIMS if claim.kind == kind).verdict(interval) == verdict


def test_one_seed_or_a_missing_mix_decides_nothing():
    recipes = {"classical": np.stack([model(1, 0), model(1, 1)]), "adversarial": model(5, 2)}
    judged = judge_findings(joined(VOTES, recipes))
    assert judged[3][0].estimate.ci[0] > 0.1
    assert {overall(judged[number]) for number in range(1, 6)} == {"undecided"}


@pytest.mark.parametrize(
    ("means", "smallest", "surely"),
    [([1, 0, 1, 0, 0], 3, 3), ([0, 0.5, 0.905, 1, 1], 2, 3), ([1, 1, 1, 1, 0], 4, 4)],
)
def test_a_gap_is_closed_from_where_it_stays_closed(means, smallest, surely):
    noise = np.random.default_rng(0).normal(0, 0.2, (len(means), 3, 200))
    noise -= noise.mean(axis=(1, 2), keepdims=True)
    statistics = {x: intervals.mean(mean + noise[x]) for x, mean in enumerate(means)}
    found = closing(statistics, np.arange(200), 0.9)
    assert (found.smallest, found.surely) == (smallest, surely)


def test_a_weight_scales_a_contrasts_interval():
    values = np.random.default_rng(0).normal(size=(3, 50)) + np.arange(3)[:, None]
    whole = intervals.estimate(intervals.mean(values / 4), np.arange(50))
    weighted = intervals.contrast([(0.25, intervals.mean(values))], np.arange(50))
    assert weighted.ci == pytest.approx(whole.ci)


@pytest.mark.slow
def test_a_dose_curve_and_the_two_temperatures(encoder):
    doses = {"0": 4, "10": 2.5, "25": 1.2, "50": 1.1, "100": 1}
    changes = f"""
        conditions: [condition('' + x) {{ x: x }} for x in [0, 10, 25, 50, 100]],
        seeds: [0, 1, 2],
        evaluation: [
          '{gold("falling")}',
          {{ corpus: '{gold("flat")}', count: 300, temperature_from: 'falling.jsonl' }},
        ],
        curve: {{ axis: 'Share', closing: 0.9 }},
    """

    def dev(
        labels,
    ):  # right on half the items, with odds of 8 to 1 to 1: so the best is 2 to 1 to 1
        return np.where(np.eye(3)[(labels + np.arange(len(labels)) % 2) % 3], 0.8, 0.1)

    def sharpness(name, dose, seed):
        return doses[dose] if name == "falling" else (2, 3, 4)[seed]

    metrics = report(changes, sharpness, dev)
    gaps = metrics["curve"]["gaps"]
    assert gaps["falling.jsonl"]["kl"]["smallest"] == gaps["falling.jsonl"]["kl"]["surely"] == 25
    assert gaps["flat.jsonl sample"]["kl"]["smallest"] is None
    assert "undetermined" in Path("out/tables/closing.md").read_text()
    assert Path("out/figures/curve-kl.png").is_file()

    def kl(name, view):
        return metrics["temperatures"]["scores"][name][view]["0"]["kl"]["mean"]

    def scored(seeds):
        return score("falling.jsonl", seeds, labels=NLI).metrics["kl"].mean

    assert metrics["temperatures"]["dev_temperatures"]["0"]["2"] == pytest.approx(3)
    raw = [model(4, seed) for seed in (10, 11, 12)]
    assert kl("falling.jsonl", "raw") == pytest.approx(scored(raw))
    cooled = [model(4 / 3, seed) for seed in (10, 11, 12)]
    assert kl("falling.jsonl", "dev temperature") == pytest.approx(scored(cooled))
    crossed = [cross_fit("falling.jsonl", q, "temperature", labels=NLI) for q in raw]
    assert kl("falling.jsonl", "cross-fitted temperature") == pytest.approx(scored(crossed))
    # Condition 100 needs no cooling on `falling`, so what it borrows from there is no cure.
    borrowed = metrics["temperatures"]["scores"]["flat.jsonl sample"]["cross-fitted temperature"]
    assert borrowed["100"]["kl"]["mean"] > 2 * borrowed["0"]["kl"]["mean"]
