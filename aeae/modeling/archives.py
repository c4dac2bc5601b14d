"""Loading a trained model's archive strictly, and writing one.

Importing this has AllenNLP's own functions check each archive and each file of weights, so that
`Predictor.from_path`, `load_archive`, `Model.load` and `allennlp diff` refuse what we refuse. A
model that they load keeps its archive's record of the items that it has seen.
"""

import pickle
import shutil
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import torch
from allennlp.commands import diff
from allennlp.common import FromParams, Params
from allennlp.common.params import parse_overrides, with_overrides
from allennlp.models import BasicClassifier, Model, archival
from allennlp.models.archival import Archive, load_archive

from aeae.corpora.addresses import fetched
from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.formats.seen import SeenItems
from aeae.modeling.encoders import ENCODER_FOLDER, SEEN_FILE
from aeae.modeling.readers import VotesReader
from aeae.system.archives import (
    ARCHIVE,
    BEST,
    CONFIG,
    METRICS,
    RECORD,
    RECORD_FORMAT,
    WEIGHTS,
    extract,
    is_damaged,
)
from aeae.system.errors import listed
from aeae.system.output import replacing

_load_model, _read_state_dict = Model.load, diff.read_state_dict


def is_archive(model: str | Path) -> bool:
    """Or a run's folder; and not a Hugging Face name or folder."""
    path = Path(model)
    is_run = (path / ARCHIVE).is_file() or (path / RECORD).is_file()
    return is_run or path.is_file() or path.name.endswith(".tar.gz")


def archive_path(source: str | Path) -> Path:
    """An archive, given its path, its address or its run's folder."""
    path = Path(fetched(str(source)))
    if path.is_dir() and (path / ARCHIVE).is_file():
        return path / ARCHIVE
    run = path if path.is_dir() else path.parent
    if not path.is_file() and (run / RECORD).is_file():
        raise InputError(f"{run} is an unfinished run. Finish it with `allennlp train --recover`.")
    if not path.is_file():
        raise InputError(f"{source}: no such archive.")
    return path


def load_checked(
    source: str | Path, cuda_device: int, overrides: str = "", weights_file: str | None = None
) -> tuple[Archive, dict[str, Any]]:
    """The archive, and its run's record. It needs nothing from the hub."""
    path = archive_path(source)
    with extracted_archive(path) as scratch:
        folder = Path(scratch)
        if missing := [name for name in (CONFIG, WEIGHTS) if not (folder / name).is_file()]:
            raise InputError(f"{path} is not a model archive: it has no {listed(missing)}.")
        config, record = read_json(folder / CONFIG), read_record(folder)
        if record.get("format", 0) > RECORD_FORMAT:
            raise InputError(f"{path} was written by a newer aeae. Upgrade to load it.")
        _check_types(config, path)
        try:
            changes = _offline_overrides(config, folder, bool(record)) | parse_overrides(overrides)
            with_overrides(config, changes)
        except (RuntimeError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot apply the overrides {overrides}: {str(error).splitlines()[0]}. "
                "Here -o means --overrides; an output is named with --output-file."
            ) from None
        # AllenNLP would start Jsonnet even for an empty dictionary, which is slow.
        return load_archive(folder, cuda_device, changes or "", weights_file), record


def _check_types(config: Any, path: Path) -> None:
    """AllenNLP calls whatever a dotted `type` names, so an archive may name only its parts."""
    if isinstance(config, dict):
        name = config.get("type")
        if isinstance(name, str) and "." in name:
            module, _, attribute = name.rpartition(".")
            part = getattr(sys.modules.get(module), attribute, None)
            if not (isinstance(part, type) and issubclass(part, FromParams)):
                raise InputError(
                    f"{path} asks for {name}, which is no AllenNLP part that is loaded. "
                    "If it is one of yours, add --include-package."
                )
        config = list(config.values())
    for part in config if isinstance(config, list) else ():
        _check_types(part, path)


def read_record(folder: Path) -> dict[str, Any]:
    """Empty for an archive that is not ours."""
    return read_json(folder / RECORD) if (folder / RECORD).is_file() else {}


