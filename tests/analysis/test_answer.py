"""The sentences that open a report, on models whose standing is known."""

import re

import numpy as np
import pytest
from scipy.stats import entropy

from aeae import analysis
from aeae.analysis.findings import CLAIMS, judge_findings, overall
from aeae.analysis.report import findings
from aeae.analysis.report.answer import Answer
from aeae.analysis.scorecard import Scorecard
from tests.commands import aeae
from tests.files import probs_file, votes_file

TRUTH = np.random.default_rng(0).dirichlet(np.ones(3), 400) * 0.97 + 0.01
VOTES = np.random.default_rng(1).multinomial(100, TRUTH)


def model(sharpness, noise=0, seed=0):
    odds = (TRUTH * np.random.default_rng(seed).lognormal(0, noise, TRUTH.shape)) ** sharpness
    return odds / odds.sum(axis=1, keepdims=True)


def seeds(sharpness, noise=0.02, first=0):
    return [model(sharpness, noise, seed) for seed in range(first, first + 3)]


def said(votes=VOTES, **recipes):
    """Without the numbers. The findings are judged if the recipes have their names."""
    gold = analysis.load(votes, recipes)
    judged = judge_findings(gold, recipes) if "classical" in recipes else {}
    text = " ".join(Answer.of(Scorecard(gold), judged).sentences)
    return re.sub(r"-?\d\.\d{3,}( \[.*?\])?", "#", text)


def test_the_nearest_recipe_its_lead_and_who_is_overconfident():
    assert said(sharp=model(3), right=model(1), flat=model(0.5)) == (
        "right is nearest the votes, with a KL of #. "
        "Its lead over flat (by #) and sharp (by #) is beyond noise. "
        "It is nearer than the label prior, which reads no item and has a KL of #. "
        "With each model at its best temperature, its lead over flat and sharp is no longer "
        "clear. "
        "sharp (confidence gap #) is overconfident. flat (confidence gap #) is underconfident. "
        "It is not clear whether right (confidence gap #) is overconfident or underconfident. "
        "With one seed a side, intervals cover items only: the claim is about these models, "
        "and not their recipes."
    )


def test_a_lead_that_seeds_could_undo_is_called_noise():
    steady, shaky = [model(2, 0.01, seed) for seed in range(3)], [model(one) for one in (1, 3, 4)]
    assert "Its lead over shaky (by #) is within noise" in said(shaky=shaky, steady=steady)


def test_a_model_that_loses_to_the_label_prior_is_told_so():
    assert said(wild=model(4, 1)).startswith(
        "wild has a KL of # from the votes. Yet it is further than the label prior"
    )


def test_a_label_that_nobody_chose_does_not_hide_a_loss_to_the_prior():
    wild = np.pad(model(4, 1)[:80] * 0.9, [(0, 0), (0, 1)], constant_values=0.1)
    assert "Yet it is further than" in said(np.pad(VOTES[:80], [(0, 0), (0, 1)]), wild=wild)


def test_ties_and_many_recipes():
    noisy = {f"n{at}": model(3, 0.5, at) for at in range(4)}
    text = said(a=model(1), same=model(1), **noisy)
    assert "It ties with same. " in text
    assert re.search(r"Its lead over n., n., n. and n. is beyond noise", text)
    assert "it still has no clear lead over same" in text
    assert "n0, n1, n2 and n3 are overconfident" in text


def test_two_items_decide_nothing():
    text = said(VOTES[:2], sharp=model(3)[:2], right=model(1)[:2])
    assert "too few items to say whether its lead over sharp is noise" in text
    assert "too few items to say whether sharp and right are overconfident" in text
    assert "prior" not in text


def test_each_rival_has_its_own_fate_at_the_best_temperature():
    text = said(best=model(1, 0.3), noisy=model(1, 0.9), twin=model(2.5, 0.3), sharp=model(4))
    assert (
        "With each model at its best temperature, its lead over noisy stays; "
        "its lead over twin is no longer clear; sharp is nearer than it."
    ) in text


def test_a_clear_lead_that_falls_short_of_a_findings_margin_is_said_to():
    text = said(classical=seeds(1.1), adversarial=seeds(1.5, first=3), all=seeds(1.13, first=6))
    assert "Its lead over all (by #) and adversarial (by #) is beyond noise." in text
    assert (
        "finding 3 is contradicted, since “KL: adversarial less classical” is #: "
        "above 0 beyond noise, and short of the margin of 0.1."
    ) in text
    assert (
        "finding 5 is supported, since “KL: all less classical” is #: "
        "above 0 beyond noise, and inside the margin of 0.1."
    ) in text
    assert "classical (confidence gap #), adversarial (confidence gap #) and all" in text
    assert "finding 6 is contradicted, since “Confidence gap: classical” is #: above 0 b" in text


def test_a_clear_lead_of_one_seed_is_said_to_decide_no_finding():
    text = said(classical=model(1), adversarial=model(4))
    assert "is #: above 0 beyond noise, but one seed says nothing about a recipe." in text
    assert "finding 3 is undecided" in text and "finding 5" not in text


def test_an_end_that_is_printed_as_zero_supports_no_finding():
    above, below = (next(one for one in CLAIMS if one.kind == kind) for kind in ("above", "below"))
    assert above.verdict((1e-17, 0.2)) == below.verdict((-0.2, -1e-17)) == "undecided"


