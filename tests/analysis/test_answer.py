"""The sentences that open a report, on models whose standing is known."""

import re

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from aeae import analysis
from aeae.analysis.report.answer import Answer
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.rounding import printed, side_of_zero

TRUTH = np.random.default_rng(0).dirichlet(np.ones(3), 400) * 0.97 + 0.01
VOTES = np.random.default_rng(1).multinomial(100, TRUTH)


def model(sharpness, noise=0, seed=0):
    odds = (TRUTH * np.random.default_rng(seed).lognormal(0, noise, TRUTH.shape)) ** sharpness
    return odds / odds.sum(axis=1, keepdims=True)


def said(votes=VOTES, **recipes):
    """Without the numbers."""
    answer = Answer.of(Scorecard(analysis.load(votes, recipes)))
    environment = Environment(loader=PackageLoader("aeae.analysis.report"), autoescape=True)
    known = {"printed": printed, "side_of_zero": side_of_zero}
    words = environment.get_template("answer.html", globals=known).module
    text = Markup(words.nearness(answer) + " " + words.confidence(answer)).striptags()
    return re.sub(r"-?\d\.\d+( \[.*?\])?", "#", text)


def test_the_nearest_recipe_its_lead_and_who_is_overconfident():
    assert said(sharp=model(3), right=model(1), flat=model(0.5)) == (
        "right is nearest the votes, with a KL of #. "
        "Its lead over flat (by #) and sharp (by #) is beyond noise. "
        "It is nearer than the label prior, which reads no item and has a KL of #. "
        "With each model at its best temperature, it has no clear lead over the other recipes. "
        "sharp (confidence gap #) is overconfident. flat (confidence gap #) is underconfident. "
        "It is not clear whether right (confidence gap #) is overconfident or underconfident."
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
    assert "It ties with same. Its lead over each of the remaining 4 others is beyond" in text
    assert "best temperature" not in text
    assert "n0, n1, n2 and n3 (confidence gaps from # to #) are overconfident" in text


def test_two_items_decide_nothing():
    text = said(VOTES[:2], sharp=model(3)[:2], right=model(1)[:2])
    assert "too few items to say whether its lead over sharp is noise" in text
    assert "too few items to say whether sharp and right are overconfident" in text
    assert "prior" not in text
