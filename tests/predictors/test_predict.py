import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aeae.exporting import export
from aeae.formats import InputError, read_votes
from aeae.inference.loading import predict
from aeae.predictors import load_predictor
from tests import tiny
from tests.commands import aeae, allennlp
from tests.files import NLI, jsonl, load, probs, rows, write

PAIR = {
    "premise": "A baker lifts a kettle near the school.",
    "hypothesis": "Someone lifts a kettle.",
}


def test_rows_come_in_input_order_with_named_labels(predicted, data):
    found = rows(predicted)
    assert [row["uid"] for row in found] == [r["uid"] for r in rows(data / "chaos-snli/dev.jsonl")]
    for row in found:
        odds = np.exp([row["logits"][label] for label in NLI])
        assert list(row["label_probs"].values()) == pytest.approx(odds / odds.sum())
        assert row["label"] == NLI[odds.argmax()]
    meta = load(f"{predicted}.meta.json")
    assert (meta["seed"], meta["training_data"][0]["name"]) == (0, "anli-r1/train")


def test_every_command_and_batch_size_gives_the_same(trained, predicted):
    aeae("predict", trained, "chaos-snli", "-o", "again.jsonl").ok()
    assert Path("again.jsonl").read_bytes() == predicted.read_bytes()
    for size in (1, 7):
        out = allennlp("predict", trained / "model.tar.gz", "chaos-snli", "--batch-size", size).ok()
        np.testing.assert_allclose(probs(write("out", out.out)), probs(predicted), atol=1e-5)
    aeae("predict", trained, "chaos-snli", "-o", "low.jsonl", "--bf16").ok()
    assert 0 < abs(probs("low.jsonl") - probs(predicted)).mean() < 0.02


def test_the_predictor_works_from_python(trained):
    predictor = load_predictor(trained)
    row = predictor.predict(**PAIR)
    assert row["label"] == "entailment"
    assert predictor.predict(*PAIR.values()) == row
    assert predictor.predict(PAIR["premise"], hypothesis=PAIR["hypothesis"]) == row
    through_instance = predictor.predict_instance(predictor._json_to_instance(PAIR))
    assert through_instance["probs"] == pytest.approx(list(row["label_probs"].values()), abs=1e-6)


class Run:
    """It stands for its folder, as what `aeae.train` returns does."""

    def __init__(self, folder):
        self.folder = folder

    def __fspath__(self):
        return str(self.folder)


def test_every_kind_of_data_gives_the_commands_file(trained, predicted, data):
    file = data / "chaos-snli/dev.jsonl"
    predict(Run(trained), "chaos-snli", "out.jsonl")
    for suffix in ("", ".meta.json"):
        assert Path(f"out.jsonl{suffix}").read_text() == Path(f"{predicted}{suffix}").read_text()
    predictor, votes = load_predictor(Run(trained)), read_votes(file)
    for source in (file, pd.DataFrame(rows(file)), votes):
        assert list(predictor.predict_all(source).rows()) == rows(predicted)
    both = predictor.predict_all([votes, jsonl("in.jsonl", [PAIR])])
    assert both.uids == [*votes.uids, "1"]


def test_a_mistake_in_python_is_refused(trained):
    predictor = load_predictor(trained)
    votes = read_votes(jsonl("votes.jsonl", [{"uid": "a", "votes": {"yes": 1, "no": 2}}]))
    for arguments, options, phrase in [
        ([votes], {}, "one text for every item"),
        ([votes], {"where": "uid=a"}, "read already"),
        (["snli"], {"labels": "c,n,e"}, "load_predictor"),
        (["snli", trained / "best.th"], {}, "is an input"),
    ]:
        with pytest.raises(InputError, match=phrase):
            predictor.predict_all(*arguments, **options)
    with pytest.raises(InputError, match="no language model"):
        predict(trained, "snli", dry_run=True)


@pytest.mark.parametrize("flags", [[], ["--use-dataset-reader"]])
def test_rows_with_no_label_or_id_are_predicted(flags, trained):
    file = jsonl("in.jsonl", [PAIR | {"gold_label": label} for label in ("-", "hidden", -1, 2)])
    out = allennlp("predict", trained / "model.tar.gz", file, *flags).ok().out
    assert [json.loads(line)["uid"] for line in out.splitlines()] == ["1", "2", "3", "4"]


