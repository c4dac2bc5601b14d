"""From a corpus's name, or a path, to its examples and their provenance."""

from pathlib import Path

from aeae.corpora.added import added_split
from aeae.corpora.folder import locate
from aeae.corpora.provenance import DataFile, describe
from aeae.formats import Examples
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.containers import checksum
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
    if not (added := added_split(source, split)):
        examples = read_examples(path, purpose, labels, columns, merge_answers)
        return examples, describe(path, len(examples))
    corpus, split = added
    columns = Columns.of(columns).over(corpus.columns)
    examples = read_examples(path, purpose, labels or corpus.labels, columns, merge_answers)
    if purpose is not Purpose.PREDICT:  # a split to predict may lack the labels' column
        columns.check_seen(corpus.columns.values(), f"{path} lacks")
    name = f"{corpus.name}/{split}"
    return examples, DataFile(name, checksum(path), len(examples), corpus.status(split))
