"""The data behind the report's item browser."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aeae.analysis.figures import style
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS

MOST_ITEMS = 10_000


def browser_data(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    is_ordered = any(evaluation.votes.scale for evaluation in evaluations)
    keys = [
        key
        for key, metric in METRICS.items()
        if metric.per_item and (is_ordered or key != "wasserstein")
    ]
    return {
        "metrics": {key: METRICS[key].name for key in keys},
        "sets": [_gold_set(evaluation, keys) for evaluation in evaluations],
    }


def _gold_set(evaluation: Evaluation, keys: list[str]) -> dict[str, Any]:
    """Column by column. A recipe's distributions and metrics are means over its seeds."""
    votes = evaluation.votes
    rows = np.linspace(0, len(votes) - 1, min(len(votes), MOST_ITEMS)).round().astype(int)

    def column(values: np.ndarray) -> list[Any]:
        means = values[:, rows].mean(axis=0).round(4)
        return np.where(np.isnan(means), np.array(None), means).tolist()

    recipes = []
    for number, name in enumerate(evaluation.recipes):
        items = evaluation.distributions(name)
        metrics = {key: column(METRICS[key].values(items)) for key in keys}
        look = {"name": name, "colour": style.colour(number)}
        recipes.append(look | {"probs": column(items.q), "metrics": metrics})
    shown = votes.take(rows)
    return {
        "name": evaluation.name,
        "total": len(votes),
        "labels": votes.labels,
        "uids": shown.uids,
        "texts": shown.texts,
        "counts": shown.counts.tolist(),
        "agreement": shown.shares.max(axis=1).round(6).tolist(),
        "recipes": recipes,
    }
