"""Conditions with `folds`, and tracks."""

from pathlib import Path

import numpy as np
import pytest

from aeae.data.mix import read_mix
from aeae.formats import Predictions, read_votes, write_predictions
from aeae.study.report.runs import overlap_table
from aeae.training.config import ROLES
from tests.commands import aeae, score, train
from tests.files import NLI, ROOT, jsonl, load, named, probs, rows
from tests.study.studies import dry_run, finish, plan, study

CROSSED = """
local crossed(train, dev) = recipe.votes(train, dev) + {
  trainer+: { num_epochs: 2, optimizer+: { lr: 5e-3 }, cuda_device: -1 },
  model+: { freeze_encoder: %s },
},
conditions: [
  {
    name: 'crossed',
    folds: 2,
    config: crossed(['gold.jsonl', 'other.jsonl'], [{ corpus: 'gold.jsonl', count: 4 }]),
  },
],
seeds: [0],
evaluation: ['gold.jsonl'],
"""
PLAIN = "{ name: 'plain', config: config('snli') + { trainer+: { num_epochs: 1 } } %s }"


@pytest.fixture(autouse=True)
def gold(encoder):
    """Three items to a premise. The other file has the same premises, under other ids."""
    votes = np.random.default_rng(0).multinomial(20, [0.5, 0.3, 0.2], 36)

    def items(stem, case):
        return [
            {"uid": f"{stem}{at}", "premise": case(f"A baker {at // 3}."), "votes": named(row)}
            | {"hypothesis": f"A {stem} kettle {at}."}
            for at, row in enumerate(votes)
        ]

    jsonl("other.jsonl", items("other", str.upper))
    return jsonl("gold.jsonl", items("gold", str))


@pytest.mark.parametrize("overlap", ["exclude", "keep"])
def test_no_run_reads_a_premise_that_it_predicts(overlap):
    runs = plan(study(CROSSED % "false" + f"overlap: '{overlap}'")).runs
    for run in runs:
        predicted = {premise.lower() for premise, _ in run.sets[0].examples.texts}
        for role in ROLES:
            read = read_mix(role.mix(run.config), role.draw(run.config)).examples
            assert predicted.isdisjoint(premise.lower() for premise, _ in read.texts)
        assert run.size.rows == 36 - 4 * (overlap == "exclude")
    assert sorted(uid for run in runs for uid in run.sets[0].examples.uids) == sorted(
        read_votes("gold.jsonl").uids
    )


@pytest.mark.parametrize("frozen", ["false", "true"])
def test_an_items_votes_do_not_reach_its_own_prediction(frozen, gold):
    def predictions(runs):
        return [probs(run.folder.predictions(run.sets[0].file_name)) for run in runs]

    runs = finish(CROSSED % frozen)
    before, first_fold = predictions(runs), runs[0].sets[0].examples.uids
    other_votes = {"votes": named([0, 0, 500])}
    jsonl(gold, [row | other_votes if row["uid"] in first_fold else row for row in rows(gold)])
    after = predictions(finish(CROSSED % frozen))
    assert (after[0] == before[0]).all()
    assert (after[1] != before[1]).any(axis=1).all()


def test_the_overlap_with_dev_names_its_fold():
    table = overlap_table(plan(study(CROSSED % "false")))
    assert [(row.name, row.cells[0], row.cells[-1]) for row in table.rows] == [
        ("gold.jsonl (train)", "dev, fold 1 of 2", 4),
        ("gold.jsonl (train)", "dev, fold 2 of 2", 4),
    ]


def test_a_seed_with_a_fold_missing_is_left_out():
    changes = CROSSED % "true" + "} + { seeds: [0, 1]"
    for run in plan(study(changes)).runs[:-1]:
        for items in run.sets:
            uniform = Predictions(
                items.examples.uids, NLI, np.full((len(items.examples), 3), 1 / 3)
            )
            write_predictions(uniform, run.folder.predictions(items.file_name))
    [[runs]] = plan(study(changes)).finished_conditions()["crossed"].values()
    assert list(map(str, runs)) == ["crossed, seed 0, fold 1 of 2", "crossed, seed 0, fold 2 of 2"]


