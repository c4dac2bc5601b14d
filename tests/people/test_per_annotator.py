"""`calibrate --method annotator`, and scoring a file that has a row for each vote."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import aeae
from aeae.analysis import fit_calibrator
from benchmarks.validation import people
from tests import commands
from tests.files import jsonl, load, rows, write
from tests.people.crowds import model, saved, two_camps


def calibrate(*flags, output="each.jsonl"):
    return commands.aeae("calibrate", "pred.jsonl", "-o", output, *flags)


def yes_by(file, key):
    frame = pd.DataFrame(row | row["label_probs"] for row in rows(file))
    return frame.groupby(key).yes.mean()


def test_each_vote_gets_a_row_that_beats_the_items():
    frame, odds = two_camps()
    gold, pred = saved(frame), model(3 * odds)
    assert "a gain beyond noise" in calibrate("--gold", gold, "--method", "annotator").ok().err
    assert {(row["uid"], row["annotator"]) for row in rows("each.jsonl")} == set(
        zip(frame.id, frame.annotator, strict=True)
    )
    tempered = aeae.calibrate(pred, gold=gold, method="dirichlet")
    gain = aeae.compare(gold, {"item": tempered, "each": "each.jsonl"}).differences["each"]
    assert gain.metrics["annotator_log_loss"].ci[1] < -0.02


def test_people_who_are_alike_are_not_tilted():
    frame, odds = two_camps(lean=0)
    model(odds)
    assert "no gain" in calibrate("--gold", saved(frame), "--method", "annotator").ok().err
    assert np.ptp(yes_by("each.jsonl", "annotator")) < 0.03


def test_an_items_own_votes_do_not_move_its_rows():
    frame, odds = two_camps(40)
    pred, found = model(odds), []
    for label in "no", "yes":
        frame.loc[frame.id == "i0", "label"] = label
        found.append(aeae.calibrate(pred, gold=frame, method="annotator").probs)
    assert found[0][:12] == pytest.approx(found[1][:12], abs=1e-9)
    assert found[0][12:] != pytest.approx(found[1][12:], abs=1e-4)


def test_a_saved_fit_knows_its_people_and_the_traits_of_strangers():
    frame, odds = two_camps(people=16)
    model(odds)
    calibrate("--gold", saved(frame), "--method", "annotator", "--save", "fit.json").ok()
    calibrate("--load", "fit.json").ok()
    commands.aeae("score", "gold.csv", "each.jsonl").refused("has learnt from")
    new, odds = two_camps(60, 4, seed=1)
    model(odds)
    calibrate("--load", "fit.json").ok()
    assert len(rows("each.jsonl")) == 60 * 16
    strangers = saved(
        new.assign(annotator="new " + new.annotator, text="Other " + new.text), "new.csv"
    )
    commands.aeae("score", strangers, "each.jsonl").refused("no prediction for 240", "--gold")
    calibrate("--load", "fit.json", "--gold", strangers).ok()
    yes = yes_by("each.jsonl", "annotator")
    assert yes["new p1"] == yes["new p3"] > yes["new p0"] + 0.15
    assert aeae.score(strangers, "each.jsonl").metrics["annotator_log_loss"].mean < 0.62
    damaged = load("fit.json")
    damaged["tilts"]["people"]["p0"].pop()
    calibrate("--load", write("damaged.json", json.dumps(damaged))).refused("tilts")


def test_a_fit_is_not_applied_to_votes_on_an_item_that_has_no_row():
    frame, odds = two_camps(20, 4)
    fitted = fit_calibrator(frame, model(odds), "annotator")
    with pytest.raises(ValueError, match="no prediction for 1 of the 20"):
        fitted.apply(model(odds[:-1]), votes=aeae.read_votes(frame))


def test_the_scores_of_a_file_by_another_tool():
    write("gold.csv", "id,annotator,label\na,Ann,1\na,Bo,3\nb,Ann,2\nb,Bo,2\nc,Ann,3\n")
    table = (
        "a,ann,.5,.3,.2\na,bo,.6,.2,.2\nb,bo,.4,.4,.2\nb,ann,.1,.8,.1\nc,ann,.2,.5,.3\nc,bo,1,0,0\n"
    )
    found = commands.score("gold.csv", write("each.csv", f"id,annotator,1,2,3\n{table}"))
    assert found == pytest.approx(
        {
            "annotator_log_loss": -np.log([0.5, 0.2, 0.8, 0.4, 0.3]).mean(),
            "annotator_error_rate": (0 + 1 + 0 + 0.5 + 1) / 5,
            "annotator_distance": (0 + 2 + 0 + 0.5 + 1) / 5,
        }
    )


def test_a_guess_at_a_vote_is_among_the_items_own_choices():
    choices = {"a": ["cat", "dog"], "b": ["ant", "bee", "fly", "gnat"]}
    gold, each = [], []
    for (uid, own), who in product(choices.items(), ("Ann", "Bo")):
        item = {"uid": uid, "annotator": who, "text": f"Which {uid}?", "choices": own}
        gold.append(item | {"label": own[0]})
        each.append(item | {"label_probs": dict.fromkeys(own, 1 / len(own))})
    references = aeae.score(jsonl("gold.jsonl", gold), jsonl("each.jsonl", each)).references
    for key in "uniform", "prior":
        found = [own.mean for own in references[key].metrics.values()]
        assert found == pytest.approx([np.log([2, 4]).mean(), (1 / 2 + 3 / 4) / 2])


def test_a_stray_cell_is_named():
    write("gold.csv", "id,annotator,label\na,Ann,x\na,Bo,y\n")
    each = write("each.csv", "id,annotator,x,y\na,Ann,.5,.5\na,Bo,.4,.6?\nb,Bo,.3,.7\n")
    commands.aeae("score", "gold.csv", each).refused("line 3", ".6?")


def test_slices_and_data_frames():
    frame, odds = two_camps(40)
    each = aeae.calibrate(model(odds), gold=frame, method="annotator")
    scores = aeae.score(frame, each.to_frame(), by="home")
    north = aeae.score(frame[frame.home == "north"], each).metrics["annotator_log_loss"]
    assert scores.by["home"]["north"].metrics["annotator_log_loss"].mean == pytest.approx(
        north.mean
    )
    assert list(scores.to_frame().index) == ["annotator_log_loss", "annotator_error_rate"]
    assert "north" in str(scores)


def test_what_does_not_fit_is_refused():
    frame, odds = two_camps(20, 4)
    model(odds)
    calibrate("--gold", saved(frame), "--method", "annotator").ok()
    counts = pd.crosstab(frame.id, frame.label).reset_index()
    calibrate("--gold", saved(counts, "counts.csv"), "--method", "annotator").refused("who gave")
    commands.aeae("score", "counts.csv", "each.jsonl").refused("who gave")
    commands.aeae("report", "--gold", "gold.csv", "each.jsonl").refused("a row for each annotator")
    own = rows("each.jsonl")
    commands.aeae("score", "gold.csv", jsonl("twice.jsonl", own + own[:1])).refused("repeated")
    commands.aeae("score", "gold.csv", fewer := jsonl("fewer.jsonl", own[1:])).refused(
        "1 of the 80"
    )
    assert aeae.score("gold.csv", fewer, allow_missing=True).to_json()["votes"] == 79


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "to_beat"), [("HS-Brexit", 0.3575), ("Paraphrase", 2.005), ("POPQUORN", 1.115)]
)
def test_real_people_are_predicted_and_shuffled_ones_are_not(shared, name, to_beat):
    prior, ours, shuffled = people.own_votes(people.named(shared, name))
    assert ours < to_beat < prior < shuffled + 0.001
