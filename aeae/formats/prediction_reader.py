"""Reading predictions, in each of the ways that files record them."""

import logging
import math
from array import array
from pathlib import Path

import numpy as np

from aeae.formats import values
from aeae.formats.columns import ColumnNames, Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.label_columns import LabelColumns
from aeae.formats.labels import CHAOS_ORDERS, LabelOrder, in_standard_order, label_order, resolve
from aeae.formats.predictions import Predictions, read_meta, sum_tolerance
from aeae.formats.rows import parse_rows
from aeae.formats.scoreboard import split_model

logger = logging.getLogger(__name__)

_FLAG = "--labels"


def read_predictions(
    path: str | Path, labels: LabelOrder = None, columns: ColumnNames = None
) -> Predictions:
    """Every row of the file, in order. `labels` is the order of unnamed or numbered values."""
    file, model = split_model(path)
    parser = _Parser(label_order(labels), model)
    uids, places, numbers = [], [], array("d")
    for place, (uid, probs) in parse_rows(file, parser.parse, columns, parser.order, model):
        uids.append(uid)
        places.append(place)
        numbers.extend(probs)
    if parser.logits_sum_to_one:
        logger.warning(
            f"{path}: in every row the `logits` are not negative and sum to 1. "
            "If they are probabilities, these scores are wrong: name the field `label_probs`."
        )
    table = np.array(numbers).reshape(len(uids), -1)
    table /= table.sum(axis=1, keepdims=True)
    meta, texts = read_meta(file), parser.texts if any(parser.texts) else ()
    return Predictions(uids, parser.labels, table, None, meta, str(path), places, texts=texts)


class _Parser:
    def __init__(self, order: tuple[str, ...] | None, model: str | None) -> None:
        self.order, self.model = order, model
        self.texts: list[str] = []
        self.label_columns = LabelColumns(order, _FLAG)
        self.labels: tuple[str, ...] = ()
        self.logits_sum_to_one = True
        self.spellings: dict[tuple[str, ...], list[str]] = {}

    def parse(self, row: Row) -> tuple[str, list[float]]:
        fields = row.fields
        if self.model is not None and fields.get("scoreboard") is None:
            raise InputError(f"this is not the scoreboard's format, so it has no #{self.model}")
        premise, hypothesis = fields.get("premise"), fields.get("hypothesis")
        has_pair = isinstance(premise, str) and isinstance(hypothesis, str)
        self.texts.append(values.plain(str(premise), str(hypothesis)) if has_pair else "")
        key = next((k for k in ("label_probs", "logits") if fields.get(k) is not None), None)
        if key is not None:
            order, value = self.order, fields[key]
            if fields.get("scoreboard") is True and isinstance(value, list):
                order = CHAOS_ORDERS.get(len(value), order)
            named = values.by_label(value, order, _FLAG)
        elif fields.keys() & {"votes", "label_count", "answers", "annotator"}:
            raise InputError("this file holds votes, not predictions. The gold file comes first")
        elif not (named := self.label_columns.cells(row)):
            raise InputError(
                f"no probabilities among the columns {listed([*fields, *row.other])}. "
                "Expected `label_probs`, `logits`, or one column for each label"
            )
        numbers = [values.number(named[name]) for name in self._names(tuple(named))]
        if self.logits_sum_to_one:
            self.logits_sum_to_one = key == "logits" and _is_distribution(numbers)
        probs = _softmax(numbers) if key == "logits" else self._checked(numbers, key is None)
        return values.uid(row.require("uid")), probs

    def _names(self, names: tuple[str, ...]) -> list[str]:
        """The row's names for the file's labels, in the labels' order."""
        if names not in self.spellings:
            spelling = {label: name for name, label in resolve(names, self.order).items()}
            if len(spelling) < max(len(names), 2):
                raise InputError(f"expected two or more different labels, found {listed(names)}")
            self.labels = self.labels or in_standard_order(spelling)
            if set(spelling) != set(self.labels):
                raise InputError(
                    f"the labels are {listed(names)}, but earlier rows have {listed(self.labels)}"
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


def _is_distribution(numbers: list[float]) -> bool:
    return min(numbers) >= 0 and abs(sum(numbers) - 1) <= sum_tolerance(len(numbers))


def _softmax(logits: list[float]) -> list[float]:
    """Up to a factor."""
    top = max(logits)
    if math.isinf(top):
        raise InputError(f"the logits {shown(logits)} are infinite")
    return [math.exp(logit - top) for logit in logits]
