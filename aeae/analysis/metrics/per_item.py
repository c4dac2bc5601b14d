"""Each item's own scores, as columns."""

from collections.abc import Collection, Mapping

import numpy as np

from aeae.analysis.metrics.catalog import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.formats import Examples


def item_columns(
    votes: Examples, recipes: Mapping[str, np.ndarray], plain: Collection[str] = ()
) -> dict[str, np.ndarray]:
    """A row for each recipe, seed and item, in that order. `seed` counts a recipe's from 0.

    Recipes that are `plain` have a `predicted_label`, and NaN for what needs probabilities.
    """
    models = [(name, seed) for name, probs in recipes.items() for seed in range(len(probs))]
    names, seeds = zip(*models, strict=True)
    of_items = {"uid": np.array(votes.uids, object), **text_columns(votes)}
    of_items |= {f"by_{name}": column for name, column in votes.fields.items()}
    kind = "votes" if votes.has_totals else "share"
    of_items |= {f"{kind}_{label}": votes.counts[:, at] for at, label in enumerate(votes.labels)}
    each = [
        _of_recipe(Distributions.of(votes, q, name in plain), bool(plain))
        for name, q in recipes.items()
    ]
    return {
        "recipe": np.repeat(np.array(names, object), len(votes)),
        "seed": np.repeat(seeds, len(votes)),
        **{name: np.tile(column, len(models)) for name, column in of_items.items()},
        **{name: np.concatenate([own[name].ravel() for own in each]) for name in each[0]},
    }


def _of_recipe(items: Distributions, with_label: bool) -> dict[str, np.ndarray]:
    q = np.full_like(items.q, np.nan) if items.is_plain else items.q
    columns = {f"prob_{label}": q[..., at] for at, label in enumerate(items.labels)}
    if with_label:
        places = np.where(items.q.any(axis=-1), items.q.argmax(axis=-1), -1)
        columns["predicted_label"] = np.array([*items.labels, None], object)[places]
    return columns | {key: own.values(items) for key, own in METRICS.items() if own.per_item}


def text_columns(votes: Examples) -> dict[str, np.ndarray]:
    """`text`, or `text_1`, `text_2` and so on. A set with no texts has none."""
    most = max(map(len, votes.texts))
    names = ["text"] if most == 1 else [f"text_{number + 1}" for number in range(most)]
    return {
        name: np.array([texts[at] if at < len(texts) else "" for texts in votes.texts], object)
        for at, name in enumerate(names)
    }
