"""Reading a prediction file, whoever wrote it."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.answers import by_label
from aeae.formats.choices import choices_in, is_our_format
from aeae.formats.fields import ColumnNames, Columns, Fields
from aeae.formats.files import Data, File, split_model
from aeae.formats.items import Items, find_items, is_pair, text_columns
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import (
    CHAOS_ORDERS,
    LabelOrder,
    index_of_spelling,
    label_name,
    label_order,
)
from aeae.formats.made_from import VOTERS_KEY, VOTES_KEY, MadeFrom
from aeae.formats.parsers import VALUE, as_source, keyed_table, read_table
from aeae.formats.plain_labels import PREDICTED
from aeae.formats.predictions import (
    BY_ANNOTATOR,
    HASH_KEY,
    RANKS_KEY,
    SET_KEY,
    USES_KEY,
    Predictions,
    read_meta,
)
from aeae.formats.probabilities import Order, Probabilities, find_probabilities
from aeae.formats.seen import USES
from aeae.formats.tables import KEY, Column, Table
from aeae.formats.text_hashes import UNRANKED, choice_hash, choice_ranks, parsed, text_hashes
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import gathering, warn

logger = logging.getLogger(__name__)

_OUR_KEYS = {"uid", "label", "label_probs", "logits", "annotator", HASH_KEY, SET_KEY, USES_KEY}
_OUR_KEYS |= {RANKS_KEY}
_TOP_LABELS = (*PREDICTED, "label")
_ROUNDING = 0.0101
_ENOUGH_ROWS = 5
"""With fewer, another order could fit gold labels by chance."""


def read_predictions(
    path: Data,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    map: LabelMap = None,
    multi_label: bool = False,
) -> Predictions:
    """Every row of a file, DataFrame or dataset. `labels` orders unnamed or numbered values.

    `map` renames labels, as in `"neutral=other,contradiction=other"`. Merged probabilities add up.
    With `multi_label`, a row's probabilities need not sum to 1. A file with no probabilities is
    read as plain labels, without the rows whose label is blank.
    """
    file, model = split_model(path) if isinstance(path, str | os.PathLike) else (path, None)
    source, columns = as_source(file), Columns.of(columns)
    with gathering() as warnings:
        table = _one_model(read_table(source, columns.is_field), model)
        meta = read_meta(source) if isinstance(source, File) else {}
        predictions = _read(Fields(table, columns), label_order(labels), meta, multi_label)
        if isinstance(source, File):
            predictions = replace(predictions, source=str(path))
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


def _read(fields: Fields, order: Order, meta: dict[str, Any], multi_label: bool) -> Predictions:
    fields.choices = choices_in(fields)
    table, found = fields.table, find_probabilities(fields, order, multi_label)
    if (items := find_items(fields, [], merge=False)).numbered:
        raise InputError(
            f"{table.source}: no uid among the columns {listed(table.cells)}. "
            "If it has another name, give --columns id=NAME."
        )
    uses = [table[name].array(_uses, int) for name in table.find(USES_KEY)]
    predictions = Predictions(
        items.uids,
        found.labels,
        found.probs,
        source=table.source,
        place=table.place,
        typed=found.typed,
        text_hashes=_text_hashes(fields),
        uses=uses[0] if uses else np.zeros(0),
        meta=meta,
        multi_label=multi_label,
        is_plain=found.are_plain,
        order=order,
    )
    if found.are_plain:
        if choices := fields.choices:
            ranks = choice_ranks(choices.cells, max(map(len, choices.values)))
            predictions = replace(predictions, choice_ranks=ranks)
        elif not order:
            is_ours = is_our_format(fields, table[fields.of_labels[0]])
            predictions = replace(predictions, may_count_from_0=not is_ours)
        predictions = predictions.answered("is blank")
    else:
        predictions = replace(
            predictions,
            annotators=_annotators(fields, items, meta),
            label_sets=_label_sets(fields, found.labels),
            made_from=_made_from(fields, found.labels),
            choice_ranks=_choice_ranks(fields, found),
        )
        _check_top_labels(fields, predictions, order if found.took_the_order else None)
    if table.cells.keys() - _OUR_KEYS:
        logger.info(fields.summary())
    return predictions


def _annotators(fields: Fields, items: Items, meta: dict[str, Any]) -> list[str] | None:
    """Where each item has one row, a name beside it may be the writer's, unless we wrote it."""
    is_ours = any(step["method"] == BY_ANNOTATOR for step in meta.get("calibrators", []))
    names = fields.names("annotator") if is_ours or items.ids.has_repeats else []
    if not (names and fields.table.holds_only(names[0], values.is_single)):
        return None
    fields.used["the annotator"] = names[:1]
    return fields.table[names[0]].as_ids().cells


