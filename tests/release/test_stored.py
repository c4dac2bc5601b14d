"""What users stored with the release opens, and gives what the release gave."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from aeae.formats import read_predictions
from tests.commands import aeae, allennlp
from tests.files import ROOT, load, probs, snapshot
from tests.release.frozen import EXPECTED, ROUNDING, assert_holds_all_of
from tests.training.runs import metrics, weights


@pytest.mark.parametrize("name", ["adversarial", "stock"])
def test_an_archive_predicts_what_it_did(name):
    allennlp("predict", f"{name}.tar.gz", "chaos-snli", "--output-file", "now.jsonl").ok()
    np.testing.assert_allclose(probs("now.jsonl"), probs(f"{name}.jsonl"), atol=1e-5)
    assert (
        read_predictions("now.jsonl").meta.items() >= read_predictions(f"{name}.jsonl").meta.items()
    )


def test_predictions_keep_their_meta():
    meta = read_predictions("crossed-dirichlet.jsonl").meta
    assert (meta["model"], meta["seed"]) == ("encoder, fine-tuned", 0)
    assert [(step["method"], step["folds"]) for step in meta["calibrators"]] == [("dirichlet", 5)]


@pytest.mark.parametrize("method", ["temperature", "dirichlet"])
def test_a_calibrator_applies_and_is_fitted_as_it_was(method):
    aeae("calibrate", "stock.jsonl", "-o", "loaded.jsonl", "--load", f"{method}.json").ok()
    np.testing.assert_allclose(probs("loaded.jsonl"), probs(EXPECTED / f"{method}.jsonl"))
    aeae("score", "chaos-snli", "loaded.jsonl").refused("30 of the 30", "--allow-seen")
    fit = ["--gold", "chaos-snli", "--method", method, "--save", "now.json"]
    aeae("calibrate", "adversarial.jsonl", "-o", "now.jsonl", *fit).ok()
    np.testing.assert_allclose(probs("now.jsonl"), probs(f"crossed-{method}.jsonl"), atol=1e-6)
    assert_holds_all_of(load("now.json"), load(f"{method}.json"), 1e-5)


def test_a_report_is_written_again_in_its_folder_with_the_same_numbers():
    released = load("report/metrics.json")
    recipes = ["raw=adversarial.jsonl,stock.jsonl", "calibrated=crossed-dirichlet.jsonl"]
    aeae("report", "--gold", "chaos-snli", *recipes, "-o", "report").ok()
    now = load("report/metrics.json")
    assert set(released.pop("files")) <= set(now["files"])
    del released["aeae"]
    assert_holds_all_of(now, released, 1e-9)


@pytest.mark.parametrize("configs", [Path(), ROOT], ids=["the release's config", "today's config"])
@pytest.mark.parametrize("run", ["stopped", "stopped-on-answers", "stopped-on-ties"])
def test_a_stopped_run_ends_with_the_releases_weights(run, configs):
    config = configs / "training_config/adversarial.jsonnet"
    overrides = Path(f"{run}.json").read_text()
    outcome = allennlp("train", config, "-s", run, "-o", overrides, "--recover").ok()
    assert "Recovered after 6 updates" in outcome.err
    assert ("an example of its own" in outcome.err) == (run == "stopped-on-answers")
    reader = load(f"{run}/config.json")["dataset_reader"]
    assert reader.get("merge_answers", True) == (run != "stopped-on-answers")
    assert reader.get("keep_ties", True) == (run != "stopped-on-ties")
    assert ("skips the 8 rows whose votes are tied" in outcome.err) == (run == "stopped-on-ties")
    assert metrics(run)["best_epoch"] > 0  # or these would be weights that the release trained
    expected = torch.load(EXPECTED / f"{run}.th")
    torch.testing.assert_close(weights(run), expected, atol=ROUNDING, rtol=0)
    released = load(EXPECTED / f"{run}.json")
    then = {key: value for key, value in metrics(run).items() if not key.endswith("_kl")}
    assert then == pytest.approx({key: released[key] for key in then}, abs=ROUNDING)


@pytest.mark.slow
def test_a_half_finished_study_does_only_what_is_left():
    folders = sorted(Path("study/runs").iterdir())
    *finished, begun, _ = folders
    before = list(map(snapshot, finished))
    assert "2 of 4 runs are finished" in aeae("run", "study.jsonnet", "-o", "study").ok().err
    assert sorted(Path("study/runs").iterdir()) == folders
    assert list(map(snapshot, finished)) == before
    assert "Recovered after 6 updates" in (begun / "log.txt").read_text()
    released = json.loads(gzip.decompress((EXPECTED / "study.json.gz").read_bytes()))
    del released["aeae"], released["files"]
    assert_holds_all_of(load("study/metrics.json"), released, 1e-3)


def test_todays_recipe_names_the_same_study_folders():
    Path("training_config/recipe.libsonnet").write_bytes(
        (ROOT / "training_config/recipe.libsonnet").read_bytes()
    )
    table = aeae("run", "study.jsonnet", "-o", "study", "--dry-run").ok().out
    states = [line.split()[-1] for line in table.splitlines()[2:6]]
    assert states == ["finished", "finished", "begun", "new"]


def test_a_study_that_began_without_tied_items_goes_on_without_them():
    def runs(folder):
        outcome = aeae("run", "tied-study.jsonnet", "-o", folder, "--dry-run").ok()
        cells = [line.split() for line in outcome.out.splitlines()[2:4]]
        return [(row[3], row[-1]) for row in cells], "keep_ties" in outcome.err

    assert runs("tied-study") == ([("16", "begun"), ("16", "new")], True)
    assert runs("elsewhere") == ([("24", "new"), ("24", "new")], False)


@pytest.mark.slow
def test_a_job_that_waits_in_slurms_queue_still_runs():
    task = pickle.loads(Path("slurm-task.pickle").read_bytes())
    assignment = task.run.path / "task.json"  # its paths are absolute, and the folder has moved
    assignment.write_text(assignment.read_text().replace("/tmp/aeae-frozen/stored/", ""))
    config = task.run.path / "config.json"
    config.write_text(config.read_text().replace("/tmp/aeae-frozen/stored/", ""))
    task()
    assert len(list(task.run.path.glob("predictions/*.meta.json"))) == 2
