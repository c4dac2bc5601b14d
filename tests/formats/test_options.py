"""What the reader says of a file, and what the user can say to it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from aeae import analysis
from aeae.formats import InputError, read_votes
from tests import tiny
from tests.commands import aeae, allennlp, program, score, train
from tests.files import (
    NLI,
    jsonl,
    load,
    named,
    probs,
    probs_file,
    rows,
    snapshot,
    votes_file,
    write,
)
from tests.study.studies import dry_run

COUNTS = [[3, 1, 0], [0, 1, 1]]


PROBS = [[0.5, 0.25, 0.25], [0.1, 0.6, 0.3]]


KL = 0.234175  # the mean of 0.304099 and 0.164252


@pytest.fixture(autouse=True)
def clean_files():
    votes_file(COUNTS), probs_file(PROBS)


def test_one_line_accounts_for_every_column_of_a_file_that_is_no_known_corpus():
    table = (
        "Item ID,rater_1,rater_2,batch,note,split\n0,e,e,1,a long note on the first item of all,a\n"
    )
    outcome = aeae("score", write("own.csv", f"{table}1,n,c,2,,a\n"), "pred.jsonl").ok()
    assert outcome.err.splitlines()[0] == (
        "own.csv: read Item ID as the id; rater_1, rater_2 as answers. "
        "Not used: batch (1, 2), note, split (a)."
    )
    own = write("p.csv", "id,e,n,c,model\n0,.5,.25,.25,mine\n1,.1,.6,.3,mine\n")
    assert "read id as the id; e, n, c as probabilities. Not used: model (mine)." in (
        aeae("score", "gold.jsonl", own).ok().err
    )
    uniform = [{"uid": f"chaos-snli-dev-{at}", "logits": named([0, 0, 0])} for at in range(240)]
    assert aeae("score", "chaos-snli", jsonl("flat.jsonl", uniform)).ok().err == ""


SPLIT = "premise,hypothesis,label,meta\n" + "".join(
    f'A baker {at}.,A nurse.,{label},"{{""split"": ""{split}""}}"\n'
    for at, (label, split) in enumerate([("yes", "a"), ("no", "B"), ("skip", "b"), ("yes", "b")])
)


def test_where_keeps_rows_with_their_numbers_and_checks_its_words(caplog):
    file = write("own.csv", SPLIT)
    assert read_votes(file, where="meta.split=b").uids == ["2", "3", "4"]
    assert read_votes(file, where=["meta.split=b", "Label!=skip"]).uids == ["2", "4"]
    assert read_votes(file, where={"label": "yes"}).uids == ["1", "4"]
    assert len(read_votes(file, where="label!=skp")) == 4
    assert "label is never 'skp', only yes, no, skip" in caplog.text
    for where, phrase in [
        ("splt=a", "no field splt"),
        ("meta.split=c", "never 'c', only a, b"),
        (["label=no", "label=yes"], "no row meets"),
        ("label", "FIELD=VALUE"),
    ]:
        with pytest.raises(InputError, match=phrase):
            read_votes(file, where=where)


def test_where_and_a_map_serve_training_predicting_and_scoring_alike(encoder):
    file, where, mapping = write("own.csv", SPLIT), "meta.split=b", "yes=e,no=c,skip="
    entry = {"corpus": "own.csv", "where": where, "map": mapping}
    train("run", {"train_data_path": "own.csv"}).refused("unknown label 'yes'", '"map"')
    train("run", {"train_data_path": entry}).ok()
    [account] = load("run/run.json")["train"]
    assert (account["rows"], account["used"]) == (3, 2)
    train("run", {"train_data_path": entry | {"where": None}}, "--recover").refused("has changed")
    allennlp("predict", "run", file, "--where", where, "--output-file", "out.jsonl").ok()
    assert [row["uid"] for row in rows("out.jsonl")] == ["2", "3", "4"]
    flags = ["--where", where, "--gold-map", mapping, "--allow-seen"]
    outcome = aeae("score", file, "out.jsonl", *flags).ok()
    assert "2 items" in outcome.out
    assert "only where meta.split=b; with the labels mapped yes=e,no=c,skip=; a model" in " ".join(
        outcome.out.split()
    )
    gold = json.dumps(entry | {"temperature_from": "chaos-snli"})
    assert "own.csv (2)" in dry_run(f"evaluation+: [{gold}]").ok().out


def test_merged_labels_add_up_and_dropped_ones_leave_the_rest():
    gold = jsonl("own", [{"uid": 0, "label_count": [4, 3, 3], "majority_label": "e"}])
    merged = "n=other,c=other"
    found = analysis.score(gold, probs_file([[0.4, 0.5, 0.1]]), map=merged, gold_map=merged).metrics
    assert (found["kl"].mean, found["plurality_accuracy"].mean) == pytest.approx((0, 1))
    dropping = {"labels": NLI, "map": {"c": None}, "gold_map": "c="}
    assert analysis.score([[4, 3, 9]], [[0.4, 0.3, 0.3]], **dropping).metrics["jsd"].mean == 0
    for mapping, phrase in [("e=,n=", "fewer than two"), ("e", "FROM=TO"), ("e=n,e=c", "once")]:
        aeae("score", "gold.jsonl", "pred.jsonl", "--map", mapping).refused(phrase)
    assert "no label x to map" in aeae("ensemble", "pred.jsonl", "-o", "o", "--map", "x=e").ok().err


def test_every_command_that_reads_predictions_takes_a_map():
    own, mapping = probs_file(PROBS * 3, "abc", "own.jsonl"), ["--map", "a=e,b=n"]
    gold = votes_file(COUNTS * 3)
    aeae("ensemble", own, "-o", "mean.jsonl", *mapping).ok()
    np.testing.assert_allclose(probs("mean.jsonl"), PROBS * 3)
    aeae("submission", own, "-o", "board.json", *mapping).ok()
    assert score(gold, "board.json")["kl"] == pytest.approx(KL, abs=1e-6)
    fit = ["--gold", gold, "--method", "temperature", "--where", "uid!=5"]
    aeae("calibrate", own, "-o", "a.jsonl", *fit, *mapping).ok()
    aeae("calibrate", "mean.jsonl", "-o", "b.jsonl", *fit).ok()
    np.testing.assert_allclose(probs("a.jsonl"), probs("b.jsonl"))
    assert aeae("compare", gold, own, f"b={own}", "--json", *mapping).json()["items"] == 6


def test_pipes_read_as_files_do():
    def piped(file):
        reader, writer = os.pipe()
        os.write(writer, Path(file).read_bytes())
        os.close(writer)
        return reader

    gold, predictions = piped("gold.jsonl"), piped("pred.jsonl")
    found = aeae("score", f"/dev/fd/{gold}", f"/dev/fd/{predictions}", "--json").json()
    os.close(gold), os.close(predictions)
    from_files = aeae("score", "gold.jsonl", "pred.jsonl", "--json").json()
    assert found["metrics"] == from_files["metrics"]
    assert found["data"]["sha256"] == from_files["data"]["sha256"]


def test_empty_sentences_are_counted(trained):
    file = write("own.csv", "id,premise,hypothesis\na,A baker.,A nurse.\nb,A baker., \n")
    assert (
        "1 pairs, such as 'b', have an empty" in aeae("predict", trained, file, "-o", "o").ok().err
    )


def test_thirty_seeds_and_a_name_with_an_equals_sign():
    seeds = [
        probs_file((np.array(PROBS) + at) / (1 + 3 * at), name=f"lr=1e-5/of-the-seed-{at}.jsonl")
        for at in range(30)
    ]
    listed = ",".join(map(str, seeds))
    assert aeae("score", "gold.jsonl", listed, "--json").json()["seeds"] == 30
    found = aeae("compare", "gold.jsonl", f"lr=1e-5={listed}", "a=b=pred.jsonl", "--json").json()
    assert found["seeds"] == {"lr=1e-5": 30, "a=b": 1}


def test_a_calibrator_from_one_part_of_a_file_is_fair_to_another():
    table = "".join(f"{at},{'ab'[at % 2]},3,1,1\n" for at in range(10))
    gold, raw = write("own", f"id,split,e,n,c\n{table}"), probs_file(PROBS * 5)
    fit = ["--gold", gold, "--method", "temperature", "--where", "split=a", "--save", "saved"]
    aeae("calibrate", raw, "-o", "out", *fit).ok()
    aeae("calibrate", raw, "-o", "out", "--load", "saved").ok()
    apart = ["split=b", "Split!=A", "id!=1 split=b"]
    for conditions in [*apart, "split=a", "split!=b", "id!=1", ""]:
        flags = [f"--where={one}" for one in conditions.split()]
        seen = aeae("score", gold, "out", *flags, "--allow-seen", "--json").json()["seen"]
        assert seen["learnt"] == (0 if conditions in apart else 5)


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


def test_an_ascii_locale_changes_nothing():
    gold = write("gold.csv", "id,thé,café\né,3,1\n")
    predictions = write("pred.csv", "id,café,thé\né,0.25,0.75\n".encode("cp1252"))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [program("aeae"), "score", gold, f"modèle={predictions}"]
    assert b"0.750" in subprocess.check_output(command, env=ascii_only)


PAIRS = [{"premise": f"A baker {at}.", "hypothesis": "A pilot rests."} for at in range(2)]


def test_a_few_large_groups_draw_a_warning():
    gold = write("gold.csv", "id,group,label\n" + "".join(f"{n},{n % 2},e\n" for n in range(10)))
    assert "only 2 groups" in aeae("score", gold, probs_file(PROBS * 5)).ok().err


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
