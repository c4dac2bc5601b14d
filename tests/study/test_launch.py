"""Whole tiny studies, with real workers."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from aeae.study import run_study
from aeae.study.local import slots
from tests import tiny
from tests.commands import aeae
from tests.files import ROOT, load, snapshot
from tests.study.studies import (
    SHORT,
    attempts,
    dry_run,
    enlarge_snli_dev,
    finished,
    launched,
    one_node_slurm,
    run,
    run_folders,
    study,
    wait_for,
    worker_of,
)

ONE_RUN = "conditions: [condition('classical')], seeds: [0]"


@pytest.mark.slow
def test_a_study_runs_from_python_and_gives_its_pages_and_runs(encoder):
    planned = run_study(study(SHORT), dry_run=True)
    assert repr(planned).startswith("1 run of") and not (planned.pages or Path("runs").exists())
    assert planned.to_frame()["state"].tolist() == ["new"]
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_study, study(SHORT), "out").result()
    assert (result.pages, result.failures) == ([Path("out/index.html").absolute()], {})
    reported = load("out/metrics.json")["study"]
    assert json.loads(json.dumps(result.to_json())).items() >= reported.items()
    [folder] = run_folders()
    assert (folder / "model/model.tar.gz").is_file()
    assert not list(folder.rglob("*.th"))  # it keeps its weights once


@pytest.fixture
def unbroken(tmp_path_factory, monkeypatch, worker_id):
    """The metrics of the study run straight through: once, however many processes run tests."""
    root = tmp_path_factory.getbasetemp()
    folder = (root if worker_id == "master" else root.parent) / "unbroken"
    monkeypatch.setenv("AEAE_ENCODER", str(folder / "encoder"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "out/metrics.json").exists():
            tiny.save("roberta", folder / "encoder")
            with launched(study(), "-o", folder / "out", "--jobs", "2") as launcher:
                assert launcher.wait() == 0
    metrics = load(folder / "out/metrics.json")
    scores = metrics["gold"]["Chaos-SNLI"]["scores"]
    assert scores["classical"]["seeds"] == 2
    assert scores["classical"]["metrics"]["kl"] != scores["adversarial"]["metrics"]["kl"]
    return metrics


def in_training():
    return [one for one in run_folders() if (one / "model/checkpoint.th").exists()]


@pytest.mark.slow
def test_a_study_that_is_killed_half_way_ends_as_an_unbroken_one(unbroken):
    with launched(study(), "-o", "out") as launcher:
        [third] = wait_for(lambda: len(finished()) == 2 and in_training(), launcher)
        worker_of(third).suspend()
        run().refused("Another `aeae run` is at work in out")
    before = {one: snapshot(one) for one in finished()}
    assert len(before) == 2
    states = [line.split()[-1] for line in dry_run().ok().out.splitlines()[2:6]]
    assert states == ["finished", "finished", "begun", "new"]
    with launched(study(), "-o", "out") as launcher:
        assert launcher.wait() == 0
    assert {one: snapshot(one) for one in before} == before
    assert {one: attempts(one) for one in run_folders()} == dict.fromkeys(run_folders(), 1) | {
        third: 2
    }
    assert load("out/metrics.json") == unbroken
    assert "4 of 4 runs are finished" in run("", "--drop-weights").ok().err
    assert not [*Path("out").rglob("*.th"), *Path("out").rglob("*.tar.gz")]
    assert load("out/metrics.json") == unbroken


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    with one_node_slurm(tmp_path_factory.mktemp("slurm")) as settings:
        monkeypatch.setenv("SLURM_CONF", settings)
        yield


@pytest.mark.slow
@pytest.mark.programs
def test_slurm_gives_the_same_numbers_through_preemption_and_a_time_limit(unbroken, slurm):
    run("", "--slurm", "absent").refused("no node in the partition absent")
    run("", "--slurm", "main", "--sbatch", "nonsense=1").refused("Slurm refused", "nonsense")
    arguments = [
        study(),
        "-o",
        "out",
        "--slurm",
        "main",
        "--jobs",
        "1",
        "--sbatch",
        "cpus-per-task=1",
    ]
    with launched(*arguments) as launcher:
        [timed_out] = wait_for(in_training, launcher)
        worker = worker_of(timed_out)
        worker.suspend()
        job = (timed_out / "slurm-job.txt").read_text()
        for process in (worker, worker.parent()):  # scancel cannot, while others in the array wait
            process.send_signal(signal.SIGUSR2)  # Slurm's notice of the time limit
        log = Path(f"out/slurm/{job}_0_log.out")
        wait_for(lambda: "Calling checkpoint" in log.read_text(), launcher)
        worker.resume()
        [preempted] = wait_for(lambda: set(in_training()) - {timed_out}, launcher)
        worker_of(preempted).suspend()  # which holds the array up, until Slurm wakes it to end it
    # This launch joins the jobs of the one that was killed.
    with Path("err").open("w") as err, launched(*arguments, stderr=err) as launcher:
        wait_for(lambda: "Waiting for Slurm" in Path("err").read_text(), launcher)
        subprocess.run(["sbatch", "-p", "urgent", "--exclusive", "--wrap", "true"], check=True)
        assert launcher.wait(600) == 0
    jobs = sorted((one / "slurm-job.txt").read_text() for one in run_folders())
    assert jobs == [f"{job.partition('_')[0]}_{number}" for number in range(4)]
    twice = {one for one in run_folders() if attempts(one) > 1}
    assert twice == {preempted, timed_out}
    assert all("Stopped. To go on" in (one / "log.txt").read_text() for one in twice)
    assert load("out/metrics.json") == unbroken


@pytest.mark.slow
def test_a_failed_run_stops_no_other_and_shows(encoder):
    broken = "{ name: 'broken', config: config('snli', lr=1e30) }"
    outcome = run(f"conditions: [{broken}, condition('sound')], seeds: [0]", "--drop-weights")
    assert outcome.status == 1
    assert "Failed: broken, seed 0. Training diverged" in outcome.err
    assert "Failed: broken, seed 0. Training diverged" in outcome.out
    assert (
        "FAILED, and missing from every number: broken, seed 0"
        in Path("out/index.html").read_text()
    )
    metrics = load("out/metrics.json")
    assert [one["state"] for one in metrics["study"]["runs"]] == ["failed", "finished"]
    assert list(metrics["gold"]["Chaos-SNLI"]["scores"]) == ["sound"]
    assert not list(Path("out").rglob("*.tar.gz"))


@pytest.mark.slow
def test_data_that_changes_while_a_run_waits_fails_that_run(encoder, own_data):
    file = own_data / "snli/train.jsonl"
    with launched(study(ONE_RUN), "-o", "out") as launcher:
        [folder] = wait_for(run_folders, launcher)
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:9]))
        assert launcher.wait(300) == 1
    assert "has changed since the launch" in (folder / "log.txt").read_text()
    assert not (folder / "model").exists()


@pytest.mark.slow
@pytest.mark.long
def test_a_run_stops_with_its_launch_and_a_new_set_needs_no_training(encoder, monkeypatch):
    with launched(study(ONE_RUN), "-o", "out") as launcher:
        [begun] = wait_for(in_training, launcher)
        worker = worker_of(begun)
        worker.suspend()
        launcher.kill()
        launcher.wait()
        worker.resume()
    with FileLock(begun / ".lock", timeout=120):
        assert "Stopped. To go on" in (begun / "log.txt").read_text()
    monkeypatch.setenv("AEAE_ENCODER", str(shutil.copytree(encoder, "moved")))
    with launched(study(ONE_RUN), "-o", "out") as launcher:
        wait_for(lambda: attempts(begun) == 2, launcher)
        launcher.send_signal(signal.SIGTERM)
        assert launcher.wait(120) == 143
    renamed = ONE_RUN.replace("classical", "renamed")
    run(renamed).ok()
    [folder] = run_folders()
    archive = (folder / "model/model.tar.gz").stat().st_mtime_ns
    run(f"{renamed}, evaluation+: ['chaos-mnli']").ok()
    assert (folder / "model/model.tar.gz").stat().st_mtime_ns == archive
    assert list(load("out/earlier-report/metrics.json")["gold"]) == ["Chaos-SNLI"]
    [predictions] = folder.glob("predictions/chaos-mnli-*.jsonl")
    direct = aeae("score", "chaos-mnli", predictions, "--json").json()["metrics"]
    assert load("out/metrics.json")["gold"]["Chaos-MNLI"]["scores"]["renamed"]["metrics"] == direct


def test_each_gpu_gets_a_run_of_its_own(monkeypatch):
    def devices(jobs, gpus):
        return [slot.get("CUDA_VISIBLE_DEVICES") for slot in slots(jobs, gpus)]

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert devices(None, 0) == [None]
    assert devices(None, 3) == ["0", "1", "2"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    assert devices(None, 2) == ["5", "2"]
    assert devices(4, 2) == ["5", "2", "5", "2"]


@pytest.mark.slow
@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_our_paper_study_runs_side_by_side_on_gpus(encoder, own_data, monkeypatch):
    enlarge_snli_dev(own_data)
    monkeypatch.setenv("AEAE_EXAMPLES", "48")
    paper = ROOT / "experiments/paper.jsonnet"
    aeae("run", paper, "-o", "out", "--scale", "cpu", "--jobs", "9").ok()
    assert len(run_folders()) == 9
    for folder in run_folders():
        assert load(folder / "model/run.json")["attempts"][0]["hardware"]["gpu"]
    assert len(load("out/metrics.json")["findings"]["Chaos-SNLI"]) == 6
