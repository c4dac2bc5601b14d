"""Reading each file once, however many mixes draw on it."""

from dataclasses import dataclass
from functools import cached_property

from aeae.corpora import DataFile, read_corpus
from aeae.data.entries import Draw, MixEntry
from aeae.data.overlap import ItemKeys
from aeae.data.teachers import Teacher, taught
from aeae.formats import Examples
from aeae.formats.fields import Columns
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose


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
    def __init__(self) -> None:
        self._files: dict[str, CachedFile] = {}

    def for_training(self, entry: MixEntry, draw: Draw) -> CachedFile:
        purpose = Purpose.TRAIN_NLI if draw.nli else Purpose.TRAIN
        if entry.teacher is not None:
            purpose = Purpose.PREDICT_PAIRS if draw.nli else Purpose.PREDICT
        return self._read(entry, purpose, draw.split, draw.merge_answers)

    def keys_of(self, source: str) -> ItemKeys:
        """Of a file or a corpus whose items a mix leaves out."""
        return self._read(MixEntry(corpus=source), Purpose.PREDICT, "dev", True).keys

    def _read(
        self, entry: MixEntry, purpose: Purpose, split: str, merge_answers: bool
    ) -> CachedFile:
        settings = entry.model_dump(
            include={"corpus", "labels", "columns", "where", "map", "teacher"}
        )
        key = repr((settings, purpose, split, merge_answers))
        if key not in self._files:
            self._files[key] = _read_file(entry, purpose, split, merge_answers)
        return self._files[key]


def _read_file(entry: MixEntry, purpose: Purpose, split: str, merge_answers: bool) -> CachedFile:
    columns = Columns(entry.columns)
    reading = Reading(
        entry.labels,
        columns,
        entry.where,
        entry.map,
        merge_answers,
        gives_account=purpose is not Purpose.PREDICT,
    )
    examples, data = read_corpus(entry.corpus, purpose, reading, split)
    columns.check_all_seen()
    if entry.teacher is None:
        return CachedFile(examples, data)
    examples, teacher = taught(examples, data, entry)
    return CachedFile(examples, data, teacher)
