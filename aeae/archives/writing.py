"""Archiving a finished run, with all that it takes to load it with no network."""

import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aeae.archives.names import ARCHIVE, BEST, CONFIG, METRICS, RECORD, WEIGHTS
from aeae.encoders import ENCODER_FOLDER
from aeae.formats.output import replacing


def write_archive(folder: Path, extras: Sequence[str] = ()) -> None:
    names = [CONFIG, "meta.json", METRICS, RECORD, "vocabulary", ENCODER_FOLDER]
    paths = [folder / name for name in names]
    paths += [path for pattern in extras for path in sorted(folder.glob(pattern))]
    with _new_archive(folder) as archive:
        for path in paths:
            archive.add(path, str(path.relative_to(folder)))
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
