"""A run with one of AllenNLP's own trainers, whose folder is kept as safe as any other."""

import tempfile
from functools import partial

from allennlp.commands.train import train_model

from aeae.training import run_folder
from aeae.training.workers import Job


def train_with_allennlp(job: Job, recover: bool, force: bool, node_rank: int) -> None:
    """AllenNLP is never given `force`, with which it would first empty the folder."""
    folder = job.folder
    run = partial(
        train_model,
        job.params,
        recover=recover,
        node_rank=node_rank,
        include_package=list(job.include_package),
        dry_run=job.dry_run,
        file_friendly_logging=job.file_friendly_logging,
    )
    run_folder.check_usable(folder, recover, force)
    run_folder.finish_moving_in(folder)
    replaces = force and any(folder.glob("*"))
    if replaces and job.dry_run:
        with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
            run(scratch)
    elif replaces or (recover and run_folder.latest_run(folder) != folder):
        with run_folder.place_to_train(folder, recover, is_staged=True) as place:
            run(str(place))
    else:
        run(str(folder))
