"""Whether the model behind a prediction file has seen a gold set's votes, as its meta tells."""

from typing import Any

from aeae.corpora import DataFile
from aeae.corpora.provenance import part_of

Meta = dict[str, Any]


def calibrated_on(meta: Meta, data: DataFile | None) -> bool:
    """Without cross-fitting."""
    return any(not step["folds"] for step in _steps_on(meta, data))


def cross_fitted_on(meta: Meta, data: DataFile | None) -> bool:
    return any(step["folds"] for step in _steps_on(meta, data))


def trained_on(meta: Meta, data: DataFile | None) -> bool:
    """Not if rows were left out, as a study leaves out those that it scores, or had a teacher."""
    sources = meta.get("training_data")  # a user may write their own, in any shape
    return isinstance(sources, list) and any(
        _is_the_same(one.get("sha256"), part_of(str(one.get("status"))), data)
        for one in sources
        if isinstance(one, dict) and not one.get("left_out") and "teacher" not in one
    )


def _steps_on(meta: Meta, data: DataFile | None) -> list[dict[str, Any]]:
    return [
        step
        for step in meta.get("calibrators", [])
        if any(_is_the_same(one.get("sha256"), one.get("part"), data) for one in step["on"])
    ]


def _is_the_same(sha256: object, part: str | None, data: DataFile | None) -> bool:
    """Two parts of a file that were chosen by different conditions are taken to be apart."""
    return data is not None and sha256 == data.sha256 and len({part, data.part} - {None}) < 2
