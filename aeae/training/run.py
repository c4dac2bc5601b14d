"""A run, from its config to its archive."""

import json
import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from allennlp.commands.train import train_model
from allennlp.common.checks import ConfigurationError
from allennlp.common.meta import META_NAME, Meta
from allennlp.common.plugins import import_plugins
from allennlp.models.archival import verify_include_in_archive

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.modeling.archives import read_record, write_archive
from aeae.system.archives import ARCHIVE, BEST, CHECKPOINT, CONFIG, METRICS
from aeae.system.console import without_messages
from aeae.system.errors import counted
from aeae.system.extensions import include_packages
from aeae.system.folders import REPLACEMENT
from aeae.system.output import PARTIAL, write_json
from aeae.system.results import Result, data_frame
from aeae.system.warnings import gathering
from aeae.training import run_folder
from aeae.training.callbacks import dev_scores, metrics_by_round
from aeae.training.checkpointer import check_whole
from aeae.training.config import ROLES, is_ours, read_config
from aeae.training.hooks import refusing_seen_dev
from aeae.training.identity import check_same_run
from aeae.training.logs import logging_restored
from aeae.training.migration import reading_as_it_began
from aeae.training.workers import Job, random_states_restored

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class TrainedRun(Result):
    """A run's folder and its metrics. It may stand for that folder wherever a path can.

    `metrics` holds `metrics.json`, and is empty after a dry run. `dev_learnt_from` counts the dev
    items that the model has learnt from.
    """

    folder: Path
    metrics: dict[str, Any]
    dev_learnt_from: int
    warnings: list[str]

    @property
    def archive(self) -> Path:
        return self.folder / ARCHIVE

    def __fspath__(self) -> str:
        return str(self.folder)

    __str__ = __fspath__

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"folder": str(self.folder)}

    def to_frame(self) -> "DataFrame":
        """A row of metrics for each round."""
        return data_frame(metrics_by_round(self.folder) if self.metrics else [])

    def to_text(self) -> str:
        if not self.metrics:
            return "The config has no fault that shows before training."
        if "best_validation_accuracy" not in self.metrics:
            return str(self.archive)
        best, rounds = self.metrics["best_epoch"] + 1, self.metrics["epoch"] + 1
        line = f"Dev {dev_scores(self.metrics, 'best_validation')}, in round {best} of {rounds}"
        if self.dev_learnt_from:
            line += f"; it has learnt from {counted(self.dev_learnt_from, 'dev item')}"
        return f"{line}\n{self.archive}"


def train(
    config: str | os.PathLike[str],
    serialization_dir: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | str = "",
    recover: bool = False,
    force: bool = False,
    dry_run: bool = False,
    allow_seen: bool = False,
    include_package: Sequence[str] | str = (),
    file_friendly_logging: bool = False,
    node_rank: int = 0,
) -> TrainedRun:
    """Train a Jsonnet config in a folder, by default `runs/CONFIG_NAME`, as `allennlp train` does.

    `overrides` maps dotted keys to their values, as in `{"trainer.optimizer.lr": 2e-5}`. On Ctrl-C
    or SIGTERM the run saves its place and raises `aeae.system.exits.Stopped`, and `recover=True`
    goes on from there. A run in a thread gets no signals, and recovers from its last checkpoint.

    - Your logging, signal handlers, standard output and the CPU's random states are left as they
      were. To see the run's notes, and to have them in `out.log`, call
      `logging.basicConfig(level=logging.INFO)`.
    - Runs in several threads take turns. They share torch's generator with your other threads, so
      a run is repeatable only if those draw nothing from it meanwhile.
    - With glibc, the process from then on keeps the memory that it frees, for its own reuse.
    - With several devices, a script must call this under `if __name__ == "__main__":`.

    Once `aeae.predictors` is imported, AllenNLP's `train_model` trains our configs too, to the same
    weights. It keeps AllenNLP's rules for the folder, so its `force=True` empties it.
    """
    folder = Path(serialization_dir or Path("runs", Path(config).stem))
    packages = [include_package] if isinstance(include_package, str) else list(include_package)
    if not isinstance(overrides, str):
        overrides = json.dumps(dict(overrides or {}), default=_as_path)
    with gathering() as warnings, random_states_restored():
        import_plugins()
        include_packages(packages)
        params = read_config(Path(config), overrides)
        job = Job(params, folder, packages, dry_run, file_friendly_logging)
        try:
            if not is_ours(params):
                _train_with_allennlp(job, recover, force, node_rank, allow_seen)
            else:
                if allow_seen:
                    params["trainer"]["allow_seen"] = True
                train_job(job, recover, force)
        except ConfigurationError as error:
            raise InputError(str(error)) from None
    if dry_run or not (folder / METRICS).is_file():  # of several nodes, only the first writes it
        return TrainedRun(folder, {}, 0, warnings)
    learnt = read_record(folder).get("dev_learnt_from", 0)
    return TrainedRun(folder, read_json(folder / METRICS), learnt, warnings)


