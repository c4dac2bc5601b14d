"""From a corpus's name, or a path, to its examples and their provenance."""

from dataclasses import replace
from pathlib import Path

from aeae.corpora.added import added_split
from aeae.corpora.catalog import CORPORA
from aeae.corpora.folder import locate
from aeae.corpora.provenance import ONLY_WHERE, DataFile, describe, official_name
from aeae.formats import Examples
from aeae.formats.columns import Columns
from aeae.formats.containers import checksum, keeping_pipes
from aeae.formats.filters import RowFilter
from aeae.formats.label_maps import parse_map
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples


@keeping_pipes()
def read_corpus(
    source: str | Path, purpose: Purpose, reading: Reading | None = None, split: str = "dev"
) -> tuple[Examples, DataFile]:
    """`split` is the one that a bare corpus name stands for."""
    path, reading = locate(source, split), reading or Reading()
    sha256 = checksum(path)
    if not (added := added_split(source, split)):
        by_name = str(source).partition("/")[0] in CORPORA and path != Path(source)
        is_known = by_name or official_name(sha256)
        reading = replace(reading, gives_account=reading.gives_account and not is_known)
        examples = read_examples(path, purpose, reading)
        return examples, _with_choices(
            describe(path, len(examples), sha256, bool(reading.where)), reading
        )
    corpus, split = added
    columns = Columns.of(reading.columns).over(corpus.columns)
    reading = replace(reading, labels=reading.labels or corpus.labels, columns=columns)
    examples = read_examples(path, purpose, reading)
    if purpose is not Purpose.PREDICT:  # a split to predict may lack the labels' column
        columns.check_seen(corpus.columns.values(), f"{path} lacks")
    data = DataFile(f"{corpus.name}/{split}", sha256, len(examples), corpus.status(split))
    return examples, _with_choices(data, reading)


def _with_choices(data: DataFile, reading: Reading) -> DataFile:
    """A part of a corpus, or one with other labels, must not pass for the corpus."""
    parts = [data.status]
    if conditions := RowFilter(reading.where).conditions:
        parts.append(f"{ONLY_WHERE} {' and '.join(conditions)}")
    if renamed := parse_map(reading.map):
        parts.append("with the labels mapped " + ",".join(map("=".join, renamed.items())))
    return replace(data, status="; ".join(parts))
