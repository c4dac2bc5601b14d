"""Finding an archive, and unpacking it safely."""

import aeae.compat  # noqa: F401  # isort: skip
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allennlp.common import FromParams

from aeae.corpora.addresses import fetched
from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.modeling.archives.checks import extracted_archive
from aeae.modeling.archives.names import (
    ARCHIVE,
    CONFIG,
    RECORD,
    RECORD_FORMAT,
    WEIGHTS,
)
from aeae.system.errors import listed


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


@contextmanager
def unpacked(source: str | Path) -> Iterator[Path]:
    path = archive_path(source)
    with extracted_archive(path) as scratch:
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
