"""`python -m aeae.study.worker FOLDER`: the process that trains and predicts one run of a study.

torch takes seconds to import, so that waits until the run is locked and there is work to do.
"""

import logging
import os
import signal
import sys
import threading
from pathlib import Path

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.study.runs import RunFolder
from aeae.system.console import show_messages
from aeae.system.exits import without_tracebacks
from aeae.system.extensions import include_packages


def work(run: RunFolder, drop_weights: bool) -> None:
    with run.locked():
        if run.unpredicted():
            _import_parts(run)
            with run.new_weights() as needed:
                if needed:
                    _train(run)
            _predict(run)
        run.tidy(drop_weights)


def _import_parts(run: RunFolder) -> None:
    import aeae.predictors  # noqa: F401, I001  # it makes allennlp importable
    from allennlp.common.plugins import import_plugins

    show_messages()
    import_plugins()
    include_packages(run.packages)


def _train(run: RunFolder) -> None:
    from aeae.training.config import read_config
    from aeae.training.identity import Fingerprints
    from aeae.training.run import train_unchecked
    from aeae.training.workers import Job

    if not run.path.name.endswith(Fingerprints().of(run.condition, read_json(run.config))):
        raise InputError("The data or the encoder has changed since the launch. Launch again.")
    params = read_config(run.config)
    params["trainer"]["allow_seen"] = True  # the study has left out any overlap, or keeps it
    train_unchecked(Job(params, run.model), recover=True)


def _predict(run: RunFolder) -> None:
    from aeae.modeling.devices import reuse_freed_memory
    from aeae.predictors import load_predictor

    reuse_freed_memory()
    predictor = load_predictor(run.model)
    for file in run.unpredicted():
        predictor.predict_all(file, run.predictions(file.name))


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
