"""From users' names to files' names, and back."""

import os
import re
from pathlib import Path


def slug(name: str) -> str:
    """A name that is safe in any file system. It names study folders, so it must not change."""
    words = re.findall("[a-z0-9]+", name.lower().replace("α", "alpha-"))
    return "-".join(words)[:60] or "unnamed"


def named_after(file: str) -> str:
    """`mine` for `runs/mine.jsonl.gz`."""
    return Path(file.removesuffix(".gz")).stem


def exists(path: str | Path) -> bool:
    """False too for text that is too long to be a file's name, such as a list of files."""
    return os.path.exists(path)  # noqa: PTH110
