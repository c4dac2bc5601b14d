"""Finding a row's votes, in each of the ways that files record them."""

from typing import Any

from aeae.formats import values
from aeae.formats.columns import Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.label_columns import LabelColumns
from aeae.formats.label_sets import LabelSet
from aeae.formats.labels import CHAOS_ORDERS, is_nli, label_name

Counts = dict[str, int]
"""Votes, by the file's own names for labels."""


class VoteFinder:
    """For the rows of one file, in turn. Without `from_columns`, no column is taken for a label.

    `guesses` and `unused` gather what the user should be warned of: how votes were read where
    the file does not say, and which fields might hold votes and gave none.
    """

    def __init__(self, labels: LabelSet, from_columns: bool) -> None:
        self.guesses: list[str] = []
        self.unused: list[str] = []
        self._labels, self._from_columns = labels, from_columns
        self._columns = LabelColumns(labels.order, labels.option)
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
            return {name: values.count(cell) for name, cell in cells.items()}
        if label is not None:
            return {label: 1}
        return {} if "votes" in row.fields else None

    def _from_one_field(self, row: Row) -> Counts | None:
        fields, order, option = row.fields, self._labels.order, self._labels.option
        if not values.is_blank(fields.get("votes")):
            cells = values.by_label(fields["votes"], order, option)
        elif "label_count" in fields:  # ChaosNLI's format, which fixes the order
            value = values.nested(fields["label_count"])
            fixed = CHAOS_ORDERS.get(len(value)) if isinstance(value, list) else None
            released = "label_counter" in row.other  # and not a user's field of that name
            cells = values.by_label(value, fixed if released else order or fixed, option)
        elif not values.is_blank(fields.get("answers")):
            return _counted(fields["answers"], fields.get("soft_label"))
        else:
            return None
        return {name: values.count(cell) for name, cell in cells.items()}

    def _label_cells(self, row: Row, label: str | None) -> dict[str, Any] | None:
        """The row's counts, if this file has a column for each label. All its rows must agree."""
        if not (self._from_columns and self._labels.may_be_among(row.other)):
            return None
        cells = self._columns.cells(row)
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
        unused = self._columns.passed_over(row, used)
        if "soft_label" in row.fields:
            unused.append("soft_label")
        if unused:
            self.unused.append(
                f"no votes are taken from {listed(unused)}. If there are any, name their field "
                "with --columns votes=NAME or answers=NAME, or their columns with "
                f"{self._labels.option}"
            )


def _counted(answers: Any, soft_label: Any) -> Counts:
    answers = values.nested(answers)
    if isinstance(answers, str):
        answers = answers.split(",")
    elif isinstance(answers, dict):
        answers = list(answers.values())
    elif not isinstance(answers, list):
        raise InputError(f"expected a list of labels, found {shown(answers)}")
    scale = soft_label if isinstance(soft_label, dict) else ()  # LeWiDi lists every label there
    counts = dict.fromkeys(map(label_name, scale), 0)
    for name in filter(None, map(label_name, answers)):
        counts[name] = counts.get(name, 0) + 1
    return counts
