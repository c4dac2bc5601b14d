"""Checking the label that a prediction names against its top probability."""

from collections.abc import Sequence

import numpy as np

from aeae.formats.labels import index_by_name
from aeae.formats.predictions import Predictions
from aeae.system.errors import InputError, listed
from aeae.system.warnings import warn

_ROUNDING = 0.0101
_ENOUGH_ROWS = 5
"""With fewer, another order could fit gold labels by chance."""


def check_top_labels(
    predictions: Predictions, field: str, names: Sequence[str], order: Sequence[str] | None
) -> None:
    """`names` are each row's value of `field`. `order` is the user's, if it named the columns.

    A field that is just called `label` may be the gold's, and then no order fits it throughout.
    """
    labels, probs = predictions.labels, predictions.probs
    stated = np.array(list(map(index_by_name(labels), names)))
    rows = np.flatnonzero(stated >= 0)
    is_top = probs[rows] >= probs[rows].max(axis=1, keepdims=True) - _ROUNDING
    differing = rows[~is_top[np.arange(len(rows)), stated[rows]]]
    if not len(differing):
        return
    first = differing[0]
    conflict = (
        f"{predictions.source}, {predictions.places[first]}: its {field} is {names[first]}, but "
        f"its top probability is for {labels[probs[first].argmax()]}, as in {len(differing):,} of "
        f"{len(rows):,} rows."
    )
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    agreements = is_top.T.astype(int) @ np.eye(len(labels), dtype=int)[stated[rows]]
    columns, meant = linear_sum_assignment(agreements, maximize=True)
    another_order_fits = agreements[columns, meant].sum() == len(rows)
    if order and another_order_fits and (field != "label" or len(rows) >= _ENOUGH_ROWS):
        fitting = ",".join(labels[meant[labels.index(label)]] for label in order)
        is_settled = len(set(stated[rows])) >= len(labels) - 1
        advice = f"With --labels {fitting} every row agrees." if is_settled else "Check --labels."
        raise InputError(f"{conflict} That is with the order {listed(order)}. {advice}")
    if field != "label" or (order and another_order_fits):
        warn(f"{conflict} The probabilities are what is read.")
