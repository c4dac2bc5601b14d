"""What predicting and training ask of a file: pairs, and for training NLI's labels."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from aeae.formats.account import Contents
from aeae.formats.builders import ItemBuilder, Sources, VoteBuilder, has_label
from aeae.formats.columns import Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.examples import Examples
from aeae.formats.label_maps import parse_map
from aeae.formats.label_sets import FileLabels, NliLabels
from aeae.formats.labels import NLI_LABELS, label_name, label_order
from aeae.formats.options import Reading
from aeae.formats.votes import Counts

logger = logging.getLogger(__name__)


class ColumnsAreNoVotes(Exception):
    """Beside a label to train on, a column for each label may hold a model's probabilities."""


class PairsToPredict(ItemBuilder):
    def check_item(self, row: Row, uid: str) -> None:
        _check_pair(row)

    def finished(self, path: Path) -> Examples:
        examples = super().finished(path)
        _warn_of_empty_sentences(examples, path)
        return examples


class PairsToTrainOn(VoteBuilder):
    advice_on_repeats = (
        ". To train on each row as it stands, set the dataset reader's merge_answers to false"
    )

    def __init__(self, reading: Reading, from_columns: bool) -> None:
        order, mapped = label_order(reading.labels), parse_map(reading.map)
        labels = FileLabels(order, mapped) if mapped else NliLabels(order)
        super().__init__(labels, reading, from_columns)
        self._may_try_without_columns = from_columns

    def check_item(self, row: Row, uid: str) -> None:
        _check_pair(row)

    def counts(self, row: Row, item: int, is_one_answer: bool) -> Counts:
        if "majority_label" in row.fields and "label" in row.fields and not is_one_answer:
            fields = row.fields | {"label": row.fields["majority_label"]}  # it comes first
            row = replace(row, fields=fields)
        try:
            counts = self.finder.counts(row, is_one_answer) or {}
            for name in counts:
                self.labels.add(name, row.place)
        except InputError as error:
            if has_label(row) and self._may_try_without_columns:
                raise ColumnsAreNoVotes(f"{getattr(error, 'place', row.place)}: {error}") from None
            raise
        if not has_label(row) and not any(counts.values()):
            row.require("label")
        return counts

    def declare_labels(self, row: Row, plurality: object, original: object, stated: object) -> None:
        self.labels.add(label_name(stated), row.place)

    def roles(self, sources: Sources, contents: Contents) -> dict[str, Collection[str]]:
        roles = super().roles(sources, contents)
        if "label" not in self.finder.fields_used and "majority_label" not in sources:
            roles["the label"] = sources.get("label", ())
        return roles

    def checked(self, as_read: Examples, mapped: Examples, path: Path) -> Examples:
        if not set(mapped.labels) <= set(NLI_LABELS):
            raise InputError(
                f"{path}: the map leaves {listed(mapped.labels)}, and not NLI's labels."
            )
        examples = mapped if mapped.labels == NLI_LABELS else mapped.with_labels(NLI_LABELS)
        _warn_of_empty_sentences(examples, path)
        labels = examples.hard_labels
        label_alone = (labels >= 0) & ~examples.counts.any(axis=1)
        examples.counts[label_alone, labels[label_alone]] = 1
        return examples


def _check_pair(row: Row) -> None:
    if "obs1" in row.other:
        raise InputError("αNLI is no task on pairs, so it can be scored but not predicted")
    for field in ("premise", "hypothesis"):
        if row.require(field) is None:
            raise InputError(f"expected text as the {field}, found None")


def _warn_of_empty_sentences(examples: Examples, path: Path) -> None:
    pairs = zip(examples.uids, examples.texts, strict=True)
    if empty := [uid for uid, (first, second) in pairs if not (first.strip() and second.strip())]:
        logger.warning(
            f"{path}: {len(empty):,} pairs, such as {shown(empty[0])}, have an empty sentence. "
            "The model still reads them as pairs."
        )
