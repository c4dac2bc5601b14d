"""No model is scored, in silence, on the items that it has learnt from."""

import json
import os
import shutil
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import transformers

from aeae import analysis
from aeae.formats import InputError, read_predictions
from aeae.formats.text_hashes import text_hash, written
from aeae.predictors import load_predictor
from tests.commands import aeae, allennlp, config
from tests.files import jsonl, load, named, overconfident, probs_file, rows, votes_file
from tests.study import studies
from tests.tasks import LABELS, items, train_on_votes, write_task

TRAIN, DEV, NEW = list(items(96, 0)), list(items(16, 1)), list(items(96, 3))
OTHER_TRAINER = {
    "trainer.type": "gradient_descent",
    "trainer.checkpointer": None,
    "vocabulary": {"tokens_to_add": {"labels": LABELS}},
}


@pytest.fixture(scope="module")
def run(encoder_folder, tmp_path_factory):
    with (
        chdir(tmp_path_factory.mktemp("seen")),
        patch.dict(os.environ, AEAE_ENCODER=str(encoder_folder)),
    ):
        write_task()
        train_on_votes().ok()
        return Path("run").absolute()


def disguised(own, name="gold.jsonl"):
    """Backwards, under new ids, and typed another way."""
    changed = [
        one | {"id": f"x{at}", "text": f" {one['text'].upper()}!"} for at, one in enumerate(own)
    ]
    return jsonl(name, reversed(changed))


def predicted(model, gold="gold.jsonl", name="pred.jsonl"):
    aeae("predict", model, gold, "-o", name).ok()
    return name


def fitted(gold, predictions, method="temperature"):
    flags = ["--gold", gold, "--method", method, "--save", "fit.json"]
    aeae("calibrate", predictions, "-o", "crossed.jsonl", *flags).ok()


def loaded(predictions):
    aeae("calibrate", predictions, "-o", "loaded.jsonl", "--load", "fit.json").ok()
    return "loaded.jsonl"


@pytest.mark.parametrize(
    "texts", [("वह मेरा बेटा है", "वह मेरी बेटी है"), ("Great 😀", "Great 😡"), ("x > 3", "x < 3")]
)
def test_marks_and_symbols_tell_texts_apart(texts):
    assert text_hash(texts[:1]) != text_hash(texts[1:])


def test_the_stored_hashes_never_change():
    assert written(text_hash(["A dog runs.", "Élan"])) == "b2:497913972122"
    assert text_hash(["a DOG  runs", "E\u0301lan!"]) == text_hash(["A dog runs.", "Élan"])


@pytest.mark.parametrize(
    "command",
    [
        "score gold.jsonl pred.jsonl",
        "compare gold.jsonl a=pred.jsonl b=pred.jsonl",
        "plan gold.jsonl a=pred.jsonl b=pred.jsonl",
        "audit gold.jsonl --pred pred.jsonl -o out",
    ],
)
def test_training_items_stop_a_command_whatever_their_ids_and_order(command, run):
    predicted(run, disguised(TRAIN[:40]))
    aeae(*command.split()).refused("40 of the 40 items", "--allow-seen")
    assert not Path("out").exists()
    [warning, *_] = aeae(*command.split(), "--allow-seen", "--json").json()["warnings"]
    assert "learnt from 40 of the 40 items" in warning


def test_a_report_on_training_items_says_so_on_each_table(run):
    command = ["report", "--gold", disguised(TRAIN[:40]), predicted(run), "-o", "out"]
    aeae(*command).refused("--allow-seen")
    aeae(*command, "--allow-seen").ok()
    assert "learnt from 40 of 40 items" in next(Path("out/tables").glob("*summary.tex")).read_text()


def test_up_to_a_twentieth_is_stated_and_does_not_stop(run):
    predicted(run, disguised(TRAIN[:5] + NEW[:95]))
    scores = analysis.score("gold.jsonl", "pred.jsonl")
    assert scores.to_json()["seen"] == {"items": 100, "learnt": 5, "selected": 0}
    assert "5 of the 100 items of gold.jsonl (5.0%)" in scores.warnings[0]
    gold = disguised(TRAIN[:6] + NEW[:94])
    with pytest.raises(InputError, match="6 of the 100"):
        analysis.score(gold, load_predictor(run).predict_all(gold))


