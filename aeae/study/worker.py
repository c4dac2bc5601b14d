"""`python -m aeae.study.worker FOLDER`: the process that trains and predicts one run of a study."""

import logging
import os
import signal
import sys
import threading
from pathlib import Path

from aeae.study.holder import holding
from aeae.study.runs import RunFolder
from aeae.system.exits import without_tracebacks


def work(run: RunFolder, drop_weights: bool) -> None:
    with holding(run):
        if run.unpredicted():
            from aeae.study.steps import train_and_predict  # seconds of imports, so only now

            train_and_predict(run)
        run.tidy(drop_weights)


def _stop_with_the_parent() -> None:
    """It holds the other end of standard input, and writes nothing."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Slurm's notice of the limit is for the parent
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    logging.getLogger().addHandler(logging.NullHandler())  # AllenNLP's log belongs in out.log
    with without_tracebacks():
        work(RunFolder(Path(sys.argv[1])), drop_weights="--drop-weights" in sys.argv[2:])
