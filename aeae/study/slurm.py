"""Runs as a Slurm job array. A job imports this before it can handle signals: keep it light.

The cluster decides how long a pre-empted job may take to save its place. If that is cut short, the
run goes back to its last checkpoint.
"""

import logging
import math
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError
from submitit.helpers import DelayedSubmission

from aeae.formats import InputError
from aeae.study.runs import SLURM_JOB, RunFolder
from aeae.system.errors import listed
from aeae.system.exits import TERMINATED
from aeae.system.folders import LOCK
from aeae.system.output import replacing

logger = logging.getLogger(__name__)

MINUTES = 240
MOST_TIMEOUTS = 50
LEAST_NOTICE, MOST_NOTICE = 90, 600
"""Seconds to save gigabytes on a busy file server: a quarter of the time limit, within these."""

_TOO_LONG = (
    "PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "AssocMaxWallDurationPerJobLimit",
)  # fmt: skip
# A shell inside a job describes that job, and srun would take it to describe ours. The others
# would hide our jobs from us, or overrule the partition and the time that we ask for.
_INHERITED = (
    "SLURM_", "SLURMD_", "SRUN_", "SQUEUE_", "SINFO_", "SBATCH_PARTITION", "SBATCH_TIMELIMIT",
)  # fmt: skip
_LEAD_TO_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


@dataclass
class Task:
    """One element of the array. Queued jobs hold it pickled, so its name and fields must stay."""

    run: RunFolder
    drop_weights: bool
    worker: "subprocess.Popen[bytes] | None" = None

    def __call__(self) -> None:
        cores = {"OMP_NUM_THREADS": os.environ.get("SLURM_CPUS_PER_TASK", "1")}
        variables = cores | dict(os.environ) | {SLURM_JOB: _this_job()}
        _break_dead_jobs_locks(self.run)
        while True:
            self.worker = self.run.start_worker(self.drop_weights, variables)
            if (status := self.worker.wait()) not in (TERMINATED, -signal.SIGTERM):
                return self.run.note_end(status)
            # A job that ends by itself is not requeued, so leave the ending to Slurm.
            time.sleep(600)

    def checkpoint(self) -> DelayedSubmission:
        """submitit calls this at the time limit, and then requeues what it returns."""
        if self.worker:
            self.worker.terminate()
            with self.run.lock:  # until it has saved its place; `wait` would deadlock in a handler
                pass
        return DelayedSubmission(replace(self, worker=None))


@dataclass(frozen=True)
class Slurm:
    """`options` are sbatch's, and `folder` gets its scripts and logs."""

    partition: str
    folder: Path
    jobs: int | None = None
    options: Mapping[str, object] = field(default_factory=dict)

    def work(self, runs: Sequence[RunFolder], drop_weights: bool) -> Iterator[RunFolder]:
        """Yields each run as it ends. The jobs outlive this process, and a later one joins them."""
        parameters, jobs = self._parameters(), _queued()
        if jobs is None:
            raise InputError("squeue gives no answer, so Slurm cannot be used now.")
        if new := [run for run in runs if _job_of(run) not in jobs]:
            self._submit([Task(run, drop_weights) for run in new], parameters)
        logger.info("Waiting for Slurm. If this command is stopped, its jobs go on.")
        waiting, pause = list(runs), 1.0
        while waiting:
            time.sleep(pause := min(pause * 1.05, 60))
            if (jobs := _queued()) is not None:
                for run in [run for run in waiting if _job_of(run) not in jobs]:
                    waiting.remove(run)
                    if run.unpredicted() and not run.has_ended():
                        run.note(f"Slurm ended job {_job_of(run)} early. See {self.folder}.")
                    yield run
                _check_can_start(waiting, jobs)

    def _submit(self, tasks: list[Task], parameters: dict[str, Any]) -> None:
        executor = submitit.SlurmExecutor(self.folder, max_num_timeout=MOST_TIMEOUTS)
        executor.update_parameters(**parameters)
        try:
            with _without_inherited_settings():
                jobs = executor.submit_array(tasks)
        except FailedJobError as error:
            raise InputError(f"Slurm refused the jobs. {str(error).strip()}") from None
        for task, job in zip(tasks, jobs, strict=True):
            with replacing(task.run.path / "slurm-job.txt") as file:
                file.write(job.job_id)
        logger.info(f"Submitted {len(jobs)} runs as job {jobs[0].job_id.partition('_')[0]}.")

    def _parameters(self) -> dict[str, Any]:
        """A run asks for a GPU only where the partition has them."""
        if not shutil.which("sbatch"):
            raise InputError("There is no sbatch here. Run this on the cluster's login node.")
        nodes = _ask("sinfo", "--noheader", "--exact", "-p", self.partition, "-o", "%c %l %G")
        if not nodes:
            raise InputError(f"sinfo lists no node in the partition {self.partition}.")
        given = {
            key.replace("-", "_"): "" if value is True else str(value)  # "" is a bare flag
            for key, value in self.options.items()
        }
        cores = max(int(node.split()[0].rstrip("+")) for node in nodes)
        asked: dict[str, Any] = {"requeue": True, "cpus_per_task": min(cores, 4)}
        has_gpus = any("gpu" in node for node in nodes)
        if has_gpus and not any(key.startswith("gpus") for key in given):
            asked["gres"] = "gpu:1"
        if has_gpus and not any(key.startswith("mem") for key in given):
            asked["mem"] = "24G"
        longest = min(minutes(node.split()[1]) for node in nodes)
        wanted = given.pop("time", None) or os.environ.get("SBATCH_TIMELIMIT")
        if wanted:
            asked["time"] = wanted
        default = int(min(MINUTES, longest))
        limit = minutes(wanted) if wanted else default
        parameters = {
            "job_name": "aeae",
            "partition": self.partition,
            "time": default,
            "signal_delay_s": int(min(max(limit * 60 / 4, LEAST_NOTICE), MOST_NOTICE)),
            "wckey": None,
            "stderr_to_stdout": True,
            "additional_parameters": asked | {key: value or True for key, value in given.items()},
        }
        if self.jobs:
            parameters["array_parallelism"] = self.jobs
        return parameters


