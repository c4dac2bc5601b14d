"""The mean of several models' probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np
from more_itertools import unique_everseen

from aeae.analysis.loading.inputs import Recipe, as_seeds
from aeae.analysis.loading.join import probs_in_order
from aeae.formats import InputError, Predictions
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.errors import shown
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import LabelOrder


def ensemble(
    members: Recipe, *, labels: LabelOrder = None, columns: ColumnNames = None, map: LabelMap = None
) -> Predictions:
    """Members must cover the same ids. Rows come in the order of the first."""
    columns = Columns.of(columns)
    seeds = [mapped_predictions(seed, map) for seed in as_seeds(members, labels, columns)]
    first, *others = seeds
    columns.check_all_seen()
    probs = [first.probs]
    for other in others:
        probs.append(probs_in_order(other, first.labels, first.source))
        if other.positional != first.positional:
            raise InputError("Arrays have no ids, so they cannot be averaged with files.")
        if other.uids != first.uids:
            rows = other.index()
            if odd := rows.keys() ^ first.index().keys():
                raise InputError(
                    f"{first.source} and {other.source} cover different items: {len(odd):,} ids, "
                    f"such as {shown(min(odd))}, are in only one."
                )
            probs[-1] = probs[-1][[rows[uid] for uid in first.uids]]
    meta: dict[str, Any] = {
        "model": f"mean of {len(seeds)} models",
        "members": [seed.meta for seed in seeds],
    }
    steps = (step for seed in seeds for step in seed.meta.get("calibrators", []))
    if calibrators := list(unique_everseen(steps)):  # what the members have seen, the ensemble has
        meta["calibrators"] = calibrators
    return replace(first, probs=np.mean(probs, axis=0), logits=None, meta=meta)
