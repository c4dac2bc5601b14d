"""The one reader: from a file's rows to `Examples`."""

import logging
from array import array
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

import numpy as np

from aeae.formats import gold, values
from aeae.formats.answers import Answers, is_answer
from aeae.formats.columns import ColumnNames, Row
from aeae.formats.errors import InputError
from aeae.formats.examples import UNSTATED, Examples
from aeae.formats.label_sets import FileLabels, LabelSet, NliLabels
from aeae.formats.labels import NO_LABEL, LabelOrder, label_name, label_order
from aeae.formats.rows import parse_rows
from aeae.formats.votes import Counts, VoteFinder

logger = logging.getLogger(__name__)

_ALPHA_TEXT = ("obs1", "hyp1", "hyp2", "obs2")


class Purpose(Enum):
    """What a file is read for. That decides what it must have, and never what it means."""

    PREDICT = auto()
    """Each item is a pair. No label is read, so none can be wrong."""
    TRAIN = auto()
    """Each item is a pair, with NLI's labels or with none."""
    SCORE = auto()
    """Each item has an id of its own. Those with no votes are left out, and counted."""


def read_examples(
    path: Path,
    purpose: Purpose,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    merge_answers: bool = True,
) -> Examples:
    """The file's items, in order. `labels` orders integer labels and lists, or picks columns.

    Without `merge_answers`, a row that is one annotator's answer is an item by itself.
    """
    order = label_order(labels)

    def read(from_columns: bool) -> Examples:
        table = _Table(purpose, order, merge_answers, from_columns)
        for _ in parse_rows(path, table.add, columns, order):
            pass
        return table.finished(path)

    try:
        return read(from_columns=True)
    except _ColumnsAreNoVotes:
        return read(from_columns=False)


def pairs_to_predict(rows: Iterable[Row]) -> Examples:
    """One item for each row."""
    table = _Table(Purpose.PREDICT, None, merge_answers=False, from_columns=False)
    for row in rows:
        table.add(row)
    return table.finished(Path())


class _ColumnsAreNoVotes(Exception):
    """Beside a label to train on, a column for each label may hold a model's probabilities."""