def test_items_that_only_selected_the_checkpoint_are_stated(run):
    result = aeae("score", disguised(DEV + NEW[:16]), predicted(run), "--json").json()
    assert result["seen"] == {"items": 32, "learnt": 0, "selected": 16}
    assert "selected on 16 of the 32 items" in result["warnings"][0]


@pytest.mark.parametrize("trainer", [{}, OTHER_TRAINER], ids=["our trainer", "AllenNLP's"])
def test_only_the_rows_that_training_drew_are_seen(trainer, encoder):
    write_task()
    train_on_votes(
        overrides={"train_data_path": [{"corpus": "train.jsonl", "count": 4}]} | trainer
    ).ok()
    result = aeae("score", "train.jsonl", predicted("run", "train.jsonl"), "--json").json()
    assert result["seen"]["learnt"] == 4


def test_the_rows_keep_the_record_without_their_meta_and_as_a_table(run):
    predicted(run, disguised(TRAIN[:40]))
    pd.DataFrame(rows("pred.jsonl")).rename(columns={"seen_in": "Seen In"}).to_csv(
        "copy.csv", index=False
    )
    aeae("score", "gold.jsonl", "copy.csv").refused("40 of the 40")
    frame = read_predictions("pred.jsonl").to_frame().sort_values("dull")
    for table in (frame, frame.reset_index()):
        with pytest.raises(InputError, match="40 of the 40"):
            analysis.score("gold.jsonl", table)


def test_training_goes_on_from_an_archive_with_its_record(run, encoder):
    write_task()
    model = {"type": "from_archive", "archive_file": str(run / "model.tar.gz")}
    train_on_votes("on", {"model": model, "train_data_path": [str(jsonl("new.jsonl", NEW))]}).ok()
    aeae("score", disguised(TRAIN[:40]), predicted("on")).refused("40 of the 40")


def test_the_record_follows_a_model_into_whatever_is_made_of_it(run, monkeypatch):
    gold = disguised(TRAIN[:40])
    aeae("export", run, "exported").ok()
    monkeypatch.setenv("AEAE_ENCODER", "exported")
    write_task()
    train_on_votes("further", {"train_data_path": [str(jsonl("new.jsonl", NEW))]}).ok()
    other = jsonl(
        "other.jsonl", [{k: row[k] for k in ("uid", "label_probs")} for row in rows(predicted(run))]
    )
    aeae("ensemble", other, "pred.jsonl", "-o", "mean.jsonl").ok()
    fitted(gold, "pred.jsonl")
    made = [predicted(one, gold, f"{one}.jsonl") for one in ("exported", "further")]
    for file in (*made, "mean.jsonl", "crossed.jsonl"):
        aeae("score", gold, file).refused("40 of the 40")
    study = """conditions: [{ name: 'a', config: (import %s) + {
        train_data_path: ['new.jsonl'], validation_data_path: ['dev.jsonl'] } }],
        evaluation: ['gold.jsonl']"""
    studies.dry_run(study % json.dumps(str(config("votes")))).refused("The encoder", "'keep'")


def test_a_model_that_is_saved_again_without_its_record_is_caught_by_the_files_checksum(run):
    aeae("export", run, "exported").ok()
    for kind in (transformers.AutoModelForSequenceClassification, transformers.AutoTokenizer):
        kind.from_pretrained("exported").save_pretrained("again")
    gold = run.parent / "train.jsonl"
    aeae("score", gold, predicted("again", gold)).refused("96 of the 96")


def test_a_student_has_seen_what_its_teacher_passed_on(run, encoder):
    write_task()
    predicted(run, jsonl("gold.jsonl", TRAIN[:40] + NEW[:40]))
    mix = [{"corpus": "gold.jsonl", "teacher": "pred.jsonl"}]
    train_on_votes("student", {"train_data_path": mix}).ok()
    aeae("score", "gold.jsonl", predicted("student", name="own.jsonl")).refused("40 of the 80")


def test_training_refuses_a_dev_set_that_it_learns_from(encoder):
    write_task()
    disguised(TRAIN[:8] + DEV[:8], "dev.jsonl")
    train_on_votes().refused("8 of the 16 items of dev", "--allow-seen")
    assert "learnt from 8 dev items" in train_on_votes(flags=["--allow-seen"]).ok().out


