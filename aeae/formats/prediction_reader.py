"""Reading a prediction file, whoever wrote it."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.answers import by_label, repeats
from aeae.formats.fields import ColumnNames, Columns, Fields
from aeae.formats.files import Data, File, split_model
from aeae.formats.items import is_pair
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import (
    CHAOS_ORDERS,
    MAX_LABELS,
    LabelOrder,
    as_typed,
    in_standard_order,
    index_by_name,
    label_name,
    label_order,
    position,
    resolve,
)
from aeae.formats.layouts import holds_lists, named_as_labels
from aeae.formats.options import Reading
from aeae.formats.parsers import VALUE, as_source, keyed_table, read_table
from aeae.formats.predictions import HASH_KEY, USES_KEY, Predictions, read_meta, sum_tolerance
from aeae.formats.presets import Preset
from aeae.formats.seen import USES
from aeae.formats.tables import KEY, Column, Entries, Table
from aeae.formats.text_hashes import parsed, text_hashes
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import gathering, warn

logger = logging.getLogger(__name__)

_OUR_KEYS = {"uid", "label", "label_probs", "logits", HASH_KEY, USES_KEY}
_PRESET = Preset(
    "",
    roles={
        "order": ("labels", "classes", "labelnames", "classnames", "labelorder", "candidatelabels"),
        "top": (
            "predictedlabel",
            "predictedclass",
            "predlabel",
            "predclass",
            "toplabel",
            "prediction",
            "predicted",
            "pred",
            "label",
        ),
    },
)
_LABEL_KEYS, _SCORE_KEYS = (
    ("label", "class", "name"),
    ("score", "prob", "probability", "confidence"),
)
_ROUNDING = 0.0101
_ENOUGH_ROWS = 5
"""With fewer, another order could fit gold labels by chance."""

Order = tuple[str, ...] | None


def read_predictions(
    path: Data, labels: LabelOrder = None, columns: ColumnNames = None, *, map: LabelMap = None
) -> Predictions:
    """Every row of a file, DataFrame or dataset. `labels` orders unnamed or numbered values.

    `map` renames labels, as in `"neutral=other,contradiction=other"`. Merged probabilities add up.
    """
    file, model = split_model(path) if isinstance(path, str | os.PathLike) else (path, None)
    source, columns = as_source(file), Columns.of(columns)
    with gathering() as warnings:
        table = _one_model(read_table(source, columns.is_field), model)
        predictions = _read(Fields(table, columns, _PRESET), label_order(labels))
        if isinstance(source, File):
            predictions = replace(predictions, meta=read_meta(source), source=str(path))
        predictions = mapped_predictions(predictions, map)
    return replace(predictions, warnings=tuple(warnings))


def _one_model(table: Table, model: str | None) -> Table:
    """Of a file in the format of ChaosNLI's scoreboard, `{model: {id: prediction}}`."""
    names = [name for name in table.cells if name != KEY]
    models = {}
    if KEY in table.cells and all(table.holds_only(name, values.is_object) for name in names):
        for row, name in enumerate(table.cells[KEY]):
            own = {uid: cell for uid in names if (cell := table.cells[uid][row]) is not None}
            models[name] = own.get(VALUE, own)
    items = (item for own in models.values() for item in own.values() if values.is_object(item))
    if not any(item.keys() & {"predicted_probabilities", "logits"} for item in items):
        if model is not None:
            raise InputError(
                f"{table.source} is not in the scoreboard's format, so it has no #{model}."
            )
        return table
    model = next(iter(models)) if model is None and len(models) == 1 else model
    if model not in models:
        source = table.source
        raise InputError(f"{source} holds the models {listed(models)}. Name one: {source}#MODEL.")
    own = models[model]
    for item in filter(values.is_object, own.values()):
        for key in item.keys() & {"predicted_probabilities", "logits"}:
            is_ordered = item.keys() & {"predicted_probabilities", "predicted_label"}
            if is_ordered and isinstance(item[key], list) and len(item[key]) in CHAOS_ORDERS:
                item[key] = dict(zip(CHAOS_ORDERS[len(item[key])], item[key], strict=True))
    return keyed_table(own, table.source)


