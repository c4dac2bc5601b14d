"""Predictions that give their labels beside their numbers, in an order of each row's own."""

from collections.abc import Mapping
from typing import Any

from aeae.formats.field_paths import bare
from aeae.formats.labels import label_name
from aeae.system.errors import InputError, listed

LABEL_KEYS = ("label", "class", "name")
SCORE_KEYS = ("score", "prob", "probability", "confidence")
ORDER_KEYS = ("labels", "classes", "labelnames", "classnames", "labelorder", "candidatelabels")


def key_among(record: Mapping[str, Any], names: tuple[str, ...]) -> str | None:
    return next((key for name in names for key in record if bare(key) == name), None)


def scored_labels(value: Any) -> dict[str, Any] | None:
    """From `[{"label": "cat", "score": 0.9}, ...]`, as transformers' pipelines give it."""
    if not (isinstance(value, list) and value and all(isinstance(one, dict) for one in value)):
        return None
    label, score = key_among(value[0], LABEL_KEYS), key_among(value[0], SCORE_KEYS)
    if label is None or score is None:
        return None
    return paired([one.get(label) for one in value], [one.get(score) for one in value])


def is_order(names: Any, size: int) -> bool:
    """Distinct names, or a shuffle of 0, 1, 2 and so on. `[0, 1]` may be a one-hot label."""
    if not isinstance(names, list) or len(names) != size:
        return False
    if all(isinstance(name, str) for name in names):
        return len(set(names)) == size
    return size > 2 and all(type(n) is int for n in names) and set(names) == set(range(size))


def paired(names: list[Any], numbers: list[Any]) -> dict[str, Any]:
    by_name = dict(zip(map(label_name, names), numbers, strict=True))
    if len(by_name) < len(names):
        raise InputError(f"a label is repeated among {listed(names)}")
    return by_name
