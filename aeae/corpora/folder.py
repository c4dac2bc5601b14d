"""The data folder: `$AEAE_DATA/<corpus>/<split>.<format>`."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from aeae.corpora.added import ADDED, added_split
from aeae.corpora.catalog import CORPORA, PAPERS_CORPORA
from aeae.corpora.download import install
from aeae.formats.files import SUFFIXES
from aeae.system.errors import InputError, listed


def data_folder() -> Path:
    return Path(os.environ.get("AEAE_DATA") or user_cache_path("aeae") / "data").expanduser()


def find(corpus: Path, split: str) -> Path | None:
    """The file in a corpus's folder that holds the split, in whatever format."""
    names = (f"{split}{suffix}{zipped}" for suffix in SUFFIXES for zipped in ("", ".gz"))
    found = [corpus / name for name in names if (corpus / name).is_file()]
    if len(found) > 1:
        raise InputError(f"{corpus} holds {listed(f.name for f in found)}. Keep only one of them.")
    return found[0] if found else None


def locate(source: str | Path, split: str = "dev") -> Path:
    """The file for a path, a corpus or `corpus/split`. A missing known corpus is downloaded."""
    path = Path(source).expanduser()
    if path.exists() and not path.is_dir():
        return path
    if added := added_split(source, split):
        own_corpus, split = added
        return own_corpus.file(split, data_folder())
    corpus, _, named = str(source).partition("/")
    if corpus not in PAPERS_CORPORA:  # a user's own folder may be called `paraphrase`
        own = [(path, split)]
        if str(source) not in CORPORA:  # or predictions in `nope.jsonl` would pass for the corpus
            own.append((path.parent, path.name))
        for folder, name in own + [(data_folder() / folder, name) for folder, name in own]:
            if found := find(folder, name):
                return found
    if corpus in CORPORA:
        split = named or split
        return find(data_folder() / corpus, split) or _download(corpus, split)
    if path.is_dir():
        return path  # of a file for each annotator
    raise InputError(
        f"{source}: no such file, and no such corpus. Known: {', '.join([*CORPORA, *ADDED])}. "
        "For a corpus that your own module registers, add --include-package MODULE."
    )


def _download(corpus: str, split: str) -> Path:
    if split not in CORPORA[corpus]:
        raise InputError(f"{corpus} has no split {split}, only {listed(CORPORA[corpus])}.")
    folder, wanted = data_folder(), CORPORA[corpus][split]
    suffix = Path(wanted.member or wanted.download.name).suffix
    missing = {
        folder / name / f"{part}{suffix}": entry.member
        for name, splits in CORPORA.items()
        for part, entry in splits.items()
        if entry.download == wanted.download and not find(folder / name, part)
    }
    target = folder / corpus / f"{split}{suffix}"
    by_hand = str(target)
    if wanted.member:
        by_hand = f"{folder / wanted.download.name}, or its {wanted.member} at {target}"
    install(f"{corpus}/{split}", wanted.download, missing, folder, by_hand)
    return target
