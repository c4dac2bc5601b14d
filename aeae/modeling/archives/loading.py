"""Loading an unpacked archive, strictly."""

import aeae.compat  # noqa: F401  # isort: skip
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.params import parse_overrides, with_overrides
from allennlp.models import BasicClassifier
from allennlp.models.archival import Archive, load_archive

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.modeling.archives.names import (
    CONFIG,
)
from aeae.modeling.archives.unpacking import read_record
from aeae.modeling.encoders import ENCODER_FOLDER
from aeae.modeling.readers import VotesReader


def load_unpacked(
    folder: Path, cuda_device: int = -1, overrides: str = "", weights_file: str | None = None
) -> Archive:
    try:
        changes = _offline_overrides(folder) | parse_overrides(overrides)
        with_overrides(read_json(folder / CONFIG), changes)
    except (RuntimeError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot apply the overrides {overrides}: {str(error).splitlines()[0]}. "
            "Here -o means --overrides; an output is named with --output-file."
        ) from None
    return load_archive(folder, cuda_device, changes, weights_file)


def add_tokens_to_vocabulary(archive: Archive) -> None:
    """AllenNLP's own classifier spells out each token in its predictions."""
    reader = archive.validation_dataset_reader
    if isinstance(reader, VotesReader) and isinstance(archive.model, BasicClassifier):
        namespace = archive.config["model"].get("namespace", "tokens")
        archive.model.vocab.add_transformer_vocab(reader.tokenizer.tokenizer, namespace)


def _offline_overrides(folder: Path) -> dict[str, Any]:
    """Point AllenNLP's own embedder at the archive's files. Our parts find them by themselves."""
    changes: dict[str, Any] = {}
    for key, value in Params(read_json(folder / CONFIG)).as_flat_dict().items():
        if key.endswith("trust_remote_code"):
            changes[key] = False
        if value == "pretrained_transformer" and key.startswith("model.") and read_record(folder):
            embedder = key.removesuffix(".type")
            changes[f"{embedder}.model_name"] = str(folder / ENCODER_FOLDER)
            changes[f"{embedder}.load_weights"] = False
    return changes
