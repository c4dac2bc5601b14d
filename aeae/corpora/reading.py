"""From a corpus's name, or a path, to its examples and their provenance."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from aeae import formats
from aeae.corpora.added import added_split
from aeae.corpora.catalog import CORPORA, PAPERS_CORPORA
from aeae.corpora.folder import data_folder, locate
from aeae.corpora.provenance import ONLY_WHERE, DataFile, describe, official_name
from aeae.formats import Examples
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.files import Data, File
from aeae.formats.filters import conditions_in
from aeae.formats.label_maps import mapped_votes, parse_map
from aeae.formats.labels import LabelOrder
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, checked_against, read_examples, votes_reading, with_votes
from aeae.formats.slices import By


def read_corpus(
    source: str | Path, purpose: Purpose, reading: Reading | None = None, split: str = "dev"
) -> tuple[Examples, DataFile]:
    """`split` is the one that a bare corpus name stands for."""
    path, reading = locate(source, split), reading or Reading()
    file = File.read(path)
    sha256 = file.sha256
    if not (added := added_split(source, split)):
        own = _with_catalog_settings(reading, source, path, sha256)
        examples = read_examples(file, purpose, own)
        if reading.map and own.map != reading.map:  # the user's map follows the corpus's own
            examples = mapped_votes(examples, reading.map, str(path))
            if purpose is Purpose.SCORE:
                examples = with_votes(examples, str(path), reading)
        data = describe(path, len(examples), sha256, bool(reading.where))
        return examples, _noting_changes(data, reading)
    corpus, split = added
    columns = Columns.of(reading.columns).over(corpus.columns)
    reading = replace(reading, labels=reading.labels or corpus.labels, columns=columns)
    examples = read_examples(file, purpose, reading)
    if purpose is not Purpose.PREDICT:  # a split to predict may lack the labels' column
        columns.check_seen(corpus.columns.values(), f"{path} lacks")
    data = DataFile(f"{corpus.name}/{split}", sha256, len(examples), corpus.status(split))
    return examples, _noting_changes(data, reading)


def read_votes(
    path: Data,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    by: By = None,
    **options: Any,
) -> Examples:
    """The items that have votes, from a file, a corpus, a DataFrame or a dataset.

    `labels` orders numbered labels, and `columns` gives your names for fields. The result keeps
    only those further fields that `by` names, so name any that you will slice by. The other
    keywords are those of `ReadingOptions`.
    """
    if not isinstance(path, str | os.PathLike):
        return formats.read_votes(path, labels, columns, by=by, **options)
    reading = votes_reading(labels, columns, by, options)
    return checked_against(reading, read_corpus(os.fspath(path), Purpose.SCORE, reading)[0])


def _with_catalog_settings(
    reading: Reading, source: str | Path, path: Path, sha256: str
) -> Reading:
    """For a corpus of ours, which is known by its name or by its contents."""
    corpus, official = str(source).partition("/")[0], official_name(sha256)
    by_name = corpus in CORPORA and path != Path(source) and path.parent == data_folder() / corpus
    if not (by_name or official):
        return reading
    corpus, _, split = (official or f"{corpus}/{path.name.partition('.')[0]}").partition("/")
    if corpus in PAPERS_CORPORA or split not in CORPORA[corpus]:
        return replace(reading, gives_summary=False)
    entry, columns = CORPORA[corpus][split], Columns.of(reading.columns)
    ours, renamed = Columns(entry.columns).as_mapping(), reading.map
    if not by_name:  # predictions that were made from this path are numbered by row
        ours.pop("uid", None)
    if columns.as_mapping().keys() & {"answers", "votes", "label"}:  # the user has chosen others
        ours.pop("answers", None)
    elif by_name and official:
        renamed = entry.map or renamed
    return replace(
        reading,
        columns=columns.over(ours),
        map=renamed,
        gives_summary=reading.gives_summary and not (by_name and official),
    )


def _noting_changes(data: DataFile, reading: Reading) -> DataFile:
    """A part of a corpus, or one with other labels, must not pass for the corpus."""
    parts = [data.status]
    if conditions := conditions_in(reading.where):
        parts.append(f"{ONLY_WHERE} {' and '.join(conditions)}")
    if renamed := parse_map(reading.map):
        parts.append("with the labels mapped " + ",".join(map("=".join, renamed.items())))
    return replace(data, status="; ".join(parts))
