"""`aeae prevalence`."""

import numpy as np
import pandas as pd
import pytest

import aeae
from benchmarks.validation import decisions
from tests import commands


@pytest.fixture
def corpus():
    """A fifth of the items are spam, and the model says so of far more. Half are news."""
    rng = np.random.default_rng(0)
    topic = np.where(np.arange(4000) % 2, "news", "sport")
    is_spam = rng.random(4000) < np.where(topic == "news", 0.1, 0.3)
    spam = (0.35 + 0.5 * is_spam + rng.normal(0, 0.1, 4000)).clip(0.01, 0.99)
    frame = pd.DataFrame({"topic": topic, "spam": spam, "ham": 1 - spam})
    frame = frame.assign(label=np.where(is_spam, "spam", "ham")).rename(index="i{}".format)
    frame.rename_axis("id")[["spam", "ham"]].to_csv("pred.csv")
    return frame.rename_axis("id")


def saved(frame, name="gold.csv"):
    frame.to_csv(name)
    return name


def test_it_is_the_sample_corrected_by_the_model(corpus):
    sample = corpus[:200]
    found = commands.aeae("prevalence", saved(sample.label), "pred.csv", "--json").json()
    p, q = (sample.label == "spam").astype(float), sample.spam
    expected = p.mean() + p.cov(q) / q.var() * (corpus.spam.mean() - q.mean())
    ours, alone = found["shares"]["spam"], found["votes_only"]["spam"]
    assert (ours["mean"], alone["mean"]) == pytest.approx((expected, p.mean()))
    assert found["model_only"]["spam"] == pytest.approx(corpus.spam.mean())
    assert ours["ci"][0] < (corpus.label == "spam").mean() < ours["ci"][1]
    assert np.ptp(ours["ci"]) < 0.6 * np.ptp(alone["ci"])
    assert found["worth"] == pytest.approx(
        200 * (np.ptp(alone["ci"]) / np.ptp(ours["ci"])) ** 2 - 200
    )


def test_a_model_that_knows_nothing_leaves_the_votes_own_estimate(corpus):
    pred = saved(corpus.label.map(lambda _: "spam"), "always.csv")
    found = aeae.prevalence(saved(corpus.label[:100]), pred).whole
    assert found.shares["ham"].ci == pytest.approx(found.votes_only["ham"].ci)
    assert (found.model_only, found.worth) == ({"ham": 0, "spam": 1}, pytest.approx(0, abs=1e-6))


def test_a_label_that_the_sample_lacks_is_not_ruled_out(corpus):
    corpus["label"] = corpus.label.mask(corpus.index == "i3999", "scam")
    found = aeae.prevalence(saved(corpus.label[:100]), saved(corpus.label, "labels.csv")).whole
    assert found.shares["scam"].ci[0] == 0 and found.shares["scam"].ci[1] > 0.02


def test_a_sample_with_no_error_does_not_show_that_the_model_makes_none(corpus):
    found = aeae.prevalence(saved(corpus.label[:100]), saved(corpus.label, "labels.csv")).whole
    spam = found.shares["spam"]
    assert min(spam.mean - spam.ci[0], spam.ci[1] - spam.mean) > 0.028  # the rule of three


def test_items_that_the_model_declined_stay_in_the_corpus(corpus):
    is_declined = (corpus.label == "spam") & (np.arange(4000) % 3 == 0)
    pred = saved(corpus.label.mask(is_declined), "labels.csv")
    found = aeae.prevalence(saved(corpus.label[:300]), pred).whole
    low, high = found.shares["spam"].ci
    assert found.items == 4000 and low < (corpus.label == "spam").mean() < high


def test_a_field_comes_from_the_predictions_or_from_a_gold_of_every_item(corpus):
    news = corpus[corpus.topic == "news"]
    alone = aeae.prevalence(saved(news.label[:100]), saved(news[["spam", "ham"]], "news.csv")).whole
    listed = corpus[["topic"]].join(corpus.label[:200])
    with_topics = saved(corpus[["topic", "spam", "ham"]], "topics.csv")
    for gold, pred in (listed, "pred.csv"), (corpus.label[:200], with_topics):
        assert aeae.prevalence(saved(gold), pred, by="topic").by["topic"]["news"] == alone
    commands.aeae("prevalence", saved(listed[:200]), "pred.csv", "--by", "topic").refused(
        "every item"
    )


def test_a_sample_that_is_not_random_is_refused(corpus):
    for chosen in corpus.nlargest(60, "spam"), corpus[abs(corpus.spam - 0.5) < 0.05][:150]:
        commands.aeae("prevalence", saved(chosen.label), "pred.csv").refused("no random sample")
    pred = saved(corpus[["topic"]].assign(label="ham"), "topics.csv")
    commands.aeae("prevalence", saved(corpus.label[:200:2]), pred, "--by", "topic").refused("topic")
    commands.aeae("prevalence", saved(corpus.label), "pred.csv").refused("Every item")


@pytest.mark.slow
def test_intervals_hold_a_real_sets_shares(shared, monkeypatch):
    monkeypatch.setenv("AEAE_DATA", str(shared / "small"))
    votes, model = decisions.with_a_model(shared, "chaos-snli")
    for own in decisions.biased(model), model:
        least, most, width, alone, _, refused = decisions.sampled(votes, own, 300)
        assert 0.93 <= least <= most <= 0.99 and not refused
    assert width < 0.85 * alone
