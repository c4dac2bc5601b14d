"""The models that a calibrator or an ensemble is given, with their rows lined up.

A calibrator knows which models it was fitted to, so that it is put on no other.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from more_itertools import unique_everseen

from aeae.analysis.calibration.methods import STACK
from aeae.analysis.loading.inputs import Recipe, as_seeds, for_all_files
from aeae.analysis.loading.join import probs_in_order
from aeae.formats import Examples, InputError, Predictions, ReadingOptions
from aeae.formats.fields import Columns
from aeae.formats.join import check_same_order, rows_for
from aeae.formats.labels import choice_labels
from aeae.formats.made_from import MadeFrom
from aeae.formats.text_hashes import NO_TEXT, UNRANKED, comparable
from aeae.system.errors import counted, listed, shown
from aeae.system.warnings import warn


def read_members(
    given: Recipe, options: ReadingOptions, are_all_inputs: bool = False
) -> list[Predictions]:
    """They must cover the same ids. Each gets the rows and the labels' order of the first.

    If they `are_all_inputs`, no gold follows that could have a column which the user named.
    """
    options = for_all_files(options)
    first, *others = as_seeds(given, options)
    if are_all_inputs:
        Columns.of(options.get("columns")).check_all_seen()
    return [first, *(_lined_up(other, first) for other in others)]


def _lined_up(other: Predictions, first: Predictions) -> Predictions:
    probs = probs_in_order(other, first.labels, first.source)
    other = replace(other, labels=first.labels, probs=probs, logits=None)
    if other.positional != first.positional:
        raise InputError("Arrays have no ids, so they cannot be averaged with files.")
    if other.uids != first.uids:
        rows = other.index()
        if odd := rows.keys() ^ first.index().keys():
            raise InputError(
                f"{first.source} and {other.source} cover different items: {len(odd):,} ids, "
                f"such as {shown(min(odd))}, are in only one."
            )
        other = other.take([rows[uid] for uid in first.uids])
    _check_texts(first, other)
    for row in np.flatnonzero(first.offered.sum(axis=1) != other.offered.sum(axis=1))[:1]:
        raise InputError(
            f"{first.source} and {other.source} give the item {shown(first.uids[row])} different "
            "labels. Give each of its labels a probability in both."
        )
    # One of the files may fill up its rows with zeros, and be the wider for that alone.
    other = replace(other, choice_ranks=other.over_choices(len(first.labels)).choice_ranks)
    if first.choice_ranks is not None and other.choice_ranks is not None:
        check_same_order(other, first.choice_ranks, first.source)
    return other


def _check_texts(first: Predictions, other: Predictions) -> None:
    """Two models may have been given different columns of one file."""
    ours, theirs = first.text_hashes, other.text_hashes
    differing = np.flatnonzero(comparable(ours, theirs) & (ours != theirs))
    have_one_source = first.meta.get("data") and first.meta["data"] == other.meta.get("data")
    if len(differing) and not have_one_source:
        raise InputError(
            f"{first.source} and {other.source} give different sentences for "
            f"{counted(len(differing), 'id')}, such as {shown(first.uids[differing[0]])}. "
            "They are probably for different data sets or splits."
        )


def combined(members: Sequence[Predictions]) -> Predictions:
    """The first member's rows, with all that any member knows of their items."""
    hashes = np.stack([member.text_hashes for member in members])
    first_known = (hashes != NO_TEXT).argmax(axis=0)
    ranks = [member.choice_ranks for member in members if member.choice_ranks is not None]
    return replace(
        members[0],
        text_hashes=hashes[first_known, np.arange(hashes.shape[1])],
        made_from=MadeFrom.together([own for member in members for own in member.aggregated()]),
        choice_ranks=np.max(ranks, axis=0) if ranks else None,
        label_sets=None,  # they were for the old probabilities
        uses=np.bitwise_or.reduce([member.uses for member in members]),
        warnings=tuple(chain.from_iterable(member.warnings for member in members)),
    )


def with_choice_ranks(file: Predictions) -> Predictions:
    """As multiple choice. Unless it says otherwise, the zeros that end a row only fill it up."""
    if file.choice_ranks is not None:
        return file
    labels = choice_labels(len(file.labels))
    probs = probs_in_order(file, labels, "multiple choice")
    is_filler = np.cumsum(probs[:, ::-1], axis=1)[:, ::-1] == 0
    is_filler[:, :2] = False
    return replace(file, labels=labels, probs=probs, choice_ranks=~is_filler * UNRANKED)


def with_gold_ids(file: Predictions, votes: Examples) -> Predictions:
    """An array has no ids of its own."""
    return replace(file, uids=votes.uids) if file.positional else file


def rows_of(file: Predictions, votes: Examples) -> np.ndarray:
    """Each gold item's row. This gives none of the warnings that `load` has given already."""
    return rows_for(votes, "the gold", file, False, made_from_gold=True, uses_other_rows=True)


