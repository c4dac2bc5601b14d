"""Which model a prediction file is from, so that a calibrator is put on no other."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from aeae.formats import InputError, Predictions
from aeae.system.errors import listed
from aeae.system.warnings import warn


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
        found = [_fingerprint(one) if isinstance(one, dict) else None for one in members]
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
    matches = [[at for at, one in enumerate(given) if model.is_same(one)] for model in models]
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
