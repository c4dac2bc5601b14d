"""Reading a prediction file, whoever wrote it."""

import logging
from dataclasses import replace

import numpy as np

from aeae.formats.account import Contents, account
from aeae.formats.fields import ColumnNames
from aeae.formats.files import Data, InMemory, as_source, keeping_pipes
from aeae.formats.filters import RowFilter
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import (
    NLI_SPELLINGS,
    LabelOrder,
    label_order,
)
from aeae.formats.prediction_rows import NoOwnOrders, PredictionRows
from aeae.formats.predictions import HASH_KEY, USES_KEY, Predictions, read_meta
from aeae.formats.row_maker import RowMaker
from aeae.formats.rows import for_each_row
from aeae.formats.scoreboard import split_model
from aeae.formats.top_labels import check_top_labels
from aeae.system.errors import InputError
from aeae.system.warnings import gathering, warn

logger = logging.getLogger(__name__)

_OUR_KEYS = {"uid", "label", "label_probs", "logits", HASH_KEY, USES_KEY}
_ROLES = {"label_probs": "probabilities", "logits": "logits"}


@keeping_pipes()
def read_predictions(
    path: Data,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    map: LabelMap = None,
) -> Predictions:
    """Every row of a file, DataFrame or dataset. `labels` orders unnamed or numbered values.

    `map` renames labels, as in `"neutral=other,contradiction=other"`. Merged probabilities add up.
    """
    with gathering() as warnings:
        predictions = mapped_predictions(_read(path, labels, columns), map)
    return replace(predictions, warnings=tuple(warnings))


def _read(path: Data, labels: LabelOrder, columns: ColumnNames) -> Predictions:
    file, model = as_source(path), None
    if isinstance(file, InMemory):
        path = file
    else:
        file, model = split_model(path)

    def read(with_own_orders: bool) -> tuple[PredictionRows, RowMaker, Contents]:
        rows, contents = PredictionRows(label_order(labels), model, with_own_orders), Contents()
        maker = RowMaker(columns, rows.labels_among)
        for_each_row(file, rows.add, maker, RowFilter(None), contents, model)
        return rows, maker, contents

    try:
        rows, maker, contents = read(with_own_orders=True)
    except NoOwnOrders:
        rows, maker, contents = read(with_own_orders=False)
    if rows.logits_are_shares:
        raise InputError(
            f"{path}: in every row the `logits` are not negative and sum to about 1 or 100, as "
            "probabilities do. Name the field `label_probs`, or give --columns label_probs=NAME."
        )
    if rows.overrules_the_order:
        warn(f"{path}: each row's own list of labels gives its order, and not --labels.")
    probs = np.array(rows.numbers).reshape(len(rows.uids), -1)
    probs /= probs.sum(axis=1, keepdims=True)
    meta = {} if isinstance(file, InMemory) else read_meta(file)
    predictions = Predictions(
        rows.uids,
        rows.labels,
        probs,
        None,
        meta,
        str(path),
        rows.places,
        typed=rows.typed,
        text_hashes=np.array(rows.text_hashes),
        uses=np.array(rows.uses),
    )
    if rows.top_field:
        order = rows.order if rows.took_the_order else None
        check_top_labels(predictions, rows.top_field, rows.top_labels, order)
    _give_account(str(path), rows, maker, contents)
    return predictions


def _give_account(source: str, rows: PredictionRows, maker: RowMaker, contents: Contents) -> None:
    """Of any file but one in our own format."""
    fields = {"the id": "uid", "the premise": "premise", "the hypothesis": "hypothesis"}
    fields |= {} if "premise" in maker.sources else {"the text": "text"}
    fields |= {_ROLES[field]: field for field in rows.fields_used}
    roles = {role: list(maker.sources.get(field, ())) for role, field in fields.items()}
    roles.setdefault(_ROLES["label_probs"], []).extend(contents.keys_named(rows.columns_used))
    if set(rows.top_labels) & {*rows.labels, *NLI_SPELLINGS}:
        roles["a check on the top label"] = contents.keys_named([rows.top_field])
    used = [key for keys in roles.values() for key in keys]
    unused = contents.unused(used)
    if {key.partition(".")[0] for key in (*used, *unused)} - _OUR_KEYS:
        logger.info(f"{source}: {account(roles, unused)}.")
