"""Reading votes, in each of the ways that files record them."""

import logging
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats import cells
from aeae.formats.columns import ColumnNames, Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.labels import (
    CHAOS_ORDERS,
    MAX_LABELS,
    NLI_LABELS,
    NLI_SPELLINGS,
    NO_NLI_LABEL,
    LabelOrder,
    in_standard_order,
    is_nli,
    label_name,
    label_order,
    resolve,
)
from aeae.formats.rows import parse_rows
from aeae.formats.votes import Votes

logger = logging.getLogger(__name__)

_FLAG = "--gold-labels"
_ALPHA_TEXT = ("obs1", "hyp1", "hyp2", "obs2")


def stated_votes(row: Row, order: Sequence[str] | None, flag: str) -> dict[str, int] | None:
    """The votes that a row gives as counts or as a list of answers, by the file's own names."""
    fields = row.fields
    if not cells.is_blank(fields.get("votes")):
        counts = cells.by_label(fields["votes"], order, flag)
    elif "label_count" in fields:  # ChaosNLI's format, which fixes the order
        value = cells.nested(fields["label_count"])
        fixed = CHAOS_ORDERS.get(len(value)) if isinstance(value, list) else None
        released = "label_counter" in row.other  # and not a user's file with a field of that name
        counts = cells.by_label(value, fixed if released else order or fixed, flag)
    elif not cells.is_blank(fields.get("answers")):
        answers = cells.nested(fields["answers"])
        answers = answers.split(",") if isinstance(answers, str) else answers
        if not isinstance(answers, list | dict):
            raise InputError(f"expected a list of labels, found {shown(answers)}")
        given = Counter(map(label_name, answers.values() if isinstance(answers, dict) else answers))
        del given[""]
        scale = fields.get("soft_label")  # LeWiDi lists the labels that nobody chose there
        return dict.fromkeys(map(label_name, scale if isinstance(scale, dict) else ()), 0) | given
    else:
        return None
    return {name: cells.count(value) for name, value in counts.items()}


def read_votes(path: str | Path, labels: LabelOrder = None, columns: ColumnNames = None) -> Votes:
    """The file's items, in order. `labels` orders integer labels and lists, or picks columns."""
    path = Path(path)
    ballots = _Ballots(label_order(labels))
    for place, _ in parse_rows(path, ballots.add, columns, ballots.order):
        ballots.places += [place] * (len(ballots.names) - len(ballots.places))
    try:
        votes = ballots.counted()
    except InputError as error:
        raise InputError(f"{path}, {error}.") from None
    for doubt in ballots.doubts:
        logger.warning(f"{path}: {doubt}.")
    named_total = votes.uids[-1].lower() in ("total", "totals", "grand total", "sum", "all")
    if named_total and np.array_equal(votes.counts[-1], votes.counts[:-1].sum(axis=0)):
        raise InputError(f"{path}: the last row is the sum of the others, and no item. Remove it.")
    voted = np.flatnonzero(votes.counts.any(axis=1))
    if not len(voted):
        raise InputError(f"{path}: every label is hidden, so there is nothing to score against.")
    if len(voted) < len(votes):
        logger.warning(f"{path}: skipped {len(votes) - len(voted):,} items with no gold label.")
        return votes.take(voted)
    return votes