def _read(fields: Fields, order: Order) -> Predictions:
    table = fields.table
    role, (rows, keys, cells), took_the_order = _numbers_by_label(fields, order)
    labels, indices = _labels(rows, keys, order, table)
    matrix = np.zeros((len(table), len(labels)))
    matrix[rows, indices] = numbers = cells.numbers()
    cells.refuse(np.isnan(numbers), "expected a number, found a blank")
    probs = _softmax(matrix, table) if role == "logits" else _checked(matrix, table, labels, role)
    if (ids := fields.column("uid", "the id")) is None:
        raise InputError(
            f"{table.source}: no uid among the columns {listed(table.cells)}. "
            "If it has another name, give --columns id=NAME."
        )
    ids = ids.as_ids()
    if "" in ids.values:
        raise ids.fault(ids.first_row_of(""), f"{ids.name} is blank")
    predictions = Predictions(
        ids.cells,
        labels,
        probs / probs.sum(axis=1, keepdims=True),
        source=table.source,
        place=table.place,
        typed=as_typed(labels, keys.values),
        text_hashes=_text_hashes(fields),
        uses=sum(
            (table[name].array(_uses, int) for name in table.find(USES_KEY)),
            np.zeros(len(table), int),
        ),
    )
    took_the_order |= any(
        position(label_name(key)) is not None and label_name(key) not in labels
        for key in keys.values
    )
    _check_top_labels(fields, predictions, order if took_the_order else None)
    if table.cells.keys() - _OUR_KEYS:
        logger.info(fields.summary())
    return predictions


def _numbers_by_label(fields: Fields, order: Order) -> tuple[str, Entries, bool]:
    """Their role, or `""` for plain columns; the numbers; and whether `order` named them."""
    table = fields.table
    roles = sorted(("label_probs", "logits"), key=lambda role: role not in fields.named)
    for role in roles:
        if (names := fields.names(role)) and not all(
            map(values.is_blank, table.peek(names[0]).values)
        ):
            break
    else:
        role, names = _elsewhere(fields, order)
    fields.used["logits" if role == "logits" else "probabilities"] = fields.of_labels = names
    if len(names) == 1 and holds_lists(table, names[0]):
        if entries := _in_own_order(fields, names[0], order):
            return role, entries, False
        return role, by_label(fields, names, role, order, "--labels e,n,c"), True
    return role, by_label(fields, names, role, order, "--labels e,n,c"), False


def _elsewhere(fields: Fields, order: Order) -> tuple[str, list[str]]:
    """A pipeline's output in any field, or a column for each label."""
    table = fields.table
    if any(map(fields.names, ("votes", "label_count", "answers", "annotator"))):
        raise InputError(f"{table.source} holds votes, not predictions. The gold file comes first.")
    holders = [name for name in table.cells if _scores_in(table, name)]
    holders += table.find("scores") if fields.names("order") else []
    if len(holders) == 1:
        return "label_probs", holders
    numeric = fields.numeric()
    like_fields = [
        name
        for name in numeric
        if bare(name)
        in ("group", "claim", "context", "text", "sentence", "query", "premise", "hypothesis")
    ]
    numeric = [
        name for name in numeric if name not in like_fields or (table[name].numbers() % 1 > 0).any()
    ]
    columns = named_as_labels(fields, Reading(order)) or numeric
    if holders or len(columns) < 2:
        raise InputError(
            f"{table.source}: {'several sets of' if holders else 'no'} probabilities among the "
            f"columns {listed(table.cells)}. Expected `label_probs`, `logits`, or one column for "
            "each label. Name another field with --columns label_probs=NAME or logits=NAME."
        )
    return "", columns


def _scores_in(table: Table, name: str) -> str | None:
    """The field of scores in `[{"label": "cat", "score": 0.9}, ...]`, as pipelines give them."""
    if not holds_lists(table, name) or not _first_of(table, name, _LABEL_KEYS):
        return None
    return _first_of(table, name, _SCORE_KEYS)


