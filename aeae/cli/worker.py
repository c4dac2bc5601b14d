"""`python -m aeae.cli.worker FOLDER`: what `aeae run` starts for each run. Not for users."""

import logging
import signal
import sys
from pathlib import Path

from aeae.cli.exits import without_tracebacks
from aeae.console import show_messages
from aeae.study.runs import RunFolder

logger = logging.getLogger("aeae.worker")


def work(run: RunFolder, drop_weights: bool) -> None:
    # The worker of a launch that was killed may still be here. Wait, and do what it leaves.
    with run.lock:
        if run.unpredicted():
            _train(run)
            _predict(run)
        if drop_weights:
            run.drop_weights()


def _train(run: RunFolder) -> None:
    from aeae.cli.allennlp.main import main as allennlp
    from aeae.training.archive import ARCHIVE

    if not (run.model / ARCHIVE).is_file():
        run.forget_predictions()  # all of a run's predictions come from the same weights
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


if __name__ == "__main__":
    signal.signal(
        signal.SIGUSR2, signal.SIG_IGN
    )  # Slurm's notice of the time limit is our parent's
    show_messages()
    with without_tracebacks():
        work(RunFolder(Path(sys.argv[1])), "--drop-weights" in sys.argv[2:])
