"""What the catalog knows of one file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    """A zip archive or a single file. `sha256` is None where none is published.

    With no `url` it is never fetched, and `origin` tells the user where to get it.
    """

    name: str
    url: str | None
    sha256: str | None
    origin: str = ""


@dataclass(frozen=True)
class Split:
    """`member` is its path in the archive, or None where the download is the file itself.

    `rows` includes those with no label. `sha256` is the official file's, where we know it.
    `columns` and `map` say how to read a file that does not explain itself.
    """

    download: Download
    member: str | None
    rows: int | None
    sha256: str | None = None
    title: str | None = None
    columns: str | None = None
    map: str | None = None