class _Table:
    """Items as they are read. Labels go by the file's own names until all of those are known."""

    def __init__(
        self,
        purpose: Purpose,
        order: tuple[str, ...] | None,
        merge_answers: bool,
        from_columns: bool,
    ) -> None:
        self._purpose = purpose
        self._merge_answers = merge_answers
        self._from_columns = from_columns
        self._labels: LabelSet = FileLabels(order) if purpose is Purpose.SCORE else NliLabels(order)
        self._finder = VoteFinder(self._labels, from_columns)
        self._answers = Answers()
        self._rows = self._answer_rows = 0
        self._numbered = False
        self._uids: list[str] = []
        self._distinct_uids: set[str] = set()
        self._texts: list[tuple[str, ...]] = []
        self._groups = array("q")
        self._group_numbers: dict[object, int] = {}
        self._name_numbers: dict[str | None, int] = {None: 0}  # None: left to the votes
        self._votes = array("q")  # item, name, count; item, name, count; ...
        self._plurality, self._original, self._stated = array("q"), array("q"), array("q")

    def add(self, row: Row) -> None:
        self._rows += 1
        if self._purpose is Purpose.SCORE:
            gold.check_row(row)
        self._answer_rows += is_answer(row)
        merges = self._merge_answers and is_answer(row)
        texts, new_item = _texts(row), len(self._uids)
        item = self._answers.item_of(row, texts, new_item) if merges else new_item
        if item == new_item:
            self._begin_item(row, texts)
        elif not "".join(self._texts[item]).strip():
            self._texts[item] = texts
        if self._purpose is Purpose.PREDICT:
            return
        for name, count in self._counts(row, item, merges).items():
            self._votes.extend((item, self._number(name), count))
        if item == new_item:
            self._note_labels(row)
        else:
            self._answers.check_further(row, item, self._uids[item])
            if "majority_label" not in row.fields:  # the first answer is one among several
                self._stated[item] = self._number(None)

    def _begin_item(self, row: Row, texts: tuple[str, ...]) -> None:
        has_id = "uid" in row.fields
        uid = values.uid(row.fields["uid"]) if has_id else str(self._rows)
        if self._purpose is not Purpose.SCORE:
            _check_pair(row)
        elif uid in self._distinct_uids:
            raise gold.repeated_id(row, uid)
        else:
            self._distinct_uids.add(uid)
        group = _group(row, texts) or len(self._uids)
        self._groups.append(self._group_numbers.setdefault(group, len(self._group_numbers)))
        self._numbered |= not has_id
        self._uids.append(uid)
        self._texts.append(texts)

    def _counts(self, row: Row, item: int, merges: bool) -> Counts:
        has_label = _has_label(row)
        if self._purpose is Purpose.TRAIN and "majority_label" in row.fields and not merges:
            row.fields.pop("label", None)  # training takes the majority label in its place
        try:
            counts = self._finder.counts(row, merges)
            for name in counts or ():
                self._labels.add(name, row.place)
        except InputError:
            if self._purpose is Purpose.TRAIN and has_label and self._from_columns:
                raise _ColumnsAreNoVotes from None  # any other fault will be met again
            raise
        if self._purpose is Purpose.SCORE:
            gold.check_votes(row, self._uids[item], counts)
        elif not has_label and not (counts and any(counts.values())):
            row.require("label")
        return counts or {}

    def _note_labels(self, row: Row) -> None:
        """Those that the purpose will use must be labels. The others may hold anything."""
        fields = row.fields
        plurality = fields.get("majority_label")
        original = fields.get("old_label", fields.get("label") if "answers" in fields else None)
        stated = fields.get("majority_label", fields.get("label"))
        for label in [stated] if self._purpose is Purpose.TRAIN else [plurality, original]:
            if name := label_name(label):
                self._labels.add(name, row.place)
        self._plurality.append(self._number(_name_or_blank(plurality)))
        self._original.append(self._number(_name_or_blank(original)))
        self._stated.append(self._number(_name_or_blank(stated) if _has_label(row) else None))

    def _number(self, name: str | None) -> int:
        return self._name_numbers.setdefault(name, len(self._name_numbers))

    def finished(self, path: Path) -> Examples:
        labels, index_of = self._labels.resolved(path)
        index = np.array([UNSTATED if n is None else index_of(n) for n in self._name_numbers])
        items, names, votes = np.array(self._votes).reshape(-1, 3).T
        with_blanks = np.zeros((len(self._uids), len(labels) + 1), np.int64)
        np.add.at(with_blanks, (items, index[names]), votes)  # NO_LABEL is the last column
        counts, blanks = with_blanks[:, :-1], with_blanks[:, -1]
        if self._purpose is Purpose.PREDICT:
            plurality = original = stated = np.full(len(counts), NO_LABEL)
        else:
            plurality, original, stated = index[
                np.array([self._plurality, self._original, self._stated])
            ]
        if self._purpose is Purpose.TRAIN:
            label_alone = (stated >= 0) & ~counts.any(axis=1)
            counts[label_alone, stated[label_alone]] = 1
        self._warn(path, skipped_answers=blanks[counts.any(axis=1)].sum())
        examples = Examples(
            uids=self._uids,
            labels=labels,
            counts=counts,
            groups=np.array(self._groups),
            plurality=plurality,
            original=original,
            texts=self._texts,
            numbered=self._numbered,
            stated=stated,
            answer_rows=self._answer_rows,
        )
        return gold.with_votes(examples, path) if self._purpose is Purpose.SCORE else examples

    def _warn(self, path: Path, skipped_answers: int) -> None:
        warnings = list(self._finder.guesses)
        if self._purpose is Purpose.SCORE:
            warnings += self._finder.unused
        if skipped_answers:
            warnings.append(f"skipped {skipped_answers:,} answers that give no label")
        for warning in dict.fromkeys(warnings):
            logger.warning(f"{path}: {warning}.")


def _check_pair(row: Row) -> None:
    if "obs1" in row.other:
        raise InputError("αNLI is no task on pairs, so it can be scored but not predicted")
    for field in ("premise", "hypothesis"):
        values.sentence(row.require(field), field)


def _texts(row: Row) -> tuple[str, ...]:
    fields = row.fields
    if "premise" in fields:
        named = [("premise", fields["premise"]), ("hypothesis", fields.get("hypothesis"))]
    elif "text" in fields:
        parts = fields["text"].values() if isinstance(fields["text"], dict) else [fields["text"]]
        named = [("text", part) for part in parts]
    else:
        named = [("text", row.other.get(name)) for name in _ALPHA_TEXT]
    return tuple(values.sentence(part, name) for name, part in named if part is not None)


def _group(row: Row, texts: tuple[str, ...]) -> object:
    """What the items of one group have in common, or None for an item that stands alone."""
    if not values.is_blank(group := row.fields.get("group")):
        return "group", values.uid(group) if values.is_uid(group) else repr(group)
    if texts and ("premise" in row.fields or "obs1" in row.other):
        return texts[0].strip() or None
    return None


def _has_label(row: Row) -> bool:
    return "label" in row.fields or "majority_label" in row.fields


def _name_or_blank(label: object) -> str:
    return "" if isinstance(label, list | dict) else label_name(label)
