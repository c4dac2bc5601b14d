"""The data behind the report's item browser."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from aeae.analysis.figures import style
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.catalog import metrics_for
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.references import humans
from aeae.analysis.metrics.strata import AGREEMENT, HUMAN_ENTROPY
from aeae.analysis.tables.captions import text_captions

MOST_ITEMS = 10_000
EXTREMES = 50
"""A larger set is sampled, but keeps this many items at both ends of every order."""

_OF_VOTES = {"human_accuracy": AGREEMENT, "human_entropy": HUMAN_ENTROPY}

Orders = Mapping[str, tuple[str, Sequence[np.ndarray]]]
"""By key: a title, and each gold set's values `[items]`."""


def browser_data(
    evaluations: Sequence[Evaluation],
    own: Orders | None = None,
    kept: Sequence[np.ndarray] | None = None,
) -> dict[str, Any]:
    """Items are sorted by the recipes' metrics, or by a page's `own` orders in their place.

    `kept` has each gold set's items that the page must hold besides its sample.
    """
    metrics = metrics_for([evaluation.votes for evaluation in evaluations])
    keys = [] if own else [key for key, metric in metrics.items() if metric.per_item]
    titles = {key: title for key, (title, _) in (own or {}).items()}
    return {
        "ofVotes": titles | {key: axis.name for key, axis in _OF_VOTES.items()},
        "metrics": {key: METRICS[key].title for key in keys},
        "extremes": EXTREMES,
        "sets": [
            _gold_set(
                gold,
                keys,
                {key: values[at] for key, (_, values) in (own or {}).items()},
                kept[at] if kept else np.array([], int),
            )
            for at, gold in enumerate(evaluations)
        ],
    }


def _gold_set(
    evaluation: Evaluation, keys: list[str], own_columns: dict[str, np.ndarray], kept: np.ndarray
) -> dict[str, Any]:
    """Column by column. Metrics are those of the seeds' mean, which is what the page shows."""
    votes, labels = evaluation.votes, evaluation.votes.shown_labels
    means = [q.mean(axis=0) for q in evaluation.recipes.values()]
    scores = [_item_scores(Distributions.of(votes, q[None]), keys) for q in means]
    of_votes = own_columns | {key: axis.values(humans(votes)) for key, axis in _OF_VOTES.items()}
    of_votes = {key: column.round(6) for key, column in of_votes.items()}
    orders = [column for own in (of_votes, *scores) for column in own.values()]
    rows = np.union1d(_sample(len(votes), orders), kept)
    cells = np.ix_(rows, np.array([votes.labels.index(label) for label in labels]))

    def columns(own: dict[str, np.ndarray]) -> dict[str, list[float | None]]:
        return {key: _with_nulls(column[rows]) for key, column in own.items()}

    shown = votes.take(rows)
    return {
        "name": evaluation.name,
        "total": len(votes),
        "labels": list(labels.values()),
        "uids": shown.uids,
        "texts": shown.texts,
        "captions": {
            count: text_captions(shown, item)
            for count, item in {len(texts): at for at, texts in enumerate(shown.texts)}.items()
        },
        "choices": None if shown.choice_counts is None else shown.choice_counts.tolist(),
        "hasTotals": votes.has_totals,  # or else `counts` holds shares
        "counts": votes.counts[cells].round(5).tolist(),
        "values": columns(of_votes),
        "recipes": [
            {
                "name": name,
                "colour": style.colour(number),
                "seeds": len(seeds),
                "probs": means[number][cells].round(5).tolist(),
                "values": columns(scores[number]),
            }
            for number, (name, seeds) in enumerate(evaluation.recipes.items())
        ],
    }


def _item_scores(items: Distributions, keys: list[str]) -> dict[str, np.ndarray]:
    return {key: METRICS[key].values(items)[0].round(5) for key in keys}


def _sample(items: int, orders: Iterable[np.ndarray]) -> np.ndarray:
    """The extremes, with ties in the page's order, and then evenly spaced items."""
    if items <= MOST_ITEMS:
        return np.arange(items)
    both_ways = (sign * values for values in orders for sign in (1, -1))
    ends = [np.argsort(values, kind="stable")[:EXTREMES] for values in both_ways]
    extremes = np.unique(ends)
    others = np.setdiff1d(np.arange(items), extremes)
    spaced = np.linspace(0, len(others) - 1, max(MOST_ITEMS - len(extremes), 0))
    return np.union1d(extremes, others[spaced.round().astype(int)])


def _with_nulls(values: np.ndarray) -> list[float | None]:
    return np.where(np.isnan(values), np.array(None), values).tolist()