def _first_of(table: Table, outer: str, keys: tuple[str, ...]) -> str | None:
    inner = {bare(name.rpartition(".")[2]): name for name in table.inner_names(outer)}
    return next((inner[key] for key in keys if key in inner), None)


def _in_own_order(fields: Fields, name: str, order: Order) -> Entries | None:
    """Lists of numbers with a list of their labels beside them, in an order of each row's own.

    Lists that do not always name each label once are something else: people's answers.
    """
    table = fields.table
    name = _scores_in(table, name) or name
    outer = name.rpartition(".")[0]
    beside = (
        _first_of(table, outer, (*_PRESET.roles["order"], *_LABEL_KEYS))
        if outer and table.find(outer)
        else None
    )
    for own in [beside] if beside else fields.names("order"):
        names, numbers = table[own].map(values.nested), table[name].map(values.nested)
        if not all(isinstance(cell, list) for cell in (*names.values, *numbers.values)):
            return None
        (rows, _, keys), (same_rows, _, cells) = names.exploded(), numbers.exploded()
        if not np.array_equal(rows, same_rows) or not keys.holds_only(
            lambda key: type(key) in (str, int)
        ):
            return None
        are_words = all(isinstance(key, str) for key in keys.values)
        is_shuffle = len(keys.values) > 2 and set(keys.values) == set(range(len(keys.values)))
        if not beside and (repeats(rows, keys.codes).any() or not (are_words or is_shuffle)):
            return None  # `[0, 1]` may be a one-hot label
        fields.used["the labels of those"] = [own]
        is_same = (
            order and keys.cells == keys.values * len(table) and label_order(keys.values) == order
        )
        if (
            order
            and not (beside or is_same)
            and any(position(label_name(key)) is None for key in keys.values)
        ):
            warn(
                f"{table.source}: each row's own list of labels gives its order, and not --labels."
            )
        return Entries(rows, keys, cells)
    return None


