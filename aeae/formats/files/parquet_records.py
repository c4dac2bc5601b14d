"""Records from Parquet."""

import json
from itertools import chain
from pathlib import Path
from typing import IO, Any

from aeae.formats.files.text import Records
from aeae.system.errors import InputError


def parquet_records(file: IO[bytes], path: Path) -> Records:
    """Integer labels get the names that the file's Hugging Face metadata gives them."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{path}: to read Parquet, run `pip install pyarrow`.") from None
    try:
        table = pyarrow.parquet.ParquetFile(file)
        names = class_names(table.schema_arrow.metadata)
        records = chain.from_iterable(batch.to_pylist() for batch in table.iter_batches(4096))
        for number, record in enumerate(records, 1):
            yield f"row {number}", with_class_names(record, names)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: the Parquet file is damaged ({error}).") from None


def with_class_names(record: dict[str, Any], names: dict[str, dict[Any, str]]) -> dict[str, Any]:
    for column, labels in names.items():
        value = record.get(column)
        if isinstance(value, list):
            record[column] = [labels.get(one, one) for one in value]
        else:
            record[column] = labels.get(value, value)
    return record


def class_names(metadata: Any) -> dict[str, dict[Any, str]]:
    """From an Arrow schema's metadata: the name of each integer label, by column."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        inner = {
            column: feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            for column, feature in features.items()
        }
        return {
            name: dict(enumerate(one["names"])) for name, one in inner.items() if "names" in one
        }
    except (TypeError, LookupError, ValueError, AttributeError):
        return {}
