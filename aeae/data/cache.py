"""Reading the file of a mix's entry, once however many mixes draw on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aeae.corpora import DataFile, read_corpus
from aeae.corpora.provenance import is_made_from
from aeae.data.entries import Draw, MixEntry
from aeae.data.overlap import ItemKeys
from aeae.formats import Examples, InputError, read_predictions
from aeae.formats.examples import Annotators
from aeae.formats.fields import Columns
from aeae.formats.files import checksum
from aeae.formats.join import rows_for
from aeae.formats.labels import are_choices
from aeae.formats.reader import Purpose
from aeae.formats.seen import LEARNT, Use
from aeae.system.errors import listed
from aeae.system.warnings import warn


@dataclass(frozen=True)
class Teacher:
    """Its `summary` for `run.json`, and the hashes of the items whose labels it passes on."""

    summary: dict[str, Any]
    has_seen: np.ndarray


@dataclass(frozen=True)
class CachedFile:
    """`teacher` describes the prediction file that stands in for its votes, if one does."""

    examples: Examples
    data: DataFile
    teacher: Teacher | None = None

    @cached_property
    def keys(self) -> ItemKeys:
        return ItemKeys(self.examples)


class FileCache:
    """It lives in memory only, so what it holds was always read by the code that is running."""

    def __init__(self) -> None:
        self._files: dict[str, CachedFile] = {}

    def for_training(self, entry: MixEntry, draw: Draw) -> CachedFile:
        purpose = Purpose.TRAIN_NLI if draw.nli else Purpose.TRAIN
        if entry.teacher is not None:
            purpose = Purpose.PREDICT_PAIRS if draw.nli else Purpose.PREDICT
        uses_votes = (entry.targets or draw.targets) == "votes" or entry.asks_for_agreement
        options = {"merge_answers": draw.merge_answers, "label_suffices": not uses_votes}
        return self._read(entry, purpose, draw.split, **options)

    def keys_of(self, source: str) -> ItemKeys:
        """Of a file or a corpus whose items a mix leaves out."""
        return self._read(MixEntry(corpus=source), Purpose.PREDICT, "dev").keys

    def _read(self, entry: MixEntry, purpose: Purpose, split: str, **options: bool) -> CachedFile:
        key = repr((entry.corpus, entry.reading_options(), entry.teacher, purpose, split, options))
        if key not in self._files:
            reading = entry.reading(gives_summary=purpose is not Purpose.PREDICT, **options)
            examples, data = read_corpus(entry.corpus, purpose, reading, split)
            Columns.of(reading.columns).check_all_seen()
            examples = replace(examples, votes=None, answers=None, annotators=Annotators())
            is_taught = entry.teacher is not None
            self._files[key] = (
                _taught(examples, data, entry) if is_taught else CachedFile(examples, data)
            )
        return self._files[key]


def _taught(items: Examples, data: DataFile, entry: MixEntry) -> CachedFile:
    """The items with their teacher's distributions. One that the teacher lacks has no votes."""
    assert entry.teacher and entry.teacher_file
    teacher = read_predictions(entry.teacher, entry.labels, map=entry.map)
    teacher.check_has_probabilities("a teacher")
    if not are_choices(teacher.labels) and (items := items.without_common_choices()).has_choices:
        raise InputError(
            f"{entry.teacher} has the labels {listed(teacher.labels)}, and {data.name} is multiple "
            "choice. Number the teacher's labels from 1, or give each of its rows its `choices`."
        )
    is_its_source = is_made_from(teacher.meta, data)
    in_order = teacher.uids == items.uids  # a corpus may repeat an id
    if in_order and len(set(items.uids)) < len(items):
        teacher = replace(teacher, positional=True)
    rows = rows_for(items, data.name, teacher, True, is_its_source)
    if missing := int((rows < 0).sum()):
        warn(
            f"{entry.teacher} has no prediction for {missing:,} of the {len(items):,} items of "
            f"{data.name}, which are skipped."
        )
    if items.has_choices:
        teacher = teacher.over_choices(len(items.labels))
    counts = np.where(rows[:, None] >= 0, teacher.probs[rows], 0)
    examples = items.with_counts(counts, labels=teacher.labels, has_totals=False)
    summary = {"name": entry.teacher_file.name, "sha256": checksum(entry.teacher_file)}
    summary |= {key: teacher.meta.get(key, []) for key in ("calibrators", "training_data")}
    passed_on = teacher.uses & (LEARNT | Use.CROSS_FITTING | Use.AGGREGATION) > 0
    hashes = [teacher.text_hashes[passed_on], items.text_hashes[(rows >= 0) & passed_on[rows]]]
    return CachedFile(examples, data, Teacher(summary, np.concatenate(hashes)))
