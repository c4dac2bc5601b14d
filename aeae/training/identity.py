"""What makes a run the same run: its settings, and the contents of its data.

It guards `--recover`, and its hash names a study's run folders, so it must never change.
"""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from allennlp.common import Params

from aeae.corpora import locate
from aeae.data.entries import Draw, MixEntry
from aeae.formats import InputError
from aeae.formats.files import checksum, split_model
from aeae.modeling import encoders
from aeae.training.config import ROLES, Config, names_an_encoder
from aeae.training.migration import as_first_stored, entry_as_first_stored

FREE_TO_CHANGE = (
    "trainer.cuda_device",
    "trainer.allow_seen",
    "trainer.capture",
    "trainer.read_every",
    "trainer.checkpointer.",
    "distributed.primary_",
)

Contents = Callable[[MixEntry, str], dict[str, Any]]
"""What stands for the files of an entry, given the split that a bare corpus name means."""


def _identity(config: Config, contents: Contents) -> dict[str, Any]:
    """The settings that count, by their dotted keys. No place of a data file is among them."""
    mixes = {
        role.data_key: [
            _settings(entry, role.draw(config)) | contents(entry, role.split(config))
            for entry in mix
        ]
        for role in ROLES
        if (mix := role.mix(config))
    }
    reader_keys = {role.reader_key for role in ROLES} & config.keys()
    readers = {key: as_first_stored(config[key] or {}) for key in reader_keys}
    flat = Params(config | mixes | readers).as_flat_dict()
    if "distributed.cuda_devices" in flat:
        flat["distributed.cuda_devices"] = f"{len(flat['distributed.cuda_devices'])} devices"
    return {key: value for key, value in flat.items() if not key.startswith(FREE_TO_CHANGE)}


def _settings(entry: MixEntry, draw: Draw) -> dict[str, Any]:
    """Targets that are the reader's anyway do not count."""
    settings = entry_as_first_stored(entry.as_config())
    if entry.targets == draw.targets:
        del settings["targets"]
    return settings


class Fingerprints:
    """Hashes of runs' identities. Each file is read once, and an encoder counts by its contents."""

    def __init__(self) -> None:
        self._checksum, self._encoder = cache(checksum), cache(encoders.contents)

    def of(self, name: str, config: Config) -> str:
        identity = {
            key: self._encoder(value) if names_an_encoder(key) else value
            for key, value in _identity(config, self._checksums).items()
        }
        text = json.dumps([name, identity], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def _checksums(self, entry: MixEntry, split: str) -> dict[str, Any]:
        return {
            "corpus": self._checksum(locate(entry.corpus, split)),
            "without": [self._checksum(locate(other)) for other in entry.without],
        } | self._teacher(entry)

    def _teacher(self, entry: MixEntry) -> dict[str, Any]:
        """A scoreboard's file may hold several models, so the one that is named counts too."""
        if entry.teacher is None:
            return {}
        file, model = split_model(entry.teacher)
        return {"teacher": [self._checksum(file), model]}


def check_same_run(
    folder: Path, config: Config, began_with: Config, record: dict[str, Any]
) -> None:
    """Refuse to go on with other settings or other data. `record` is the run's `run.json`."""

    def blank(entry: MixEntry, split: str) -> dict[str, Any]:
        """The files are compared below."""
        teacher = {"teacher": split_model(entry.teacher)[1] or "..."} if entry.teacher else {}
        return {"corpus": "...", "without": []} | teacher

    now, then = _identity(config, blank), _identity(began_with, blank)
    changes = [
        f"{key} was {then.get(key)} and is {now.get(key)}"
        for key in sorted(now.keys() | then.keys())
        if now.get(key) != then.get(key)
    ]
    if changes:
        raise InputError(f"Cannot recover {folder}: the config has changed. {'; '.join(changes)}.")
    for role in ROLES:
        for entry, source in zip(role.mix(config), record[role.name], strict=True):
            if change := _change_in_data(entry, role.split(config), source):
                raise InputError(f"Cannot recover {folder}: the data has changed. {change}.")


def _change_in_data(entry: MixEntry, split: str, source: dict[str, Any]) -> str | None:
    """`source` is what `run.json` says of the entry."""
    path, name = locate(entry.corpus, split), source["name"]
    if checksum(path) != source["sha256"]:
        return f"The checksum of {path} is not that of the {name} which the run began with"
    if entry.teacher_file and checksum(entry.teacher_file) != source["teacher"]["sha256"]:
        return f"{entry.teacher} is not the teacher that the run began with"
    if entry.checksums_of_without() != source.get("without", []):
        return f"What `without` leaves out of {name} is not what it was when the run began"
    return None
