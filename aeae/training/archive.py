"""Model archives: written whole, unpacked safely, loaded strictly, and needing no network."""

import pickle
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from allennlp.common import FromParams, Params
from allennlp.common.file_utils import cached_path
from allennlp.common.params import parse_overrides, with_overrides
from allennlp.models.archival import Archive, load_archive

from aeae.encoders import ENCODER_FOLDER
from aeae.formats import InputError
from aeae.formats.containers import read_json
from aeae.formats.errors import listed
from aeae.formats.output import replacing
from aeae.training.record import RECORD, RECORD_FORMAT
from aeae.training.trainer import BEST

ARCHIVE = "model.tar.gz"
CONFIG = "config.json"
WEIGHTS = "weights.th"


def write_archive(folder: Path, extras: Sequence[str] = ()) -> None:
    names = [CONFIG, "meta.json", "metrics.json", RECORD, "vocabulary", ENCODER_FOLDER]
    paths = [folder / name for name in names]
    paths += [path for pattern in extras for path in sorted(folder.glob(pattern))]
    with (
        replacing(folder / ARCHIVE, binary=True) as file,
        # Weights barely compress, and trying takes a minute.
        tarfile.open(ARCHIVE, "w:gz", fileobj=file, compresslevel=0) as archive,
    ):
        for path in paths:
            archive.add(path, str(path.relative_to(folder)))
        archive.add(folder / BEST, WEIGHTS)


def archive_path(source: str | Path) -> Path:
    """An archive, given its path, its address or its run's folder."""
    path = Path(cached_path(source) if "://" in str(source) else source)
    if path.is_dir() and (path / ARCHIVE).is_file():
        return path / ARCHIVE
    run = path if path.is_dir() else path.parent
    if not path.is_file() and (run / RECORD).is_file():
        raise InputError(f"{run} is an unfinished run. Finish it with `allennlp train --recover`.")
    if not path.is_file():
        raise InputError(f"{source}: no such archive.")
    return path


@contextmanager
def unpacked(source: str | Path) -> Iterator[Path]:
    path = archive_path(source)
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        try:
            with tarfile.open(path, "r:gz", copybufsize=2**20) as archive:  # type: ignore[call-overload]
                archive.extractall(scratch, filter="data")
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise InputError(f"{path} is not a sound model archive: {error}.") from None
        folder = Path(scratch)
        if missing := [name for name in (CONFIG, WEIGHTS) if not (folder / name).is_file()]:
            raise InputError(f"{path} is not a model archive: it has no {listed(missing)}.")
        if read_record(folder).get("format", 0) > RECORD_FORMAT:
            raise InputError(f"{path} was written by a newer aeae. Upgrade to load it.")
        _check_types(read_json(folder / CONFIG), path)
        yield folder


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


def load(
    folder: Path, cuda_device: int = -1, overrides: str = "", weights_file: str | None = None
) -> Archive:
    """Load an unpacked archive."""
    try:
        changes = _offline_overrides(folder) | parse_overrides(overrides)
        with_overrides(read_json(folder / CONFIG), changes)
    except (RuntimeError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot apply the overrides {overrides}: {str(error).splitlines()[0]}. "
            "Here -o means --overrides; an output is named with --output-file."
        ) from None
    weights = weights_file or str(folder / WEIGHTS)
    try:
        stored = torch.load(weights, "meta", weights_only=True).keys()
    except pickle.UnpicklingError:
        raise InputError("The weights are not plain tensors. Pickled code is never run.") from None
    except (RuntimeError, EOFError, OSError, AttributeError) as error:
        raise InputError(f"The weights cannot be read: {error}") from None
    try:
        archive = load_archive(folder, cuda_device, changes, weights)
    except RuntimeError as error:
        if "state" not in str(error):
            raise
        raise InputError(f"The weights do not fit the archive's model. {error}") from None
    # AllenNLP overlooks missing weights in any model that holds its transformer embedder.
    if missing := sorted(archive.model.state_dict().keys() - stored):
        raise InputError(f"The archive lacks some of its model's weights: {listed(missing, 3)}.")
    return archive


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
