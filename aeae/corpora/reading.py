"""From a corpus's name, or a path, to its examples and their provenance."""

from pathlib import Path

from aeae.corpora.folder import locate
from aeae.corpora.provenance import DataFile, describe
from aeae.formats import Examples
from aeae.formats.columns import ColumnNames
from aeae.formats.labels import LabelOrder
from aeae.formats.reader import Purpose, read_examples


def read_corpus(
    source: str | Path,
    purpose: Purpose,
    *,
    split: str = "dev",
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    merge_answers: bool = True,
) -> tuple[Examples, DataFile]:
    """`split` is the one that a bare corpus name stands for."""
    path = locate(source, split)
    examples = read_examples(path, purpose, labels, columns, merge_answers)
    return examples, describe(path, len(examples))
