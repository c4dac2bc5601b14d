"""Importing this has AllenNLP's own functions check each archive and each file of weights.

So `Predictor.from_path`, `load_archive`, `Model.load` and `allennlp diff` refuse what we refuse. A
model that they load keeps its archive's record of the items that it has seen.
"""

import aeae.compat  # noqa: F401  # isort: skip

import pickle
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import torch
from allennlp.commands import diff
from allennlp.common import Params
from allennlp.models import Model, archival

from aeae.formats import InputError
from aeae.formats.seen import SeenItems
from aeae.modeling.archives.extraction import extract
from aeae.modeling.archives.names import BEST, WEIGHTS
from aeae.modeling.archives.tensor_files import is_damaged
from aeae.modeling.encoders import ENCODER_FOLDER, SEEN_FILE
from aeae.system.errors import listed

_load_model, _read_state_dict = Model.load, diff.read_state_dict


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
    _names_in(Path(path))
    return _read_state_dict(path, **options)


archival.extracted_archive = extracted_archive
Model.load = staticmethod(_load_strictly)
diff.read_state_dict = _read_sound_weights
