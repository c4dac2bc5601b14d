"""Files that would give a plausible, wrong number if they were read in the obvious way."""

import json
import os
import subprocess
from decimal import Decimal

import numpy as np
import pytest

from tests import tiny
from tests.commands import aeae, allennlp, program, score, train, training
from tests.files import (
    NLI,
    jsonl,
    load,
    named,
    overconfident,
    probs,
    probs_file,
    rows,
    snapshot,
    votes_file,
    write,
)
from tests.formats.forms import FORMS, damaged, parquet

COUNTS = [[9, 2, 1], [0, 1, 11]]
PROBS = [[0.5, 0.25, 0.25], [0.1, 0.6, 0.3]]
ANSWERS = [
    [label for label, count in zip(NLI, row, strict=True) for _ in range(count)] for row in COUNTS
]
PAIRS = [{"premise": f"A baker {at}.", "hypothesis": "A pilot rests."} for at in range(2)]


@pytest.fixture
def clean():
    return pytest.approx(score(votes_file(COUNTS), probs_file(PROBS)))


@pytest.mark.parametrize("name", ["label{}", "label_{}", "Annotator {}", "rater_{}"])
def test_every_annotators_column_is_a_vote(name, clean):
    table = [
        {"id": at, "gold_label": "e"} | {name.format(n): label for n, label in enumerate(answers)}
        for at, answers in enumerate(ANSWERS)
    ]
    found = score(write("gold.csv", FORMS["csv"](table)), "pred.jsonl")
    assert found | {"original_accuracy": None} == clean


def test_votes_as_other_tools_export_them(clean):
    printed = [
        {"id": f"{at}.0", "annotations": str(np.array(row))} for at, row in enumerate(ANSWERS)
    ]
    assert score(write("numpy.csv", FORMS["csv"](printed)), "pred.jsonl") == clean
    names = list(NLI[::-1])
    features = {"info": {"features": {"annotations": {"feature": {"names": names}}}}}
    numbered = [
        {"id": at, "annotations": [*map(names.index, row)]} for at, row in enumerate(ANSWERS)
    ]
    file = write("hub.parquet", parquet(numbered, {"huggingface": json.dumps(features)}))
    assert score(file, "pred.jsonl") == clean
    for title in ("Annotations, votes", "[Pilot] votes"):
        assert (
            score(write("t.csv", f"{title}\nid,e,n,c\n0,9,2,1\n1,0,1,11\n"), "pred.jsonl") == clean
        )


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


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("id,label,ann,bea\n0,e,e,n\n1,c,c,c\n", "no votes are taken from ann, bea"),
        ('id,label,all\n0,e,"e, n"\n1,c,c\n', "no votes are taken from all"),
        ('{"id": 0, "votes": {"e": 1}}\n{"id": 1, "label": "c", "voets": {"n": 2}}', "from voets"),
        ('{"id": 0, "label_count": [1, 0, 0]}', "read in ChaosNLI's order"),
        ("id,rater,label\n0,a,e\n0,b,-\n1,a,c\n", "skipped 1 answer "),
    ],
)
def test_what_is_not_counted_is_said(content, phrase):
    assert phrase in aeae("score", write("gold", content), probs_file(PROBS)).ok().err


def test_a_few_large_groups_draw_a_warning():
    gold = write("gold.csv", "id,group,label\n" + "".join(f"{n},{n % 2},e\n" for n in range(10)))
    assert "only 2 groups" in aeae("score", gold, probs_file(PROBS * 5)).ok().err


def test_the_gold_label_is_no_annotators_answer():
    gold = write("gold.csv", "id,rater,gold_label,answer\n0,a,e,e\n0,b,e,n\n")
    aeae("score", gold, probs_file(PROBS)).refused("line 3", "--columns label=")
    assert score(gold, "pred.jsonl", "--columns", "label=answer")["expected_accuracy"] == 0.5


def test_a_label_column_never_displaces_the_counts():
    labels = ["pos", "mid", "neg"]
    expected = score(votes_file([[2, 2, 0], [0, 1, 3]], labels), probs_file(PROBS, labels))
    table = "id,label,pos,mid,neg\n0,{},2,2,0\n1,{},0,1,3\n"
    assert score(write("tie.csv", table.format("", "neg")), "pred.jsonl") == expected
    numbered = write("numbered.csv", table.format(0, 2))
    assert score(numbered, "pred.jsonl", "--gold-labels", "pos,mid,neg") == expected
    aeae("score", write("odd.csv", table.format("tie", "neg")), "pred.jsonl").refused("line 3")


def test_nli_with_two_labels_and_minus_one_outside_nli():
    files = (
        write("gold.csv", "id,label\n0,entails\n1,neutral\n"),
        probs_file([[0.9, 0.1], [0.8, 0.2]], NLI[:2]),
    )
    aeae("score", *files).refused("--gold-labels")
    assert score(*files, "--gold-labels", "e,n")["plurality_accuracy"] == 0.5
    stance = write("stance.csv", "id,label\n0,-1\n1,1\n2,0\n")
    found = aeae("score", stance, probs_file(np.eye(3), ["-1", "1", "0"]), "--json").json()
    assert (found["items"], found["metrics"]["plurality_accuracy"]["mean"]) == (3, 1)


