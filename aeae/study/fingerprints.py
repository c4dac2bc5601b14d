"""A run's identity. It names the run's folder, so what goes into it must never change."""

import copy
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from allennlp.common import Params

from aeae.corpora import locate
from aeae.encoders import hub_revision, load_config
from aeae.formats.text import checksum
from aeae.training.run_folder import FREE_TO_CHANGE


class Fingerprints:
    """Reads each file once. A file counts by its contents, and not by its place."""

    def __init__(self) -> None:
        self._checksum, self._identify = cache(checksum), cache(_encoder_identity)

    def of(self, condition: str, config: dict[str, Any]) -> str:
        config = copy.deepcopy(config)
        for key, reader in [
            ("train_data_path", config["dataset_reader"]),
            ("validation_data_path", config["validation_dataset_reader"]),
        ]:
            for entry in config[key] or []:
                file = locate(entry["corpus"], reader.get("split", "train"))
                entry["corpus"] = self._checksum(file)
                entry["without"] = [self._checksum(locate(one)) for one in entry.get("without", [])]
        flat = {
            key: self._identify(value) if key.endswith((".encoder", ".model_name")) else value
            for key, value in Params(config).as_flat_dict().items()
            if not key.startswith(FREE_TO_CHANGE)
        }
        text = json.dumps([condition, flat], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def _encoder_identity(encoder: str) -> list[Any]:
    """A hub model's name and commit, or a folder's files."""
    load_config(encoder)
    if revision := hub_revision(encoder):
        return [encoder, revision]
    files = sorted(Path(encoder).iterdir())
    return [[file.name, checksum(file)] for file in files if file.is_file()]
