"""What the values in a file are taken to mean."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from aeae.formats import read_predictions, read_votes
from tests.commands import aeae, program, score
from tests.files import jsonl, named, overconfident, probs_file, rows, votes_file, write

COUNTS = [[3, 1, 0], [0, 1, 1]]
PROBS = [[0.5, 0.25, 0.25], [0.1, 0.6, 0.3]]
ANSWERS = "item,worker,label\n0,a,E\n1,a, Neutral \n0,b,e\n0,c,SUPPORTS\n1,b,REFUTES\n0,d,n\n"


@pytest.fixture
def clean():
    return score(votes_file(COUNTS), probs_file(PROBS))


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (ANSWERS, ""),
        (
            "id,item_id,rater,gold_label,label\n1,0,a,,e\n2,0,b,,e\n3,0,c,,e\n4,0,d,,n\n5,1,a,,n\n6,1,b,,c\n",
            "",
        ),
        (
            '{"uid": 0, "label_count": [0, 1, 3]}\n{"uid": 1, "label_count": [1, 1, 0]}',
            "--gold-labels c,n,e",
        ),
        ('{"uid": "0", "votes": {"N": 1, "E": 3}}\n{"uid": 1.0, "votes": {"c": 1, "n": 1}}', ""),
        ('{"uid": 0, "label_count": [3, 1, 0]}\n{"uid": 1, "label_count": [0, 1, 1]}', ""),
        ('{"uid": 0, "votes": [0, 1, 3]}\n{"uid": 1, "votes": [1, 1, 0]}', "--gold-labels c,n,e"),
        ("pairID\tlabel1\tlabel2\tlabel3\tlabel4\n0\te\te\tn\te\n1\tn\tc\t\t\n", ""),
        ("id,n,contradiction,neutral,entailment,year\n0,4,,1,3,1999\n1,2,1,1,,2001\n", ""),
        (
            "id,annotator,label\n0,a,2\n0,b,2\n0,c,2\n0,d,0\n1,a,0\n1,b,1\n1,c,-1\n",
            "--labels n,c,e",
        ),
        ("key,votes.e,votes.n,votes.c\n0,3,1,0\n1,0,1.0,1\n", "--columns id=key"),
    ],
)
def test_every_way_to_write_votes(content, flags, clean):
    assert score(write("votes", content), "pred.jsonl", *flags.split()) == pytest.approx(clean)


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
    assert score("gold.jsonl", write("own", content), *flags.split()) == pytest.approx(clean)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("id,label\n0,e\n1,n\n2,c\n3,entialment\n", ["line 5", "unknown label 'entialment'"]),
        ("id,label\n0,0\n1,2\n", ["--gold-labels"]),
        ("id,e,n,c\n0,1,0,0\n1,0,0,0\n", ["line 3", "no votes"]),
        ("id,e,n,c\n0,1,-1,0\n", ["line 2", "negative"]),
        ("id,e,n,c\n0,1,NaN,0\n", ["line 2", "NaN"]),
        ("id;e;n;c\n0;1.000;2;0\n", ["line 2", "thousands"]),
        ("id,e,n,c\n0,1,0,0\n0,0,1,0\n", ["line 3", "'0' is repeated"]),
        (ANSWERS + "0,a,c\n", ["line 8", "'a' has answered"]),
        ("id,e,n,c\n0,3,1,0\n1,0,1,1\nTotal,3,2,1\n", ["sum of the others"]),
        ("id,text\n0,words\n", ["line 2", "no votes among the columns"]),
        ("id,label\n0,hidden\n1,-\n", ["every label is hidden"]),
        ("id,cat,dog\n0,1,0\n1,0,1\n", ["labels differ", "cat, dog"]),
        ("id,e,n,c\n7,1,0,0\n", ["another data set"]),
        ("id,e,n,c\n0,1,0,0\n7,1,0,0\n", ["1 of the 2", "'7'", "--allow-missing"]),
        ('{"uid": 0, "label_count": [3, 1, 0], "majority_label": "n"}', ["line 1", "most votes"]),
    ],
)
def test_bad_votes_are_refused(content, phrases):
    aeae("score", write("votes", content), probs_file(PROBS)).refused("votes", *phrases)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ('{"uid": 0, "probs": [0.5, 0.25, 0.25]}', ["line 1", "never guessed", "--labels"]),
        ("id,0,1,2\n0,1,0,0\n1,1,0,0\n", ["never guessed", "--labels"]),
        ("id,e,n,c\n0,2.1,-0.3,-0.8\n", ["line 2", "negative", "`logits`"]),
        ("id,e,n,c\n0,0.9,0.8,0.1\n", ["line 2", "sums to 1.8"]),
        ('{"uid": 0, "logits": {"e": NaN, "n": 0, "c": 0}}', ["line 1", "NaN"]),
        ("id,e,n,c\n0,1,0,0\n1,1,0,0\n0,1,0,0\n", ["line 4", "'0' is repeated"]),
        ("e,n,c\n1,0,0\n1,0,0\n", ["line 2", "no uid", "--columns"]),
        ("id,label\n0,e\n1,n\n", ["line 2", "no probabilities"]),
        ("id,e,n\n0,1,0\n1,1,0\n", ["labels differ"]),
        (
            '{"uid": 0, "probs": {"e": 1, "n": 0, "c": 0}}\n{"uid": 1, "probs": {"e": 1, "n": 0}}',
            ["line 2", "earlier rows"],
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


def test_a_wrong_label_order_draws_a_warning_and_a_poor_model_does_not():
    counts, probs = overconfident()
    gold = votes_file(counts)
    warned = aeae("score", gold, probs_file(probs[:, [0, 2, 1]])).ok().err
    assert "its contradiction were neutral" in warned
    for fair in (probs, probs[::-1], np.tile([0.1, 0.1, 0.8], (300, 1))):
        assert "Warning" not in aeae("score", gold, probs_file(fair)).ok().err


def test_a_hidden_label_is_never_a_class_in_nli_and_minus_one_is_one_elsewhere():
    nli = write("nli.csv", "id,label\n0,e\n1,-\n2,-1\n3,hidden\n")
    outcome = aeae("score", nli, probs_file(PROBS), "--json")
    assert (outcome.json()["items"], len(outcome.json()["labels"])) == (1, 3)
    assert "skipped 3 items" in outcome.err
    assert read_votes(write("stance.csv", "id,label\n0,1\n1,-1\n2,0\n")).labels == ("-1", "0", "1")
    assert read_votes(write("quiz.csv", "id,a,b,c,e\n0,1,2,3,4\n")).labels == ("a", "b", "c", "e")


def test_a_label_that_nobody_chose_has_no_votes():
    files = (
        votes_file([[1, 1]], ["cat", "dog"]),
        probs_file([[0.5, 0.25, 0.25]], ["fox", "dog", "cat"]),
    )
    assert score(*files)["kl"] == pytest.approx(np.log(2))
    assert "never mentions fox" in aeae("score", *files).err


def test_a_group_is_the_premise_unless_it_is_given():
    table = "premise,group,label\nA,,e\nA,,n\nA,g,c\nB,g,e\n"
    assert read_votes(write("gold.csv", table)).groups.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "command",
    [
        "calibrate pred.jsonl -o pred.jsonl --gold gold.jsonl --method temperature",
        "calibrate pred.jsonl -o gold.jsonl --gold gold.jsonl --method temperature",
        "calibrate pred.jsonl -o out --gold gold.jsonl --method temperature --save link",
        "ensemble pred.jsonl pred.jsonl -o ./pred.jsonl",
        "submission pred.jsonl -o link",
    ],
)
def test_no_command_overwrites_its_input(command):
    files = votes_file(COUNTS), probs_file(PROBS)
    before = list(map(rows, files))
    Path("link").symlink_to("pred.jsonl")
    aeae(*command.split()).refused("is an input")
    assert list(map(rows, files)) == before


def test_meta_about_an_earlier_file_is_not_believed():
    aeae("ensemble", probs_file(PROBS), "-o", "out.jsonl.gz").ok()
    assert read_predictions("out.jsonl.gz").meta["model"] == "mean of 1 models"
    probs_file(PROBS[::-1], name="out.jsonl.gz")
    assert read_predictions("out.jsonl.gz").meta == {}


def test_an_ascii_locale_changes_nothing():
    gold = write("gold.csv", "id,thé,café\né,3,1\n")
    predictions = write("pred.csv", "id,café,thé\né,0.25,0.75\n".encode("cp1252"))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [program("aeae"), "score", gold, f"modèle={predictions}"]
    assert b"0.750" in subprocess.check_output(command, env=ascii_only)


@pytest.mark.parametrize(
    ("content", "flags", "phrase"),
    [
        (
            "id,label,n_e,n_n,n_c\n0,e,3,1,0\n1,n,0,1,1\n",
            "",
            "no votes are taken from n_e, n_n, n_c",
        ),
        ('{"id": 0, "label": "e", "labels": ["e", "n"]}', "", "no votes are taken from labels"),
        ("id,e,n,c,unclear\n0,3,1,0,2\n", "", "no votes are taken from unclear"),
        ("id,label\n0,0\n1,2\n", "--labels e,c,n", "read with --labels too"),
    ],
)
def test_a_doubtful_reading_of_the_gold_is_said(content, flags, phrase):
    assert (
        phrase in aeae("score", write("gold", content), probs_file(PROBS), *flags.split()).ok().err
    )


def test_row_numbers_are_not_taken_for_ids_in_silence():
    gold = write("gold.csv", "key,label\nb,e\na,n\n")
    aeae("score", gold, probs_file(PROBS), "--allow-missing").refused("count from 1", "--columns")
    numbered = write("pred.csv", "id,e,n,c\n1,1,0,0\n2,0,1,0\n")
    assert "joined by row number" in aeae("score", gold, numbered).ok().err


def test_a_misspelt_column_is_refused():
    files = votes_file(COUNTS), probs_file(PROBS)
    aeae("score", *files, "--columns", "group=document").refused("No input has the column document")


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
    assert score(gold, predictions, *flags.split()) == pytest.approx(clean)


def test_a_scale_with_minus_one_cannot_be_renamed_by_position():
    gold = write("gold.csv", "id,label\n0,-1\n1,0\n2,1\n")
    names = ["neg", "neu", "pos"]
    aeae("score", gold, probs_file(PROBS, names), "--gold-labels", "neg,neu,pos").refused("line 2")


@pytest.mark.parametrize(
    "meta", ["[]", '{"calibrators": null}', '{"calibrators": ["temperature"]}']
)
def test_a_malformed_meta_file_is_named(meta):
    write("pred.jsonl.meta.json", meta)
    aeae("score", votes_file(COUNTS), probs_file(PROBS)).refused("pred.jsonl.meta.json")
