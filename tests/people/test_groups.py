"""`--by` on a trait of the annotators."""

import krippendorff
import numpy as np
import pandas as pd
import pytest

import aeae
from aeae.analysis.people.groups import Groups
from benchmarks.validation import people
from tests import commands
from tests.files import load
from tests.people.crowds import model, saved, two_camps


def audited(gold, by="home", **more):
    [found] = aeae.audit(gold, by=by, **more).to_json()["sets"].values()
    return found


def test_each_group_has_the_shares_and_the_agreement_of_its_own_votes():
    frame, _ = two_camps()
    found = audited(saved(frame))
    yes = (frame.assign(yes=frame.label == "yes").groupby(["home", "id"]).yes.sum() / 6).unstack(0)
    within = (yes**2 + (1 - yes) ** 2) * 6 / 5 - 1 / 5
    across = (yes.north * yes.south + (1 - yes.north) * (1 - yes.south)).mean()
    for home, other in ("north", "south"), ("south", "north"):
        own = found["by"]["home"][home]
        counts = np.column_stack([yes[home], 1 - yes[home]]) * 6
        alpha = krippendorff.alpha(value_counts=counts.round(), level_of_measurement="nominal")
        assert (own["people"], own["votes"], own["items"]) == (6, 720, 120)
        assert own["alpha"]["mean"] == pytest.approx(alpha)
        assert own["shares"]["yes"]["mean"] == pytest.approx(yes[home].mean())
        lean = own["shares_less_others"]["yes"]["mean"]
        assert lean == pytest.approx((yes[home] - yes[other]).mean())
        assert own["agreement_with_others"]["mean"] == pytest.approx(across)
        assert own["distance_from_others"]["mean"] == pytest.approx(
            within.mean().sum() - 2 * across
        )
    assert found["group_difference"]["home"]["p"] == pytest.approx(2 / 924)  # it and its mirror


def test_no_order_of_rows_changes_a_number():
    frame, _ = two_camps(40, 30, lean=0.2)
    first, second = (audited(saved(own)) for own in (frame, frame.sample(frac=1, random_state=0)))
    assert first["group_difference"] == second["group_difference"]
    own, other = (its["by"]["home"]["north"]["shares"]["yes"]["ci"] for its in (first, second))
    assert own == pytest.approx(other)


def test_groups_that_only_saw_different_items_do_not_differ():
    frame, odds = two_camps(200, 20, lean=0)
    number = frame.id.str[1:].astype(int)
    is_theirs = (odds[number] > -0.5) == (frame.home == "north")
    found = audited(saved(frame[is_theirs | (number < 40)]))
    north = found["by"]["home"]["north"]
    assert (
        north["shares"]["yes"]["mean"] > found["by"]["home"]["south"]["shares"]["yes"]["mean"] + 0.2
    )
    assert (
        north["shares_less_others"]["yes"]["ci"][0]
        < 0
        < north["shares_less_others"]["yes"]["ci"][1]
    )
    assert found["group_difference"]["home"]["differ"] is False


def test_groups_with_the_same_shares_may_differ_item_by_item():
    frame, _ = two_camps(100, 20, lean=0)
    number = frame.id.str[1:].astype(int)
    is_yes = (number % 2 == 0) == (frame.home == "north")
    frame.loc[number < 30, "label"] = np.where(is_yes, "yes", "no")[number < 30]
    assert audited(saved(frame))["group_difference"]["home"]["p"] < 0.001


def test_an_interval_is_wide_if_the_groups_people_are_unlike():
    frame, _ = two_camps(300, 8)
    alike = audited(saved(frame))["by"]["home"]["north"]["shares"]["yes"]["ci"]
    frame.loc[frame.annotator == "p1", "label"] = "no"
    unlike = audited(saved(frame))["by"]["home"]["north"]["shares"]["yes"]["ci"]
    assert np.ptp(alike) < 0.15 < 0.6 < np.ptp(unlike)


def test_a_few_people_are_said_to_be_too_few():
    found = audited(saved(two_camps(people=6)[0]))
    assert found["group_difference"]["home"] == {
        "people": 6,
        "p": 0.1,
        "least_p": 0.1,
        "differ": None,
    }
    assert "6 people are too few to generalise from" in found["notes"][0]
    two_each = audited(saved(two_camps(people=4)[0]))["by"]["home"]["north"]
    assert two_each["shares"]["yes"]["ci"] is None


