"""Finding a row's votes, in each of the ways that files record them."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from aeae.formats import values
from aeae.formats.fields import Row
from aeae.formats.files import AbsentCell
from aeae.formats.label_columns import LabelColumns
from aeae.formats.label_sets import LabelSet
from aeae.formats.label_studio import SKIPPED, Questions
from aeae.formats.labels import CHAOS_ORDERS, is_nli, label_name
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import warn

DYNASENT = "label_distribution"
_WHOLE_NUMBER = re.compile(r"-?[0-9]+(,0)?")
_SEPARATOR = re.compile("[,;|]")
_JOINED_WORDS = re.compile(r"[^\W\d][\w -]*\w(?:[,;|][^\W\d][\w -]*\w)+")
"""As a program joins labels. One that a person wrote, such as `yes, surely`, has a space."""

Counts = dict[str, int]
"""Votes, by the file's own names for labels."""


class VoteFinder:
    """For the rows of one file, in turn. Without `from_columns`, no column is taken for a label.

    `guesses` and `unused` gather what the user should be warned of: how votes were read where
    the file does not say, and which fields might hold votes and gave none.
    """

    def __init__(
        self, labels: LabelSet, from_columns: bool, likely_labels: Collection[str]
    ) -> None:
        self.fields_used: set[str] = set()
        self.columns_used: dict[str, None] = {}
        self._known = {*likely_labels, *(labels.order or ())}
        self._has_decimal_commas: bool | None = None
        self._questions: set[str] = set()
        self._blanks: Counter[str | None] = Counter()  # by column; None for those in one field
        self._cut_short: dict[str, str] = {}
        self.guesses: list[str] = []
        self.unused: list[str] = []
        self._labels, self._from_columns = labels, from_columns
        self._columns = LabelColumns(labels.order, labels.option, likely_labels)
        self._has_label_columns: bool | None = None
        self._layouts_seen: set[tuple[str, ...]] = set()

    def counts(self, row: Row, is_answer: bool) -> Counts | None:
        """None if the row has no field for votes, and none for a label."""
        layout = (*row.fields, *row.other)
        is_new_layout = layout not in self._layouts_seen
        self._layouts_seen.add(layout)
        if (counts := self._from_one_field(row)) is not None:
            if is_new_layout:
                self._warn_of_field(row)
            return counts
        label = label_name(row.fields["label"]) if "label" in row.fields else None
        cells = None if is_answer else self._label_cells(row, label)
        if is_new_layout and not is_answer:
            self._warn_of_columns(row, cells or {})
        if cells is not None:
            self._note_columns(row, cells)
            return {name: values.count(cell) for name, cell in cells.items()}
        if label is not None:
            self.fields_used.add("label")
            several = self.labels_in(row.fields["label"]) if is_answer else []
            return dict.fromkeys(several or [label], 1)
        return {} if "votes" in row.fields else None

    def _from_one_field(self, row: Row) -> Counts | None:
        fields, order, option = row.fields, self._labels.order, self._labels.option
        if not values.is_blank(fields.get("votes")):
            self.fields_used.add("votes")
            cells = values.by_label(fields["votes"], order, option)
        elif "label_count" in fields:  # ChaosNLI's format, which fixes the order
            self.fields_used.add("label_count")
            value = values.nested(fields["label_count"])
            fixed = CHAOS_ORDERS.get(len(value)) if isinstance(value, list) else None
            released = "label_counter" in row.other  # and not a user's field of that name
            cells = values.by_label(value, fixed if released else order or fixed, option)
        elif not values.is_blank(fields.get("answers")):
            self.fields_used.add("answers")
            return self._counted(fields["answers"], scale_of(row))
        elif _lists_annotators(listed_by_label := values.nested(row.other.get(DYNASENT))):
            self.columns_used[DYNASENT] = None
            cells = values.by_label(listed_by_label, order, option)
        else:
            return None
        self._blanks[None] += sum(map(values.is_blank, cells.values()))
        return {name: values.count(cell) for name, cell in cells.items()}

    def _counted(self, answers: Any, scale: Collection[str]) -> Counts:
        answers = values.nested(answers)
        if isinstance(answers, Questions):
            answers = self._only_question(answers)
        elif isinstance(answers, str):
            answers = answers.split(",")
        elif isinstance(answers, dict):
            answers = list(answers.values())
        elif not isinstance(answers, list):
            raise InputError(f"expected a list of labels, found {shown(answers)}")
        counts = dict.fromkeys(scale, 0)
        for answer in answers:
            for name in self.labels_in(answer, scale):
                counts[name] = counts.get(name, 0) + 1
        return counts

    def _only_question(self, questions: Questions) -> list[Any]:
        self._questions |= questions.keys()
        if len(self._questions) > 1:
            raise InputError(
                f"the annotations answer several questions: {listed(sorted(self._questions))}. "
                f"Choose one, as in --columns answers=annotations.{min(self._questions)}"
            )
        return next(iter(questions.values()), [SKIPPED])

    def labels_in(self, answer: Any, scale: Collection[str] = ()) -> list[str]:
        """Each label in an answer is one vote. `""` stands for an answer that was skipped."""
        if isinstance(answer, list):
            return [name for part in answer for name in self.labels_in(part, scale)]
        if isinstance(answer, dict):
            raise InputError(
                f"expected one label, found {shown(answer)}. "
                "Name its field with a dot, as in --columns answers=annotations.label"
            )
        if answer is SKIPPED:
            return [""]
        if isinstance(answer, str | int) and self._is_two_numbers(str(answer).strip()):
            return list(map(label_name, str(answer).split(",")))
        name = label_name(answer)
        if not _SEPARATOR.search(name) or name in self._known or name in scale:
            return [name] if name else []
        parts = list(map(label_name, _SEPARATOR.split(name)))
        are_labels = is_nli(parts) or set(parts) <= {*self._known, *scale}
        return parts if are_labels or _JOINED_WORDS.fullmatch(name) else [name]

    def _is_two_numbers(self, answer: str) -> bool:
        """`1,0` is the number 1 only in a file whose whole numbers all have a decimal comma."""
        if not (match := _WHOLE_NUMBER.fullmatch(answer)):
            return False
        has_comma = match[1] is not None
        if self._has_decimal_commas is None:
            self._has_decimal_commas = has_comma
        if self._has_decimal_commas and not has_comma:
            raise InputError(
                f"the answer {answer} has no decimal comma, so an earlier one that ends in `,0` "
                "may be a number or two labels. Join labels with a bar, as in 1|0"
            )
        return has_comma and not self._has_decimal_commas

    def _note_columns(self, row: Row, cells: dict[str, Any]) -> None:
        """A column that is blank here may turn out to be a label's."""
        self.columns_used |= dict.fromkeys(cells)
        for name, value in row.other.items():
            self._blanks[name] += values.is_blank(value)
            if isinstance(value, AbsentCell):
                self._cut_short.setdefault(name, f"{row.place}: {value.complaint}")

    def blank_counts(self, path: Path) -> int:
        """Once the file is read. A count that its row ends before is a fault, and no blank."""
        for name in self.columns_used.keys() & self._cut_short.keys():
            raise InputError(f"{path}, {self._cut_short[name]}.")
        return sum(self._blanks[name] for name in (None, *self.columns_used))

    def warn_of_unused(self, path: Path) -> None:
        for unused in dict.fromkeys(self.unused):
            warn(f"{path}: {unused}.")

    def _label_cells(self, row: Row, label: str | None) -> dict[str, Any] | None:
        """The row's counts, if this file has a column for each label. All its rows must agree."""
        if not (self._from_columns and self._labels.may_be_among(row.other)):
            return None
        cells = self._columns.cells(row, may_mix=self._has_label_columns is False)
        if not cells:
            return {} if self._has_label_columns else None
        are_counts = (
            cells.keys() == set(self._labels.order or ())
            or label is None
            or label in cells
            or (label == "" and len(cells) > 1)  # a tie has no label
            or (len(cells) > 2 and is_nli(cells))
        )
        if self._has_label_columns not in (None, are_counts):
            raise InputError(
                f"in some rows {listed(cells)} look like counts of votes, and in others not. "
                f"If they are, name them with {self._labels.option}; if not, remove them"
            )
        self._has_label_columns = are_counts
        return cells if are_counts else None

    def _warn_of_field(self, row: Row) -> None:
        fields = row.fields
        if "label" in fields and "label" not in row.guessed:
            self.unused.append(
                "its votes are scored, and not the column that is named as the label"
            )
        released = "label_counter" in row.other or fields.keys() & {"majority_label", "old_label"}
        is_list = isinstance(values.nested(fields.get("label_count")), list)
        if is_list and "votes" not in fields and not released and self._labels.order is None:
            self.guesses.append(
                f"label_count is read in ChaosNLI's order. For another, give {self._labels.option}"
            )

    def _warn_of_columns(self, row: Row, used: dict[str, Any]) -> None:
        if used and self._labels.order:
            return  # the user has named the columns
        with_labels, others = self._columns.passed_over(row, used)
        unused = with_labels + others
        if "soft_label" in row.fields:
            unused.append("soft_label")
        if unused:
            answers = "+".join(with_labels) or "NAME"
            self.unused.append(
                f"no votes are taken from {listed(unused)}. If they hold answers, name them, as in "
                f"--columns {shlex.quote(f'answers={answers}')}. For counts, give "
                f"--columns votes=NAME, or their columns with {self._labels.option}"
            )


def scale_of(row: Row) -> list[str]:
    """LeWiDi lists every label in `soft_label`, which says nothing of answers that a user names."""
    soft_label = row.fields.get("soft_label")
    if not isinstance(soft_label, dict) or "answers" in row.named:
        return []
    return list(map(label_name, soft_label))


def _lists_annotators(value: Any) -> bool:
    return (
        isinstance(value, dict) and bool(value) and all(isinstance(v, list) for v in value.values())
    )
