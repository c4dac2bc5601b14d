"""Plain arrays in place of files. They are checked here, as files are in `aeae.formats`."""

from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from aeae.formats import Examples, InputError, Predictions
from aeae.formats.labels import LabelOrder, in_standard_order, label_order
from aeae.formats.parsers import has_ids_as_index, is_frame
from aeae.formats.predictions import sum_tolerance
from aeae.formats.values import key
from aeae.system.errors import listed
from aeae.system.warnings import warn


def _numbers(values: object, what: str, dimensions: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} are not an array of numbers: {error}") from None
    if array.ndim not in dimensions or array.size == 0 or array.shape[-1] < 2:
        raise InputError(f"Expected {what} of shape [items, labels], found {list(array.shape)}.")
    _refuse(~(np.isfinite(array) & (array >= 0)).all(axis=-1), what, "is NaN, infinite or negative")
    return array


def _refuse(faulty: ArrayLike, what: str, fault: str) -> None:
    if np.any(faulty):
        raise InputError(f"Row {np.argwhere(faulty)[0, -1]} of the {what} {fault}.")


def _own_names(values: object, labels: LabelOrder) -> list[str | int]:
    """A data frame names its columns. Numbers count as names if they are 0, 1, ... in any order."""
    own = list(getattr(values, "columns", ()))
    if all(isinstance(name, str) for name in own):
        return own
    if labels is None and set(own) == set(range(len(own))):
        return list(map(int, own))
    if labels is None and list(map(str, own)) != list(in_standard_order(list(map(str, own)))):
        warn(f"The columns {listed(own)} are read by their place, and not by their names.")
    return []


def _names(values: object, labels: LabelOrder, columns: int) -> tuple[str, ...]:
    names = label_order(_own_names(values, labels) or labels) or tuple(map(str, range(columns)))
    if len(names) != columns:
        raise InputError(f"The array has {columns} columns, for {len(names)} labels.")
    return names


def _index(values: Any) -> Literal["ids", "numbers"] | None:
    """What a data frame's index holds, unless it only counts the rows in order."""
    if not is_frame(values) or values.index.nlevels > 1:
        return None
    if has_ids_as_index(values):
        return "ids"
    return None if values.index.tolist() == list(range(len(values))) else "numbers"


def seeds_in(recipe: object) -> list[object]:
    """A list of lists of numbers gives its rows."""
    return list(recipe) if isinstance(recipe, list | tuple) else [recipe]


def check_rows_in_order(gold: Any, votes: Examples, recipe: object) -> None:
    """With no ids, pandas would match two frames by their index, and we by position."""
    is_by_position = votes.numbered and any(map(is_frame, seeds_in(recipe)))
    if is_by_position and _index(gold) == "numbers" and not gold.index.is_monotonic_increasing:
        raise InputError(
            "The gold's DataFrame has no ids and its index is out of order, so its rows may not be "
            "in the predictions' order. Match them by index with sort_index(), or by position "
            "with reset_index(drop=True)."
        )


def _uids(values: Any, items: int, from_index: bool) -> list[str]:
    """Row numbers count from 1, as in a file."""
    if from_index:
        return list(map(key, values.index.map(lambda own: own if type(own) is float else str(own))))
    return [str(row + 1) for row in range(items)]


def votes_from_array(counts: object, labels: LabelOrder = None) -> Examples:
    """`counts` is `[items, labels]`."""
    array = _numbers(counts, "votes", (2,))
    _refuse((array != array.round()).any(axis=1), "votes", "is not whole numbers. Gold comes first")
    _refuse(~array.any(axis=1), "votes", "has no votes")
    items = len(array)
    names = _names(counts, labels, array.shape[1])
    has_ids = _index(counts) == "ids" and cast(Any, counts).index.is_unique
    return Examples.of(
        _uids(counts, items, has_ids),
        names,
        array.astype(np.int64),
        order=label_order(labels),
        unnamed=labels is None and set(names) == set(map(str, range(len(names)))),
        numbered=not has_ids,
    )


def numbered_groups(groups: ArrayLike, items: int) -> np.ndarray:
    if np.shape(groups) != (items,):
        raise InputError(f"Expected a group for each of {items} items, found {np.shape(groups)}.")
    try:
        return np.unique(np.asarray(groups), return_inverse=True)[1]
    except TypeError:
        raise InputError("Groups must be all numbers or all strings, with no None.") from None


def predictions_from_array(
    probs: object, labels: LabelOrder, multi_label: bool
) -> list[Predictions]:
    """`probs` is `[items, labels]` or `[seeds, items, labels]`."""
    array = _numbers(probs, "probabilities", (2, 3))
    if multi_label:
        _refuse((array > 1).any(axis=-1), "probabilities", "has one above 1")
    sums = np.ones(array.shape[:-1]) if multi_label else array.sum(axis=-1)
    _refuse(abs(sums - 1) > sum_tolerance(array.shape[-1]), "probabilities", "does not sum to 1")
    index = _index(probs)
    uids = _uids(probs, array.shape[-2], index is not None)
    names = _names(probs, labels, array.shape[-1])
    seeds = (array / sums[..., None]).reshape(-1, *array.shape[-2:])
    return [
        Predictions(
            uids,
            names,
            seed,
            source="the array",
            positional=True,
            frame_index=index,
            multi_label=multi_label,
        )
        for seed in seeds
    ]
