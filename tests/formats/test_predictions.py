"""Prediction files, whoever wrote them, and how they are joined to votes."""

import json
from decimal import Decimal

import numpy as np
import pytest

from aeae.analysis import load
from aeae.formats import InputError, read_predictions
from tests.commands import aeae, score
from tests.files import jsonl, named, overconfident, probs, probs_file, rows, votes_file, write
from tests.formats.forms import parquet

COUNTS = [[3, 1, 0], [0, 1, 1]]


PROBS = [[0.5, 0.25, 0.25], [0.1, 0.6, 0.3]]


@pytest.fixture
def clean():
    return pytest.approx(score(votes_file(COUNTS), probs_file(PROBS)))


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (
            "\n".join(
                json.dumps({"id": at, "logits": named(np.log(row) + 800)})
                for at, row in enumerate(PROBS)
            ),
            "",
        ),
        (
            '{"uid": 1, "probs": [0.1, 0.3, 0.6]}\n{"uid": 0, "probs": [0.5, 0.25, 0.25]}',
            "--labels e,c,n",
        ),
        ("id,LABEL_1,LABEL_0,LABEL_2\n0,0.5,0.25,0.25\n1,0.1,0.6,0.3\n", "--labels n,e,c"),
        ("id,label,p_e,p_n,p_c\n0,e,50%,25%,25%\n1,n,10%,60%,30%\n", ""),
        ("id,e,n,c\n0,0.495,0.2475,0.2475\n1,0.101,0.606,0.303\n", ""),
        ("id,e,n,c\n0,.5,.25,.25\n9,1,0,0\n9,0,1,0\n1,.1,.6,.3\n", ""),
        ('id,probs\n0,"[0.5, 0.25, 0.25]"\n1,"[0.1, 0.6, 0.3]"\n', "--labels e,n,c"),
    ],
)
def test_every_way_to_write_predictions(content, flags, clean):
    assert score("gold.jsonl", write("own", content), *flags.split()) == clean


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ('{"uid": 0, "probs": [0.5, 0.25, 0.25]}', ["line 1", "never guessed", "--labels"]),
        ("id,0,1,2\n0,1,0,0\n1,1,0,0\n", ["never guessed", "--labels"]),
        ("id,e,n,c\n0,2.1,-0.3,-0.8\n", ["line 2", "negative", "--columns logits=e+n+c"]),
        ("id,e,n,c\n0,0.9,0.8,0.1\n", ["line 2", "sums to 1.8"]),
        ('{"uid": 0, "logits": {"e": NaN, "n": 0, "c": 0}}', ["line 1", "NaN"]),
        ("id,e,n,c\n0,1,0,0\n1,1,0,0\n0,1,0,0\n", ["line 4", "'0' is repeated"]),
        ("e,n,c\n1,0,0\n1,0,0\n", ["no uid", "--columns"]),
        ("id,cat,dog\n0,n/a,0.5\n1,0.5,0.5\n", ["line 2: in cat, 'n/a' is no number"]),
        ("id,ox,cat,dog\n0,.2,.4,.4\n1,?,.4,.4\n", ["line 3: in ox, '?' is no number"]),
        ("id,gold_label\n0,e\n1,n\n", ["no probabilities"]),
        ("id,e,n\n0,1,0\n1,1,0\n", ["labels differ"]),
        (
            '{"uid": 0, "probs": {"e": 1, "n": 0, "c": 0}}\n{"uid": 1, "probs": {"e": 1, "n": 0}}',
            ["line 2", "other rows"],
        ),
    ],
)
def test_bad_predictions_are_refused(content, phrases):
    aeae("score", votes_file(COUNTS), write("own", content)).refused("own", *phrases)


def test_swapped_files_are_refused():
    aeae("score", probs_file(PROBS), votes_file(COUNTS)).refused("gold file comes first")
    table = write("pred.csv", "id,e,n,c\n0,.5,.25,.25\n")
    aeae("score", table, write("gold.csv", "id,e,n,c\n0,3,1,0\n")).refused("gold file comes first")
    aeae("score", "gold.csv", "gold.csv").refused("gold file comes first")


def test_logs_of_probabilities_are_read_with_the_flag_that_is_offered():
    logs = write("logs.csv", "id,logprob_cat,logprob_dog\n0,-0.2231436,-1.6094379\n")
    with pytest.raises(InputError, match=r"--columns logits=logprob_cat\+logprob_dog"):
        read_predictions(logs)
    [row] = read_predictions(logs, columns="logits=logprob_cat+logprob_dog").rows()
    assert row["label_probs"] == pytest.approx({"cat": 0.8, "dog": 0.2})


def test_a_wrong_label_order_draws_a_warning_and_a_poor_model_does_not():
    counts, probs = overconfident()
    gold = votes_file(counts)
    warned = aeae("score", gold, probs_file(probs[:, [0, 2, 1]])).ok().err
    assert "its contradiction were neutral" in warned
    for fair in (probs, probs[::-1], np.tile([0.1, 0.1, 0.8], (300, 1))):
        assert "Warning" not in aeae("score", gold, probs_file(fair)).ok().err