def test_evaluate_refuses_training_items(run):
    command = ["evaluate", run, disguised(TRAIN[:40]), "--output-file", "out.json"]
    allennlp(*command).refused("40 of the 40", "--allow-seen")
    result = allennlp(*command, "--allow-seen").json()
    assert "40 of the 40" in result["warnings"][0] and result == load("out.json")


def test_a_calibrator_knows_its_items_in_another_file_and_in_an_exported_head(run):
    fitted(jsonl("fit.jsonl", NEW[:60]), predicted(run, "fit.jsonl"))
    assert aeae("score", "fit.jsonl", "crossed.jsonl", "--json").json()["warnings"] == []
    gold = disguised(NEW[40:80])
    aeae("score", gold, loaded(predicted(run))).refused("20 of the 40")
    aeae("export", run, "shipped", "--calibrator", "fit.json").ok()
    aeae("score", gold, predicted("shipped")).refused("20 of the 40")
    assert (
        aeae("score", disguised(NEW[60:]), loaded(predicted(run)), "--json").json()["warnings"]
        == []
    )


@pytest.mark.parametrize("has_texts", [True, False], ids=["by the gold's texts", "by the numbers"])
def test_a_calibrator_of_another_tools_predictions_knows_its_items(has_texts):
    counts, q = overconfident(120)

    def files(chosen):
        texts = [{"text": f"Item {at}"} if has_texts else {} for at in chosen]
        votes = [{"uid": uid, "votes": named(counts[at])} for uid, at in enumerate(chosen)]
        return jsonl("gold.jsonl", map(dict.__or__, votes, texts)), probs_file(q[chosen])

    fitted(*files(np.arange(60)))
    gold, predictions = files(np.arange(89, 29, -1))
    aeae("score", gold, loaded(predictions)).refused("30 of the 60")
    aeae("score", gold, shutil.copy("loaded.jsonl", "no-meta.jsonl")).refused("30 of the 60")
    gold, predictions = files(np.arange(60, 120))
    assert aeae("score", gold, loaded(predictions), "--json").json()["seen"]["learnt"] == 0


@pytest.mark.parametrize("places", [1, 2, 3])
def test_rounded_numbers_neither_hide_its_items_nor_pass_for_them(places):
    counts, q = overconfident(1200, sharpness=1)
    q = q.round(places) + 1e-3
    q /= q.sum(axis=1, keepdims=True)
    calibrator = analysis.fit_calibrator(counts[:600], q[:600], "temperature")

    def learnt(items):
        calibrated = calibrator.apply(q[items])
        return (
            analysis.load(counts[items], {"model": calibrated}, allow_seen=True)
            .seen["model"]
            .learnt
        )

    assert learnt(np.arange(600)) == 600 and learnt(np.arange(600, 1200)) <= 6
    assert places < 3 or learnt(np.arange(600)[::-1]) == 600


def test_a_second_cross_fit_has_learnt_the_votes():
    counts, q = overconfident(60)
    fitted(votes_file(counts), probs_file(q))
    copy = jsonl("copy.jsonl", reversed(rows("gold.jsonl")))
    fitted(copy, shutil.copy("crossed.jsonl", "once.jsonl"))
    aeae("score", "gold.jsonl", "crossed.jsonl").refused("60 of the 60")


def test_a_saved_calibrator_is_refused_on_another_run_of_the_same_recipe(run, encoder):
    write_task()
    train_on_votes("other", {"trainer.optimizer.lr": 1e-3}).ok()
    fitted(disguised(NEW), predicted(run))
    for wrong in (predicted("other", name="other.jsonl"), loaded("pred.jsonl")):
        aeae("calibrate", wrong, "-o", "out.jsonl", "--load", "fit.json").refused("another model")
    aeae("export", "other", "out", "--calibrator", "fit.json").refused("another model")
    assert not any(Path().glob("out*"))
    from allennlp.predictors import Predictor

    with pytest.raises(InputError, match="another model"):
        other = Predictor.from_path("other/model.tar.gz").predict_all("gold.jsonl")
        analysis.Calibrator.load("fit.json").apply(other)
    aeae("export", run, "renamed").ok()
    loaded(predicted("renamed"))