def _label_sets(fields: Fields, labels: tuple[str, ...]) -> np.ndarray | None:
    if not (names := fields.table.find(SET_KEY)):
        return None
    fields.used["sets of labels"] = names
    column = fields.table[names[0]].map(values.nested)
    column.refuse(column.array(lambda cell: type(cell) is not list), "expected a list, found {}")
    rows, _, members = column.exploded()
    indices = _indices(members, labels)
    members.refuse(indices < 0, "the label {} has no probability")
    sets = np.zeros((len(column), len(labels)), bool)
    sets[rows, indices] = True
    return sets


def _indices(names: Column, labels: tuple[str, ...]) -> np.ndarray:
    return names.array(lambda name: index_of_spelling(label_name(name), labels), int)


def _choice_ranks(fields: Fields, found: Probabilities) -> np.ndarray | None:
    """Those that we wrote, or those of the rows' own choices. Rows of unlike length imply some."""
    table, width = fields.table, len(found.labels)
    given = np.arange(width) < found.sizes[:, None]
    if not (names := table.find(RANKS_KEY)) and not fields.choices:
        return None if given.all() else given * UNRANKED
    column = table[names[0]].map(_ranks) if names else fields.choices
    assert column
    counts = column.array(len, int)
    counts = np.where(counts > 0, counts, found.sizes)
    offered = np.arange(width) < counts[:, None]
    misfits = (counts > found.sizes) | (found.probs * ~offered).any(axis=1)
    column.refuse(misfits, f"the probabilities are not one for each of {column.name}, {{}}")
    if not names:
        ranks = choice_ranks(column.cells, width)
    else:
        fields.used["the choices' order"] = names
        ranks = np.array([own + (0,) * (width - len(own)) for own in column.cells])
    return np.where(ranks > 0, ranks, offered * UNRANKED)


def _ranks(cell: Any) -> tuple[int, ...]:
    ranks = [] if values.is_blank(cell) else values.nested(cell)
    if type(ranks) is not list or any(rank not in ranks for rank in range(1, len(ranks) + 1)):
        raise InputError(f"expected the numbers from 1 in some order, found {shown(cell)}")
    return tuple(map(int, ranks))


def _made_from(fields: Fields, labels: tuple[str, ...]) -> MadeFrom | None:
    if not (names := fields.table.find(VOTES_KEY)):
        return None
    named = fields.table.find(VOTERS_KEY)
    fields.used["the votes that it was made from"] = names + named
    rows, keys, cells = by_label(fields, names, VOTES_KEY, None, "")
    counts = np.zeros((len(fields.table), len(labels) + 1), int)  # the last takes any other label
    counts[rows, _indices(keys, labels)] = np.nan_to_num(cells.numbers())
    voters = fields.table[named[0]].cells if named else [""] * len(counts)
    return MadeFrom(counts[:, :-1], np.array([str(own or "") for own in voters], object))


def _text_hashes(fields: Fields) -> np.ndarray:
    """Those that we wrote, or else those of the rows' own pairs or texts."""
    table = fields.table
    hashes = np.zeros(len(table), np.int64)
    for name in table.find(HASH_KEY):
        hashes = table[name].array(lambda cell: parsed(str(cell).strip().lower()), np.int64)
    if fields.choices:
        texts = [column.cells for column in text_columns(fields, for_a_model=False)]
        each = zip(fields.choices.cells, *(texts or [[""] * len(table)]), strict=True)
        found = [choice_hash((first, *own, *rest), len(own)) for own, first, *rest in each]
        return np.where(hashes, hashes, found)
    roles = ("premise", "hypothesis") if is_pair(fields) else ("text",)
    columns = [column for role in roles if (column := fields.column(role, f"the {role}"))]
    if len(columns) == len(roles) and not hashes.all():
        rows = zip(*(column.cells for column in columns), strict=True)
        whole = [own if all(isinstance(text, str) for text in own) else () for own in rows]
        hashes = np.where(hashes, hashes, text_hashes(whole))
    return hashes


def _uses(cell: Any) -> int:
    """From text, which is how a table holds a list too."""
    return sum(use for name, use in USES.items() if name in str(cell).lower()) if cell else 0


def _check_top_labels(fields: Fields, predictions: Predictions, order: Order) -> None:
    """The label that a row names against its top probability. `order` is the user's, if used.

    A field that is just called `label` may be the gold's, and then no order fits it throughout.
    """
    table, labels, probs = fields.table, predictions.labels, predictions.probs
    names = (name for wanted in _TOP_LABELS for name in table.find(wanted))
    name = next(
        (name for name in names if isinstance(table.sample.peek(name).values[0], str)), None
    )
    if name is None:
        return
    is_predicted = bare(name) != "label"
    stated = _indices(table.peek(name).map(lambda cell: cell if type(cell) is str else ""), labels)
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
