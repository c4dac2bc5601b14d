"""Plain labels, macro F1 and kappa, and the held-out annotator."""

import numpy as np
import pandas as pd
import pytest

from aeae import analysis, read_predictions
from aeae.analysis.loading import join
from aeae.analysis.metrics import METRICS
from aeae.formats import read_votes
from tests.commands import aeae
from tests.files import write
from tests.people import crowds

PETS = np.array(["bird", "cat", "dog"])
OF_LABELS = ["expected_accuracy", "plurality_accuracy", "macro_f1", "kappa"]
RNG = np.random.default_rng(0)
TRUTH = RNG.choice(3, 40, p=[0.2, 0.3, 0.5])
SAID = np.where(RNG.random(40) < 0.6, TRUTH, RNG.choice(3, 40))


def labels_file(labels, name="pred.csv", column="label"):
    rows = "".join(f"i{at},{label}\n" for at, label in enumerate(labels))
    return write(name, f"id,{column}\n{rows}")


def counts_file(counts):
    rows = "".join(f"i{at},{','.join(map(str, row))}\n" for at, row in enumerate(counts))
    return write("gold.csv", f"id,bird,cat,dog\n{rows}")


def means(metrics):
    return {key: own["mean"] for key, own in metrics.items() if own["mean"] is not None}


def by_the_book(truth, said, weights=None):
    """From a table of confusions, by way of precision and recall."""
    weights = np.ones(len(truth)) if weights is None else np.array(weights)
    table = pd.crosstab(np.array(truth), np.array(said), weights / weights.sum(), aggfunc="sum")
    table = table.reindex(columns=table.index.union(table.columns)).fillna(0)
    right = pd.Series({label: table.loc[label, label] for label in table.index})
    used, true = table.sum()[table.index], table.sum(axis=1)
    precision, recall, chance = right / used, right / true, (used * true).sum()
    return {
        "plurality_accuracy": right.sum(),
        "macro_f1": (2 * precision * recall / (precision + recall)).fillna(0).mean(),
        "kappa": (right.sum() - chance) / (1 - chance),
    }


def test_labels_score_by_the_book_and_on_nothing_else():
    said = np.where(SAID == 0, "No idea", np.char.upper(PETS[SAID]))  # and it never says bird
    files = labels_file(PETS[TRUTH], "gold.csv"), labels_file(said, column="Prediction")
    found = aeae("score", *files, "--json", "--items", "items.csv").json()
    expected = by_the_book(PETS[TRUTH], np.char.lower(said))
    expected["expected_accuracy"] = expected["plurality_accuracy"]
    assert means(found["metrics"]) == pytest.approx(expected)
    assert all(found["metrics"][key]["ci"] for key in OF_LABELS)
    assert not means(found["slopes"]) and not means(found["references"]["if_right"]["metrics"])
    assert not any(bin["count"] for bin in found["strata"]["expected_accuracy_by_confidence"])
    assert found["labels"] == list(PETS) and "needs probabilities" in found["notes"][0]
    [warning] = found["warnings"]
    assert f"{(SAID == 0).sum()} of 40 answers: 'no idea'" in warning
    items = pd.read_csv("items.csv")
    assert items[["kl", "prob_cat"]].isna().all(axis=None)
    assert items["plurality_accuracy"].mean() == pytest.approx(expected["plurality_accuracy"])


def test_ties_and_the_held_out_annotator_match_a_count_of_every_case():
    rng = np.random.default_rng(1)
    counts = np.array([rng.multinomial(1 + at % 6, [0.2, 0.3, 0.5]) for at in range(40)])
    whole, person, model, agreement = [], [], [], []
    for votes, said in zip(counts, SAID, strict=True):
        tops = np.flatnonzero(votes == votes.max())
        whole += [(top, said, 1 / len(tops)) for top in tops]
        for vote in np.repeat(range(3), votes) if votes.sum() > 1 else ():
            rest = votes - np.eye(3)[vote]
            tops = np.flatnonzero(rest == rest.max())
            person += [(top, vote, 1 / len(tops) / votes.sum()) for top in tops]
            model += [(top, said, 1 / len(tops) / votes.sum()) for top in tops]
            agreement.append(rest[[vote, said]] / rest.sum() / votes.sum())
    files = counts_file(counts), labels_file(PETS[SAID])
    found = aeae("score", *files, "--json").json()
    expected = by_the_book(*zip(*whole, strict=True))
    assert {key: found["metrics"][key]["mean"] for key in expected} == pytest.approx(expected)

    human = found["references"]["human"]
    assert human["items"] == 33
    theirs, ours = (
        by_the_book(*zip(*cases, strict=True)) | {"expected_accuracy": total / 33}
        for cases, total in zip((person, model), np.sum(agreement, axis=0), strict=True)
    )
    assert means(human["metrics"]) == pytest.approx(theirs)
    assert means(human["model"]) == pytest.approx(ours)
    for key, less in human["difference"].items():
        assert less["ci"][0] < ours[key] - theirs[key] == pytest.approx(less["mean"])
    screen = " ".join(aeae("score", *files).ok().out.split())
    key = "plurality_accuracy"
    assert f"accuracy of {theirs[key]:.3f}, and the model {ours[key]:.3f}" in screen


