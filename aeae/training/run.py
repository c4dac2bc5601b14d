"""A run, from its config to its archive."""

import logging
from pathlib import Path

from allennlp.common.meta import META_NAME, Meta
from allennlp.models.archival import verify_include_in_archive
from filelock import FileLock, Timeout

from aeae.formats import InputError
from aeae.formats.output import PARTIAL, write_json
from aeae.training import run_folder
from aeae.training.archive import ARCHIVE, CONFIG, write_archive
from aeae.training.checkpointer import CHECKPOINT
from aeae.training.workers import Job

logger = logging.getLogger(__name__)


def train(job: Job, config_path: Path, recover: bool = False, force: bool = False) -> None:
    """Start or recover a run. Only one that finishes gets an archive."""
    folder, config = job.folder, job.params.duplicate().as_dict(quiet=True)
    run_folder.check_usable(folder, recover, force)
    files = run_folder.data_files(config)
    if recover:
        run_folder.check_same_run(folder, config, files)
        if (folder / ARCHIVE).is_file():
            logger.info(f"{folder} is already finished.")
            return
    job.params.pop("evaluation", None)
    extras = job.params.pop("include_in_archive", [])
    verify_include_in_archive(extras)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / run_folder.LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is training in {folder}.") from None
    with lock:
        if recover and (folder / CHECKPOINT).is_file():
            for leftover in folder.glob(f".*{PARTIAL}"):
                leftover.unlink()
        else:
            encoder = Path(config.get("dataset_reader", {}).get("encoder", config_path))
            run_folder.clear(folder, [encoder, *files["train"], *files["dev"]])
            write_json(folder / CONFIG, config)
            Meta.new().to_file(folder / META_NAME)
        job.run()
        if not job.dry_run:
            write_archive(folder, extras)
            (folder / CHECKPOINT).unlink()
