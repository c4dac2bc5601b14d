"""Asking Slurm, whatever the user's shell has told it."""

import math
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from aeae.formats import InputError

# A shell inside a job describes that job, and srun would take it to describe ours. The others
# would hide our jobs from us, or overrule the partition and the time that we ask for.
_INHERITED = (
    "SLURM_", "SLURMD_", "SRUN_", "SQUEUE_", "SINFO_", "SBATCH_PARTITION", "SBATCH_TIMELIMIT",
)  # fmt: skip
_LEAD_TO_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


@contextmanager
def without_inherited_settings() -> Iterator[None]:
    """submitit's `clean_env` would also take away `SLURM_CONF` and `SBATCH_ACCOUNT`."""
    names = [name for name in os.environ if name.startswith(_INHERITED)]
    hidden = {name: os.environ.pop(name) for name in names if name not in _LEAD_TO_THE_CLUSTER}
    try:
        yield
    finally:
        os.environ.update(hidden)


def ask(*command: str) -> list[str] | None:
    """The lines of the answer, or None if the command fails."""
    with without_inherited_settings():
        answer = subprocess.run(command, capture_output=True, text=True)
    return None if answer.returncode else [line.strip() for line in answer.stdout.splitlines()]


def queued() -> dict[str, str] | None:
    """Our jobs that wait or run, each with Slurm's reason for any wait.

    submitit would ask sacct, which needs an accounting database.
    """
    lines = ask("squeue", "--me", "--all", "--array", "--noheader", "-o", "%i %r")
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
