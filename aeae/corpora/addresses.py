"""An input that is given by its address."""

import os
from pathlib import Path


def fetched(source: str) -> str:
    """The path of a copy in AllenNLP's cache. What is no address comes back as it is."""
    if "://" not in source:
        return source
    from cached_path import cached_path  # slow to import, and seldom needed

    root = Path(os.environ.get("ALLENNLP_CACHE_ROOT", Path.home() / ".allennlp"))
    return str(cached_path(source, cache_dir=root / "cache"))