def _labels(
    rows: np.ndarray, keys: Column, order: Order, table: Table
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, which every row must have, and the index of each key."""
    names = keys.map(label_name)
    if len(names.values) > MAX_LABELS:
        raise names.fault(0, f"over the limit of {MAX_LABELS:,} labels")
    try:
        meanings = resolve(names.values, order)
    except InputError as error:
        raise names.fault(0, str(error)) from None
    labels = in_standard_order(set(meanings.values()))
    if len(labels) < 2:
        raise InputError(
            f"{table.source}: expected two or more labels, found {listed(labels) or 'none'}."
        )
    indices = names.array(lambda name: labels.index(meanings[name]), int)
    names.refuse(repeats(rows, indices), "the label {} is repeated")
    sizes = np.bincount(rows, minlength=len(table))
    if (sizes < len(labels)).any():
        row = int(sizes.argmin())
        own = listed(labels[index] for index in indices[rows == row]) or "none"
        raise InputError(
            f"{table.place(row)}: the labels are {own}, but other rows have {listed(labels)}."
        )
    return labels, indices


def _checked(probs: np.ndarray, table: Table, labels: tuple[str, ...], role: str) -> np.ndarray:
    tolerance = sum_tolerance(len(labels))
    with np.errstate(invalid="ignore", over="ignore"):
        sums = probs.sum(axis=1)
    is_sound = (probs >= 0).all(axis=1) & (abs(sums - 1) <= tolerance)
    if is_sound.all():
        return probs
    row = int(is_sound.argmin())
    numbers, total = probs[row].tolist(), sums[row]
    fault = "has a negative value" if min(numbers) < 0 else f"sums to {total:.4g}, not 1"
    advice = "Logits go under `logits`; other scores are no probabilities"
    if all(value >= 0 and value.is_integer() for value in numbers):
        advice = "If these are votes: the gold file comes first. Percentages need their %"
    elif abs(total - 100) <= 100 * tolerance:
        advice = "Percentages need their %"
    elif not role:
        advice += f". If not all of {listed(labels)} are labels, give --labels"
    raise InputError(f"{table.place(row)}: the distribution {shown(numbers)} {fault}. {advice}.")


def _softmax(logits: np.ndarray, table: Table) -> np.ndarray:
    """Up to a factor."""
    top = logits.max(axis=1, keepdims=True)
    if np.isinf(top).any():
        raise InputError(f"{table.place(int(np.isinf(top).argmax()))}: the logits are infinite.")
    sums, slack = logits.sum(axis=1), min(0.05 * logits.shape[1], 0.3) + 1e-9  # however rounded
    if logits.min() >= 0 and ((abs(sums - 1) <= slack) | (abs(sums - 100) <= 10 * slack)).all():
        raise InputError(
            f"{table.source}: in every row the `logits` are not negative and sum to about 1 or "
            "100, "
            "as probabilities do. Name the field `label_probs`, or give --columns label_probs=NAME."
        )
    return np.exp(logits - top)


def _text_hashes(fields: Fields) -> np.ndarray:
    """Those that we wrote, or else those of the rows' own pairs or texts."""
    table = fields.table
    hashes = np.zeros(len(table), np.int64)
    for name in table.find(HASH_KEY):
        hashes = table[name].array(lambda cell: parsed(str(cell).strip().lower()), np.int64)
    roles = ("premise", "hypothesis") if is_pair(fields) else ("text",)
    columns = [column for role in roles if (column := fields.column(role, f"the {role}"))]
    if len(columns) == len(roles) and not hashes.all():
        rows = zip(*(column.cells for column in columns), strict=True)
        texts = [own if all(isinstance(text, str) for text in own) else () for own in rows]
        hashes = np.where(hashes, hashes, text_hashes(texts))
    return hashes


def _uses(cell: Any) -> int:
    """From text, which is how a table holds a list too."""
    return sum(use for name, use in USES.items() if name in str(cell).lower()) if cell else 0


def _check_top_labels(fields: Fields, predictions: Predictions, order: Order) -> None:
    """The label that a row names against its top probability. `order` is the user's, if used.

    A field that is just called `label` may be the gold's, and then no order fits it throughout.
    """
    table, labels, probs = fields.table, predictions.labels, predictions.probs
    names = (name for wanted in _PRESET.roles["top"] for name in table.find(wanted))
    name = next((name for name in names if isinstance(table.head.peek(name).values[0], str)), None)
    if name is None:
        return
    index_of, is_predicted = index_by_name(labels), bare(name) != "label"
    stated = table.peek(name).array(
        lambda cell: index_of(label_name(cell)) if type(cell) is str else -1, int
    )
    rows = np.flatnonzero(stated >= 0)
    if len(rows):
        fields.used["a check on the top label"] = [name]
    is_top = probs[rows] >= probs[rows].max(axis=1, keepdims=True) - _ROUNDING
    differing = rows[~is_top[np.arange(len(rows)), stated[rows]]]
    if not len(differing) or not (order or is_predicted):
        return
    first = differing[0]
    conflict = (
        f"{table.place(first)}: its {name} is {labels[stated[first]]}, but its top probability is "
        f"for {labels[probs[first].argmax()]}, as in {len(differing):,} of {len(rows):,} rows."
    )
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    agreements = is_top.T.astype(int) @ np.eye(len(labels), dtype=int)[stated[rows]]
    columns, meant = linear_sum_assignment(agreements, maximize=True)
    another_order_fits = order and agreements[columns, meant].sum() == len(rows)
    if order and another_order_fits and (is_predicted or len(rows) >= _ENOUGH_ROWS):
        fitting = ",".join(labels[meant[labels.index(label)]] for label in order if label in labels)
        is_settled = len(set(stated[rows])) >= len(labels) - 1
        advice = f"With --labels {fitting} every row agrees." if is_settled else "Check --labels."
        raise InputError(f"{conflict} That is with the order {listed(order)}. {advice}")
    if is_predicted or another_order_fits:
        warn(f"{conflict} The probabilities are what is read.")
