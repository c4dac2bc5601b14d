"""A grid of runs, on this machine or on Slurm."""

from importlib import import_module
from typing import Any

__all__ = ["StudyResult", "run_study"]


def __getattr__(name: str) -> Any:
    """On first use, since a Slurm job imports this package before it can handle signals."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("aeae.study.launch"), name)