def test_a_true_model_of_many_labels_on_few_items_draws_no_warning_of_its_order():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.1] * 300, 40)
    assert not any("order" in own for own in load(rng.multinomial(5, truth), {"a": truth}).warnings)


def test_a_label_that_nobody_chose_has_no_votes():
    files = (
        votes_file([[1, 1]], ["cat", "dog"]),
        probs_file([[0.5, 0.25, 0.25]], ["fox", "dog", "cat"]),
    )
    assert score(*files)["kl"] == pytest.approx(np.log(2))
    assert "never mentions fox" in aeae("score", *files).err


def test_meta_about_an_earlier_file_is_not_believed():
    aeae("ensemble", probs_file(PROBS), "-o", "out.jsonl.gz").ok()
    assert read_predictions("out.jsonl.gz").meta["model"] == "mean of 1 models"
    probs_file(PROBS[::-1], name="out.jsonl.gz")
    assert read_predictions("out.jsonl.gz").meta == {}


def test_row_numbers_are_not_taken_for_ids_in_silence():
    gold = write("gold.csv", "key,label\nb,e\na,n\n")
    aeae("score", gold, probs_file(PROBS), "--allow-missing").refused("count from 1", "--columns")
    numbered = write("pred.csv", "id,e,n,c\n1,1,0,0\n2,0,1,0\n")
    assert "joined by row number" in aeae("score", gold, numbered).ok().err


def test_probabilities_given_as_logits_are_refused():
    file = jsonl("own", [{"uid": at, "logits": named(row)} for at, row in enumerate(PROBS)])
    aeae("score", votes_file(COUNTS), file).refused("as probabilities do")


@pytest.mark.parametrize(
    ("labels", "flags"),
    [
        ("+,0,-", ""),
        ("true,unsure,false", ""),
        ("claim,premise,none", "--labels none,claim,premise"),
    ],
)
def test_no_label_vanishes_for_its_name(labels, flags, clean):
    gold = write("gold.csv", f"id,{labels}\n0,3,1,0\n1,0,1,1\n")
    predictions = probs_file(PROBS, labels.split(","))
    assert score(gold, predictions, *flags.split()) == clean


@pytest.mark.parametrize(
    "meta", ["[]", '{"calibrators": null}', '{"calibrators": ["temperature"]}']
)
def test_a_malformed_meta_file_is_named(meta):
    write("pred.jsonl.meta.json", meta)
    aeae("score", votes_file(COUNTS), probs_file(PROBS)).refused("pred.jsonl.meta.json")


def test_predictions_as_other_tools_export_them(clean):
    by_index = {str(at): {"id": 1 - at, "probs": named(PROBS[1 - at])} for at in range(2)}
    assert score("gold.jsonl", write("pandas.json", json.dumps(by_index))) == clean
    exact = [{"id": at} | named([Decimal(str(p)) for p in row]) for at, row in enumerate(PROBS)]
    assert score("gold.jsonl", write("exact.parquet", parquet(exact))) == clean
    nested = {
        "mine": {at: {"logits": np.log(row)[[0, 2, 1]].tolist()} for at, row in enumerate(PROBS)}
    }
    file = write("nested.json", json.dumps(nested))
    aeae("submission", file, "-o", "out.json").refused("never guessed")
    assert score("gold.jsonl", file, "--labels", "e,c,n") == clean
    aeae("score", "gold.jsonl", "pred.jsonl#mine").refused("no #mine")
    aeae("score", "gold.jsonl", write("p.csv", "id,e,n,c\n0,50.5,24.5,25\n")).refused("Percentages")


def test_calibration_does_not_hide_rounded_zeros():
    counts, full = overconfident()
    fit = ["--gold", votes_file(counts), "--method", "temperature", "--save", "t.json"]
    assert "of 0" not in aeae("calibrate", probs_file(full), "-o", "a.jsonl", *fit).ok().err
    rounded = probs_file(full.round(2), name="rounded.jsonl")
    assert "of 0" in aeae("calibrate", rounded, "-o", "b.jsonl", "--load", "t.json").ok().err
    assert "unreliable" in aeae("score", "gold.jsonl", "b.jsonl").ok().err


def test_rounding_a_real_file_ruins_its_kl_and_says_so(shared):
    gold, file = (
        shared / "small/chaos-snli/dev.jsonl",
        shared / "predictions/baan_snli_roberta-base_seed0.jsonl.gz",
    )
    aeae("ensemble", file, "-o", "full.jsonl", "--labels", "e,c,n").ok()
    rounded = [
        {"uid": row["uid"], "probs": named(values)}
        for row, values in zip(rows("full.jsonl"), probs("full.jsonl").round(2), strict=True)
    ]
    outcome = aeae("score", gold, jsonl("rounded.jsonl", rounded), "--json")
    assert (
        score(gold, "full.jsonl")["kl"],
        outcome.json()["metrics"]["kl"]["mean"],
    ) == pytest.approx((0.62, 2.14), abs=0.01)
    assert "742 items" in outcome.err


