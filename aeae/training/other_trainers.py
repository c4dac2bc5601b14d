"""A run with one of AllenNLP's own trainers. Its folder is kept as safe as any other, and its
archive gets the record of the items that it has seen."""

import tempfile
from pathlib import Path

from allennlp.commands.train import train_model

from aeae.data.entries import Draw
from aeae.data.mix import Mix, read_mix
from aeae.formats.seen import LEARNT, SeenCount, SeenItems, Use
from aeae.modeling.archives import add_to_archive, seen_by_archived
from aeae.modeling.encoders import SEEN_FILE, load_config, seen_by
from aeae.system.archives import ARCHIVE
from aeae.system.console import without_messages
from aeae.training import run_folder
from aeae.training.config import DEV, TRAIN, Config, Role
from aeae.training.workers import Job

_ALLENNLPS_SEED = 133


def train_with_allennlp(
    job: Job, recover: bool, force: bool, node_rank: int, allow_seen: bool
) -> None:
    """AllenNLP is never given `force`, with which it would first empty the folder."""
    folder = job.folder
    run_folder.check_usable(folder, recover, force)
    run_folder.finish_moving_in(folder)
    seen = _seen_in(job.params.as_dict(quiet=True), allow_seen or recover)

    def run(place: Path) -> None:
        model = train_model(
            job.params,
            str(place),
            recover,
            node_rank=node_rank,
            include_package=list(job.include_package),
            dry_run=job.dry_run,
            file_friendly_logging=job.file_friendly_logging,
        )
        if seen and (place / ARCHIVE).is_file():
            earlier = SeenItems() if model is None else seen_by_archived(model)
            (earlier | seen).save(place / SEEN_FILE)
            add_to_archive(place, SEEN_FILE)

    replaces = force and any(folder.glob("*"))
    if replaces and job.dry_run:
        with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
            run(Path(scratch))
    elif replaces or (recover and run_folder.latest_run(folder) != folder):
        with run_folder.place_to_train(folder, recover, is_staged=True) as place:
            run(place)
    else:
        run(folder)


def _seen_in(config: Config, allow_seen: bool) -> SeenItems | None:
    """None unless a reader of ours reads the training data."""
    if not (train := _mix(TRAIN, config)):
        return None
    earlier = seen_by(load_config(config[TRAIN.reader_key].get("encoder", "")))
    seen = earlier.adding(Use.TRAINING, train.labelled_items)
    if not (dev := _mix(DEV, config)):
        return seen
    SeenCount.of(seen.uses(dev.examples.text_hashes) & LEARNT).check("The model", "dev", allow_seen)
    return seen.adding(Use.SELECTION, dev.labelled_items)


def _mix(role: Role, config: Config) -> Mix | None:
    """As the reader will draw it."""
    reader = config.get(role.reader_key) or config.get(TRAIN.reader_key)
    if not (isinstance(reader, dict) and reader.get("type") in ("nli", "votes")):
        return None
    if reader.get("seed") is None:
        reader = reader | {"seed": config.get("pytorch_seed", _ALLENNLPS_SEED)}
    with without_messages():  # the reader says it all again
        entries = role.mix(config)
        return read_mix(entries, Draw.of(reader, f"In {role.reader_key}")) if entries else None