def _as_path(value: object) -> str:
    if not isinstance(value, os.PathLike):
        raise InputError(
            f"The overrides hold a {type(value).__name__}, which a run cannot keep in its config. "
            "Give plain values. Save data as a file, and name that."
        )
    return os.fspath(value)


def train_job(job: Job, recover: bool = False, force: bool = False) -> None:
    """Start, recover or replace a run with our trainer. Only one that finishes gets an archive."""
    folder = job.folder
    if job.dry_run:
        job.check()
        return
    run_folder.check_usable(folder, recover, force)
    config = job.params.as_dict(quiet=True)
    encoder = Path(config["dataset_reader"].get("encoder", "/"))
    files = [file for role in ROLES for file in role.files(config)]
    if not (recover and run_folder.has_weights(folder)):
        run_folder.check_inputs(folder, [encoder, *files])
    replaces = force and any(map(run_folder.has_weights, (folder, folder / REPLACEMENT)))
    if replaces:
        logger.info(f"Checking the config before replacing {folder}.")
        with without_messages():  # the run says it all again
            job.check()
    if recover:
        begun = run_folder.latest_run(folder)
        if record := read_record(begun):  # it has none before its first step
            check_same_run(begun, config, read_json(begun / CONFIG), record)
        if begun == folder and (folder / ARCHIVE).is_file():
            logger.info(f"{folder} is already finished.")
            return
    train_unchecked(job, recover, replaces)


def train_unchecked(job: Job, recover: bool, replaces: bool = False) -> None:
    """From wherever the run has got to. The caller has checked that the folder is this run's."""
    config = job.params.duplicate().as_dict(quiet=True)
    extras = config.get("include_in_archive") or []
    verify_include_in_archive(extras)
    with run_folder.place_to_train(job.folder, recover, replaces) as place:
        if (place / ARCHIVE).is_file():
            return
        for leftover in place.glob(f".*{PARTIAL}"):
            leftover.unlink()
        if (place / CHECKPOINT).is_file():
            with reading_as_it_began(job.params, place):
                replace(job, folder=place).run()
        elif (place / BEST).is_file():  # finished, and its archive was taken away
            if not (place / METRICS).is_file():
                raise InputError(f"{place} has lost its {CHECKPOINT}. Start again with --force.")
        else:
            run_folder.clear(place)
            write_json(place / CONFIG, config)
            Meta.new().to_file(place / META_NAME)
            replace(job, folder=place).run()
        check_whole(place / BEST)  # an archive's own checksum would vouch for damaged weights
        write_archive(place, _extra_files(extras, job.folder, place))
        (place / CHECKPOINT).unlink(missing_ok=True)


def _extra_files(patterns: list[str], home: Path, place: Path) -> dict[Path, Path]:
    """By their names in the archive: the user's own in `home`, and the new run's in `place`."""
    users = {path for pattern in patterns for path in home.glob(pattern)}
    named = {path.relative_to(home): path for path in users - run_folder.files_of_a_run(home)}
    runs = [path for pattern in patterns for path in place.glob(pattern)]
    return named | {path.relative_to(place): path for path in runs}


def _train_with_allennlp(
    job: Job, recover: bool, force: bool, node_rank: int, allow_seen: bool
) -> None:
    """With one of its own trainers. It is never given `force`, with which it empties a folder."""
    folder = job.folder
    run_folder.check_usable(folder, recover, force)

    def run(place: Path) -> None:
        try:
            with logging_restored(), refusing_seen_dev(not (allow_seen or recover)):
                train_model(
                    job.params,
                    str(place),
                    recover,
                    node_rank=node_rank,
                    include_package=list(job.include_package),
                    dry_run=job.dry_run,
                    file_friendly_logging=job.file_friendly_logging,
                )
        except InputError:
            if not run_folder.has_weights(place):
                run_folder.clear(place)  # or AllenNLP would refuse the folder next time
            raise

    replaces = force and any(folder.glob("*"))
    if replaces and job.dry_run:
        with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
            run(Path(scratch))
    elif replaces or (recover and run_folder.latest_run(folder) != folder):
        with run_folder.place_to_train(folder, recover, is_staged=True) as place:
            run(place)
    else:
        run(folder)