def test_a_long_pair_keeps_its_hypothesis_and_is_counted(trained):
    long = PAIR["premise"] * 40
    file = jsonl(
        "in.jsonl", [PAIR | {"premise": long}, {"premise": long, "hypothesis": "Nobody."}, PAIR]
    )
    outcome = aeae("predict", trained, file, "-o", "out.jsonl").ok()
    assert "Truncated 2 pairs to 64 tokens" in outcome.err
    assert load("out.jsonl.meta.json")["truncated"] == 2
    assert abs(probs("out.jsonl")[0] - probs("out.jsonl")[1]).max() > 1e-4


def test_a_failure_leaves_the_earlier_output_and_the_input(trained):
    earlier = write("out.jsonl", "earlier")
    broken = write("in.jsonl", json.dumps(PAIR) + "\n{")
    archive = trained / "model.tar.gz"
    allennlp("predict", archive, broken, "--output-file", earlier).refused("in.jsonl, line 2")
    assert earlier.read_text() == "earlier"
    allennlp("predict", archive, broken, "--output-file", broken).refused("is an input")
    aeae("predict", trained, "snli", "-o", archive).refused("is an input")


@pytest.mark.parametrize("kind", ["roberta", "bert", "bart"])
def test_a_hugging_face_model_gives_its_own_probabilities(kind, tmp_path, data):
    model = tiny.save(kind, tmp_path / "model", ["contradiction", "neutral", "entailment"])
    aeae("predict", model, "snli", "-o", "out.jsonl").ok()
    expected = tiny.plain_probs(model, rows(data / "snli/dev.jsonl"), [2, 1, 0])
    np.testing.assert_allclose(probs("out.jsonl"), expected, atol=1e-4)
    file = jsonl(
        "in.jsonl", [PAIR, PAIR | {"premise": "</s> <pad> [SEP]"}, PAIR | {"hypothesis": ""}]
    )
    aeae("predict", model, file, "-o", "out.jsonl").ok()
    assert len(rows("out.jsonl")) == 3


def test_label_order_is_never_guessed(tmp_path, data, encoder):
    model = tiny.save("bert", tmp_path / "model", ["LABEL_0", "LABEL_1", "LABEL_2"])
    aeae("predict", model, "snli", "-o", "out.jsonl").refused("--labels")
    aeae("predict", model, "snli", "-o", "out.jsonl", "--labels", "e,n").refused("3 outputs")
    aeae("predict", model, "snli", "-o", "out.jsonl", "--labels", "n,c,e").ok()
    expected = tiny.plain_probs(model, rows(data / "snli/dev.jsonl"), [2, 0, 1])
    np.testing.assert_allclose(probs("out.jsonl"), expected, atol=1e-4)
    named = tiny.save("bert", tmp_path / "named", NLI)
    aeae("predict", named, "snli", "-o", "out.jsonl", "--labels", "c,n,e").refused(
        "names its labels"
    )
    aeae("predict", encoder, "snli", "-o", "out.jsonl").refused("no trained classification head")


def test_a_model_with_two_labels_keeps_their_names(tmp_path):
    model = tiny.save("roberta", tmp_path / "model", ["not_entailment", "entailment"])
    aeae("predict", model, jsonl("in.jsonl", [PAIR]), "-o", "out.jsonl").ok()
    expected = tiny.plain_probs(model, [PAIR], [0, 1])[0]
    found = rows("out.jsonl")[0]["label_probs"]
    assert [found["not_entailment"], found["entailment"]] == pytest.approx(expected, abs=1e-4)


def test_an_export_gives_plain_transformers_the_same_probabilities(trained, predicted, data):
    assert export(Run(trained), "exported") == Path("exported")
    order = [load("exported/config.json")["label2id"][label] for label in NLI]
    expected = tiny.plain_probs("exported", rows(data / "chaos-snli/dev.jsonl")[:30], order)
    np.testing.assert_allclose(probs(predicted)[:30], expected, atol=1e-5)
    aeae("export", trained, "exported").refused("not empty")
