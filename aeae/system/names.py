"""From users' names to files' names, and back."""

import os
import re
from collections.abc import Container, Iterable
from pathlib import Path


def slug(name: str) -> str:
    """A name that is safe in any file system. It names study folders, so it must not change."""
    words = re.findall("[a-z0-9]+", name.lower().replace("α", "alpha-"))
    return "-".join(words)[:60] or "unnamed"


def slugs(names: Iterable[str]) -> list[str]:
    """One for each name, and no two alike, as those of names in Chinese would be."""
    taken: list[str] = []
    for place, name in enumerate(names, 1):
        taken.append(unique_name(slug(name), taken, place))
    return taken


def unique_name(name: str, taken: Container[str], number: int = 2, form: str = "{}-{}") -> str:
    """The name, or if that is taken, the first free one with a number from `number` on."""
    candidate = name
    while candidate in taken:
        candidate, number = form.format(name, number), number + 1
    return candidate


def named_after(file: str) -> str:
    """`mine` for `runs/mine.jsonl.gz`."""
    return Path(file.removesuffix(".gz")).stem


def exists(path: str | Path) -> bool:
    """False too for text that is too long to be a file's name, such as a list of files."""
    return os.path.exists(path)  # noqa: PTH110