def _job_of(run: RunFolder) -> str | None:
    file = run.path / "slurm-job.txt"
    return file.read_text() if file.is_file() else None


def _check_can_start(runs: list[RunFolder], jobs: dict[str, str]) -> None:
    reasons = {job: jobs[job] for job in map(_job_of, runs) if job in jobs}
    if reasons and all(reason in _TOO_LONG for reason in reasons.values()):
        arrays = " ".join(sorted({job.partition("_")[0] for job in reasons}))
        raise InputError(
            f"Slurm will not start the jobs, which ask for more time than it allows "
            f"({listed(sorted(set(reasons.values())))}). Run `scancel {arrays}`, and launch again "
            "with a shorter --sbatch time=."
        )


def _this_job() -> str:
    """The cluster's name, and the job's id as squeue shows it."""
    array, task, job, cluster = (
        os.environ.get(f"SLURM_{name}", "")
        for name in ("ARRAY_JOB_ID", "ARRAY_TASK_ID", "JOB_ID", "CLUSTER_NAME")
    )
    return f"{cluster} {array}_{task}" if array else f"{cluster} {job}"


def _break_dead_jobs_locks(run: RunFolder) -> None:
    """For a job to call as it starts. Other users' and clusters' jobs are not ours to judge.

    A lock's owner is dead if it has left the queue, or if it is this job before it was requeued.
    """
    try:
        name, user = run.lock_owner.read_text(), run.lock_owner.stat().st_uid
    except FileNotFoundError:
        return
    cluster, _, job = name.partition(" ")
    if user != os.getuid() or cluster != _this_job().partition(" ")[0]:
        return
    if name == _this_job() or ((jobs := _queued()) is not None and job not in jobs):
        run.lock_owner.unlink(missing_ok=True)
        for lock in (run.model / LOCK, run.path / LOCK):
            if lock.exists():
                lock.unlink()
                lock.touch()  # a new file, which nobody holds
        run.note(f"Took over from job {job}, which died.")


@contextmanager
def _without_inherited_settings() -> Iterator[None]:
    """submitit's `clean_env` would also take away `SLURM_CONF` and `SBATCH_ACCOUNT`."""
    names = [name for name in os.environ if name.startswith(_INHERITED)]
    hidden = {name: os.environ.pop(name) for name in names if name not in _LEAD_TO_THE_CLUSTER}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _ask(*command: str) -> list[str] | None:
    """The rows of the answer, or None if the command fails.

    Even with --noheader, each cluster's rows may come under a line with its name.
    """
    with _without_inherited_settings():
        answer = subprocess.run(command, capture_output=True, text=True)
    lines = map(str.strip, answer.stdout.splitlines())
    rows = [line for line in lines if line and not line.startswith("CLUSTER:")]
    return None if answer.returncode else rows


def _queued() -> dict[str, str] | None:
    """Our jobs that wait or run, each with Slurm's reason for any wait.

    submitit would ask sacct, which needs an accounting database.
    """
    lines = _ask("squeue", "--me", "--all", "--array", "--noheader", "-o", "%i %r")
    return None if lines is None else dict(line.partition(" ")[::2] for line in lines)


def minutes(limit: str) -> float:
    """A time limit, in any of Slurm's forms."""
    if limit.lower() in ("infinite", "unlimited", "-1"):
        return math.inf
    if not re.fullmatch(r"([0-9]+-)?[0-9]+(:[0-9]+){0,2}", limit):
        raise InputError(f"Expected a time limit such as 90 or 12:00:00; found {limit!r}.")
    days, _, clock = limit.rpartition("-")
    parts = list(map(int, clock.split(":")))
    units = (60, 1, 1 / 60) if days or len(parts) == 3 else (1, 1 / 60)
    within_day = sum(part * unit for part, unit in zip(parts, units, strict=False))
    return int(days or 0) * 24 * 60 + within_day or math.inf
