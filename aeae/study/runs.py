"""One run of a study, as its folder holds it. This is all that a worker needs to know.

Slurm's jobs pickle `RunFolder`, so its module, its name and its field must stay.
"""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from aeae.formats.files import checksum, read_json
from aeae.formats.predictions import meta_path
from aeae.system.archives import ARCHIVE, BEST, CHECKPOINT
from aeae.system.folders import LOCK, stale_lock_advice
from aeae.system.output import write_json

SLURM_JOB = "AEAE_SLURM_JOB"
"""The variable that tells a worker which job started it."""

_ENDED = "Ended: "
_TASK = "task.json"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.json"

    @property
    def model(self) -> Path:
        """A folder like the one that `allennlp train` writes."""
        return self.path / "model"

    @property
    def is_trained(self) -> bool:
        return (self.model / ARCHIVE).is_file()

    @property
    def log(self) -> Path:
        return self.path / "log.txt"

    @property
    def lock(self) -> FileLock:
        """Held by the run's worker."""
        return FileLock(self.path / LOCK)

    @property
    def lock_owner(self) -> Path:
        """Names the Slurm job whose worker has the lock, which a file server may keep after it."""
        return self.path / ".holder"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for the lock: an earlier launch's worker may still be saving its place."""
        try:
            held = self.lock.acquire(timeout=0)
        except Timeout:
            advice = stale_lock_advice(self.path)
            self.note(f"Waiting for another process that works on this run. {advice}")
            held = self.lock.acquire()
        with held:
            self.lock_owner.unlink(missing_ok=True)
            if SLURM_JOB in os.environ:
                self.lock_owner.write_text(os.environ[SLURM_JOB])
            try:
                yield
            finally:
                self.lock_owner.unlink(missing_ok=True)

    def predictions(self, set_file: str) -> Path:
        return self.path / "predictions" / set_file

    def has_predicted(self, set_file: str) -> bool:
        """Not if the file has changed since it was written."""
        file = self.predictions(set_file)
        if not (file.is_file() and meta_path(file).is_file()):
            return False
        meta = read_json(meta_path(file))
        return "sha256" not in meta or meta["sha256"] == checksum(file)

    def assign(
        self, condition: str, config: dict[str, Any], sets: list[Path], packages: list[str]
    ) -> None:
        write_json(self.config, config)
        task = {"condition": condition, "sets": list(map(str, sets)), "packages": packages}
        write_json(self.path / _TASK, task)
        self.note("Waiting to start.")

    @property
    def condition(self) -> str:
        """The name that the folder was made under, and that its fingerprint covers."""
        return read_json(self.path / _TASK)["condition"]

    @property
    def packages(self) -> list[str]:
        """The user's own modules, for the worker to import."""
        return read_json(self.path / _TASK).get("packages", [])

    def unpredicted(self) -> list[Path]:
        """The files of the assigned sets that still lack predictions."""
        sets = map(Path, read_json(self.path / _TASK)["sets"])
        return [file for file in sets if not self.has_predicted(file.name)]

    @contextmanager
    def new_weights(self) -> Iterator[bool]:
        """Whether they are needed. Once they are there, the predictions of earlier ones go."""
        needed, mark = not self.is_trained, self.path / ".training"
        if needed:
            mark.touch()
        yield needed
        if mark.exists():
            if (self.path / "predictions").exists():
                shutil.rmtree(self.path / "predictions")
            mark.unlink()

    def tidy(self, drop_weights: bool) -> None:
        """Of a finished run. Its archive holds the best weights too."""
        if drop_weights or self.is_trained:
            for name in [BEST, CHECKPOINT] + [ARCHIVE] * drop_weights:
                (self.model / name).unlink(missing_ok=True)

    def start_worker(
        self, drop_weights: bool, variables: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "aeae.study.worker", str(self.path)]
        if drop_weights:
            command.append("--drop-weights")
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,  # it stops when this closes
                stdout=log,
                stderr=log,
                env=os.environ | variables | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
            )

    def note(self, line: str) -> None:
        with self.log.open("a", encoding="utf-8", errors="replace") as log:
            print(line, file=log)

    def note_end(self, status: int) -> None:
        if status < 0:
            self.note(f"{_ENDED}{signal.strsignal(-status)}")
        else:
            self.note(f"{_ENDED}{self.failure() if status else 'done'}")

    def has_ended(self) -> bool:
        return self._last_line().startswith(_ENDED)

    def failure(self) -> str:
        """Why the run failed, as the last line of its log has it."""
        return self._last_line().removeprefix(_ENDED).removeprefix("Error: ")

    def _last_line(self) -> str:
        return self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
