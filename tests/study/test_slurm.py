"""Jobs on a real Slurm. Their runs have nothing left to predict, so they end in a moment."""

import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from aeae.formats import InputError
from aeae.study.runs import RunFolder
from aeae.study.slurm import Slurm, minutes
from tests.files import write
from tests.study.studies import one_node_slurm, wait_for, worker_of


@pytest.fixture
def run():
    folder = RunFolder(Path("run").absolute())
    folder.assign("a", {}, [], [])
    return folder


def work(run, partition, **options):
    """Gives the job's script."""
    slurm = Slurm(partition, Path("slurm"), options={"cpus-per-task": "1"} | options)
    assert list(slurm.work([run], False)) == [run]
    assert run.log.read_text().endswith("Ended: done\n")
    job = (run.path / "slurm-job.txt").read_text()
    return Path(f"slurm/{job}_submission.sh").read_text()


@pytest.mark.slow
@pytest.mark.programs
def test_jobs_run_whatever_the_shell_the_partition_and_a_dead_job_left(run, tmp_path, monkeypatch):
    with one_node_slurm(tmp_path / "cluster") as settings:
        monkeypatch.setenv("SLURM_CONF", settings)
        inherited = {"SLURM_NTASKS": "64", "SLURM_MEM_PER_NODE": "9", "SLURM_MEM_PER_CPU": "9"}
        for name, value in (inherited | {"SQUEUE_PARTITION": "urgent"}).items():
            monkeypatch.setenv(name, value)
        assert "--signal=USR2@600" in work(run, "main")

        # The locks stay held, as a file server holds those of a node that has crashed.
        write(run.path / ".holder", "aeae 999_0")
        with run.lock, FileLock(run.model / ".lock"):
            script = work(run, "short")
            assert FileLock(run.model / ".lock").acquire(timeout=0)
        assert "Took over from job 999_0" in run.log.read_text()
        assert "--time=20\n" in script
        assert "--signal=USR2@300" in script

        with pytest.raises(InputError, match=r"PartitionTimeLimit.*scancel 3.*--sbatch time="):
            work(run, "short", time="1:00:00")


@pytest.mark.parametrize("holder", [None, "another-cluster 7"])
def test_a_job_waits_for_a_holder_that_may_be_alive(holder, run):
    if holder:
        write(run.path / ".holder", holder)
    with run.lock:
        job = start_job(run)
        wait_for(lambda: f"delete {run.path}/.lock" in run.log.read_text(), job)
    assert job.wait(60) == 0
    assert "Took over" not in run.log.read_text()


def test_a_requeued_job_breaks_its_own_lock(run):
    run.assign("a", {}, [Path("set.jsonl")], [])  # which keeps its worker busy for seconds
    first = start_job(run)
    wait_for(lambda: (run.path / ".holder").exists() and (run.path / ".holder").read_text(), first)
    worker = worker_of(run.path)
    try:
        worker.suspend()  # as on a node that no longer answers
        run.assign("a", {}, [], [])
        assert start_job(run).wait(60) == 0
        assert run.log.read_text().endswith("job 7_1, which died.\nEnded: done\n")
    finally:
        worker.kill()
        first.wait()


def start_job(run):
    """As Slurm would start it."""
    program = (
        "import sys, pathlib; from aeae.study.slurm import RunFolder, Task; "
        "Task(RunFolder(pathlib.Path(sys.argv[1])), False)()"
    )
    job = {"SLURM_CLUSTER_NAME": "aeae", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "1"}
    return subprocess.Popen([sys.executable, "-c", program, run.path], env=os.environ | job)


def test_the_lines_that_name_a_federations_clusters_are_no_nodes(run, monkeypatch):
    answers = {
        "sinfo": "CLUSTER: east\n2 1:00:00 (null)\n\nCLUSTER: gpu-west\n3 30:00 (null)",
        "squeue": "CLUSTER: east\n\nCLUSTER: gpu-west",
        "sbatch": "Submitted batch job 7 on cluster east",
    }
    for name, answer in answers.items():
        write(f"bin/{name}", f"#!/bin/sh\necho '{answer}'\n").chmod(0o755)
    write("bin/srun", "").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    assert list(Slurm("main", Path("slurm")).work([run], False)) == [run]
    script = Path("slurm/7_submission.sh").read_text()
    assert "--cpus-per-task=3\n" in script and "--time=30\n" in script and "gres" not in script


def test_time_limits_are_read_as_sbatch_documents_them():
    known = {
        "90": 90,
        "2:30": 2.5,
        "1:30:00": 90,
        "1-2": 1560,
        "1-0:05": 1445,
        "2-00:00:30": 2880.5,
    }
    known |= {"0": math.inf, "infinite": math.inf}
    assert {text: minutes(text) for text in known} == known
    with pytest.raises(InputError, match="12:00:00"):
        minutes("2h")
