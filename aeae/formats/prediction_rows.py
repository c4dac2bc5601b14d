"""Finding a row's probabilities, in each of the ways that files record them."""

import math
from array import array
from collections.abc import Collection
from typing import Any

from aeae.formats import own_orders, values
from aeae.formats.field_paths import bare
from aeae.formats.fields import FIELD_OF, Row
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
from aeae.formats.predictions import HASH_KEY, USES_KEY, sum_tolerance
from aeae.formats.seen import USES
from aeae.formats.spellings import as_typed
from aeae.formats.text_hashes import NO_TEXT, parsed, text_hash
from aeae.system.errors import InputError, listed, shown

_FLAG = "--labels"
_TEXT_FIELDS = ("premise", "hypothesis", "text", "group")
_TOP_LABEL_KEYS = (
    "predictedlabel", "predictedclass", "predlabel", "predclass", "toplabel", "prediction",
    "predicted", "pred",
)  # fmt: skip


class NoOwnOrders(Exception):
    """A list of labels that orders the numbers in only some rows is something else: answers."""


class PredictionRows:
    """Gathers one file's rows, and what its reader will warn of or account for."""

    def __init__(
        self, order: tuple[str, ...] | None, model: str | None, with_own_orders: bool
    ) -> None:
        self.order, self.model = order, model
        self.uids: list[str] = []
        self.places: list[str] = []
        self.text_hashes, self.uses = array("q"), array("q")
        self.numbers = array("d")
        self.labels: tuple[str, ...] = ()
        self.top_field = ""
        self.top_labels: list[str] = []
        self.fields_used: set[str] = set()
        self.columns_used: set[str] = set()
        self.logits_are_shares = True
        self.took_the_order = self.overrules_the_order = False
        self.label_columns = LabelColumns(order, _FLAG)
        self.spellings: dict[tuple[str, ...], list[str]] = {}
        self.typed: dict[str, str] = {}
        self._own_orders = with_own_orders
        self._rows_have_orders: bool | None = None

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
        if self.logits_are_shares:
            self.logits_are_shares = key == "logits" and _are_shares(numbers)
        self.numbers.extend(
            _softmax(numbers) if key == "logits" else self._checked(numbers, not key)
        )
        if not self.uids:
            sources = list(row.records[0]), fields.get(key), list(row.other.values())
            self.typed = as_typed(self.labels, *sources)
        self.uids.append(values.uid(row.require("uid")))
        self.places.append(row.place)
        self.text_hashes.append(_text_hash(row))
        self.uses.append(_uses(_own_field(row, USES_KEY)))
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
        has_order = own_orders.key_among(others, own_orders.ORDER_KEYS)
        holders = [
            name
            for name, value in others.items()
            if own_orders.scored_labels(value) or (name == "scores" and has_order)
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
        if by_name := own_orders.scored_labels(value):
            return by_name
        if not isinstance(value, list):
            return values.by_label(value, self.order, _FLAG)
        if own := self._own_order(row, len(value)):
            return own_orders.paired(own, value)
        if row.fields.get("scoreboard") is True and len(value) in CHAOS_ORDERS:
            return values.by_label(value, CHAOS_ORDERS[len(value)], _FLAG)
        self.took_the_order = True
        return values.by_label(value, self.order, _FLAG)

    def _own_order(self, row: Row, size: int) -> list[Any]:
        """A zero-shot pipeline sorts each row's `labels` by their scores."""
        key = own_orders.key_among(row.other, own_orders.ORDER_KEYS) if self._own_orders else None
        own = values.nested(row.other[key]) if key else None
        has_order = own_orders.is_order(own, size)
        if self._rows_have_orders not in (None, has_order):
            raise NoOwnOrders
        self._rows_have_orders = has_order
        if not (key and own and has_order):
            return []
        self.columns_used.add(key)
        if self.order and not all(position(label_name(name)) is not None for name in own):
            self.overrules_the_order |= label_order(own) != self.order
        return own

    def _note_top_label(self, row: Row) -> None:
        if len(self.uids) == 1:
            words = {name: value for name, value in row.other.items() if isinstance(value, str)}
            has_label = row.guessed.get("label") == "label"
            found = own_orders.key_among(words, _TOP_LABEL_KEYS)
            self.top_field = found or ("label" if has_label else "")
        top = (
            row.fields.get("label") if self.top_field == "label" else row.other.get(self.top_field)
        )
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


def _text_hash(row: Row) -> int:
    """The one that we wrote, or else that of the row's own pair or text."""
    if own := parsed(_own_field(row, HASH_KEY)):
        return own
    fields = ("premise", "hypothesis") if "premise" in row.fields else ("text",)
    texts = [text for field in fields if isinstance(text := row.fields.get(field), str)]
    return text_hash(texts) if len(texts) == len(fields) else NO_TEXT


def _uses(names: str) -> int:
    return sum(use for name, use in USES.items() if name in names) if names else 0


def _own_field(row: Row, key: str) -> str:
    """As text, which is how a table holds a list too."""
    return str(row.other.get(key) or row.other.get(key.replace("_", " ")) or "").strip().lower()


def _is_share(value: Any) -> bool:
    try:
        return 0 <= values.number(value) <= 1
    except InputError:
        return False


def _is_distribution(numbers: list[float]) -> bool:
    return min(numbers) >= 0 and abs(sum(numbers) - 1) <= sum_tolerance(len(numbers))


def _are_shares(numbers: list[float]) -> bool:
    """Or percentages, however they were rounded."""
    slack = min(0.05 * len(numbers), 0.3) + 1e-9
    is_whole = abs(sum(numbers) - 1) <= slack or abs(sum(numbers) - 100) <= 10 * slack
    return min(numbers) >= 0 and is_whole


def _softmax(logits: list[float]) -> list[float]:
    """Up to a factor."""
    top = max(logits)
    if math.isinf(top):
        raise InputError(f"the logits {shown(logits)} are infinite")
    return [math.exp(logit - top) for logit in logits]
