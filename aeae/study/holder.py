"""Who holds a run's lock. A file server may keep the lock of a node that has died."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from aeae.study.runs import RunFolder
from aeae.study.slurm_queue import queued
from aeae.system.locks import LOCK, way_out

JOB = "AEAE_SLURM_JOB"
"""The variable that tells a worker which job started it."""

_HOLDER = ".holder"


def this_job() -> str:
    """The cluster's name, and the job's id as squeue shows it."""
    array, task, job, cluster = (
        os.environ.get(f"SLURM_{name}", "")
        for name in ("ARRAY_JOB_ID", "ARRAY_TASK_ID", "JOB_ID", "CLUSTER_NAME")
    )
    return f"{cluster} {array}_{task}" if array else f"{cluster} {job}"


@contextmanager
def holding(run: RunFolder) -> Iterator[None]:
    """Wait for the run's lock: an earlier launch's worker may still be saving its place."""
    try:
        held = run.lock.acquire(timeout=0)
    except Timeout:
        run.note(f"Waiting for another process that works on this run. {way_out(run.path)}")
        held = run.lock.acquire()
    with held:
        holder = run.path / _HOLDER
        holder.unlink(missing_ok=True)
        if JOB in os.environ:
            holder.write_text(os.environ[JOB])
        try:
            yield
        finally:
            holder.unlink(missing_ok=True)


def break_dead_jobs_locks(run: RunFolder) -> None:
    """For a job to call as it starts. The holder is dead if it has left the queue, or if it is
    this job before it was requeued. Other users' and clusters' jobs are not ours to judge."""
    holder = run.path / _HOLDER
    try:
        name, owner = holder.read_text(), holder.stat().st_uid
    except FileNotFoundError:
        return
    cluster, _, job = name.partition(" ")
    if owner != os.getuid() or cluster != this_job().partition(" ")[0]:
        return
    if name == this_job() or ((jobs := queued()) is not None and job not in jobs):
        holder.unlink(missing_ok=True)
        for lock in (run.model / LOCK, run.path / LOCK):
            if lock.exists():
                lock.unlink()
                lock.touch()  # a new file, which nobody holds
        run.note(f"Took over from job {job}, which died.")
