"""A run, from its config to its archive."""

import logging
import tempfile
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from allennlp.common.meta import META_NAME, Meta
from allennlp.models.archival import verify_include_in_archive
from filelock import FileLock, Timeout

from aeae.formats import InputError
from aeae.formats.output import PARTIAL, write_json
from aeae.training import run_folder
from aeae.training.archive import ARCHIVE, CONFIG, write_archive
from aeae.training.checkpointer import CHECKPOINT
from aeae.training.trainer import BEST
from aeae.training.workers import Job

logger = logging.getLogger(__name__)


def train(job: Job, recover: bool = False, force: bool = False) -> None:
    """Start or recover a run. Only one that finishes gets an archive."""
    folder, config = job.folder, job.params.duplicate().as_dict(quiet=True)
    job.params.pop("evaluation", None)
    extras = job.params.pop("include_in_archive", [])
    verify_include_in_archive(extras)
    if job.dry_run:
        with tempfile.TemporaryDirectory() as scratch:
            replace(job, folder=Path(scratch)).run()
        return
    run_folder.check_usable(folder, recover, force)
    files = run_folder.data_files(config)
    if recover:
        run_folder.check_same_run(folder, config, files)
        if (folder / ARCHIVE).is_file():
            logger.info(f"{folder} is already finished.")
            return
    with _locked(folder):
        for leftover in folder.glob(f".*{PARTIAL}"):
            leftover.unlink()
        if recover and (folder / CHECKPOINT).is_file():
            job.run()
        elif recover and (folder / BEST).is_file():  # finished, and its archive was taken away
            if not (folder / "metrics.json").is_file():
                raise InputError(f"{folder} has lost its {CHECKPOINT}. Start again with --force.")
        else:
            encoder = Path(config["dataset_reader"].get("encoder", "/"))
            run_folder.clear(folder, [encoder, *files["train"], *files["dev"]], force)
            write_json(folder / CONFIG, config)
            Meta.new().to_file(folder / META_NAME)
            job.run()
        write_archive(folder, extras)
        (folder / CHECKPOINT).unlink(missing_ok=True)


def _locked(folder: Path) -> AbstractContextManager[object]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / run_folder.LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is training in {folder}.") from None
