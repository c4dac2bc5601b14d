"""`aeae plan`, and the findings without a study."""

import numpy as np
import pytest

from aeae import analysis
from aeae.analysis.planning import Size
from aeae.analysis.report import report
from benchmarks.validation.planning import errors
from tests.commands import aeae
from tests.files import overconfident, probs_file, votes_file


@pytest.fixture
def pilot():
    """Two recipes of three seeds. The second is far surer of itself."""
    gold = votes_file(overconfident(200)[0] // 20 + [1, 0, 0])
    recipes = {}
    for name, sharpness in {"classical": 1.0, "adversarial": 3.0}.items():
        seeds = [overconfident(200, sharpness=sharpness + 0.05 * seed)[1] for seed in range(3)]
        recipes[name] = [str(probs_file(q, name=f"{name}{at}")) for at, q in enumerate(seeds)]
    return gold, recipes, [f"{name}={','.join(files)}" for name, files in recipes.items()]


def test_planned_widths_are_those_of_simulated_studies():
    sizes = [Size(15, 600, 5), Size(5, 1800, 5), Size(5, 600, 2)]
    assert np.abs(errors(sizes, trials=30).mean(axis=1)).max() < 0.25


def test_a_plan_starts_from_the_pilots_own_interval_and_tries_every_mix(pilot):
    gold, recipes, arguments = pilot
    flags = "--seeds", "3,12", "--votes", "50", "--metric", "squared_error", "--metric", "jsd"
    own, *others = aeae("plan", gold, *arguments, *flags, "--json").json()["plans"]["adversarial"]
    low, high = (
        analysis.compare(gold, recipes).differences["adversarial"].metrics["squared_error"].ci
    )
    assert own["widths"]["squared_error"] == pytest.approx(high - low)
    assert [(one["seeds"], one["items"], one["votes"]) for one in others] == [
        (3, 200, 50),
        (12, 200, 50),
    ]
    assert [one["widths"]["jsd"] for one in others] == [None, None]  # votes change what it measures
    _, alone = aeae("plan", gold, *arguments, "--seeds", "1", "--json").json()["plans"][
        "adversarial"
    ]
    assert set(alone["widths"].values()) == {None}
    assert "(the pilot)" in aeae("plan", gold, *arguments).ok().out


def test_one_seed_gives_no_width_for_more_seeds(pilot):
    gold, *_ = pilot
    outcome = aeae(
        "plan", gold, "classical0", "adversarial0", "--seeds", "1,5", "--items", "800", "--json"
    )
    own, larger, seeded = (one["widths"]["kl"] for one in outcome.json()["plans"]["adversarial0"])
    assert (larger, seeded) == (pytest.approx(own / 2, rel=0.01), None)
    assert "One seed does not show" in outcome.err
    aeae("plan", gold, "classical0").refused("two or more")
    aeae("plan", gold, "classical0", "adversarial0", "--metric", "ece").refused(
        "Cannot plan for ece"
    )
    assert aeae("plan", gold, "classical0", "adversarial0", "--votes", "0").status == 2


def test_a_report_judges_the_findings_from_any_predictions(pilot):
    gold, recipes, _ = pilot
    aeae("report", "--gold", gold, "classical0", "--findings", "-o", "out").refused(
        "named classical"
    )
    result = report(recipes, gold=[gold, gold], findings=True)
    findings = result.to_json()["findings"]["gold.jsonl"]
    assert len(result.to_json()["findings"]) == 2  # though the sets have one name
    assert findings["1"]["verdict"] == "supported"  # sharpness changes no top label
    assert findings["3"]["claims"][0]["verdict"] == "supported"
    assert findings["5"]["verdict"] == "undecided"
    assert all(claim["seeds"] == 3 for claim in findings["6"]["claims"])
    assert "1. adversarial is as accurate as classical" in result.to_text()
