"""Runs on this machine, one for each GPU at a time."""

import logging
import os
import subprocess
import time
from collections.abc import Iterator, Sequence

import torch

from aeae.study.runs import RunFolder
from aeae.system.exits import Stopped, on_request_to_stop

logger = logging.getLogger(__name__)


def slots(jobs: int | None, gpus: int) -> list[dict[str, str]]:
    """The environment of each run that may go side by side: its GPU, and its share of the cores."""
    jobs = jobs or max(gpus, 1)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:gpus] if visible else list(map(str, range(gpus)))
    threads = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // jobs))}
    return [
        threads | ({"CUDA_VISIBLE_DEVICES": names[slot % gpus]} if gpus else {})
        for slot in range(jobs)
    ]


class Local:
    def __init__(self, jobs: int | None) -> None:
        self._slots = slots(jobs, torch.cuda.device_count())
        self.jobs = len(self._slots)

    def work(self, runs: Sequence[RunFolder], drop_weights: bool) -> Iterator[RunFolder]:
        """Yields each run as it ends, well or not."""
        waiting, free = list(runs), list(self._slots)
        busy: dict[subprocess.Popen[bytes], tuple[RunFolder, dict[str, str]]] = {}

        def stop() -> None:
            raise Stopped

        try:
            with on_request_to_stop(stop):
                while waiting or busy:
                    while waiting and free:
                        run, slot = waiting.pop(0), free.pop(0)
                        logger.info(f"Started {run.log}")
                        busy[run.start_worker(drop_weights, slot)] = run, slot
                    time.sleep(0.2)
                    for worker in [worker for worker in busy if worker.poll() is not None]:
                        run, slot = busy.pop(worker)
                        free.append(slot)
                        worker.communicate()
                        run.note_end(worker.returncode)
                        yield run
        finally:
            for worker in busy:
                worker.terminate()  # it saves its place
            for worker in busy:
                worker.communicate()
