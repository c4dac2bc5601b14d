"""What a study's unfinished runs would cost in time and memory."""

import logging
from collections.abc import Sequence
from itertools import groupby

import aeae.training  # noqa: F401  # it makes allennlp importable
from aeae.analysis.tables import Row, Table
from aeae.study.disk import gigabytes
from aeae.study.planned import Run
from aeae.system.console import without_messages
from aeae.training.pace import Pace, pace

# isort: split
from allennlp.common.util import peak_cpu_memory

logger = logging.getLogger(__name__)


def seconds(run: Run, speed: Pace) -> float:
    """If it does not stop early."""
    size, rounds = run.size, run.config["trainer"]["num_epochs"]
    dev = size.selects * size.dev
    encoded = size.rows + dev if speed.encodes_once else rounds * dev
    training = size.updates * speed.update + rounds * speed.checkpoint + encoded * speed.dev_item
    sets = [one for one in run.sets if not run.folder.has_predicted(one.file_name)]
    predicting = sum(len(one.examples) for one in sets) * speed.predicted_item
    return predicting if run.folder.is_trained else training + predicting


def estimate(runs: Sequence[Run]) -> str:
    """A table and a few sentences, from a few timed updates of each condition."""
    rows, speeds, total = [], [], 0.0
    for title, seeds in groupby(runs, lambda run: run.condition.title):
        run, *others = seeds
        logger.info(f"Timing {title}.")
        predicted = [texts for one in run.sets for texts in one.examples.texts]
        with without_messages():
            speeds.append(speed := pace(run.config, run.sample, run.dev.examples.texts, predicted))
        own = [seconds(one, speed) for one in (run, *others)]
        total += sum(own)
        cells = [speed.precision, f"{speed.update:.3f}", _hours(max(own))]
        cells += [str(len(own)), _hours(sum(own))]
        rows.append(Row(title, cells))
    columns = ["Precision", "Seconds an update", "Hours a run", "Runs left", "Hours"]
    devices = " and ".join(dict.fromkeys(one.device for one in speeds))
    table = Table("cost", f"Estimated time on {devices}", columns, rows)
    memory = f"{gigabytes(peak_cpu_memory()[0])} of memory"
    if on_gpu := max(one.gpu_memory for one in speeds):
        memory += f" and {gigabytes(on_gpu)} on its GPU"
    return (
        f"{table.to_text()}\n\n"
        f"That is about {_hours(total)} hours, one run after another, if none stops early.\n"
        f"A run takes about {memory}, and more for a batch of long items."
    )


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}" if hours >= 0.01 else "<0.01"
