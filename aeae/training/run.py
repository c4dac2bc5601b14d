"""A run, from its config to its archive."""

import logging
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.meta import META_NAME, Meta
from allennlp.models.archival import verify_include_in_archive

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.modeling.archives import read_record, write_archive
from aeae.system.archives import (
    ARCHIVE,
    BEST,
    CHECKPOINT,
    CONFIG,
    METRICS,
)
from aeae.system.console import without_messages
from aeae.system.folders import REPLACEMENT
from aeae.system.output import PARTIAL, write_json
from aeae.training import run_folder
from aeae.training.checkpointer import check_whole
from aeae.training.config import READ_OTHERWISE_AT_FIRST, ROLES
from aeae.training.identity import check_same_run
from aeae.training.rehearsal import rehearse
from aeae.training.workers import Job

logger = logging.getLogger(__name__)


def train(job: Job, recover: bool = False, force: bool = False) -> None:
    """Start, recover or replace a run. Only one that finishes gets an archive."""
    folder = job.folder
    if job.dry_run:
        rehearse(job)
        return
    run_folder.check_usable(folder, recover, force)
    run_folder.finish_moving_in(folder)
    config = job.params.as_dict(quiet=True)
    encoder = Path(config["dataset_reader"].get("encoder", "/"))
    files = [file for role in ROLES for file in role.files(config)]
    if not (recover and run_folder.has_weights(folder)):
        run_folder.check_inputs(folder, [encoder, *files])
    replaces = force and any(map(run_folder.has_weights, (folder, folder / REPLACEMENT)))
    if replaces:
        logger.info(f"Checking the config before replacing {folder}.")
        with without_messages(logging.INFO):
            rehearse(job)
    if recover:
        begun = run_folder.latest_run(folder)
        if record := read_record(begun):  # it has none before its first step
            check_same_run(begun, config, read_json(begun / CONFIG), record)
        if begun == folder and (folder / ARCHIVE).is_file():
            logger.info(f"{folder} is already finished.")
            return
    with run_folder.place_to_train(folder, recover, replaces) as place:
        train_in_place(replace(job, folder=place), folder)


def train_in_place(job: Job, home: Path) -> None:
    """From wherever the job's folder has got to. The caller holds it, and has checked it.

    `home` is where the run will end up, and where the user's own files for the archive lie.
    """
    folder, config = job.folder, job.params.duplicate().as_dict(quiet=True)
    job.params.pop("evaluation", None)
    extras = job.params.pop("include_in_archive", [])
    verify_include_in_archive(extras)
    if (folder / ARCHIVE).is_file():
        return
    for leftover in folder.glob(f".*{PARTIAL}"):
        leftover.unlink()
    if (folder / CHECKPOINT).is_file():
        _read_as_it_began(job.params, read_record(folder))
        job.run()
    elif (folder / BEST).is_file():  # finished, and its archive was taken away
        if not (folder / METRICS).is_file():
            raise InputError(f"{folder} has lost its {CHECKPOINT}. Start again with --force.")
    else:
        run_folder.clear(folder)
        write_json(folder / CONFIG, config)
        Meta.new().to_file(folder / META_NAME)
        job.run()
    _note_how_it_read(folder)
    check_whole(folder / BEST)  # an archive's own checksum would vouch for damaged weights
    own = [path for pattern in extras for path in home.glob(pattern)]
    named = {path.relative_to(home): path for path in set(own) - run_folder.files_of_a_run(home)}
    named |= {path.relative_to(folder): path for one in extras for path in folder.glob(one)}
    write_archive(folder, named)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _read_as_it_began(params: Params, record: dict[str, Any]) -> None:
    """A run goes on with the rows that it began with."""
    for role in ROLES:
        reader = params.params[role.reader_key]
        for key, note in READ_OTHERWISE_AT_FIRST.items():
            began_with = any(account.get(note) for account in record.get(role.name, []))
            if began_with and reader.get(key) is False:
                raise InputError(
                    f"Cannot recover: the run began with {role.reader_key}.{key} true."
                )
            if not began_with:
                reader[key] = False


def _note_how_it_read(folder: Path) -> None:
    """So that the archive's config reads the data as the run did."""
    config, record = read_json(folder / CONFIG), read_record(folder)
    for role, (key, note) in product(ROLES, READ_OTHERWISE_AT_FIRST.items()):
        if any(account.get(note) is False for account in record[role.name]):
            config[role.reader_key][key] = False
            write_json(folder / CONFIG, config)