def test_a_column_that_is_named_is_the_one_that_is_read(clean, trained):
    both = [
        {"id": at, "probs": named([1, 0, 0]), "cal": named(np.log(row))}
        for at, row in enumerate(PROBS)
    ]
    assert score("gold.jsonl", jsonl("both.jsonl", both), "--columns", "logits=cal") == clean
    for command in ("ensemble", "submission"):
        aeae(command, "both.jsonl", "-o", "out", "--columns", "logits=cla").refused("column cla")

    def loss(entry):
        return allennlp("evaluate", trained / "model.tar.gz", json.dumps(entry)).json()["loss"]

    jsonl("two.jsonl", [pair | {"majority_label": "e", "mine": "c"} for pair in PAIRS])
    jsonl("one.jsonl", [pair | {"label": "c"} for pair in PAIRS])
    mine = loss({"corpus": "two.jsonl", "columns": "label=mine"})
    assert mine == loss({"corpus": "one.jsonl"}) != loss({"corpus": "two.jsonl"})


def test_numbers_alone_do_not_make_two_files_one_data_set(trained):
    gold = jsonl("gold.jsonl", [{"id": at, "label": "e", **pair} for at, pair in enumerate(PAIRS)])
    other = jsonl("other.jsonl", [{"id": at, **pair} for at, pair in enumerate(PAIRS[::-1])])
    aeae("predict", trained, other, "-o", "out.jsonl").ok()
    aeae("score", gold, "out.jsonl").refused("different sentences")
    bare = jsonl("bare.jsonl", [{"id": at, "label": "e"} for at in range(2)])
    assert "from another file" in aeae("score", bare, "out.jsonl").ok().err
    with_text = [row | {"probs": named(PROBS[0])} for row in rows(other)]
    aeae("score", gold, jsonl("text.jsonl", with_text)).refused("different sentences")
    shifted = write("shifted.csv", "id,e,n,c\n1,1,0,0\n2,1,0,0\n")
    aeae("score", gold, shifted, "--allow-missing").refused("off by one")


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


def test_the_ends_of_the_bins_and_a_perfect_model():
    counts = np.array([[1, 1, 1], [9, 0, 0], [1, 2, 7]])
    shares = counts / counts.sum(axis=1, keepdims=True) + [[0, 0, 0], [0, 0, 0], [1e-16, 0, -1e-16]]
    found = aeae("score", votes_file(counts), probs_file(shares), "--json").json()
    bins = found["strata"]["expected_accuracy_by_confidence"]
    assert (bins[0]["count"], bins[-1]["count"], found["metrics"]["jsd"]["mean"]) == (1, 1, 0)


def test_labels_in_training_are_known_or_ordered(encoder):
    jsonl("typo.jsonl", [PAIRS[0] | {"label": "e"}, PAIRS[1] | {"label": "nuetral"}])
    train("a", {"train_data_path": "typo.jsonl"}).refused("line 2", "unknown label 'nuetral'")
    jsonl("numbered.jsonl", [pair | {"label": 0} for pair in PAIRS])
    train("b", {"train_data_path": {"corpus": "numbered.jsonl", "labels": "c,n,e"}}).ok()
    aeae("predict", "b", "numbered.jsonl", "-o", "out.jsonl").ok()
    assert {row["label"] for row in rows("out.jsonl")} == {"contradiction"}


def test_no_command_overwrites_its_data_or_its_model(trained, encoder, own_data, tmp_path):
    model = tiny.save("roberta", tmp_path / "model", labels=NLI)
    archive, dev = trained / "model.tar.gz", own_data / "snli/dev.jsonl"
    votes_file(COUNTS, name="report/metrics.json")
    train("run").ok()
    inside = write("run/encoder/mine.jsonl", dev.read_text())
    probs_file(PROBS)
    before = snapshot(".")
    for data in ("snli", json.dumps({"corpus": str(dev)})):
        allennlp("evaluate", archive, data, "--output-file", dev).refused("is an input")
    aeae("predict", model, "snli", "-o", model / "config.json").refused("is an input")
    aeae("predict", model, "snli", "-o", dev).refused("is an input")
    aeae("report", "--gold", "report/metrics.json", "pred.jsonl", "-o", "report").refused()
    train("run", {"train_data_path": str(inside)}, "--force").refused("this run's input")
    after = snapshot(".")
    assert {file.name for file in before if after[file] != before[file]} <= {".lock", "out.log"}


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


def test_damaged_pairs_end_a_command_with_a_result_or_one_message(trained):
    for form in ("jsonl", "csv", "tsv, UTF-16", "parquet"):
        for content in damaged(FORMS[form](PAIRS), 6):
            outcome = aeae("predict", trained, write("bad", content), "-o", "out.jsonl")
            assert rows("out.jsonl") if outcome.status == 0 else outcome.refused("bad")


def test_the_stated_limits_are_reached(clean):
    deep = json.loads("[" * 499 + "]" * 499)
    nested = [row | {"extra": deep} for row in rows("pred.jsonl")]
    titled = write("titled.csv", "Title\n" * 29 + "id,e,n,c\n0,9,2,1\n1,0,1,11\n")
    assert score(titled, jsonl("deep.jsonl", nested)) == clean


@pytest.mark.slow
def test_an_ascii_locale_changes_no_run(encoder):
    write(
        "données.csv",
        "premise,hypothesis,label\nUn café.,3 €.,e\nA baker.,Là.,c\n".encode("cp1252"),
    )
    overrides = {"train_data_path": "données.csv", "trainer.cuda_device": -1}
    train("here", overrides).ok()
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}
    command = [program("allennlp"), *map(str, training("there", overrides))]
    subprocess.run(command, env=ascii_only, check=True)
    assert load("there/metrics.json")["training_loss"] == pytest.approx(
        load("here/metrics.json")["training_loss"]
    )