def test_beside_probabilities_labels_give_only_what_both_have():
    frame, odds = crowds.two_camps(items=20, people=6)
    gold = crowds.saved(frame.assign(half=frame["id"].str.len()))
    said = np.where(odds > 0, "yes", "no")
    recipes = f"top={labels_file(said)}", f"probs={crowds.model(odds)}"
    found = aeae("compare", gold, *recipes, "--by", "half", "--json").json()
    for own in (found, *found["by"]["half"].values()):
        assert means(own["differences"]["probs"]) == dict.fromkeys(OF_LABELS, 0)
    assert found["warnings"] == [] and found["human"]["top"] == found["human"]["probs"]

    scores = analysis.score(gold, "pred.csv", by="home")
    north = frame[frame["home"] == "north"].groupby("id", sort=False)["label"]
    expected = by_the_book(north.agg(lambda own: own.mode()[0]).tolist(), said)
    found = means(scores.to_json()["by"]["home"]["north"]["metrics"])
    assert set(found) == set(OF_LABELS) and METRICS["kl"].title not in repr(scores)
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("id,pred\na,2\nb,LABEL_0\nc,pass\n", {"labels": "x,y,z"}, ["z", "x", "pass"]),
        ("id,label\na,1\nb,6\n", {"labels": "1,2,3"}, ["1", "6"]),
        ("id,label\na,x\nb, \nc,X\n", {}, ["x", "x"]),
        ("id,label\na,x\nb,y\nc,z\n", {"map": "y=x,z="}, ["x", "x"]),
        ("id,label,predicted_label,conf\na,x,y,0.5\n", {}, ["y"]),
        ("id,label,llm\na,x,y\nb,y,x\n", {"columns": "prediction=llm"}, ["y", "x"]),
        ("id,llm\na,x\n", {"columns": "label=llm"}, ["x"]),
    ],
)
def test_labels_are_read(text, options, expected):
    found = read_predictions(write("pred.csv", text), **options)
    assert found.is_plain and [row["label"] for row in found.rows()] == expected
    assert bool(found.warnings) == (len(found) < text.count("\n") - 1)
    again = read_predictions(found.to_frame())
    assert (again.uids, list(again.rows())) == (found.uids, list(found.rows()))


def test_labels_join_in_any_spelling_and_add_those_that_nobody_used():
    votes = read_votes(labels_file(["entailment", "neutral", "contradiction"], "gold.csv"))
    said = read_predictions(labels_file(["N", "n", "pass"]))
    assert join.probs_in_order(said, votes.labels, "gold").tolist() == [[0, 1, 0]] * 2 + [[0] * 3]
    assert set(join.widened(votes, "gold", said, None).labels) == {*votes.labels, "pass"}


@pytest.mark.parametrize(
    ("text", "flags", "phrase"),
    [
        ("id,label,rater1,rater2\ni0,a,a,b\ni1,b,b,b\n", [], "The gold file comes first"),
        ("id,label,llm\ni0,1,2\ni1,2,2\n", [], "--columns prediction=NAME"),
        ("id,label,said\ni0,cat,A dog.\ni1,dog,A dog.\n", [], "any of label, said"),
        ("id,label,model_output\ni0,cat,0\ni1,dog,1\n", [], "any of label, model_output"),
        ('{"id": "i0", "label": "cat", "x": {"top": "cat"}}', [], "any of label, x.top"),
        ("id,prediction\ni0,0.8\ni1,0.1\n", [], "looks like a probability"),
        ("id,label\ni0,a\ni1,b\ni2,1\n", [], "--map FROM=TO"),
        ("id,label\ni0,0\ni1,1\ni2,2\n", [], "--map 0=1,1=2,2=3"),
        ("id,label\ni0,1\ni1,2\ni2,3\n", ["--gold-map", "3=2"], "Map it there too"),
        ("id,label\ni0,1\ni1,\ni2,3\n", [], "--allow-missing"),
    ],
)
def test_what_would_be_scored_wrongly_is_refused(text, flags, phrase):
    gold = labels_file([1, 2, 3], "gold.csv")
    aeae("score", gold, write("pred.csv", text), *flags).refused(phrase)


def test_a_label_that_never_leads_or_is_never_said_changes_no_mean():
    counts = [[1, 4, 0], [1, 0, 4], [0, 5, 0], [2, 0, 3]] * 5
    scores = analysis.score(counts_file(counts), labels_file(["cat", "dog"] * 10))
    assert scores.gold["labels"] == list(PETS) and scores.metrics["macro_f1"].mean == 1
    assert scores.references["floor"].metrics["macro_f1"].mean > 0.8  # with bird, about 2 in 3


def test_the_golds_own_labels_are_noticed():
    gold = labels_file(PETS[TRUTH], "gold.csv")
    aeae("score", gold, gold).refused("is the gold file")
    [warning] = analysis.score(gold, labels_file(PETS[TRUTH])).warnings
    assert "not the gold's" in warning


def test_commands_that_need_probabilities_say_so():
    gold, pred = counts_file(np.eye(3, dtype=int)[TRUTH[:27]] + 1), labels_file(PETS[SAID[:27]])
    other = labels_file(PETS[TRUTH[:27]], "other.csv")
    for command in (
        ("calibrate", pred, "--gold", gold, "--method", "temperature", "-o", "out.jsonl"),
        ("ensemble", pred, other, "-o", "out.jsonl"),
        ("plan", gold, f"a={pred}", f"b={other}", "--metric", "kl"),
        ("aggregate", gold, "--pred", pred, "-o", "out.jsonl"),
        ("audit", gold, "--pred", pred),
        ("report", f"a={pred}", "--gold", gold, "-o", "out"),
    ):
        aeae(*command).refused("plain labels", "probabilit")
