"""Pairs, votes and predictions in every form, through the commands that read them."""

import gzip
import json

import pytest

from aeae.formats import read_predictions
from tests.commands import aeae, allennlp, train
from tests.files import NLI, jsonl, load, named, probs, rows, write
from tests.formats.forms import FORMS, damaged, lines, parquet
from tests.training.runs import same_weights, weights

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("encoder")]

TABLE = [
    ('"A baker, he said', "n/a", [5, 2, 0]),
    ("Un café; 3 €.", "null", [0, 4, 1]),
    ("A pilot lifts a kettle.", "NA", [1, 1, 6]),
]
ITEMS = [{"id": at, "premise": a, "hypothesis": b} for at, (a, b, _) in enumerate(TABLE)]
PAIRS = [item | {"label": label} for item, label in zip(ITEMS, NLI, strict=True)]
VOTES = [item | named(row[2]) for item, row in zip(ITEMS, TABLE, strict=True)]
PREDICTIONS = [
    {"id": at} | named([n / sum(row[2]) for n in row[2]]) for at, row in enumerate(TABLE)
]


def in_every_form(table, name):
    for number, save in enumerate(FORMS.values()):
        yield write(f"dossier à part/{name}-{number}", save(table))
        yield write(f"dossier à part/{name}-{number}.gz", gzip.compress(save(table)))


def trained_on(folder, mix):
    """The weights after one pass, which depend on every text and label."""
    one_pass = {"data_loader.examples_per_round": None, "trainer.num_epochs": 1}
    data = {"train_data_path": mix, "validation_data_path": None, "trainer.cuda_device": -1}
    train(folder, one_pass | data).ok()
    return weights(folder)


def predicted_by(trained, *files):
    aeae("predict", trained, *files, "-o", "out.jsonl").ok()
    return [row["uid"] for row in rows("out.jsonl")], probs("out.jsonl").tolist()


def test_every_form_trains_the_same_model_and_gets_the_same_predictions(trained):
    files, clean = list(map(str, in_every_form(PAIRS, "pairs"))), str(jsonl("clean.jsonl", PAIRS))
    expected = trained_on("clean", [clean] * len(files))
    assert same_weights(trained_on("forms", files), expected)
    assert predicted_by(trained, *files) == predicted_by(trained, *[clean] * len(files))
    other = str(jsonl("other.jsonl", [PAIRS[0] | {"hypothesis": "none"}, *PAIRS[1:]]))
    assert not same_weights(trained_on("other", [*files[1:], other]), expected)


def scores(gold, predictions):
    return aeae("score", gold, predictions, "--json").json()["metrics"]


def test_every_form_gets_the_same_scores():
    expected = scores(jsonl("gold.jsonl", VOTES), jsonl("pred.jsonl", PREDICTIONS))
    for files in zip(in_every_form(VOTES, "gold"), in_every_form(PREDICTIONS, "pred"), strict=True):
        assert scores(*files) == expected, files


@pytest.mark.parametrize("form", FORMS)
def test_damage_ends_a_command_with_a_result_or_one_message(form):
    gold, predictions = jsonl("gold.jsonl", VOTES), jsonl("pred.jsonl", PREDICTIONS)
    for table, files in [(VOTES, ("bad", predictions)), (PREDICTIONS, (gold, "bad"))]:
        for content in damaged(FORMS[form](table), 3):
            write("bad", content)
            outcome = aeae("score", *files, "--json")
            assert outcome.json() if outcome.status == 0 else outcome.refused("bad")


def test_glues_tsv_keeps_its_quotes_and_rows_and_finds_its_label_by_name(trained):
    header = "index\tpairID\tsentence1\tsentence2\tlabel1\tlabel2\tgold_label\n"
    body = '0\ta\t"Well, he said\tn/a\tneutral\tneutral\tentailment\n'
    body += '1\ta\t"Yes."\tShe left."\te\tc\t-\n2\ta\tNo.\tNA\te\te\tcontradiction\n'
    meant = [('"Well, he said', "n/a", "e"), ('"Yes."', 'She left."', "-"), ("No.", "NA", "c")]
    keys = ("premise", "hypothesis", "label")
    jsonl("meant.jsonl", [dict(zip(keys, row, strict=True), uid="a") for row in meant])
    write("dev.tsv", header + body)
    assert same_weights(trained_on("tsv", "dev.tsv"), trained_on("meant", "meant.jsonl"))
    assert load("tsv/run.json")["train"][0]["used"] == 2
    assert predicted_by(trained, "dev.tsv") == predicted_by(trained, "meant.jsonl")
    assert len(rows("out.jsonl")) == 3


