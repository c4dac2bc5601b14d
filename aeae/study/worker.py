"""`python -m aeae.study.worker FOLDER`: the process that trains and predicts one run of a study."""

import logging
import os
import signal
import sys
import threading
from pathlib import Path

from aeae.console import show_messages
from aeae.exits import without_tracebacks
from aeae.formats import InputError
from aeae.formats.containers import read_json
from aeae.inference.files import predict_to_file, read_inputs
from aeae.study.runs import RunFolder


def work(run: RunFolder, drop_weights: bool) -> None:
    with run.lock:  # an earlier launch's worker may still be saving its place
        if run.unpredicted():
            _train_and_predict(run)
        if drop_weights:
            run.drop_weights()


def _train_and_predict(run: RunFolder) -> None:
    # torch takes seconds to import, and this process must answer to signals from its start.
    from aeae.predictors import load_predictor  # isort: skip
    from allennlp.common.checks import ConfigurationError
    from allennlp.common.plugins import import_plugins

    from aeae.devices import reuse_freed_memory

    show_messages()
    import_plugins()
    with without_tracebacks(ConfigurationError), run.new_weights() as needed:
        if needed:
            _train(run)
    reuse_freed_memory()
    predictor = load_predictor(run.model)
    for file in run.unpredicted():
        output = run.predictions(file.name)
        predict_to_file(predictor.predict_examples, read_inputs([str(file)], output), output)


def _train(run: RunFolder) -> None:
    from aeae.training.config import read_config
    from aeae.training.identity import Fingerprints
    from aeae.training.run import train
    from aeae.training.workers import Job

    if not run.path.name.endswith(Fingerprints().of(run.condition, read_json(run.config))):
        raise InputError("The data or the encoder has changed since the launch. Launch again.")
    train(Job(read_config(run.config), run.model), recover=True, known_to_match=True)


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
