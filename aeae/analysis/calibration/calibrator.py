"""A fitted calibrator, and what it does to predictions."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from aeae.analysis.arguments import File
from aeae.analysis.calibration.label_sets import SetRule
from aeae.analysis.calibration.members import (
    Identity,
    check_number,
    combined,
    combined_meta,
    in_order_of,
    read_members,
    side_by_side,
    with_choice_ranks,
)
from aeae.analysis.calibration.methods import STACK, one_weight_each
from aeae.analysis.calibration.own_items import OwnItems
from aeae.analysis.calibration.per_annotator import for_each_annotator
from aeae.analysis.calibration.tilts import Tilts
from aeae.analysis.loading.evaluation import ROUNDED
from aeae.analysis.loading.inputs import Recipe
from aeae.analysis.metrics.temperature import FLOOR, Offered, among, floored_log
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.labels import LabelOrder
from aeae.formats.seen import Use
from aeae.formats.text_hashes import packed
from aeae.system.errors import counted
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
        if self.tilts or not np.array_equal(own, one_weight_each(len(self.labels), weights)):
            raise favours_positions(self.method)
        own = one_weight_each(len(labels), weights)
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
        file = combined(members)
        if self.fitted_on.get(OF_CHOICES):
            file = with_choice_ranks(file)
        elif not file.offered.all():
            raise InputError(
                f"{file.source} lacks the label {file.labels[-1]} in some rows, and the calibrator "
                "was not fitted to multiple choice."
            )
        calibrator = self if file.choice_ranks is None else self.for_choices(file.labels)
        return calibrator._applied(members, file, votes)

    def _applied(
        self, members: list[Predictions], file: Predictions, votes: Examples | None
    ) -> Predictions:
        q = side_by_side(members, self.labels, "the calibrator")
        file = replace(file, uses=file.uses | Use.CALIBRATION * self.own_items.among(file, q))
        step = self.step
        if len(self.own_items.texts) and not file.text_hashes.all():
            step["texts"] = packed(self.own_items.texts)  # for the gold's texts to be matched to
        logits = self.logits(q, file.offered)
        if self.tilts:
            file, logits = for_each_annotator(file, logits, self.tilts, votes)
        found = calibrated(members, file, self.labels, logits, step)
        if self.set_rule:
            return replace(found, label_sets=self.set_rule.sets(found.probs, found.offered))
        return found

    def check_belongs_to(self, meta: dict[str, Any], source: str) -> None:
        """That it may go on the one model that `meta` describes."""
        self.models[0].check(Identity.of(meta), source)
        self._check_new_to(meta, source)

    def _check_new_to(self, meta: dict[str, Any], source: str) -> None:
        is_known = self.models[0] != Identity()  # then it was fitted after the earlier one
        earlier = [(step["method"], step["on"]) for step in meta.get("calibrators", [])]
        if not is_known and (self.method, [self.fitted_on]) in earlier:
            raise InputError(
                f"{source} already has such a calibrator, and would be calibrated twice."
            )

    @property
    def step(self) -> dict[str, Any]:
        """How the meta of the predictions that it has calibrated lists it."""
        return {"method": self.method, "on": [self.fitted_on], "folds": None}

    def save(self, path: File) -> None:
        from aeae.analysis.calibration import stored

        stored.write(self, Path(path))

    @classmethod
    def load(cls, path: File) -> "Calibrator":
        from aeae.analysis.calibration import stored  # pydantic would slow `aeae score`

        return stored.read(Path(path))


def favours_positions(method: str) -> InputError:
    return InputError(
        f"A calibrator of the method {method} treats each label in a way of its own. On multiple "
        "choice that would favour a position, whichever choice stands there. Use --method "
        "temperature."
    )


def calibrated(
    members: list[Predictions],
    file: Predictions,
    labels: tuple[str, ...],
    logits: np.ndarray,
    step: dict[str, Any],
) -> Predictions:
    """The members' combined `file` with new logits, and `step` in its meta."""
    offered = True if file.choice_ranks is None else file.offered[:, : len(members[0].labels)]
    floored = np.array([((member.probs < FLOOR) & offered).any(axis=1) for member in members])
    for member, zeros in zip(members, floored.sum(axis=1), strict=True):
        if zeros:
            warn(f"{member.source} has a probability of 0 in {counted(zeros, 'row')}. {ROUNDED}")
    if floored.any():  # they are no longer 0, so the score could not tell
        step = step | {"zeros": int(floored.any(axis=0).sum())}
    meta = combined_meta(members, STACK) if step["method"] == STACK else members[0].meta
    meta = meta | {"calibrators": [*meta.get("calibrators", []), step]}
    return replace(file, labels=labels, probs=softmax(logits, axis=1), logits=logits, meta=meta)
