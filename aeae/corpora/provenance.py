"""Which data a run or a report used, and whether that is the official release."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aeae.corpora.added import ADDED
from aeae.corpora.catalog import CORPORA
from aeae.corpora.download import receipt

SYNTHETIC_MARK = "SYNTHETIC.txt"
ONLY_WHERE = "only where"
OFFICIAL = "official release"
OWN_FILE = "not an official release"
NOT_THE_RELEASE = "not the official release"
SYNTHETIC = "synthetic and model-labelled"


@dataclass(frozen=True)
class DataFile:
    """`name` is `corpus/split` or the file's name: never a path, which holds on one machine."""

    name: str
    sha256: str
    rows: int
    status: str

    @property
    def is_synthetic(self) -> bool:
        return self.status.startswith(SYNTHETIC)

    @property
    def changes(self) -> str:
        """What sets it apart from the plain corpus, such as conditions or a map of labels."""
        return self.status.partition("; ")[2]

    @property
    def shown_status(self) -> str:
        """For a reader. A user's own file has no official release to differ from."""
        return self.changes if self.status.startswith(OWN_FILE) else self.status

    @property
    def needs_saying(self) -> bool:
        """Whether a table that travels alone must give the status: it is not the plain corpus."""
        return self.is_synthetic or bool(self.changes)

    @property
    def part(self) -> str | None:
        return part_of(self.status)

    @property
    def title(self) -> str:
        """What tables and figures call it."""
        corpus, _, split = self.name.partition("/")
        if split and corpus in ADDED:
            return ADDED[corpus].title_of(split)
        official = CORPORA.get(corpus, {}).get(split)
        return (official and official.title) or self.name


def for_yes_or_no(data: DataFile | None) -> DataFile | None:
    """Its numbers must not pass for those of one distribution an item."""
    return data and replace(data, status=f"{data.status}; each label as a yes-or-no item")


def is_made_from(meta: dict[str, Any], data: DataFile | None) -> bool | None:
    """Whether a prediction file was made from these very rows. None if its meta does not say.

    A user may write their own, in any shape.
    """
    if data is None or not (sources := str(meta.get("data") or "")):
        return None
    is_this_part = data.part is not None and data.part in sources
    return data.sha256 in sources and (is_this_part or ONLY_WHERE not in sources)


def part_of(status: str) -> str | None:
    """The conditions that a file's rows were chosen by."""
    return next((part for part in status.split("; ") if part.startswith(ONLY_WHERE)), None)


def official_name(sha256: str) -> str | None:
    """An official file is known by its contents, wherever it lies and whatever it is called."""
    for corpus, splits in CORPORA.items():
        for split, entry in splits.items():
            if entry.sha256 == sha256:
                return f"{corpus}/{split}"
    return None


def describe(path: Path, rows: int, sha256: str, is_part: bool) -> DataFile:
    """With `is_part`, `rows` counts only some of the file's."""
    if name := official_name(sha256):
        return DataFile(name, sha256, rows, OFFICIAL)
    corpus, split = path.absolute().parent.name, path.name.partition(".")[0]
    official = CORPORA.get(corpus, {}).get(split)
    if (path.absolute().parent.parent / SYNTHETIC_MARK).is_file():
        status = SYNTHETIC
    elif official is None:
        status = OWN_FILE
    elif receipt(path).is_file() and receipt(path).read_text() == sha256:
        status = OFFICIAL
    elif is_part or official.rows is None:
        status = "not verified by checksum"
    elif official.rows == rows:
        status = "official size, but not verified by checksum"
    else:
        status = f"{NOT_THE_RELEASE}, which has {official.rows:,} rows"
    return DataFile(f"{corpus}/{split}" if official else path.name, sha256, rows, status)
