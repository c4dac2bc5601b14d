"""Archiving a finished run, with all that it takes to load it with no network."""

import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aeae.modeling.archives.names import ARCHIVE, BEST, CONFIG, METRICS, RECORD, WEIGHTS
from aeae.modeling.encoders import ENCODER_FOLDER
from aeae.system.output import replacing


def write_archive(folder: Path, extras: Mapping[Path, Path]) -> None:
    """`extras` are further files, by their names in the archive."""
    names = [CONFIG, "meta.json", METRICS, RECORD, "vocabulary", ENCODER_FOLDER]
    with _new_archive(folder) as archive:
        for name in names:
            archive.add(folder / name, name)
        for own_name, path in sorted(extras.items()):
            archive.add(path, str(own_name))
        archive.add(folder / BEST, WEIGHTS)


def add_to_archive(folder: Path, name: str) -> None:
    """A file of the folder."""
    with _new_archive(folder) as archive, tarfile.open(folder / ARCHIVE) as earlier:
        for member in earlier:
            archive.addfile(member, earlier.extractfile(member))
        archive.add(folder / name, name)


@contextmanager
def _new_archive(folder: Path) -> Iterator[tarfile.TarFile]:
    with (
        replacing(folder / ARCHIVE, binary=True) as file,
        # Weights barely compress, and trying takes a minute.
        tarfile.open(ARCHIVE, "w:gz", fileobj=file, compresslevel=0) as archive,
    ):
        yield archive
