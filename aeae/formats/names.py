"""From users' names to files' names, and back."""

import re
from pathlib import Path


def slug(name: str) -> str:
    """A name that is safe in any file system. It names study folders, so it must not change."""
    words = re.findall("[a-z0-9]+", name.lower().replace("α", "alpha-"))
    return "-".join(words)[:60] or "unnamed"


def named_after(file: str) -> str:
    """`mine` for `runs/mine.jsonl.gz`."""
    return Path(file.removesuffix(".gz")).stem