def test_traits_come_from_a_file_and_a_blank_is_not_shuffled():
    frame, _ = two_camps(30)
    traits = frame[["annotator", "home"]].drop_duplicates()[:-2]
    found = audited(saved(frame.drop(columns="home")), "Home", annotators=saved(traits, "who.csv"))
    assert [own["people"] for own in found["by"]["Home"].values()] == [5, 5, 2]
    assert found["group_difference"]["Home"]["people"] == 10
    assert audited(aeae.read_votes(saved(frame)))["by"] == audited(frame)["by"]


def test_a_trait_may_be_blank_in_some_of_a_persons_rows():
    frame, _ = two_camps(20, 6)
    once = frame.assign(home=frame.home.where(frame.id == "i7"))
    assert audited(saved(once))["by"] == audited(saved(frame))["by"]


@pytest.mark.slow
def test_a_group_that_gave_few_votes_is_not_said_to_differ_for_that():
    found = []
    for seed in range(60):
        frame, _ = two_camps(80, 40, lean=0, seed=seed)
        is_light = frame.annotator.str[1:].astype(int) < 8
        frame = frame.assign(home=np.where(is_light, "light", "heavy"))
        kept = ~is_light | (np.random.default_rng(seed).random(len(frame)) < 0.07)
        found.append(Groups.of(aeae.read_votes(frame[kept], by="home"), "home").differ)
    assert np.mean(found) <= 0.08


def test_a_column_that_goes_with_both_people_and_items_slices_the_items():
    frame, _ = two_camps(30)
    found = audited(
        saved(frame[(frame.id.str[1:].astype(int) % 2 == 0) == (frame.home == "north")])
    )
    assert (found["by"]["home"]["north"]["items"], found["group_difference"]) == (15, {})
    commands.aeae("audit", saved(frame.assign(mood=frame.index % 5)), "--by", "mood").refused(
        "no trait"
    )


def test_a_model_sides_with_the_group_that_it_was_made_for():
    frame, odds = two_camps()
    gold, south, north = saved(frame), model(odds, "south.jsonl"), model(odds + 1.5, "north.jsonl")
    scores = commands.aeae("score", gold, south, "--by", "home", "--json").json()
    own = scores["by"]["home"]["south"]
    alone = aeae.score(gold, south, where="home=south").metrics
    assert {key: own["mean"] for key, own in own["metrics"].items()} == pytest.approx(
        {key: alone[key].mean for key in own["metrics"]}
    )
    assert own["less_others"]["squared_error"]["ci"][1] < 0
    assert scores["group_difference"]["home"]["differ"]
    assert audited(gold, pred=south)["by"]["home"]["south"]["models"]["south.jsonl"] == own
    by = aeae.compare(gold, {"a": south, "b": north}, by="home").to_json()["by"]["home"]
    ends = [by[home]["differences"]["b"]["squared_error"]["ci"] for home in ("north", "south")]
    assert ends[0][1] < 0 < ends[1][0]


@pytest.mark.slow
def test_the_report_has_the_groups():
    frame, odds = two_camps(40)
    recipes = {"a": model(odds, "a.jsonl"), "b": model(odds + 1, "b.jsonl")}
    report = aeae.report(recipes, gold=saved(frame), by="home", output="report")
    assert "the groups differ by more than a shuffle" in report.path.read_text()
    assert load("report/metrics.json")["gold"]["gold.csv"]["groups"]["home"]["north"]["people"] == 6
    table = pd.read_csv("report/tables/gold-csv-by-home-scores.csv")
    assert set(table.row) == {"north: a", "north: b", "south: a", "south: b"}


def test_hs_brexits_groups_are_far_apart_and_too_few(shared):
    found = audited(shared / "other/lewidi/HS-Brexit_train.json.gz", "annotators group")
    first, second = found["by"]["annotators group"].values()
    assert second["shares"]["1"]["mean"] > 3 * first["shares"]["1"]["mean"]
    assert "6 people are too few to generalise from" in found["notes"][0]


@pytest.mark.slow
def test_intervals_hold_the_populations_values():
    assert people.coverage(20, 6, 40).min() >= 0.85
