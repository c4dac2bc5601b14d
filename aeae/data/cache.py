"""Reading each file once, however many mixes draw on it."""

from dataclasses import dataclass

from aeae.corpora import DataFile, read_corpus
from aeae.data.entries import Draw, MixEntry
from aeae.data.overlap import ItemKeys
from aeae.formats import Examples
from aeae.formats.columns import Columns
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose


@dataclass(frozen=True)
class CachedFile:
    examples: Examples
    data: DataFile
    keys: ItemKeys


class FileCache:
    def __init__(self) -> None:
        self._files: dict[str, CachedFile] = {}

    def for_training(self, entry: MixEntry, draw: Draw) -> CachedFile:
        purpose = Purpose.TRAIN_NLI if draw.nli else Purpose.TRAIN
        return self._read(entry, purpose, draw.split, draw.merge_answers)

    def keys_of(self, source: str) -> ItemKeys:
        """Of a file or a corpus whose items a mix leaves out."""
        return self._read(MixEntry(corpus=source), Purpose.PREDICT, "dev", True).keys

    def _read(
        self, entry: MixEntry, purpose: Purpose, split: str, merge_answers: bool
    ) -> CachedFile:
        settings = entry.model_dump(include={"corpus", "labels", "columns", "where", "map"})
        key = repr((settings, purpose, split, merge_answers))
        if key not in self._files:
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
            self._files[key] = CachedFile(examples, data, ItemKeys(examples))
        return self._files[key]