def check_number(members: Sequence[Predictions], method: str) -> None:
    if method != STACK and len(members) > 1:
        raise InputError("A calibrator belongs to one model. Calibrate each seed by itself.")


def side_by_side(members: Sequence[Predictions], labels: tuple[str, ...], other: str) -> np.ndarray:
    """`[rows, members * labels]`. `other` is what has `labels`, for a message."""
    return np.hstack([probs_in_order(member, labels, other) for member in members])


def combined_meta(members: Sequence[Predictions], how: str) -> dict[str, Any]:
    """What the members were fitted on, their combination has seen too."""
    meta: dict[str, Any] = {
        "model": f"{how} of {len(members)} models",
        "members": [member.meta for member in members],
    }
    data = members[0].meta.get("data")
    if data is not None and all(member.meta.get("data") == data for member in members):
        meta["data"] = data
    for key in ("calibrators", "training_data"):
        lists = [member.meta[key] for member in members if isinstance(member.meta.get(key), list)]
        if seen := list(unique_everseen(chain(*lists), key=repr)):
            meta[key] = seen
    return meta


@dataclass(frozen=True)
class Identity:
    """What a model's predictions have in common, whichever items they are for.

    The `fingerprint` tells runs of one recipe apart, and outlasts a renamed folder. A file from an
    earlier release has only a `name`, and one from another tool has neither.
    """

    name: str | None = None
    fingerprint: str | None = None

    @classmethod
    def of(cls, meta: dict[str, Any]) -> Self:
        return cls(_name(meta), _fingerprint(meta))

    def is_same(self, other: "Identity") -> bool | None:
        """None if that cannot be told."""
        if self.fingerprint and other.fingerprint:
            return self.fingerprint == other.fingerprint
        return self.name == other.name if self.name and other.name else None

    def check(self, other: "Identity", source: str, warns: bool = True) -> None:
        """That `source`, which is from the `other` model, is from ours."""
        is_same = self.is_same(other)
        if is_same is False:
            found = (
                other.name if other.name not in (None, self.name) else "other weights or prompts"
            )
            raise InputError(
                f"The calibrator was fitted to another model{f': {self.name}' * bool(self.name)}. "
                f"{source} is from {found}. Fit one to this model's own predictions."
            )
        if is_same is None and warns:
            warn(
                f"Nothing shows that {source} is from the model that the calibrator was fitted "
                "to, as it must be. To have that checked, name the `model` in a .meta.json."
            )


def _name(meta: dict[str, Any]) -> str | None:
    if "model" not in meta:
        return None
    parts = [meta["model"], *(f"{key} {meta[key]}" for key in ("seed", "method") if key in meta)]
    if "training_data" in meta:
        parts.append(f"data {_hash(meta['training_data'])[:8]}")
    parts += ["Monte Carlo dropout"] * ("mc_dropout" in meta)
    parts += [step["method"] for step in meta.get("calibrators", [])]
    return ", ".join(map(str, parts))


def _fingerprint(meta: dict[str, Any]) -> str | None:
    own: list[Any]
    if isinstance(members := meta.get("members"), list):
        found = [_fingerprint(member) if isinstance(member, dict) else None for member in members]
        if not all(found):
            return None
        own = sorted(map(str, found))
    elif "weights" in meta:
        own = [meta["weights"], "mc_dropout" in meta]
    elif "prompt" in meta:
        model = meta.get("encoder_revision") or meta.get("model")
        own = [model, meta.get("method"), meta["prompt"], bool(meta.get("examples"))]
    else:
        return None
    steps = sorted(step["method"] for step in meta.get("calibrators", []))
    return _hash([own, steps])[:16]


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def in_order_of(models: Sequence[Identity], members: list[Predictions]) -> list[Predictions]:
    """The members that a calibrator of these `models` takes. If they cannot be told, in turn."""
    if len(members) != len(models):
        raise InputError(
            f"The stack takes {len(models)} models, as in `aeae ensemble PRED... --load FILE`, "
            f"and was given {len(members)}."
        )
    given = [Identity.of(member.meta) for member in members]
    matches = [[at for at, own in enumerate(given) if model.is_same(own)] for model in models]
    places = [own[0] if len(own) == 1 == matches.count(own) else None for own in matches]
    others = [at for at in range(len(members)) if at not in places]
    in_turn = iter(others)
    order = [next(in_turn) if place is None else place for place in places]
    for model, at in zip(models, order, strict=True):
        is_a_lone_file = len(members) == 1 and not members[at].positional
        model.check(given[at], members[at].source, warns=is_a_lone_file)
    if len(others) > 1:
        warn(
            "The files do not tell their models apart, so they are taken in the order in which "
            f"the stack was fitted: {listed(members[at].source for at in others)}."
        )
    return [members[at] for at in order]