def test_finding_six_is_not_claimed_of_a_recipe_that_it_was_not_judged_on():
    recipes = {"classical": seeds(3), "adversarial": seeds(4), "flat": seeds(0.5)}
    gold = analysis.load(VOTES, recipes)
    answer = Answer.of(Scorecard(gold), judge_findings(gold, recipes))
    sixth = findings.section([answer], recipes).tables[0].rows[5]
    assert sixth.name.startswith("6. each of classical, adversarial is over")


def side(estimate):
    return estimate["ci"] and (estimate["ci"][0] > 5e-10) - (estimate["ci"][1] < -5e-10)


def numbers_in(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in(part)]
    return [value] if isinstance(value, float) else []


def check_sentences(gold, judged):
    """Read the words back, and hold them to the JSON's numbers and not to its verdicts."""
    answer, scores = gold["answer"], {name: own["metrics"] for name, own in gold["scores"].items()}
    text, best = " ".join(answer["sentences"]), min(scores, key=lambda n: scores[n]["kl"]["mean"])
    known = numbers_in([answer, gold["references"]["prior"]["metrics"]["kl"], judged])
    for number, places in re.findall(r"(-?\d+\.(\d{3,}))", text):
        assert float(number) in [round(one, len(places)) for one in known]
    bare = re.sub(r" \(.*?\)", "", text)

    def says(form, name):
        found = re.findall(form.format(r"([\w, ]+?)"), bare)
        return any(name in re.split(", | and ", names) for names in found)

    assert text.startswith(f"{best} ") and set(answer["leads"]) == set(scores) - {best}
    for name, lead in answer["leads"].items():
        for key in ("kl", "kl_residual"):
            difference = scores[name][key]["mean"] - scores[best][key]["mean"]
            assert lead[key]["mean"] == pytest.approx(difference, abs=1e-9)
        raw, tempered = side(lead["kl"]), side(lead["kl_residual"])
        assert says("Its lead over {} is beyond noise", name) == (raw == 1)
        assert says("Its lead over {} is within noise", name) == (raw == 0 < lead["kl"]["mean"])
        assert says("its lead over {} stays", name) == (raw == tempered == 1)
        assert says("over {} is no longer clear", name) == ((raw, tempered) == (1, 0))
        assert says("gains a clear lead over {}[;.]", name) == ((raw, tempered) == (0, 1))
        assert says("[,;] {} (?:is|are) nearer than it", name) == (tempered == -1)
    prior = side(answer["prior_lead"]["kl"])
    assert ("It is nearer than the" in text, "Yet it is" in text) == (prior == 1, prior == -1)
    for name, own in scores.items():
        for word, sign in (("overconfident", 1), ("underconfident", -1)):
            assert says(rf"\. {{}} (?:is|are) {word}\.", name) == (
                side(own["confidence_gap"]) == sign
            )
    for number in "36" if judged else ():
        assert f"finding {number} is {judged[number]['verdict']}" in text
    if judged and best in ("classical", "adversarial"):
        rival, sign = ("adversarial", 1) if best == "classical" else ("classical", -1)
        lead, claim = answer["leads"][rival]["kl"], judged["3"]["claims"][0]
        assert sorted(sign * end for end in lead["ci"]) == pytest.approx(claim["ci"])


@pytest.mark.parametrize("seed", range(12))
def test_the_sentences_agree_with_the_numbers(seed):
    rng = np.random.default_rng(seed)
    items, runs = rng.choice([12, 60, 400]), rng.integers(1, 4)
    recipes = {}
    for name in ["classical", "adversarial", "all", "d", "e"][: rng.integers(1, 6)]:
        kind = rng.choice([0.6, 1, 1.2, 3]), rng.choice([0, 0.3, 0.8])
        recipes[name] = [model(*kind, rng.integers(4))[:items] for _ in range(runs)]
    card = Scorecard(analysis.load(VOTES[:items], recipes))
    answer = Answer.of(card, judge_findings(card.evaluation, recipes) if len(recipes) > 1 else {})
    prior_kl = entropy(VOTES[:items], VOTES[:items].mean(axis=0), axis=1).mean()
    gold = {
        "scores": {name: own.to_json() for name, own in card.scores.items()},
        "references": {"prior": {"metrics": {"kl": float(prior_kl)}}},
        "answer": answer.to_json(),
    }
    judged = {
        str(number): {"verdict": overall(claims), "claims": [claim.to_json() for claim in claims]}
        for number, claims in answer.findings.items()
    }
    check_sentences(gold, judged)


def test_the_commands_sentences_agree_with_its_numbers():
    models = {"all": model(1, 0.3), "classical": model(1, 0.9), "adversarial": model(4)}
    recipes = [f"{name}={probs_file(q, name=f'{name}.jsonl')}" for name, q in models.items()]
    flags = ["--gold", votes_file(VOTES), "--findings", "--json"]
    metrics = aeae("report", *recipes[::-1], *flags).json()
    gold = metrics["gold"]["gold.jsonl"]
    check_sentences(gold, metrics["findings"]["gold.jsonl"])
    fates = {name: one["at_best_temperature"] for name, one in gold["answer"]["leads"].items()}
    assert fates == {"classical": "stays", "adversarial": "reverses"}
