"""Each item's own scores, as columns."""

from collections.abc import Mapping

import numpy as np

from aeae.analysis.metrics.catalog import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.formats import Examples


def item_columns(votes: Examples, recipes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A row for each recipe, seed and item, in that order. `seed` counts a recipe's from 0."""
    models = [(name, seed) for name, probs in recipes.items() for seed in range(len(probs))]
    items = Distributions.of(votes, np.concatenate(list(recipes.values())))
    names, seeds = zip(*models, strict=True)
    of_items = {"uid": np.array(votes.uids, object), **_texts(votes)}
    of_items |= {f"by_{name}": column for name, column in votes.fields.items()}
    kind = "votes" if votes.has_totals else "share"
    of_items |= {f"{kind}_{label}": votes.counts[:, at] for at, label in enumerate(votes.labels)}
    of_both = {f"prob_{label}": items.q[..., at] for at, label in enumerate(votes.labels)}
    of_both |= {key: metric.values(items) for key, metric in METRICS.items() if metric.per_item}
    return {
        "recipe": np.repeat(np.array(names, object), len(votes)),
        "seed": np.repeat(seeds, len(votes)),
        **{name: np.tile(column, len(models)) for name, column in of_items.items()},
        **{name: values.ravel() for name, values in of_both.items()},
    }


def _texts(votes: Examples) -> dict[str, np.ndarray]:
    most = max(map(len, votes.texts))
    names = ["text"] if most == 1 else [f"text_{number + 1}" for number in range(most)]
    return {
        name: np.array([texts[at] if at < len(texts) else "" for texts in votes.texts], object)
        for at, name in enumerate(names)
    }
