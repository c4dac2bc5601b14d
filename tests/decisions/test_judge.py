"""`aeae judge`: the alternative annotator test."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aeae
from benchmarks.validation import decisions
from tests import commands
from tests.files import jsonl, write

PUBLISHED = {
    "wax": [(0.38, 0.69), (0.5, 0.74), (0.5, 0.73), (0, 0.57), (0, 0.59), (0, 0.5)],
    "mtbench": [(0, 0.72), (0, 0.76), (0, 0.77), (0, 0.69), (0, 0.74), (0, 0.68)],
    "10k_prompts": [
        (0.31, 0.67),
        (0.08, 0.63),
        (0.69, 0.76),
        (0.15, 0.67),
        (0.92, 0.8),
        (0.15, 0.67),
    ],
    "cebab_stars": [(0.6, 0.82), (0.8, 0.87), (0.9, 0.9), (0.6, 0.85), (0.9, 0.89), (0.5, 0.83)],
}
MODELS = ("gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03")


@pytest.fixture
def ratings():
    """A column for each rater, with gaps. `fair` gives a 6, which no person does."""
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.5, 5.5, 150)
    noise = {"ann": 0.4, "bo": 0.7, "cy": 1, "di": 1.5, "good": 0.2, "fair": 0.8, "bad": 4}
    frame = pd.DataFrame(
        {who: (truth + rng.normal(0, sd, 150)).round() for who, sd in noise.items()}
    )
    frame = frame.clip(1, 5).rename(index="i{}".format).rename_axis("id")
    frame.loc["i0", "fair"] = 6
    people = frame.iloc[:, :4].mask(rng.random((150, 4)) < 0.25)
    return people, frame.iloc[:, 4:].astype(int)


def answers(people, name="gold.csv"):
    long = people.reset_index().melt("id", var_name="annotator", value_name="label").dropna()
    long.to_csv(name, index=False)
    return name


def labels(column):
    column.rename("label").to_csv(f"{column.name}.csv")
    return f"{column.name}.csv"


@pytest.mark.parametrize("scoring", ["accuracy", "rmse"])
def test_it_is_the_published_test_step_by_step(ratings, scoring):
    people, models = ratings
    flags = "--scoring", scoring, "--epsilon", 0.15, "--json"
    found = commands.aeae("judge", answers(people), labels(models.fair), *flags).json()
    people, p, wins = people[people.count(axis=1) > 1], [], []
    for who in people:
        own = people[people[who].notna()]
        gaps = [
            own.drop(columns=who).sub(side, axis=0) for side in (own[who], models.fair[own.index])
        ]
        theirs, its = (
            (gap == 0).sum(axis=1) if scoring == "accuracy" else -(gap**2).mean(axis=1)
            for gap in gaps
        )
        leads = (theirs >= its).astype(int) - (its >= theirs)
        p.append(stats.ttest_1samp(leads, 0.15, alternative="less").pvalue)
        wins.append((its >= theirs).mean())
    fair = found["judges"]["fair"]
    assert [own["p"] for own in fair["annotators"].values()] == pytest.approx(p)
    assert fair["winning_rate"] == np.mean(stats.false_discovery_control(p, method="by") <= 0.05)
    assert fair["advantage"] == pytest.approx(np.mean(wins))


def test_a_file_of_judges_gives_what_their_own_files_do(ratings):
    people, models = ratings
    apart = aeae.judge(answers(people), {name: labels(own) for name, own in models.items()})
    assert (apart.judges["good"].passes, apart.judges["bad"].passes) == (True, False)
    assert apart.verdict.startswith("good")
    by_name = ({who: own.dropna().to_dict() for who, own in side.items()} for side in ratings)
    files = [write(f"{at}.json", json.dumps(own)) for at, own in enumerate(by_name)]
    for gold, judges in files, ("gold.csv", answers(models, "judges.csv")):
        together = aeae.judge(gold, judges=judges).to_frame("annotators")
        pd.testing.assert_frame_equal(together, apart.to_frame("annotators"), check_like=True)


@pytest.mark.parametrize("form", ["{}.", "**{}**", "'{}'."])
def test_a_label_may_be_dressed_as_a_language_model_writes_it(ratings, form):
    people, models = ratings
    gold, plain = answers(people), labels(models.good)
    dressed = labels(models.good.map(form.format).rename("dressed"))
    first, second = aeae.judge(gold, {"plain": plain, "dressed": dressed}).judges.values()
    assert first == second
    assert commands.score(gold, dressed) == commands.score(gold, plain)


def test_a_tie_between_a_models_labels_is_broken_at_random(ratings):
    people, models = ratings
    rows = [{"uid": uid, "label_probs": {"2": 0.5, "4": 0.5}} for uid in people.index]
    given = {"tied": jsonl("tied.jsonl", rows)}
    given |= {str(own): labels((0 * models.good + own).rename(str(own))) for own in (2, 4)}
    tied, *each = (own.advantage for own in aeae.judge(answers(people), given).judges.values())
    assert tied == pytest.approx(np.mean(each))


def test_if_the_commonest_label_passes_the_test_shows_nothing(ratings):
    people, models = ratings
    rare = (people > 4).astype(float).where(people.notna()) * (
        np.arange(150)[:, None] % 4 == range(4)
    )
    printed = commands.aeae("judge", answers(rare), labels(0 * models.good)).ok().out
    assert "the test shows nothing here" in " ".join(printed.split())


def test_a_models_numbers_are_cut_and_placed_as_peoples_are(ratings):
    people, models = ratings
    gold, good = answers(people), {"good": labels(models.good)}
    binned = aeae.judge(gold, good, bins="2.5,3.5").judges["good"]
    assert (
        binned == aeae.judge(gold, judges=answers(models, "all.csv"), bins="2.5,3.5").judges["good"]
    )
    commands.aeae("judge", gold, "good.csv", "--gold-map", "5=4").refused("--map")
    means = labels((people.mean(axis=1).fillna(3) * 0.99 + 0.02).round(3).rename("means"))
    assert aeae.judge(gold, {"means": means}, scoring="rmse").judges["means"].passes


@pytest.mark.parametrize("scoring", ["accuracy", "rmse"])
def test_numbers_that_are_off_by_one_are_refused(ratings, scoring):
    people, models = ratings
    gold, flags = answers(people), ("--scoring", scoring, "--json")
    right = commands.aeae("judge", gold, labels(models.good), *flags).json()["judges"]
    lower, shift = labels(models.good - 1), "0=1,1=2,2=3,3=4,4=5"
    commands.aeae("judge", gold, lower, *flags).refused(f"--map {shift}", "--gold-labels")
    assert commands.aeae("judge", gold, lower, *flags, "--map", shift).json()["judges"] == right
    meant = commands.aeae("judge", gold, lower, *flags, "--gold-labels", "0,1,2,3,4,5").json()
    assert meant["judges"]["good"]["advantage"] < right["good"]["advantage"]


def test_probabilities_and_a_file_of_judges_may_be_off_by_one_too(ratings):
    people, models = ratings
    gold, higher = answers(people), models.assign(bad=models.bad + 1)
    commands.aeae("judge", gold, "--judges", answers(higher, "all.csv")).refused("bad in", "6=5")
    probs = {"0": 0.1, "1": 0.1, "2": 0.6, "3": 0.1, "4": 0.1}
    rows = [{"uid": uid, "label_probs": probs} for uid in people.index]
    commands.aeae("judge", gold, jsonl("probs.jsonl", rows)).refused("--map 0=1")


@pytest.mark.slow
def test_a_report_has_the_test(ratings):
    people, models = ratings
    gold, each = answers(people), models[["good", "bad"]].items()
    given = {name: pd.get_dummies(own).rename(columns=str) * 0.5 + 0.1 for name, own in each}
    report = aeae.report(given, gold=gold, output="report")
    alone = aeae.judge(gold, given)
    assert report.to_json()["gold"][gold]["judge"]["judges"] == alone.to_json()["judges"]
    assert alone.verdict in report.path.read_text()


def test_it_says_what_is_missing(ratings):
    people, models = ratings
    good = labels(models.good)
    full = people.fillna(3)
    commands.aeae("judge", answers(full[:25]), good).refused("25, 25, 25", "15 answers")
    commands.aeae("judge", answers(full[["ann", "bo"]]), good).refused("has 2", "30 answers")
    commands.aeae("judge", labels(models.bad), good).refused("who gave")
    commands.aeae("judge", answers(full), labels(models.bad[5:])).refused(
        "for 5 of the", "--allow-missing"
    )
    assert aeae.judge("gold.csv", {"good": good, "bad": "bad.csv"}, allow_missing=True).items == 145
    commands.aeae("judge", "gold.csv", labels(models.bad.map("star {}".format))).refused("--map")
    commands.aeae("judge", "gold.csv").refused("--judges")


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_results(shared, name):
    found = decisions.judged(shared, name).judges
    rates, advantages = zip(*PUBLISHED[name], strict=True)
    assert [found[own].winning_rate for own in MODELS] == pytest.approx(rates, abs=0.00501)
    assert [found[own].advantage for own in MODELS] == pytest.approx(advantages, abs=0.01)