class _Ballots:
    """Votes as they are read, under the file's own label names."""

    def __init__(self, order: tuple[str, ...] | None) -> None:
        self.order = order
        self.label_columns = cells.LabelColumns(order, _FLAG)
        self.items: dict[str, int] = {}
        self.names: dict[str, int] = {}
        self.places: list[str] = []  # where each name first stands
        self.group_numbers: dict[Any, int] = {}
        self.answered: set[tuple[int, str]] = set()
        self.texts: list[tuple[str, ...]] = []
        self.numbered = False
        self.is_wide: bool | None = None  # whether there is a column for each label
        self.layouts: set[tuple[str, ...]] = set()
        self.doubts: dict[str, None] = {}  # warnings, in order and each once
        self.votes = array("q")  # item, name, count; item, name, count; ...
        self.about = array("q")  # group, plurality, original; ...

    def add(self, row: Row) -> None:
        fields = row.fields
        if "label_probs" in fields or "logits" in fields:
            raise InputError("this file holds predictions, not votes. The gold file comes first")
        one_answer = "annotator" in fields and "label" in fields
        numbered = "uid" not in fields and not one_answer
        uid = str(len(self.items) + 1) if numbered else cells.uid(row.require("uid"))
        self.numbered |= numbered
        counts = self._counts(row, one_answer)
        if not any(counts.values()):
            raise InputError(f"the item {shown(uid)} has no votes")
        if uid not in self.items:
            self._begin(uid, row, counts, one_answer)
        elif not one_answer:
            raise InputError(
                f"the id {shown(uid)} is repeated. For one row an answer, add a column `annotator`"
            )
        elif row.guessed.get("label") in ("goldlabel", "gold"):
            raise InputError(
                "with one row an answer, the gold label is no annotator's own. "
                "Name the answers' column with --columns label=NAME"
            )
        item = self.items[uid]
        if one_answer:
            answer = item, cells.uid(fields["annotator"])
            if answer in self.answered:
                raise InputError(f"{shown(answer[1])} has answered the item {shown(uid)} before")
            self.answered.add(answer)
        for name, count in counts.items():
            self.votes.extend((item, self._number(name), count))

    def _counts(self, row: Row, one_answer: bool) -> dict[str, int]:
        layout = (*row.fields, *row.other)
        is_new = layout not in self.layouts
        self.layouts.add(layout)
        stated = stated_votes(row, self.order, _FLAG)
        if stated is not None:
            if is_new:
                self._doubt_stated(row)
            return stated
        label = label_name(row.fields["label"]) if "label" in row.fields else None
        wide = None if one_answer else self._wide(row, label)
        if is_new and not one_answer and not (wide and self.order):
            unused = self.label_columns.passed_over(row, wide or ())
            if unused := unused + ["soft_label"] * ("soft_label" in row.fields):
                self._doubt(
                    f"no votes are taken from {listed(unused)}. If there are any, name their field "
                    f"with --columns votes=NAME or answers=NAME, or their columns with {_FLAG}"
                )
        if wide is not None:
            return {name: cells.count(value) for name, value in wide.items()}
        if label is None and "votes" not in row.fields:
            raise InputError(
                f"no votes among the columns {listed([*row.fields, *row.other])}. "
                "Expected `votes`, `label`, or one column for each label. "
                "Name a list of answers with --columns answers=NAME"
            )
        return {} if label is None else {label: 1}

    def _wide(self, row: Row, label: str | None) -> dict[str, Any] | None:
        """The row's counts, if this file has a column for each label. All its rows must agree."""
        wide = self.label_columns.cells(row)
        if not wide:
            return {} if self.is_wide else None
        named = self.order is not None and wide.keys() == set(self.order)
        tied = label == "" and len(wide) > 1
        is_wide = (
            named or tied or label is None or label in wide or (len(wide) > 2 and is_nli(wide))
        )
        if self.is_wide not in (None, is_wide):
            raise InputError(
                f"in some rows {listed(wide)} look like counts of votes, and in others not. "
                f"If they are, name them with {_FLAG}; if not, remove them"
            )
        self.is_wide = is_wide
        return wide if is_wide else None

    def _doubt_stated(self, row: Row) -> None:
        fields = row.fields
        if "label" in fields and "label" not in row.guessed:
            self._doubt("its votes are scored, and not the column that is named as the label")
        released = "label_counter" in row.other or fields.keys() & {"majority_label", "old_label"}
        unnamed = "votes" not in fields and isinstance(
            cells.nested(fields.get("label_count")), list
        )
        if unnamed and not released and self.order is None:
            self._doubt(f"label_count is read in ChaosNLI's order. For another, give {_FLAG}")

    def _doubt(self, text: str) -> None:
        self.doubts[text] = None

    def _begin(self, uid: str, row: Row, counts: dict[str, int], one_answer: bool) -> None:
        fields = row.fields
        item = self.items[uid] = len(self.items)
        self.texts.append(_text(row))
        if not cells.is_blank(fields.get("group")):
            key: Any = "group", cells.uid(fields["group"])
        elif self.texts[-1] and ("premise" in fields or "obs1" in row.other):
            key = self.texts[-1][0].strip() or item
        else:
            key = item
        plurality = label_name(fields.get("majority_label"))
        if plurality not in NO_NLI_LABEL and not one_answer and not _leads(plurality, counts):
            raise InputError(f"the majority label {shown(plurality)} does not have the most votes")
        original = fields.get("old_label", fields.get("label") if "answers" in fields else None)
        stated = [self._number(name) if name else -1 for name in (plurality, label_name(original))]
        self.about.extend([self.group_numbers.setdefault(key, len(self.group_numbers)), *stated])

    def _number(self, name: str) -> int:
        if len(self.names) == MAX_LABELS and name not in self.names:
            raise InputError(f"over the limit of {MAX_LABELS:,} labels")
        return self.names.setdefault(name, len(self.names))

    def counted(self) -> Votes:
        meanings = self._meanings()
        found = set(meanings.values())
        if self.order and found <= set(self.order):
            found = set(self.order)
        elif found <= set(NLI_LABELS):
            found = set(NLI_LABELS)
        labels = in_standard_order(found)
        index = np.array(
            [*(labels.index(meanings[n]) if n in meanings else -1 for n in self.names), -1]
        )
        item, name, count = np.array(self.votes).reshape(-1, 3).T
        counts = np.zeros((len(self.items), len(labels) + 1), np.int64)  # the last is "no label"
        np.add.at(counts, (item, index[name]), count)
        if blank := counts[counts[:, :-1].any(axis=1), -1].sum():
            self._doubt(f"skipped {blank:,} answers that give no label")
        if 5 * len(self.group_numbers) <= len(self.items) and len(self.group_numbers) < 20:
            self._doubt(
                f"its items fall into only {len(self.group_numbers)} groups of dependent items, "
                "by `group` or by premise, so intervals are wide"
            )
        group, plurality, original = np.array(self.about).reshape(-1, 3).T
        return Votes(
            list(self.items),
            labels,
            counts[:, :-1],
            group,
            index[plurality],
            index[original],
            self.texts,
            self.numbered,
        )

    def _meanings(self) -> dict[str, str]:
        """The label behind each name. A name that means "no label" is left out."""
        real = [name for name in self.names if name not in NO_NLI_LABEL]
        try:
            meanings = resolve(real, self.order)
        except InputError as error:
            raise InputError(f"{self.places[0]}: {error}") from None
        if set(meanings.values()) <= set(NLI_LABELS):
            return meanings
        nli = {NLI_SPELLINGS[name] for name in real if name in NLI_SPELLINGS}
        if len(nli) == len(NLI_LABELS) and not set(real) <= set(self.order or ()):
            unknown = next(name for name in real if name not in NLI_SPELLINGS)
            raise InputError(
                f"{self.places[self.names[unknown]]}: unknown label {shown(unknown)} among NLI's "
                f"three. If it is meant, name all the labels with {_FLAG}"
            )
        marks = [name for name in self.names if name and name not in real]
        if marks and any(name != label for name, label in meanings.items()):
            raise InputError(
                f"{self.places[self.names[marks[0]]]}: the label {shown(marks[0])} has no place "
                f"in {listed(self.order or ())}, along which numbers count from 0"
            )
        return meanings | {name: name for name in marks}  # outside NLI, labels like any other


def _leads(label: str, counts: dict[str, int]) -> bool:
    most, spelt = max(counts.values()), NLI_SPELLINGS.get(label, label)
    return any(NLI_SPELLINGS.get(name, name) == spelt for name in counts if counts[name] == most)


def _text(row: Row) -> tuple[str, ...]:
    """What a reader should see of the item."""
    fields = row.fields
    if "premise" in fields:
        parts = [fields["premise"], fields.get("hypothesis")]
    elif "text" in fields:
        text = fields["text"]
        parts = list(text.values()) if isinstance(text, dict) else [text]
    else:
        parts = [row.other.get(name) for name in _ALPHA_TEXT]
    return tuple(cells.sentence(part, "text") for part in parts if part is not None)
