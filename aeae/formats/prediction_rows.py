"""Finding a row's probabilities, in each of the ways that files record them."""

import math
from array import array
from collections.abc import Collection
from typing import Any

from aeae.formats import values
from aeae.formats.columns import FIELD_OF, Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.field_paths import bare
from aeae.formats.label_columns import LabelColumns
from aeae.formats.labels import (
    CHAOS_ORDERS,
    MAX_LABELS,
    in_standard_order,
    label_name,
    label_order,
    position,
    resolve,
)
from aeae.formats.predictions import sum_tolerance

_FLAG = "--labels"
_TEXT_FIELDS = ("premise", "hypothesis", "text", "group")
_TOP_LABEL_FIELDS = ("predicted_label", "pred_label", "prediction", "pred", "label")


class PredictionRows:
    """Gathers one file's rows, and what its reader will warn of or account for."""

    def __init__(self, order: tuple[str, ...] | None, model: str | None) -> None:
        self.order, self.model = order, model
        self.uids: list[str] = []
        self.places: list[str] = []
        self.texts: list[str] = []
        self.numbers = array("d")
        self.labels: tuple[str, ...] = ()
        self.top_field = ""
        self.top_labels: list[str] = []
        self.fields_used: set[str] = set()
        self.columns_used: set[str] = set()
        self.logits_sum_to_one = True
        self.took_the_order = self.overrules_the_order = False
        self.label_columns = LabelColumns(order, _FLAG)
        self.spellings: dict[tuple[str, ...], list[str]] = {}
        self._rows_name_their_labels: bool | None = None

    def labels_among(self, record: dict[str, Any]) -> Collection[str]:
        """A label may be called `group` or `claim`: the sum of the row shows it."""
        if self.order and all(label in record for label in self.order):
            return self.order
        numbers = {name: values.number(v) for name, v in record.items() if _is_share(v)}
        like_fields = [name for name in numbers if FIELD_OF.get(bare(name)) in _TEXT_FIELDS]
        rest = [number for name, number in numbers.items() if bare(name) not in FIELD_OF]
        with_them = [*rest, *(numbers[name] for name in like_fields)]
        are_shares = any(not numbers[name].is_integer() for name in like_fields)
        return like_fields if are_shares and _is_distribution(with_them) else ()

    def add(self, row: Row) -> None:
        fields = row.fields
        if self.model is not None and fields.get("scoreboard") is None:
            raise InputError(f"this is not the scoreboard's format, so it has no #{self.model}")
        key, named = self._by_label(row)
        numbers = [values.number(named[name]) for name in self._names(tuple(named))]
        if self.logits_sum_to_one:
            self.logits_sum_to_one = key == "logits" and _is_distribution(numbers)
        self.numbers.extend(
            _softmax(numbers) if key == "logits" else self._checked(numbers, not key)
        )
        self.uids.append(values.uid(row.require("uid")))
        self.places.append(row.place)
        pair = fields.get("premise"), fields.get("hypothesis")
        has_pair = isinstance(pair[0], str) and isinstance(pair[1], str)
        self.texts.append(values.plain(*map(str, pair)) if has_pair else "")
        self._note_top_label(row)

    def _by_label(self, row: Row) -> tuple[str, dict[str, Any]]:
        """The field that holds the row's numbers, or `""` for columns; and those numbers."""
        fields = row.fields
        for key in ("label_probs", "logits"):
            if fields.get(key) is not None:
                self.fields_used.add(key)
                return key, self._named(row, values.nested(fields[key]))
        if fields.keys() & {"votes", "label_count", "answers", "annotator"}:
            raise InputError("this file holds votes, not predictions. The gold file comes first")
        others = {name: values.nested(value) for name, value in row.other.items()}
        holders = [
            name
            for name, value in others.items()
            if _are_scored_labels(value) or (name == "scores" and "labels" in others)
        ]
        if len(holders) == 1:
            self.columns_used.update(holders)
            return "label_probs", self._named(row, others[holders[0]])
        if not holders and (cells := self.label_columns.cells(row)):
            self.columns_used.update(cells)
            return "", cells
        raise InputError(
            f"{'several sets of' if holders else 'no'} probabilities among the columns "
            f"{listed([*fields, *row.other])}. Expected `label_probs`, `logits`, or one column for "
            "each label. Name another field with --columns label_probs=NAME or logits=NAME"
        )

    def _named(self, row: Row, value: Any) -> dict[str, Any]:
        if _are_scored_labels(value):  # as transformers' pipelines give them
            own, value = [one["label"] for one in value], [one["score"] for one in value]
        elif not isinstance(value, list):
            return values.by_label(value, self.order, _FLAG)
        elif not (own := self._own_order(row, len(value))):
            if row.fields.get("scoreboard") is True and len(value) in CHAOS_ORDERS:
                return values.by_label(value, CHAOS_ORDERS[len(value)], _FLAG)
            self.took_the_order = True
            return values.by_label(value, self.order, _FLAG)
        if len(names := dict.fromkeys(map(label_name, own))) < len(own):
            raise InputError(f"a label is repeated among {listed(own)}")
        return values.by_label(value, list(names), _FLAG)

    def _own_order(self, row: Row, size: int) -> list[str]:
        """A zero-shot pipeline sorts each row's `labels` by their scores."""
        own = values.nested(row.other.get("labels"))
        is_order = isinstance(own, list) and all(isinstance(name, str) for name in own)
        is_order = is_order and len(own) == len(set(own)) == size
        if self._rows_name_their_labels not in (None, is_order):
            raise InputError("`labels` names the row's values in some rows, and in others not")
        self._rows_name_their_labels = is_order
        if not is_order:
            return []
        self.columns_used.add("labels")
        if self.order and not all(position(label_name(name)) is not None for name in own):
            self.overrules_the_order |= label_order(own) != self.order
        return own

    def _note_top_label(self, row: Row) -> None:
        given = row.other | (
            {"label": row.fields["label"]} if row.guessed.get("label") == "label" else {}
        )
        if len(self.uids) == 1:
            names = (name for name in _TOP_LABEL_FIELDS if isinstance(given.get(name), str))
            self.top_field = next(names, "")
        top = given.get(self.top_field)
        self.top_labels.append(label_name(top) if isinstance(top, str) else "")

    def _names(self, names: tuple[str, ...]) -> list[str]:
        """The row's names for the file's labels, in the labels' order."""
        if names not in self.spellings:
            if len(names) > MAX_LABELS:
                raise InputError(f"over the limit of {MAX_LABELS:,} labels")
            spelling = {label: name for name, label in resolve(names, self.order).items()}
            if len(spelling) < max(len(names), 2):
                raise InputError(f"expected two or more different labels, found {listed(names)}")
            self.labels = self.labels or in_standard_order(spelling)
            if set(spelling) != set(self.labels):
                raise InputError(
                    f"the labels are {listed(names)}, but earlier rows have {listed(self.labels)}"
                )
            self.took_the_order |= any(
                position(name) is not None and name != label for label, name in spelling.items()
            )
            self.spellings[names] = [spelling[label] for label in self.labels]
        return self.spellings[names]

    def _checked(self, numbers: list[float], from_columns: bool) -> list[float]:
        if _is_distribution(numbers):
            return numbers
        fault = "has a negative value" if min(numbers) < 0 else f"sums to {sum(numbers):.4g}, not 1"
        advice = "Logits go under `logits`; other scores are no probabilities"
        if all(value >= 0 and value.is_integer() for value in numbers):
            advice = "If these are votes: the gold file comes first. Percentages need their %"
        elif _is_distribution([value / 100 for value in numbers]):
            advice = "Percentages need their %"
        elif from_columns:
            advice += f". If not all of {listed(self.labels)} are labels, give {_FLAG}"
        raise InputError(f"the distribution {shown(numbers)} {fault}. {advice}")


def _is_share(value: Any) -> bool:
    try:
        return 0 <= values.number(value) <= 1
    except InputError:
        return False


def _are_scored_labels(value: Any) -> bool:
    is_filled_list = isinstance(value, list) and bool(value)
    return is_filled_list and all(
        isinstance(one, dict) and {"label", "score"} <= one.keys() for one in value
    )


def _is_distribution(numbers: list[float]) -> bool:
    return min(numbers) >= 0 and abs(sum(numbers) - 1) <= sum_tolerance(len(numbers))


def _softmax(logits: list[float]) -> list[float]:
    """Up to a factor."""
    top = max(logits)
    if math.isinf(top):
        raise InputError(f"the logits {shown(logits)} are infinite")
    return [math.exp(logit - top) for logit in logits]
