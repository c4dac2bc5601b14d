"""What the reader says of a file, and what the user can say to it."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from aeae import analysis
from aeae.formats import InputError, read_pairs, read_predictions, read_votes
from tests.commands import aeae, allennlp, score, train
from tests.files import NLI, jsonl, load, named, probs, probs_file, rows, votes_file, write
from tests.formats.forms import lines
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
    columns, few_votes = outcome.err.splitlines()
    assert columns == (
        "own.csv: read Item ID as the id; rater_1, rater_2 as answers. "
        "Not used: batch (1, 2), note, split (a)."
    )
    assert "so few votes" in few_votes
    own = write("p.csv", "id,e,n,c,model\n0,.5,.25,.25,mine\n1,.1,.6,.3,mine\n")
    assert "read id as the id; e, n, c as probabilities. Not used: model (mine)." in (
        aeae("score", "gold.jsonl", own).ok().err
    )
    uniform = [{"uid": f"chaos-snli-dev-{at}", "logits": named([0, 0, 0])} for at in range(240)]
    assert aeae("score", "chaos-snli", jsonl("flat.jsonl", uniform)).ok().err == ""


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("id,cat,dog\n0,,4\n1,2,\n", "read 2 blank counts as 0"),
        ('{"id": 0, "votes": {"cat": null, "dog": 4}}', "read 1 blank count as 0"),
        ("id,rater1,rater2\n0,0,NA\n1,1,0\n", "skipped 1 answer "),
        ("id,rater,label\n0,a,x\n0,b,\n1,a,y\n", "skipped 1 answer "),
    ],
)
def test_blanks_are_counted(content, phrase, caplog):
    assert len(read_votes(write("own", content)).labels) == 2
    assert phrase in caplog.text


def test_na_among_words_is_a_label_like_any_other():
    assert read_votes(write("own", "id,label\n0,yes\n1,N/A\n2,no\n")).labels == ("n/a", "no", "yes")


LISTS = [{"id": 0, "x": ["e", "e", "n", "e"]}, {"id": 1, "x": ["n", "c"]}]


def studio(answers, **more):
    def result(name, label):
        return {"from_name": name, "value": {"choices": [label]}}

    others = [result(name, label) for name, label in more.items()]
    return [{"result": [result("relation", label), *others]} for label in answers]


# A gold file, a phrase of what is said of it, and the flags that this asks for.
REMEDIES = [
    (lines(LISTS), "--columns answers=NAME", "--columns answers=x"),
    (lines([row | {"label": "n"} for row in LISTS]), "--columns answers=x", "--columns answers=x"),
    (
        lines([{"id": at, "label": "n", "n": named(row)} for at, row in enumerate(COUNTS)]),
        "--columns votes=NAME",
        "--columns votes=n",
    ),
    (
        lines([{"id": r["id"], "annotations": [{"label": a} for a in r["x"]]} for r in LISTS]),
        "--columns answers=annotations.label",
        "--columns answers=annotations.label",
    ),
    (
        json.dumps(
            [{"id": r["id"], "data": {}, "annotations": studio(r["x"], tone="dry")} for r in LISTS]
        ),
        "--columns answers=annotations.relation",
        "--columns answers=annotations.relation",
    ),
    (
        "id,who,label\n0,a,e\n0,b,e\n0,c,e\n0,d,n\n1,a,n\n1,b,c\n",
        "--columns annotator=NAME",
        "--columns annotator=who",
    ),
    ("key,e,n,c\n0,3,1,0\n1,0,1,1\n", "--columns id=NAME", "--columns id=key"),
    (
        'id,annotations\n0,"e,e,n,e,unsure"\n1,"n,c"\n',
        "--gold-map unsure=",
        "--gold-map unsure=",
    ),
    ("id,yes,maybe,no\n0,3,1,0\n1,0,1,1\n", "--gold-map FROM=TO", "--gold-map yes=e,maybe=n,no=c"),
    ('id,annotations\n0,"2,2,1,2"\n1,"1,0"\n', "--gold-labels", "--gold-labels c,n,e"),
    (
        lines([{"id": r["id"], "annotations": r["x"], "soft_label": {"e": 1}} for r in LISTS]),
        "--columns answers=NAME",
        "--columns answers=annotations",
    ),
    (
        "id,rater,gold_label,answer\n0,a,e,e\n0,b,e,e\n0,c,e,e\n0,d,e,n\n1,a,n,n\n1,b,n,c\n",
        "--columns label=NAME",
        "--columns label=answer",
    ),
    ("id,e,n,c\n0,3,1,0\n1,0,1,1\n7,1,0,0\n", "--allow-missing", "--allow-missing"),
]


@pytest.mark.parametrize(("content", "phrase", "flags"), REMEDIES, ids=[r[2] for r in REMEDIES])
def test_following_the_advice_on_a_gold_file_gives_the_right_score(content, phrase, flags):
    assert phrase in aeae("score", write("own", content), "pred.jsonl").err
    assert score("own", "pred.jsonl", *flags.split())["kl"] == pytest.approx(KL, abs=1e-6)


@pytest.mark.parametrize(
    ("content", "phrase", "flags"),
    [
        (
            lines([{"id": at, "out": {"p": named(row)}} for at, row in enumerate(PROBS)]),
            "--columns label_probs=NAME",
            "--columns label_probs=out.p",
        ),
        ("id,a,b,c\n0,.5,.25,.25\n1,.1,.6,.3\n", "--map FROM=TO", "--map a=e,b=n"),
        ("id,0,1,2\n0,.25,.25,.5\n1,.3,.6,.1\n", "--labels", "--labels c,n,e"),
    ],
)
def test_following_the_advice_on_predictions_gives_the_right_score(content, phrase, flags):
    aeae("score", "gold.jsonl", write("own", content)).refused(phrase)
    assert score("gold.jsonl", "own", *flags.split())["kl"] == pytest.approx(KL, abs=1e-6)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ("id,cat,dog\n0,n/a,1\n1,2,1\n", ["line 2:", "'n/a'"]),
        ("id,cat,dog\n0,2,1\n1,n/a,1\n", ["line 3:", "'n/a'"]),
        ("id,cat,dog\n0,2\n1,2,1\n", ["line 2: 2 cells"]),
        ("id,notes,label\n0,x\n", ["line 2: 2 cells"]),
        ('Exported today\n{"id": 0, "label": "e"}\n', ["'Exported today' stands above JSON"]),
        ('// today\n[\n{"id": 0, "label": "e"}]', ["'// today' stands above JSON"]),
        ('[{"id": 0,\n "id": 1}]', ["line 1", "'id' is repeated, as 0 and as 1"]),
    ],
)
def test_a_message_blames_the_right_place(content, phrases):
    aeae("score", write("own", content), "pred.jsonl").refused(*phrases)


def test_json_lines_may_have_comments():
    first, second = Path("gold.jsonl").read_text().splitlines()
    own = write("own", f"# votes, by item\n{first}\n// and one more\n{second}\n")
    assert score(own, "pred.jsonl")["kl"] == pytest.approx(KL, abs=1e-6)


def test_a_label_with_a_comma_stays_one_label():
    answers = {"a": "yes, surely", "b": "no", "c": "maybe|no"}
    votes = read_votes(jsonl("own", [{"id": 0, "annotations": answers}]))
    assert (votes.labels, votes.counts.tolist()) == (("maybe", "no", "yes, surely"), [[1, 2, 1]])


def test_a_predicted_label_may_be_called_like_a_field():
    found = read_predictions(write("own", "id,claim,other\n0,0.01,0.99\n1,0,1\n"))
    assert (found.labels, found.probs[0, 0]) == (("claim", "other"), 0.01)


def test_a_gold_label_beside_probabilities_is_no_conflict_and_a_predicted_one_is():
    def said(field):
        labels = ["e", "n", "n", "c", "e", "c"]
        table = [{"id": at, field: labels[at], "probs": PROBS[at % 2]} for at in range(6)]
        return aeae("score", "gold.jsonl", jsonl("own", table), "--labels", "e,n,c").ok().err

    assert "Warning" not in said("label")
    assert "line 3: its predicted_label is n, but its top probability" in said("predicted_label")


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
    assert read_pairs(file, where=where, map=mapping).labels.tolist() == [2, -1, 0]
    train("run", {"train_data_path": entry | {"where": None}}, "--recover").refused("has changed")
    allennlp("predict", "run", file, "--where", where, "--output-file", "out.jsonl").ok()
    assert [row["uid"] for row in rows("out.jsonl")] == ["2", "3", "4"]
    flags = ["--where", where, "--gold-map", mapping, "--allow-seen"]
    outcome = aeae("score", file, "out.jsonl", *flags).ok()
    assert "2 items" in outcome.out
    assert (
        "only where meta.split=b; with the labels mapped yes=e,no=c,skip=; a model" in outcome.out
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


def test_predictions_keep_to_the_limit_on_labels():
    table = f"id,{','.join(f'l{at}' for at in range(1001))}\n0,1{',0' * 1000}\n"
    aeae("ensemble", write("own", table), "-o", "out").refused("1,000 labels")


def test_thirty_seeds_and_a_name_with_an_equals_sign():
    seeds = [
        probs_file((np.array(PROBS) + at) / (1 + 3 * at), name=f"lr=1e-5/of-the-seed-{at}.jsonl")
        for at in range(30)
    ]
    listed = ",".join(map(str, seeds))
    assert aeae("score", "gold.jsonl", listed, "--json").json()["seeds"] == 30
    found = aeae("compare", "gold.jsonl", f"lr=1e-5={listed}", "a=b=pred.jsonl", "--json").json()
    assert found["seeds"] == {"lr=1e-5": 30, "a=b": 1}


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


def answers_with_statuses():
    kept = {"a": "cat cat cat dog fox", "b": "cat dog dog fox fox"}
    rejected = {"label": "fox", "status": "rejected"}
    return lines(
        {"id": uid, "all": [*({"label": one, "status": "ok"} for one in labels.split()), rejected]}
        for uid, labels in kept.items()
    )


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (PETS.replace("fox", "fold"), "--map fox=fold"),
        ("id,cat,dog,group\na,3,1,1\nb,1,2,2\n", "--gold-map group=fox"),
        ("id,x,y,fox\na,3,1,1\nb,1,2,2\n", "--gold-map x=cat --gold-map y=dog"),
        ('id,annotations\na,"cat,cat,cat,dog,fox,NA"\nb,"cat,dog,dog,fox,fox"\n', ""),
        (answers_with_statuses(), "--columns answers=all.label --where all.status!=rejected"),
        (
            lines(
                [
                    {"id": "a", "annotations": {"x": "0", "y": "0,1", "z": "2,0"}},
                    {"id": "b", "annotations": {"x": "1,0", "y": "1|2", "z": "2"}},
                ]
            ),
            "--map cat=0,dog=1,fox=2",
        ),
        (
            lines(
                [
                    {"id": "a", "annotations": "0,0,0,1,2", "soft_label": {0: 0.6, 1: 0.2, 2: 0.2}},
                    {"id": "b", "annotations": "0,1,1,2,2", "soft_label": {0: 0.2, 1: 0.4, 2: 0.4}},
                ]
            ),
            "--gold-labels cat,dog,fox",
        ),
        (
            json.dumps(
                [
                    {
                        "id": "b",
                        "data": {"id": "a"},
                        "annotations": studio(["cat"] * 3 + ["dog", "fox"]),
                    },
                    {
                        "id": "a",
                        "data": {"id": "b"},
                        "annotations": studio(["cat"] + ["dog", "fox"] * 2),
                    },
                ]
            ),
            "",
        ),
    ],
    ids=lambda value: value if value.startswith("-") else "",
)
def test_other_kinds_of_names_get_the_right_score(content, flags):
    found = score(write("own", content), pet_predictions(), *flags.split())
    assert found["kl"] == pytest.approx(PETS_KL, abs=1e-6)


@pytest.mark.parametrize(
    ("content", "flags", "phrase"),
    [
        (answers_with_statuses(), "--columns answers=all.label", "--where 'all.status!=rejected'"),
        (
            "id,label,label2,label3\na,dog,cat,fox\nb,dog,dog,cat\n",
            "",
            "answers=label+label2+label3",
        ),
        (
            "id,me,rater2,rater3\na,1,0,2\nb,1,1,0\n",
            "--gold-labels cat,dog,fox",
            "answers=me+rater2",
        ),
        ("id,votes\na,\"{'cat': 3, 'cat': 9}\"\n", "", "'cat' is repeated"),
        ('id,votes\na,"{""cat"": 3, ""cat"": 9}"\n', "", "'cat' is repeated"),
        ('{"id": "a", "annotations": ["1,0", "2"]}', "", "may be a number or two labels"),
        ("id,ann,bea\na,cat,dog\n", "--columns answers=ann --columns answers=bea", "named twice"),
    ],
    ids=lambda value: value[:30],
)
def test_what_would_be_lost_is_said(content, flags, phrase):
    assert phrase in aeae("score", write("own", content), pet_predictions(), *flags.split()).err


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
