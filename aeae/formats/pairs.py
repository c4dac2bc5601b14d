"""What predicting and training ask of a file: pairs, and for training NLI's labels."""

from dataclasses import replace
from pathlib import Path

from aeae.formats.builders import ItemBuilder, VoteBuilder, has_label
from aeae.formats.columns import Row
from aeae.formats.errors import InputError
from aeae.formats.examples import Examples
from aeae.formats.label_sets import NliLabels
from aeae.formats.labels import label_name
from aeae.formats.votes import Counts


class ColumnsAreNoVotes(Exception):
    """Beside a label to train on, a column for each label may hold a model's probabilities."""


class PairsToPredict(ItemBuilder):
    def check_item(self, row: Row, uid: str) -> None:
        _check_pair(row)


class PairsToTrainOn(VoteBuilder):
    advice_on_repeats = (
        ". To train on each row as it stands, set the dataset reader's merge_answers to false"
    )

    def __init__(
        self, order: tuple[str, ...] | None, merge_answers: bool, from_columns: bool
    ) -> None:
        super().__init__(NliLabels(order), merge_answers, from_columns)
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
                raise ColumnsAreNoVotes(f"{row.place}: {error}") from None
            raise
        if not has_label(row) and not any(counts.values()):
            row.require("label")
        return counts

    def declare_labels(self, row: Row, plurality: object, original: object, stated: object) -> None:
        self.labels.add(label_name(stated), row.place)

    def finished(self, path: Path) -> Examples:
        examples = super().finished(path)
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
