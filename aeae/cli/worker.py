"""`python -m aeae.cli.worker FOLDER`: what `aeae run` starts for each run. Not for users."""

import logging
import os
import signal
import sys
import threading
from pathlib import Path

from aeae.cli.exits import without_tracebacks
from aeae.console import show_messages
from aeae.formats import InputError
from aeae.formats.containers import read_json
from aeae.formats.output import write_json
from aeae.study.runs import RunFolder

logger = logging.getLogger("aeae.worker")


def work(run: RunFolder, drop_weights: bool) -> None:
    with run.lock:  # an earlier launch's worker may still be saving its place
        if run.unpredicted():
            with run.new_weights() as needed:
                if needed:
                    _train(run)
            _predict(run)
        if drop_weights:
            run.drop_weights()


def _train(run: RunFolder) -> None:
    from aeae.cli.allennlp.main import main as allennlp
    from aeae.training.archive import CONFIG
    from aeae.training.identity import Fingerprints

    config = read_json(run.config)
    if not run.path.name.endswith(Fingerprints().of(run.condition, config)):
        raise InputError("The data or the encoder has changed since the launch. Launch again.")
    if (run.model / CONFIG).is_file():  # it is the same run, though its encoder may have moved
        write_json(run.model / CONFIG, config)
    sys.argv = ["allennlp", "train", str(run.config), "-s", str(run.model), "--recover"]
    logger.info(" ".join(sys.argv))
    allennlp()


def _predict(run: RunFolder) -> None:
    from aeae.predictors import load_predictor
    from aeae.predictors.files import predict_to_file, read_inputs

    predictor = load_predictor(run.model)
    for file in run.unpredicted():
        output = run.predictions(file.name)
        predict_to_file(predictor, read_inputs([str(file)], output), output)


def _stop_with_the_parent() -> None:
    """It holds the other end of standard input, and writes nothing."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Slurm's notice of the limit is for the parent
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    show_messages()
    with without_tracebacks():
        work(RunFolder(Path(sys.argv[1])), "--drop-weights" in sys.argv[2:])
