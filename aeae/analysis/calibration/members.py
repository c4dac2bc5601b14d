"""The models that a calibrator or an ensemble is given, with their rows lined up."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from more_itertools import unique_everseen

from aeae.analysis.calibration.methods import STACK
from aeae.analysis.loading.inputs import Recipe, as_seeds
from aeae.analysis.loading.join import probs_in_order
from aeae.formats import InputError, Predictions
from aeae.formats.columns import ColumnNames
from aeae.formats.errors import listed, shown
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import LabelOrder
from aeae.formats.warnings import warn


def read_members(
    given: Recipe, labels: LabelOrder = None, columns: ColumnNames = None, map: LabelMap = None
) -> list[Predictions]:
    """They must cover the same ids. Each gets the rows and the labels' order of the first."""
    first, *others = (mapped_predictions(one, map) for one in as_seeds(given, labels, columns))
    return [first, *(_lined_up(other, first) for other in others)]


def _lined_up(other: Predictions, first: Predictions) -> Predictions:
    probs = probs_in_order(other, first.labels, first.source)
    if other.positional != first.positional:
        raise InputError("Arrays have no ids, so they cannot be averaged with files.")
    if other.uids != first.uids:
        rows = other.index()
        if odd := rows.keys() ^ first.index().keys():
            raise InputError(
                f"{first.source} and {other.source} cover different items: {len(odd):,} ids, "
                f"such as {shown(min(odd))}, are in only one."
            )
        order = [rows[uid] for uid in first.uids]
        probs, texts = probs[order], other.texts and [other.texts[row] for row in order]
        other = replace(other, uids=first.uids, texts=texts, places=())
    return replace(other, labels=first.labels, probs=probs, logits=None)


def check_number(members: Sequence[Predictions], method: str) -> None:
    if method != STACK and len(members) > 1:
        raise InputError("A calibrator belongs to one model. Calibrate each seed by itself.")


def side_by_side(members: Sequence[Predictions], labels: tuple[str, ...], other: str) -> np.ndarray:
    """`[rows, members * labels]`. `other` is what has `labels`, for a message."""
    return np.hstack([probs_in_order(one, labels, other) for one in members])


def combined_meta(members: Sequence[Predictions], how: str) -> dict[str, Any]:
    """What the members were fitted on, their combination has seen too."""
    meta: dict[str, Any] = {
        "model": f"{how} of {len(members)} models",
        "members": [one.meta for one in members],
    }
    data = members[0].meta.get("data")
    if data is not None and all(one.meta.get("data") == data for one in members):
        meta["data"] = data
    for key in ("calibrators", "training_data"):
        lists = [one.meta[key] for one in members if isinstance(one.meta.get(key), list)]
        if seen := list(unique_everseen(chain(*lists), key=repr)):
            meta[key] = seen
    return meta


def name_of(member: Predictions) -> str | None:
    """What a model's predictions have in common, whichever items they are for."""
    meta = member.meta
    if "model" not in meta:
        return None
    parts = [meta["model"], *(f"{key} {meta[key]}" for key in ("seed", "method") if key in meta)]
    if "training_data" in meta:
        data = json.dumps(meta["training_data"], sort_keys=True).encode()
        parts.append(f"data {hashlib.sha256(data).hexdigest()[:8]}")
    parts += ["Monte Carlo dropout"] * ("mc_dropout" in meta)
    parts += [step["method"] for step in meta.get("calibrators", [])]
    return ", ".join(map(str, parts))


def in_order_of(names: Sequence[str | None], members: list[Predictions]) -> list[Predictions]:
    """The members that a stack with these `names` takes. Where names cannot tell, by position."""
    if len(members) != len(names):
        raise InputError(
            f"The stack takes {len(names)} models, as in `aeae ensemble PRED... --load FILE`, "
            f"and was given {len(members)}."
        )
    given = list(map(name_of, members))
    known = {name for name in names if name and names.count(name) == given.count(name) == 1}
    others = [at for at, name in enumerate(given) if name not in known]
    in_turn = iter(others)
    order = [given.index(name) if name in known else next(in_turn) for name in names]
    for name, at in zip(names, order, strict=True):
        member, own = members[at], given[at]
        if None not in (name, own) and name != own:
            raise InputError(
                f"{member.source} is from {own}, where the stack has {name}. If those are one "
                "model, change its name among `members` in the stack's file."
            )
    if len(others) > 1:
        warn(
            "The files do not tell their models apart, so they are taken in the order in which "
            f"the stack was fitted: {listed(members[at].source for at in others)}."
        )
    return [members[at] for at in order]
