"""A fitted calibrator, and what it does to predictions."""

from dataclasses import dataclass, field, replace
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from aeae.analysis.arguments import File
from aeae.analysis.calibration.asked import Asked
from aeae.analysis.calibration.label_sets import SetRule
from aeae.analysis.calibration.members import (
    Identity,
    check_number,
    combined,
    combined_meta,
    in_order_of,
    read_members,
    side_by_side,
)
from aeae.analysis.calibration.methods import STACK, alike_for
from aeae.analysis.calibration.own_items import OwnItems
from aeae.analysis.calibration.tilts import Tilts
from aeae.analysis.loading.evaluation import ROUNDED
from aeae.analysis.loading.inputs import Recipe
from aeae.analysis.metrics.temperature import FLOOR, Offered, among, floored_log
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.labels import LabelOrder, are_choices
from aeae.formats.seen import Use
from aeae.formats.text_hashes import UNRANKED, packed
from aeae.system.errors import counted
from aeae.system.output import write_json
from aeae.system.warnings import warn

OF_CHOICES = "multiple_choice"
"""In `fitted_on`."""


@dataclass(frozen=True)
class Calibrator:
    """`softmax(weights @ log q + bias)`. A temperature T is the weights `I / T` and no bias.

    It belongs to its `models`, which for a stack stand side by side in `q`. The method `annotator`
    then `tilts` that for each person. With a `set_rule`, each row gets a set of labels too.

    A classifier is known by its weights, so a renamed or exported one is the same. A language model
    is known by its revision, its method and its prompt.
    """

    method: str
    labels: tuple[str, ...]
    weights: np.ndarray
    bias: np.ndarray
    fitted_on: dict[str, Any] = field(default_factory=dict)
    models: tuple[Identity, ...] = (Identity(),)
    own_items: OwnItems = field(default_factory=OwnItems)
    tilts: Tilts | None = None
    set_rule: SetRule | None = None

    @property
    def temperature(self) -> float:
        """For the method `temperature`."""
        return float(1 / self.weights[0, 0])

    def logits(self, q: np.ndarray, offered: Offered = True) -> np.ndarray:
        """For `q` `[items, labels]`, in the order of `labels`."""
        return among(offered, floored_log(q) @ self.weights.T + self.bias)

    def for_choices(self, labels: tuple[str, ...]) -> "Calibrator":
        """The same for any number of choices. It must treat them all alike."""
        weights = self.weights[0, :: len(self.labels)]
        own = np.column_stack([self.weights, self.bias])
        if self.tilts or not np.array_equal(own, alike_for(len(self.labels), weights)):
            raise favours_positions(self.method)
        own = alike_for(len(labels), weights)
        return replace(self, labels=labels, weights=own[:, :-1], bias=own[:, -1])

    def apply(
        self, predictions: Recipe, labels: LabelOrder = None, votes: Examples | None = None
    ) -> Predictions:
        """Calibrate every row of a prediction file, or of an array whose columns are `labels`.

        A stack takes a list of them. The method `annotator` gives a row for each person who was
        asked in `votes`, or without those for each item and each person whom it knows.
        """
        members = read_members(predictions, {"labels": labels})
        check_number(members, self.method)
        members = in_order_of(self.models, members)
        if self.method != STACK:
            self._check_new_to(members[0].meta, members[0].source)
        rows = combined(members)
        if not self.fitted_on.get(OF_CHOICES) and not rows.offered.all():
            raise InputError(
                f"{rows.source} lacks the label {rows.labels[-1]} in some rows, and the calibrator "
                "was not fitted to multiple choice."
            )
        if (
            self.fitted_on.get(OF_CHOICES)
            and are_choices(rows.labels)
            and rows.choice_ranks is None
        ):
            is_filler = np.cumsum(rows.probs[:, ::-1], axis=1)[:, ::-1] == 0
            is_filler[:, :2] = False
            rows = replace(rows, choice_ranks=~is_filler * UNRANKED)
        if rows.choice_ranks is not None:
            return self.for_choices(rows.labels)._applied(members, rows, votes)
        return self._applied(members, rows, votes)

    def _applied(
        self, members: list[Predictions], rows: Predictions, votes: Examples | None
    ) -> Predictions:
        q = side_by_side(members, self.labels, "the calibrator")
        uses = Use.CALIBRATION * self.own_items.among(rows, q)
        step = self.step
        if len(self.own_items.texts) and not rows.text_hashes.all():
            step["texts"] = packed(self.own_items.texts)  # for the gold's texts to be matched to
        logits = self.logits(q, rows.offered)
        if self.tilts:
            who = (
                Asked.everyone(rows, list(self.tilts.people))
                if votes is None
                else Asked.of(rows, votes)
            )
            logits = self.tilts.tilted(logits[who.rows], who.annotators, who.people)
            rows, uses = who.predictions(rows), uses[who.rows]
        found = calibrated(members, rows, self.labels, logits, step, uses)
        return replace(
            found,
            label_sets=self.set_rule.sets(found.probs) & found.offered if self.set_rule else None,
        )

    def check_belongs_to(self, meta: dict[str, Any], source: str) -> None:
        """That it may go on the one model that `meta` describes."""
        self.models[0].check(Identity.of(meta), source)
        self._check_new_to(meta, source)

    def _check_new_to(self, meta: dict[str, Any], source: str) -> None:
        is_known = self.models[0] != Identity()  # then it was fitted after the earlier one
        if not is_known and _fit_of(self.step) in map(_fit_of, meta.get("calibrators", [])):
            raise InputError(
                f"{source} already has such a calibrator, and would be calibrated twice."
            )

    @property
    def step(self) -> dict[str, Any]:
        """How the meta of the predictions that it has calibrated lists it."""
        return {"method": self.method, "on": [self.fitted_on], "folds": None}

    def save(self, path: File) -> None:
        from aeae.analysis.calibration import stored

        head = {"format": stored.FORMAT, "method": self.method, "labels": self.labels}
        body: dict[str, Any] = {"weights": self.weights.tolist(), "bias": self.bias.tolist()}
        if self.method == "temperature":
            body = {"temperature": self.temperature}
        if self.tilts:
            body["tilts"] = vars(self.tilts)
        if self.set_rule:
            body["set_rule"] = vars(self.set_rule)
        origin = {
            "members": [model.name for model in self.models],
            "fingerprints": [model.fingerprint for model in self.models],
            "fitted_on": self.fitted_on,
            "own_items": self.own_items.to_json(),
        }
        write_json(Path(path), head | body | origin)

    @classmethod
    def load(cls, path: File) -> "Calibrator":
        from aeae.analysis.calibration import stored  # pydantic would slow `aeae score`

        saved = stored.read(Path(path))
        weights, bias = saved.weights_and_bias()
        models = tuple(starmap(Identity, zip_longest(saved.members or [None], saved.fingerprints)))
        own_items = OwnItems.from_json(saved.own_items)
        tilts = Tilts(saved.tilts.people, saved.tilts.traits) if saved.tilts else None
        return cls(
            saved.method,
            saved.labels,
            weights,
            bias,
            saved.fitted_on,
            models,
            own_items,
            tilts,
            saved.set_rule,
        )


