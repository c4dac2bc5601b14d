"""Records from a pandas DataFrame or a Hugging Face dataset. Neither library is imported."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeae.formats.files.json_records import KEY, without_repeats
from aeae.formats.files.parquet_records import class_names, with_class_names
from aeae.formats.files.text import Records
from aeae.system.errors import InputError, listed, shown

Data = Any
"""A path, a pandas DataFrame or a Hugging Face dataset."""


def is_frame(value: object) -> bool:
    return all(hasattr(value, name) for name in ("columns", "index", "notna"))


def is_dataset(value: object) -> bool:
    return hasattr(value, "column_names") and hasattr(value, "with_format")


def has_ids_as_index(frame: Any) -> bool:
    """An unnamed index of numbers only counts rows."""
    return frame.index.nlevels == 1 and (
        frame.index.name is not None or frame.index.dtype.kind not in "iuf"
    )


@dataclass(frozen=True)
class InMemory:
    """It stands where a path would, and as text it is what messages call the data."""

    data: Any

    def __str__(self) -> str:
        return "the DataFrame" if is_frame(self.data) else "the dataset"

    def records(self) -> Records:
        rows = self._of_frame() if is_frame(self.data) else self._of_dataset()
        for number, record in enumerate(rows, 1):
            yield f"row {number}", record

    def _of_frame(self) -> Iterable[dict[str, Any]]:
        frame = self.data
        if has_ids_as_index(frame) and frame.index.name not in frame.columns:
            frame = frame.reset_index(names=frame.index.name or KEY)
        elif frame.index.nlevels > 1:
            frame = frame.reset_index()
        names = list(map(str, frame.columns))
        for row in frame.astype(object).where(frame.notna(), None).itertuples(False, None):
            yield without_repeats(list(zip(names, map(_plain, row), strict=True)))

    def _of_dataset(self) -> Iterable[dict[str, Any]]:
        if isinstance(self.data, dict):
            raise InputError(f"The dataset has the splits {listed(self.data)}. Choose one.")
        features = self.data.features
        names = class_names(features.arrow_schema.metadata) if features else {}
        return (with_class_names(record, names) for record in self.data.with_format(None))


def as_source(data: Data) -> Path | InMemory:
    if is_frame(data) or is_dataset(data):
        return InMemory(data)
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Expected a path, a DataFrame or a dataset; found {shown(data)}.")
    return Path(data)


def _plain(value: Any) -> Any:
    """As JSON would hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