def test_fevers_premise_is_its_context(encoder):
    texts = {"query": "A baker rests.", "context": "A pilot lifts a kettle."}
    jsonl("train_fitems.jsonl", [{"cid": 1, "fid": "f", "label": "NOT ENOUGH INFO", **texts}])
    jsonl(
        "meant.jsonl", [{"premise": texts["context"], "hypothesis": texts["query"], "label": "n"}]
    )
    assert same_weights(trained_on("a", "train_fitems.jsonl"), trained_on("b", "meant.jsonl"))


def test_integer_labels_train_in_the_order_that_the_file_states(encoder):
    names = ["neutral", "contradiction", "entailment"]
    numbered = [row | {"label": names.index(row["label"])} for row in PAIRS]
    features = {"info": {"features": {"label": {"names": names}}}}
    write("named.parquet", parquet(numbered, {"huggingface": json.dumps(features)}))
    write("bare.parquet", parquet(numbered))
    assert [row["label"] for row in PAIRS] == list(NLI)
    expected = trained_on("clean", str(jsonl("clean.jsonl", PAIRS)))
    assert same_weights(trained_on("named", "named.parquet"), expected)
    train("bare", {"train_data_path": "bare.parquet"}).refused("bare.parquet", "never guessed")


GOOD = lines(PAIRS[:1]).encode()


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (GOOD + b'{"premise": \n', "line 2: broken JSON"),
        (gzip.compress(GOOD)[:-9], "cut off"),
        (b"<!DOCTYPE html><p>Not found", "HTML page"),
        (b"", "empty"),
        (b"premise,label\nA.,e\n", "no hypothesis"),
        (b"PK\x03\x04workbook", "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_pairs_are_refused_and_an_earlier_output_stays(content, phrase, trained):
    bad, earlier = write("bad", content), write("out.jsonl", "earlier")
    train("run", {"train_data_path": "bad"}).refused("bad", phrase)
    aeae("predict", trained, bad, "-o", earlier).refused("bad", phrase)
    allennlp("predict", trained / "model.tar.gz", bad, "--output-file", earlier).refused(
        "bad", phrase
    )
    assert earlier.read_text() == "earlier"


def test_a_column_that_is_named_is_the_one_that_is_read(trained):
    both = jsonl("both.jsonl", [{"id": 0, "probs": named([1, 0, 0]), "cal": named([-1, -1, -1])}])
    assert read_predictions(both, columns="logits=cal").probs[0] == pytest.approx([1 / 3] * 3)
    for command in ("ensemble", "submission"):
        aeae(command, "both.jsonl", "-o", "out", "--columns", "logits=cla").refused("column cla")

    def loss(entry):
        return allennlp("evaluate", trained / "model.tar.gz", json.dumps(entry)).json()["loss"]

    jsonl("two.jsonl", [pair | {"majority_label": "e", "mine": "c"} for pair in ITEMS])
    jsonl("one.jsonl", [pair | {"label": "c"} for pair in ITEMS])
    mine = loss({"corpus": "two.jsonl", "columns": "label=mine"})
    assert mine == loss({"corpus": "one.jsonl"}) != loss({"corpus": "two.jsonl"})


def test_labels_in_training_are_known_or_ordered(encoder):
    jsonl("typo.jsonl", [ITEMS[0] | {"label": "e"}, ITEMS[1] | {"label": "nuetral"}])
    train("a", {"train_data_path": "typo.jsonl"}).refused("line 2", "unknown label 'nuetral'")
    jsonl("numbered.jsonl", [pair | {"label": 0} for pair in ITEMS])
    train("b", {"train_data_path": {"corpus": "numbered.jsonl", "labels": "c,n,e"}}).ok()
    aeae("predict", "b", "numbered.jsonl", "-o", "out.jsonl").ok()
    assert {row["label"] for row in rows("out.jsonl")} == {"contradiction"}