@pytest.mark.slow
def test_folds_are_scored_as_one_model_and_each_track_has_a_report_of_its_own(gold):
    plain = PLAIN % ", track: 'No votes'"
    changes = CROSSED % "true" + f"}} + {{ conditions+: [{plain}]"
    *folds, _ = finish(changes)
    pages = list(map(Path, aeae("run", study(changes), "-o", "out").ok().out.split()))
    assert [page.parent for page in pages] == [
        Path.cwd() / "out",
        Path.cwd() / "out/tracks/no-votes",
    ]
    metrics, other = (load(page.with_name("metrics.json")) for page in pages)
    assert (list(metrics["recipes"]), list(other["recipes"])) == (["crossed"], ["plain"])
    assert "cross-fitted temperature" in pages[1].read_text()

    [folder] = {run["joined"] for run in metrics["study"]["runs"]}
    [joined] = Path("out", folder).glob("*.jsonl")
    parts = [row for run in folds for row in rows(run.folder.predictions(run.sets[0].file_name))]
    assert {row["uid"]: row["label_probs"] for row in rows(joined)} == {
        row["uid"]: pytest.approx(row["label_probs"]) for row in parts
    }
    reported = metrics["gold"]["gold.jsonl"]["scores"]["crossed"]["metrics"]["kl"]["mean"]
    assert "optimistic" not in aeae("score", gold, joined).ok().err
    assert reported == pytest.approx(score(gold, joined)["kl"])
    assert list(metrics["temperatures"]["scores"]["gold.jsonl"]) == ["raw", "dev temperature"]
    tempered = metrics["temperatures"]["scores"]["gold.jsonl"]["dev temperature"]["crossed"]
    calibrated = score(gold, joined.parent / "calibrated" / joined.name)
    assert calibrated["kl"] == pytest.approx(tempered["kl"]["mean"]) != reported
    assert "Cross-fitted on the evaluation sets' own votes" in " ".join(metrics["notes"])

    renamed = f"}} + {{ conditions: [{plain.replace('No votes', 'Renamed')}]"
    aeae("run", study(changes + renamed + ", cross_fit_temperature: false"), "-o", "out").ok()
    assert "cross-fitted temperature" not in Path("out/tracks/renamed/index.html").read_text()
    assert not any(page.exists() for page in pages)
    dry_run(changes + ", contrasts: [['plain', 'crossed']]").refused("one track")


def test_folds_with_nothing_to_hold_out_are_refused():
    dry_run(f"conditions: [{PLAIN % ', folds: 2'}], evaluation: ['gold.jsonl']").refused(
        "nothing to cross-fit"
    )


def test_a_teacher_that_has_seen_the_votes_is_refused(gold):
    uniform = [{"uid": row["uid"], "label_probs": named([0.5, 0.3, 0.2])} for row in rows(gold)]
    fit = ["--gold", gold, "--method", "dirichlet"]
    aeae("calibrate", jsonl("raw.jsonl", uniform), "-o", "teacher.jsonl", *fit).ok()
    changes = CROSSED.replace("'other.jsonl'", "{ corpus: 'gold.jsonl', teacher: 'teacher.jsonl' }")
    dry_run(changes % "false").refused("would pass on")


def test_what_a_teacher_was_trained_on_is_not_forgotten(gold):
    paths = {"train_data_path": [str(gold)], "validation_data_path": None}
    train("teacher", paths).ok()
    aeae("predict", "teacher", gold, "-o", "one.jsonl").ok()
    aeae("ensemble", "one.jsonl", "one.jsonl", "-o", "teacher.jsonl").ok()
    changes = CROSSED.replace("'other.jsonl'", "{ corpus: 'gold.jsonl', teacher: 'teacher.jsonl' }")
    dry_run(changes % "false").refused("would pass on")

    taught = [{"corpus": str(gold), "teacher": "teacher.jsonl"}]
    train("student", paths | {"train_data_path": taught}).ok()
    aeae("predict", "student", gold, "-o", "student.jsonl").ok()
    aeae("score", gold, "student.jsonl").refused("33 of the 36")


def test_export_and_more_training_forget_nothing_either(gold, monkeypatch):
    train("first", {"train_data_path": [str(gold)], "validation_data_path": None}).ok()
    aeae("export", "first", "exported").ok()
    monkeypatch.setenv("AEAE_ENCODER", str(Path("exported").absolute()))
    dry_run(CROSSED % "false").refused("would pass on")
    train("second").ok()
    for model in ("exported", "second"):
        aeae("predict", model, gold, "-o", f"{model}.jsonl").ok()
        aeae("score", gold, f"{model}.jsonl").refused("33 of the 36")


@pytest.mark.slow
def test_our_first_track_reads_nothing_of_chaosnli(shared, monkeypatch):
    monkeypatch.setenv("AEAE_DATA", str(shared / "small"))
    runs = plan(ROOT / "experiments/remedies.jsonnet").runs
    premises = {texts[0] for gold in runs[0].sets[:2] for texts in gold.examples.texts}
    assert [run.fold is None for run in runs] == [True] * 8 + [False] * 20
    for run in runs[:8:2]:
        for role in ROLES:
            read = read_mix(role.mix(run.config), role.draw(run.config)).examples
            assert premises.isdisjoint(texts[0] for texts in read.texts)
