"""What predicting and training ask of a file: one text an item or two, and for training labels."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeae.formats.account import Contents
from aeae.formats.builders import ItemBuilder, Sources, VoteBuilder, has_label
from aeae.formats.examples import UNSTATED, Examples
from aeae.formats.fields import Row
from aeae.formats.label_columns import check_all_are_counts
from aeae.formats.label_maps import parse_map
from aeae.formats.label_sets import FileLabels, LabelSet, NliLabels, TrainingLabels
from aeae.formats.labels import NLI_LABELS, NO_LABEL, NO_NLI_LABEL, label_name, label_order
from aeae.formats.options import Reading
from aeae.formats.soft_labels import SoftLabels
from aeae.formats.texts import KINDS, check_for_a_model
from aeae.formats.votes import Counts
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import warn


class ColumnsAreNoVotes(Exception):
    """Beside a label to train on, a column for each label may hold a model's probabilities."""


class ItemsToPredict(ItemBuilder):
    """Every item has as many texts as the first."""

    _texts_each = 0

    def check_item(self, row: Row, uid: str, texts: tuple[str, ...]) -> None:
        check_for_a_model(row)
        self._texts_each = self._texts_each or len(texts)
        if len(texts) != self._texts_each:
            raise InputError(
                f"this item is {KINDS[len(texts)]}, and the first is {KINDS[self._texts_each]}"
            )

    def finished(self, path: Path) -> Examples:
        examples = super().finished(path)
        items = zip(examples.uids, examples.texts, strict=True)
        if empty := [uid for uid, texts in items if not all(map(str.strip, texts))]:
            fault = f"items, such as {shown(empty[0])}, have an empty text."
            if self._texts_each == 2:
                fault = (
                    f"pairs, such as {shown(empty[0])}, have an empty sentence. The model still "
                    "reads them as pairs. For a task on one text, give --columns text=NAME."
                )
            warn(f"{path}: {len(empty):,} {fault}")
        return examples


class PairsToPredict(ItemsToPredict):
    def check_item(self, row: Row, uid: str, texts: tuple[str, ...]) -> None:
        super().check_item(row, uid, texts)
        if len(texts) == 1:
            raise InputError(
                "there is one text, and no premise and hypothesis. If those have other names, give "
                "--columns premise=NAME,hypothesis=NAME. To train on one text, use votes.jsonnet"
            )


class _ToTrainOn(VoteBuilder, ItemsToPredict):
    advice_on_repeats = (
        ". To train on each row as it stands, set the dataset reader's merge_answers to false"
    )

    def __init__(self, labels: LabelSet, reading: Reading, from_columns: bool) -> None:
        super().__init__(labels, reading, from_columns)
        self._may_try_without_columns = from_columns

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
        labels = mapped.hard_labels
        label_alone = (labels >= 0) & ~mapped.counts.any(axis=1)
        mapped.counts[label_alone, labels[label_alone]] = 1
        return mapped


class ItemsToTrainOn(_ToTrainOn):
    """With whatever labels got a vote. Nothing else vouches for them, so they are checked here."""

    def __init__(self, reading: Reading, from_columns: bool) -> None:
        order, mapped = label_order(reading.labels), parse_map(reading.map)
        super().__init__(TrainingLabels(order, mapped, reading.known_labels), reading, from_columns)
        self._soft_labels = SoftLabels()
        self._stated: list[str] = []
        self._row_has_votes = False

    def counts(self, row: Row, item: int, is_one_answer: bool) -> Counts:
        if "soft_label" in row.fields:
            self._soft_labels.note(row, item)
        counts = super().counts(row, item, is_one_answer)
        self._row_has_votes = any(counts.values())
        return counts

    def declare_labels(self, row: Row, plurality: object, original: object, stated: object) -> None:
        self._stated.append(label_name(stated))
        if not self._row_has_votes:
            super().declare_labels(row, plurality, original, stated)

    def roles(self, sources: Sources, contents: Contents) -> dict[str, Collection[str]]:
        return super().roles(sources, contents) | self._soft_labels.role(sources)

    def checked(self, as_read: Examples, mapped: Examples, path: Path) -> Examples:
        self._soft_labels.check(as_read, self.labels.resolved(path)[1], mapped, path)
        self.finder.warn_of_unused(path)
        if self.finder.columns_used.keys() >= set(as_read.labels) and not self.labels.order:
            check_all_are_counts(mapped, path)
        names = np.array(self._stated, object)
        unvoted = (as_read.stated_labels == NO_LABEL) & ~np.isin(names, list(NO_NLI_LABEL))
        if unvoted.any():
            warn(
                f"{path}: nobody voted for {listed(sorted(set(names[unvoted])))}, which "
                f"{unvoted.sum():,} items give as their label. Their votes decide it."
            )
            mapped = replace(mapped, stated=np.where(unvoted, UNSTATED, mapped.stated_labels))
        return super().checked(as_read, mapped, path)


class NliPairsToTrainOn(_ToTrainOn, PairsToPredict):
    def __init__(self, reading: Reading, from_columns: bool) -> None:
        order, mapped = label_order(reading.labels), parse_map(reading.map)
        labels = FileLabels(order, mapped) if mapped else NliLabels(order)
        super().__init__(labels, reading, from_columns)

    def checked(self, as_read: Examples, mapped: Examples, path: Path) -> Examples:
        if not set(mapped.labels) <= set(NLI_LABELS):
            raise InputError(
                f"{path}: the map leaves {listed(mapped.labels)}, and not NLI's labels."
            )
        examples = mapped if mapped.labels == NLI_LABELS else mapped.with_labels(NLI_LABELS)
        return super().checked(as_read, examples, path)