def favours_positions(method: str) -> InputError:
    return InputError(
        f"A calibrator of the method {method} treats each label in a way of its own. On multiple "
        "choice that would favour a position, whichever choice stands there. Use --method "
        "temperature."
    )


def _fit_of(step: dict[str, Any]) -> tuple[Any, Any]:
    return step["method"], step["on"]


def calibrated(
    members: list[Predictions],
    rows: Predictions,
    labels: tuple[str, ...],
    logits: np.ndarray,
    step: dict[str, Any],
    uses: np.ndarray,
) -> Predictions:
    """The members' combined `rows` with new logits and further `uses`, and `step` in their meta."""
    offered = True if rows.choice_ranks is None else rows.offered[:, : len(members[0].labels)]
    floored = np.array([((member.probs < FLOOR) & offered).any(axis=1) for member in members])
    for member, zeros in zip(members, floored.sum(axis=1), strict=True):
        if zeros:
            warn(f"{member.source} has a probability of 0 in {counted(zeros, 'row')}. {ROUNDED}")
    if floored.any():  # they are no longer 0, so the score could not tell
        step = step | {"zeros": int(floored.any(axis=0).sum())}
    meta = combined_meta(members, STACK) if step["method"] == STACK else members[0].meta
    meta = meta | {"calibrators": [*meta.get("calibrators", []), step]}
    probs = softmax(logits, axis=1)
    return replace(
        rows, labels=labels, probs=probs, logits=logits, meta=meta, uses=rows.uses | uses
    )