def add_tokens_to_vocabulary(archive: Archive) -> None:
    """AllenNLP's own classifier spells out each token in its predictions."""
    reader = archive.validation_dataset_reader
    if isinstance(reader, VotesReader) and isinstance(archive.model, BasicClassifier):
        namespace = archive.config["model"].get("namespace", "tokens")
        archive.model.vocab.add_transformer_vocab(reader.tokenizer.tokenizer, namespace)


def _offline_overrides(config: dict[str, Any], folder: Path, is_ours: bool) -> dict[str, Any]:
    """Point AllenNLP's own embedder at the archive's files. Our parts find them by themselves."""
    changes: dict[str, Any] = {}
    for key, value in Params(config).as_flat_dict().items():
        if key.endswith("trust_remote_code"):
            changes[key] = False
        if value == "pretrained_transformer" and key.startswith("model.") and is_ours:
            embedder = key.removesuffix(".type")
            changes[f"{embedder}.model_name"] = str(folder / ENCODER_FOLDER)
            changes[f"{embedder}.load_weights"] = False
    return changes


@contextmanager
def extracted_archive(path: str | Path, cleanup: bool = True) -> Iterator[str]:
    """A temporary folder with its contents. Without `cleanup`, the caller removes that."""
    with ExitStack() as stack:
        folder = tempfile.mkdtemp(prefix="aeae-")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            extract(Path(path), Path(folder))
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise InputError(
                f"{path} is not a sound model archive: {error}. Copy or download it again."
            ) from None
        if not cleanup:
            stack.pop_all()
        yield folder


def _names_in(weights: Path) -> set[str]:
    """Those of its tensors, once the file is known to be sound."""
    try:
        if is_damaged(weights):
            name = "The file of weights in the archive" if weights.name == WEIGHTS else weights
            raise InputError(
                f"{name} is damaged: it does not match its own checksums. Use another copy."
            )
        return set(torch.load(weights, "meta", weights_only=True).keys())
    except pickle.UnpicklingError:
        raise InputError("The weights are not plain tensors. Pickled code is never run.") from None
    except (RuntimeError, EOFError, OSError, AttributeError) as error:
        raise InputError(f"The weights cannot be read: {error}") from None


def _load_strictly(
    config: Params,
    serialization_dir: str | Path,
    weights_file: str | Path | None = None,
    cuda_device: int = -1,
) -> Model:
    stored = _names_in(Path(weights_file or Path(serialization_dir, BEST)))
    try:
        model = _load_model(config, serialization_dir, weights_file, cuda_device)
    except RuntimeError as error:
        if "state" not in str(error):
            raise
        raise InputError(f"The weights do not fit the archive's model. {error}") from None
    # AllenNLP overlooks missing weights in any model that holds its transformer embedder.
    if missing := sorted(model.state_dict().keys() - stored):
        raise InputError(f"The archive lacks some of its model's weights: {listed(missing, 3)}.")
    for folder in (Path(serialization_dir), Path(serialization_dir, ENCODER_FOLDER)):
        if (folder / SEEN_FILE).is_file():  # now, since an archive's folder will not last
            model.seen_items = SeenItems.load(folder / SEEN_FILE)
    return model


def seen_by_archived(model: torch.nn.Module) -> SeenItems:
    """What it, or any part of it, had seen when it was archived."""
    return reduce(or_, (getattr(part, "seen_items", SeenItems()) for part in model.modules()))


def _read_sound_weights(path: str | Path, **options: Any) -> Any:
    if Path(path).suffix != ".safetensors":  # those hold no code, and no checksums
        _names_in(Path(path))
    return _read_state_dict(path, **options)


def write_archive(folder: Path, extras: Mapping[Path, Path]) -> None:
    """`extras` are further files, by their names in the archive."""
    names = [CONFIG, "meta.json", METRICS, RECORD, "vocabulary", ENCODER_FOLDER]
    with (
        replacing(folder / ARCHIVE, binary=True) as file,
        # Weights barely compress, and trying takes a minute.
        tarfile.open(ARCHIVE, "w:gz", fileobj=file, compresslevel=0) as archive,
    ):
        for name in names:
            archive.add(folder / name, name)
        for own_name, path in sorted(extras.items()):
            archive.add(path, str(own_name))
        archive.add(folder / BEST, WEIGHTS)


archival.extracted_archive = extracted_archive
Model.load = staticmethod(_load_strictly)
diff.read_state_dict = _read_sound_weights
