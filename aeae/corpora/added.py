"""Corpora from users' own modules. docs/python.md has an example."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from aeae.corpora.catalog import CORPORA, Download
from aeae.corpora.download import install
from aeae.formats import InputError
from aeae.formats.fields import Columns
from aeae.formats.labels import LabelOrder, label_order
from aeae.system.errors import listed
from aeae.system.names import slug
from aeae.system.warnings import warn


@dataclass(frozen=True)
class CorpusFile:
    """A file that is downloaded on first use. `member` is its path inside a zip archive.

    `sha256` is that of the download as it comes, and one that differs is refused.
    """

    url: str
    sha256: str | None = None
    member: str | None = None


@dataclass(frozen=True)
class AddedCorpus:
    name: str
    title: str
    splits: dict[str, Path | CorpusFile]
    labels: tuple[str, ...] | None
    columns: dict[str, str]

    def file(self, split: str, data_folder: Path) -> Path:
        """Downloaded if need be."""
        if split not in self.splits:
            raise InputError(f"{self.name} has no split {split}, only {listed(self.splits)}.")
        source = self.splits[split]
        if isinstance(source, Path):
            if not source.is_file():
                raise InputError(f"{self.name}/{split} is {source}, and there is no such file.")
            return source
        target = self._target(source, data_folder)
        if not target.is_file():
            self._download(source, data_folder)
        return target

    def status(self, split: str) -> str:
        source = self.splits[split]
        if isinstance(source, CorpusFile) and source.sha256:
            return "downloaded, and verified by checksum"
        return "not verified by checksum"

    def title_of(self, split: str) -> str:
        return self.title if len(self.splits) == 1 else f"{self.title} {split}"

    def _target(self, source: CorpusFile, data_folder: Path) -> Path:
        """Another address or checksum has another place, so no old copy is taken for the new."""
        version = hashlib.sha256(repr((source.url, source.sha256)).encode()).hexdigest()[:8]
        member = hashlib.sha256(repr(source.member).encode()).hexdigest()[:8]
        name = slug(source.member or _file_name(source.url))
        return data_folder / f"{self.name}-{version}" / f"{name}-{member}"

    def _download(self, source: CorpusFile, data_folder: Path) -> None:
        download = Download(_file_name(source.url), source.url, source.sha256)
        targets = {
            self._target(other, data_folder): other.member
            for other in self.splits.values()
            if isinstance(other, CorpusFile)
            and (other.url, other.sha256) == (source.url, source.sha256)
        }
        folder = self._target(source, data_folder).parent
        install(self.name, download, targets, folder, by_hand=str(folder / download.name))


ADDED: dict[str, AddedCorpus] = {}


def register_corpus(
    name: str,
    splits: Mapping[str, str | os.PathLike[str] | CorpusFile],
    *,
    title: str | None = None,
    labels: LabelOrder = None,
    columns: str | Mapping[str, str] | None = None,
) -> None:
    """Let `name` and `name/split` stand for your files, wherever a corpus or a path can.

    Each split is a path, an address or a `CorpusFile`. `title` is what tables and figures call
    the corpus. `labels` and `columns` say how to read it, as `--gold-labels` and `--columns` do.
    """
    if not isinstance(splits, Mapping) or not splits:
        raise InputError(f"Expected the splits of {name} by name, as in {{'dev': 'dev.csv'}}.")
    for word in (name, *splits):
        if not isinstance(word, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", word):
            raise InputError(
                f"A corpus and its splits are named with letters, digits and hyphens, not {word!r}."
            )
    if name in CORPORA:
        raise InputError(f"There is already a corpus {name}. Choose another name.")
    corpus = AddedCorpus(
        name,
        title or name,
        {split: _source(given) for split, given in splits.items()},
        label_order(labels),
        Columns(columns).as_mapping(),
    )
    if ADDED.get(name, corpus) != corpus:
        warn(f"The corpus {name} was registered before, and is replaced.")
    ADDED[name] = corpus


def added_split(source: str | Path, split: str) -> tuple[AddedCorpus, str] | None:
    """The corpus and split that `source` names, if it was registered. A file comes first."""
    name, _, named_split = str(source).partition("/")
    if name not in ADDED or Path(source).is_file():
        return None
    return ADDED[name], named_split or split


def _source(given: str | os.PathLike[str] | CorpusFile) -> Path | CorpusFile:
    if isinstance(given, CorpusFile):
        return given
    if isinstance(given, str) and "://" in given:
        return CorpusFile(given)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"A split is one path, address or CorpusFile; found {given!r}.")
    return Path(given).expanduser().absolute()


def _file_name(url: str) -> str:
    return PurePosixPath(urlsplit(url).path).name or "download"
