"""Train models on mixes of data, and measure whether they are unsure where people disagree."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each is imported on first use, so that scoring never waits for torch.
_HOMES = {
    "read_votes": "aeae.corpora.reading",
    "read_predictions": "aeae.formats",
    "load_predictor": "aeae.inference.loading",
    "predict": "aeae.inference.loading",
    "train": "aeae.training",
    "run_study": "aeae.study",
    "export": "aeae.exporting",
    "score": "aeae.analysis",
    "compare": "aeae.analysis",
    "calibrate": "aeae.analysis",
    "ensemble": "aeae.analysis",
    "plan": "aeae.analysis",
    "submission": "aeae.analysis",
    "report": "aeae.analysis.report",
    "audit": "aeae.analysis.audit",
    "aggregate": "aeae.analysis.people.aggregation",
    "judge": "aeae.analysis.decisions.judging",
    "prevalence": "aeae.analysis.decisions.prevalences",
    "select": "aeae.analysis.decisions.selection",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'aeae' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