@pytest.mark.parametrize(
    "command",
    [
        "calibrate bad --gold gold.jsonl --method temperature",
        "ensemble bad pred.jsonl",
        "submission bad",
    ],
)
def test_a_repeated_id_fails_and_leaves_the_earlier_output(command, clean):
    write("bad", "id,e,n,c\n0,1,0,0\n1,1,0,0\n0,0,1,0\n")
    earlier = write("out", "earlier")
    aeae(*command.split(), "-o", earlier).refused("line 4", "repeated")
    assert earlier.read_text() == "earlier"


def test_a_predicted_label_may_be_called_like_a_field():
    found = read_predictions(write("own", "id,claim,other\n0,0.01,0.99\n1,0,1\n"))
    assert (found.labels, found.probs[0, 0]) == (("claim", "other"), 0.01)


def test_predictions_keep_to_the_limit_on_labels():
    table = f"id,{','.join(f'l{at}' for at in range(1001))}\n0,1{',0' * 1000}\n"
    aeae("ensemble", write("own", table), "-o", "out").refused("1,000 labels")


PETS = "id,cat,dog,fox\na,3,1,1\nb,1,2,2\n"


PETS_KL = 0.041676  # the mean of 0.057536 and 0.025815


PET_PROBS = {"a": {"cat": 0.6, "dog": 0.3, "fox": 0.1}, "b": {"fox": 0.5, "dog": 0.3, "cat": 0.2}}


NUMBERS = {"cat": 0, "dog": 1, "fox": 2}


def pet_predictions(fields=lambda row: {"probs": row}):
    return jsonl("pets", [{"id": uid} | fields(row) for uid, row in PET_PROBS.items()])


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        (lambda row: {"out": [{"class": k, "prob": v} for k, v in row.items()]}, "id=id"),
        (lambda row: {"out": [{"label": k, "p": v} for k, v in row.items()]}, "label_probs=out.p"),
        (lambda row: {"out": {"labels": [*row], "p": [*row.values()]}}, "label_probs=out.p"),
        (lambda row: {"classes": [*row], "probs": [*row.values()]}, "id=id"),
        (lambda row: {"labels": [NUMBERS[k] for k in row], "scores": [*row.values()]}, "id=id"),
        # Here `labels` are annotators' answers, which only in the first row all differ.
        (
            lambda row: {
                "labels": ["dog", "fox", "cat" if row["cat"] > 0.5 else "dog"],
                "probs": [row[label] for label in NUMBERS],
            },
            "id=id",
        ),
    ],
)
def test_a_rows_own_order_of_labels_is_never_lost(fields, columns):
    flags = ["--labels", "cat,dog,fox", "--columns", columns]
    found = score(write("own", PETS), pet_predictions(fields), *flags)
    assert found["kl"] == pytest.approx(PETS_KL, abs=1e-6)


@pytest.mark.usefixtures("clean")
def test_a_gold_label_beside_probabilities_is_no_conflict_and_a_predicted_one_is():
    def said(field):
        labels = ["e", "n", "n", "c", "e", "c"]
        table = [{"id": at, field: labels[at], "probs": PROBS[at % 2]} for at in range(6)]
        return aeae("score", "gold.jsonl", jsonl("own", table), "--labels", "e,n,c").ok().err

    assert "Warning" not in said("label")
    assert "line 3: its predicted_label is neutral, but its top probability" in said(
        "predicted_label"
    )


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("id,cat,dog\n0,1,0\n1,0,1\n", ["labels differ", "cat, dog"]),
        ("id,label\n0,0\n1,2\n", ["never guessed", "--gold-labels"]),
        ("id,e,n,c\n7,1,0,0\n", ["another data set"]),
        ("id,e,n,c\n0,1,0,0\n7,1,0,0\n", ["1 of the 2", "'7'", "--allow-missing"]),
    ],
)
def test_votes_for_other_items_or_labels_are_refused(content, phrases):
    files = write("votes", content), probs_file(PROBS)
    aeae("score", *files, "--labels", "e,n,c").refused("votes", *phrases)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (PETS.replace("fox", "fold"), "--map fox=fold"),
        ("id,cat,dog,group\na,3,1,1\nb,1,2,2\n", "--gold-map group=fox"),
        ("id,x,y,fox\na,3,1,1\nb,1,2,2\n", "--gold-map x=cat --gold-map y=dog"),
        ("id,cat,dog,fox,year\na,3,1,1,1999\nb,2,4,4,2020\n", ""),
        ("id,cat,dog,fox\na,0.6,0.2,0.2\nb,0.2,0.4,0.4\n", ""),
    ],
)
def test_the_predictions_labels_show_which_columns_are_votes(content, flags):
    found = score(write("own", content), pet_predictions(), *flags.split())
    assert found["kl"] == pytest.approx(PETS_KL, abs=1e-6)
