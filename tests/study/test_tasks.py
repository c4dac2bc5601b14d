"""A study on tasks other than NLI."""

from pathlib import Path

import numpy as np
import pytest

from aeae import analysis
from tests.commands import aeae
from tests.files import ROOT, load
from tests.study.studies import dry_run, finish, plan, study
from tests.tasks import write_task

TWO_TASKS = """
local tasks = ['one', 'two'],
conditions: [
  {
    task: task,
    name: targets,
    config: recipe.votes([{ corpus: task, targets: targets }], [task]) + {
      trainer+: { num_epochs: 2, optimizer+: { lr: 5e-3 }, cuda_device: -1 },
    },
  }
  for task in tasks for targets in ['labels', 'votes']
],
seeds: [0],
evaluation: [{ task: task, corpus: task + '/' + task + '.jsonl', by: ['thing'] } for task in tasks],
overlap: 'keep',
metrics: ['cross_entropy'],
contrasts: [['votes', 'label prior']],
"""


@pytest.fixture(autouse=True)
def tasks(encoder):
    write_task("one")
    write_task("two", labels=("0", "1", "2"), pairs=True)
    for task in ("one", "two"):
        Path(task, "test.jsonl").rename(f"{task}/{task}.jsonl")


@pytest.mark.slow
def test_each_task_has_its_own_runs_sets_and_temperatures():
    runs = finish(TWO_TASKS)
    assert [run.size.rows for run in runs] == [72, 96, 72, 96]
    assert "4 of 4 runs are finished" in aeae("run", study(TWO_TASKS), "-o", "out").ok().err

    metrics = load("out/metrics.json")
    for run in runs:
        task, name = run.condition.task, run.condition.name
        test, dev = (run.folder.predictions(one.file_name) for one in run.sets)
        alone = analysis.score(f"{task}/{task}.jsonl", test, by="thing")
        assert metrics["gold"][f"{task}.jsonl"]["scores"][name]["by"] == alone.to_json()["by"]
        fitted = analysis.fit_calibrator(f"{task}/dev.jsonl", dev, "temperature").temperature
        assert metrics["temperatures"]["dev_temperatures"][f"{task}, {name}"]["0"] == pytest.approx(
            fitted
        )
    prior = alone.references["prior"].metrics["cross_entropy"].mean
    contrast = metrics["contrasts"]["two.jsonl"][0]["cross_entropy"]["mean"]
    assert contrast == pytest.approx(alone.metrics["cross_entropy"].mean - prior)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ("evaluation: super.evaluation[:1]", "each task needs both"),
        ("conditions: super.conditions[1:]", "every one of the conditions"),
        ("metrics: ['kl', 'brier']", "brier"),
        (
            "evaluation: [{ task: 'one', corpus: 'two/dev' }, { task: 'two', corpus: 'one/one' }]",
            "not the model's",
        ),
    ],
)
def test_tasks_that_do_not_fit_together_are_refused(change, phrase):
    dry_run(f"{TWO_TASKS} }} + {{ {change}").refused(phrase)


def test_the_soft_labels_study_differs_only_in_its_training_targets(own_data):
    for corpus in ("hs-brexit", "md-agreement"):
        write_task(own_data / corpus)
    runs = plan(ROOT / "experiments/soft-labels.jsonnet").runs
    assert [run.seed for run in runs] == [0, 1, 2] * 4
    majority, votes = runs[0], runs[3]
    assert (majority.size.rows, votes.size.rows) == (72, 96)
    assert majority.config | {"train_data_path": None} == votes.config | {
        "train_data_path": None,
        "dataset_reader": majority.config["dataset_reader"],
    }
    np.testing.assert_array_equal(majority.dev.targets, majority.dev.examples.shares)
