"""Metrics from users' own modules. docs/python.md has an example."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from math import inf
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from aeae.analysis.metrics.catalog import HIGHER, LOWER, METRICS, Metric
from aeae.analysis.metrics.distributions import Distributions
from aeae.formats import InputError

ADDED = "added metrics"
_BEST = {"higher": HIGHER, "lower": LOWER, None: ""}

Formula = TypeVar("Formula", bound=Callable[..., ArrayLike])


def register_metric(
    key: str,
    *,
    name: str | None = None,
    unit: str = "",
    bounds: tuple[float, float] = (-inf, inf),
    better: Literal["higher", "lower"] | None = None,
) -> Callable[[Formula], Formula]:
    """A decorator that adds `formula(p, q)` to all scores, comparisons, tables and reports.

    `p` is the shares of the votes and `q` one model's probabilities, both `[items, labels]`. A
    formula with a parameter `labels` also gets the names of those columns. It returns a value for
    each item, and the score is their mean.

    `key` names the metric in JSON, and `name` and `unit` head its column. Its interval is cut to
    `bounds`, the least and the most that an item can score. A report says which way is `better`,
    and quotes the first paragraph of the formula's docstring.
    """
    if not isinstance(key, str) or not re.fullmatch("[a-z][a-z0-9_]*", key):
        raise InputError(
            f'Expected a key in lower case, as in @register_metric("top_share"); found {key!r}.'
        )

    if len(bounds) != 2 or None in bounds or not bounds[0] < bounds[1]:
        raise InputError(f"Expected two bounds for {key}, as in (0, math.inf); found {bounds!r}.")

    if better not in _BEST:
        raise InputError(f'For {key}, better is "higher" or "lower"; found {better!r}.')

    def add(formula: Formula) -> Formula:
        per_item = _checked(key, formula, bounds)
        metric = Metric(name or key, ADDED, per_item, bounds, unit, _BEST[better])
        for other_key, other in METRICS.items():
            if other_key == key and _is_redefinition(formula, other):
                continue
            if other_key == key or other.title == metric.title:
                raise InputError(f"There is already a metric {other_key}, called {other.title}.")
        METRICS[key] = metric
        return formula

    return add


def _is_redefinition(formula: Callable[..., ArrayLike], earlier: Metric) -> bool:
    """As when a notebook's cell is run again."""

    def origin(function: object) -> list[str | None]:
        return [getattr(function, part, None) for part in ("__module__", "__qualname__")]

    is_named = getattr(formula, "__name__", "<lambda>") != "<lambda>"
    return is_named and earlier.table == ADDED and origin(earlier.per_item) == origin(formula)


def _checked(
    key: str, formula: Callable[..., ArrayLike], bounds: tuple[float, float]
) -> Callable[[Distributions], np.ndarray]:
    """A user's formula, called seed by seed, and held to one sound value for each item."""

    @wraps(formula)
    def per_item(items: Distributions) -> np.ndarray:
        values = np.stack([_of_seed(key, formula, items, q) for q in items.q])
        low, high = bounds
        sound = np.isfinite(values) & (values >= low - 1e-9) & (values <= high + 1e-9)
        if sound.all():
            return values
        if items.is_reference:  # these have zeros that a model's probabilities do not
            return np.full(values.shape, np.nan)
        raise InputError(
            f"The metric {key} gives {values[~sound][0]} for an item, and a mean without it "
            f"would mislead. Every value must be finite and lie from {low} to {high}; "
            f"{(~sound).any(axis=0).sum():,} of {len(items.p):,} do not."
        )

    if not inspect.isfunction(formula):
        per_item.__doc__ = None  # it would describe the formula's class
    return per_item


def _of_seed(
    key: str, formula: Callable[..., ArrayLike], items: Distributions, q: np.ndarray
) -> np.ndarray:
    labels = {"labels": items.labels} if "labels" in inspect.signature(formula).parameters else {}
    with np.errstate(all="ignore"):  # we report what comes of it
        given = formula(items.p.copy(), q.copy(), **labels)
    values: np.ndarray = np.ma.asarray(given, dtype=float).filled(np.nan)  # a mask is no value
    if values.shape != (len(q),):
        raise InputError(
            f"The metric {key} must give one value for each of {len(q):,} items, and "
            f"gave the shape {list(values.shape)}. Sum over the labels with axis=-1."
        )
    return values
