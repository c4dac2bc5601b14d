"""The verb `aggregate`: the best estimate for each item that its votes, and any models, allow."""

from __future__ import annotations  # so that help() shows the types by their names

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from aeae.analysis.arguments import File, as_list, check_outputs, input_files
from aeae.analysis.calibration.fitting import described_set
from aeae.analysis.calibration.members import combined_meta
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Gold, Recipe
from aeae.analysis.loading.models import Model, VoteSet
from aeae.analysis.loading.sets import read_sets
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.people import shares
from aeae.analysis.people.truth import truth
from aeae.analysis.tables.table import printed
from aeae.analysis.tables.terminal import wrapped
from aeae.formats import Examples, InputError, Predictions, ReadingOptions, write_predictions
from aeae.formats.made_from import MadeFrom
from aeae.formats.multi_label import yes_or_no_probs
from aeae.formats.seen import BY_ITEM, Use
from aeae.system.errors import counted
from aeae.system.results import Result
from aeae.system.warnings import gathering, warn

TARGETS = {"shares": "true shares", "truth": "right answer"}


@dataclass(frozen=True)
class Worth:
    """In raw votes an item: what the set's own `shares` were worth, and the `model` beyond that."""

    model: Estimate = field(default_factory=Estimate)
    shares: Estimate = field(default_factory=Estimate)

    def to_json(self) -> dict[str, Any]:
        return {"model": self.model.to_json(), "shares": self.shares.to_json()}

    def to_text(self) -> str:
        parts = {"The set's own shares were": self.shares, "The model was": self.model}
        return " ".join(
            f"{what} worth {' '.join(printed(own)).strip()} more raw votes an item."
            for what, own in parts.items()
            if own.mean is not None
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Aggregate(Result, Predictions):
    """Predictions of the `target` for each item of a `gold` set. They can be trained on.

    `worth` is under `""`, or with `multi_label` under each label. For true shares, a worth of `w`
    means that `n` votes come as near to them, in squared error, as `n + w` raw votes do. The
    model's is what it adds to that of the set's own shares. For the right answer it is the log odds
    that the model adds, over those that one vote adds: a rough figure, with no interval.

    The JSON has `target`, `data`, `items`, `votes`, `worth` (or `worth_by_label`), `overruled` and
    `warnings`. A written row also has the item's texts, any `group`, and its `soft_label`. Its
    `from_votes` and `from_voters` pass into any file that is made from it.

    Against a gold, an item counts as seen if a voter has the same name on both sides. The file is
    also refused if the counts are equal, or if one side's votes hold all of the other's far more
    often than by chance. A gold of single labels is refused by its counts only if those are the
    majority's throughout. Where the counts cannot tell, there is a warning.
    """

    target: str
    gold: VoteSet
    vote_count: int
    worth: dict[str, Worth]

    to_frame = Predictions.to_frame

    def rows(self) -> Iterator[dict[str, Any]]:
        """With what training reads: each item's texts, its group, and its `soft_label`."""
        votes = self.gold.votes
        item_of = {uid: item for item, uid in enumerate(votes.uids)}
        has_groups = votes.groups.max() + 1 < len(votes)
        for row in super().rows():
            item = item_of[row["uid"]]
            row |= votes.record(item)
            if has_groups:
                row["group"] = int(votes.groups[item])
            if not self.multi_label:
                row["soft_label"] = row["label_probs"]
            yield row

    @property
    def overruled(self) -> int | None:
        """How many items' top label is not among those with the most votes."""
        if self.multi_label:
            return None
        leaders = argmax_weights(self.gold.votes.counts.astype(float))
        return int(((argmax_weights(self.probs) * leaders).sum(axis=1) == 0).sum())

    def to_json(self) -> dict[str, Any]:
        worth = {label: own.to_json() for label, own in self.worth.items()}
        return {
            "target": self.target,
            "data": self.gold.data and asdict(self.gold.data),
            "items": len(self),
            "votes": self.vote_count,
            **({"worth_by_label": worth} if self.multi_label else {"worth": worth[""]}),
            "overruled": self.overruled,
            "warnings": list(self.warnings),
        }

    def to_text(self) -> str:
        items, votes = counted(len(self), "item"), counted(self.vote_count, "vote")
        lines = [f"{self.gold.name}: the {TARGETS[self.target]} of {items}, from {votes}."]
        for label, own in self.worth.items():
            lines += [f"{label}: {own.to_text()}" if label else own.to_text()] * bool(own.to_text())
        if self.overruled is not None:
            lines.append(
                f"The top label is not the majority's on {counted(self.overruled, 'item')}."
            )
        return wrapped(*lines)


def aggregate(
    gold: Gold,
    *,
    output: File | None = None,
    pred: Recipe | None = None,
    target: str = "shares",
    allow_missing: bool = False,
    allow_seen: bool = False,
    **options: Unpack[ReadingOptions],
) -> Aggregate:
    """Each item's true `"shares"`, or with the target `"truth"` its one right answer.

    `pred` is one model's predictions, or a list of several models'. With those, an item that has
    no vote is kept. With `allow_missing`, an item that they lack rests on its votes alone.
    With `multi_label`, each label is fitted by itself, and aeae's models cannot train on the
    result. `load` explains the other arguments.
    """
    if target not in TARGETS:
        raise InputError(f"The target is {' or '.join(TARGETS)}, not {target!r}.")
    check_outputs([output], input_files([gold], as_list(pred), options))
    with gathering() as warnings:
        [(own, models)] = read_sets([(None, gold)], pred, None, options, keeps_unvoted=True)
        own, rows = _with_evidence(own, models, allow_missing, allow_seen)
        probs = [model.probs(own, at) for model, at in zip(models, rows, strict=True)]
        votes, by_label = own.votes, own.item_by_label()
        if by_label.totals.max() < 2:
            raise InputError(
                f"No item of {own.name} has two votes, so nothing shows how far one can be "
                "trusted. Collect more votes on some items, or use the labels as they are."
            )
        if votes.multi_label:
            found, worth = _each_label(votes, by_label.votes, probs, target)
        else:
            found, whole = _one_distribution(votes, probs, target)
            worth = {"": whole}
    uses = np.where(votes.is_answered, Use.AGGREGATION, 0)
    earlier = []
    for model, at in zip(models, rows, strict=True):
        uses |= np.where(at >= 0, model.predictions.uses[at], 0)
        earlier += [own and own.take(at) for own in model.predictions.aggregated()]
    result = Aggregate(
        votes.uids,
        votes.labels,
        found,
        meta=_meta(own, models, target),
        source="the aggregate",
        typed=votes.typed,
        text_hashes=votes.text_hashes,
        uses=uses,
        warnings=tuple(warnings),
        multi_label=votes.multi_label,
        made_from=MadeFrom.together([MadeFrom.of(votes), *earlier]),
        choice_ranks=votes.choice_ranks,
        target=target,
        gold=own,
        vote_count=int(by_label.totals.sum()),
        worth=worth,
    )
    if output is not None:
        write_predictions(result, Path(output))
    return result


def _with_evidence(
    own: VoteSet, models: list[Model], allow_missing: bool, allow_seen: bool
) -> tuple[VoteSet, list[np.ndarray]]:
    """The items that have a vote or a prediction, and each one's row in each model's file."""
    rows = [model.rows_for(own, allow_seen) for model in models]
    is_answered = own.votes.is_answered
    for model, at in zip(models, rows, strict=True):
        if not allow_missing:
            model.check_has(at[is_answered], own.name, "let those rest on their votes alone")
    kept = np.flatnonzero(np.any([is_answered, *(at >= 0 for at in rows)], axis=0))
    if skipped := len(own.votes) - len(kept):
        warn(f"{own.name}: skipped {counted(skipped, 'item')} with no gold label.")
        own = VoteSet(own.name, own.votes.take(kept), own.data)
    if unvoted := len(kept) - int(is_answered.sum()):
        warn(f"{own.name}: only the model speaks for {counted(unvoted, 'item')} with no vote.")
    return own, [at[kept] for at in rows]


def _each_label(
    votes: Examples, yes_or_no: Examples, models: list[np.ndarray], target: str
) -> tuple[np.ndarray, dict[str, Worth]]:
    """Each label is a yes-or-no task of its own, on which a person may be more reliable or less."""
    labels = len(votes.labels)
    found, worth = np.empty(votes.counts.shape), {}
    for at, label in enumerate(votes.labels):
        own = yes_or_no.take(np.arange(at, len(yes_or_no), labels))
        probs, its = _one_distribution(own, [yes_or_no_probs(q[:, [at]]) for q in models], target)
        found[:, at], worth[votes.shown_labels[label]] = probs[:, 1], its
    return found, worth


def _one_distribution(
    votes: Examples, models: list[np.ndarray], target: str
) -> tuple[np.ndarray, Worth]:
    return _true_shares(votes, models) if target == "shares" else _right_answers(votes, models)


def _true_shares(votes: Examples, models: list[np.ndarray]) -> tuple[np.ndarray, Worth]:
    alone = shares.prior(votes, [], shares.MOST_WEIGHT)
    _check_was_not_chosen_by_its_votes(votes, alone)
    worth = Worth(shares=shares.worth(votes, alone))
    before = shares.prior(votes, models, shares.MOST_WEIGHT, cross_fits=True) if models else alone
    if models and len(rows := np.flatnonzero(~np.isnan(sum(q[:, 0] for q in models)))):
        worth = replace(worth, model=shares.worth(votes.take(rows), before[rows], alone[rows]))
    after = before + votes.counts
    return after / after.sum(axis=1, keepdims=True), worth


def _check_was_not_chosen_by_its_votes(votes: Examples, prior: np.ndarray) -> None:
    unanimous, expected = shares.unanimity(votes, prior)
    if not unanimous and expected > 20 and prior[0].sum() > shares.MODEST_WEIGHT:
        raise InputError(
            f"No item's votes are unanimous, where about {expected:,.0f} would be by chance. So "
            "the items were probably chosen for their split votes, and every estimate would be "
            "pulled too near to the rest. Aggregate the whole set that they were chosen from."
        )


def _right_answers(votes: Examples, models: list[np.ndarray]) -> tuple[np.ndarray, Worth]:
    if votes.has_choices:
        raise InputError(
            "--target truth learns which labels each person confuses, so on multiple choice its "
            "answers would change with the order of the choices. Use --target shares."
        )
    if votes.votes is None:
        warn("The votes do not say who gave them, so everyone is taken to be as often right.")
    expected = np.full(votes.counts.shape, np.nan)
    if models:
        prior = shares.prior(votes, models, cross_fits=True)
        is_covered = np.any([~np.isnan(q[:, 0]) for q in models], axis=0)
        expected[is_covered] = (prior / prior.sum(axis=1, keepdims=True))[is_covered]
    found = truth(votes, expected)
    ours, majoritys = (
        argmax_weights(own[votes.is_answered]).sum(axis=0)
        for own in (found.probs, votes.counts * 1.0)
    )
    for label in np.flatnonzero(ours > 1.5 * majoritys + 10):
        name = votes.shown_labels[votes.labels[label]]
        if votes.asked is not None:
            name = votes.asked[0] if label else f"The absence of {votes.asked[0]}"
        warn(
            f"{name} is taken to be right on {ours[label]:,.0f} items, and the majority gives it "
            f"{majoritys[label]:,.0f}. People may often miss it, or those items may only be hard. "
            "Read some of them before you rely on this."
        )
    return found.probs, Worth(Estimate(found.worth))


def _meta(own: VoteSet, models: list[Model], target: str) -> dict[str, Any]:
    """What the models have seen, their aggregate has too."""
    meta = combined_meta([model.predictions for model in models], "") if models else {}
    gold = described_set(own.name, len(own.votes), own.data) | {BY_ITEM: True}
    step = {"method": "aggregate", "on": [gold], "folds": None}
    return meta | {
        "model": f"the {TARGETS[target]} by the votes of {own.name}"
        + f" and {counted(len(models), 'model')}" * bool(models),
        "data": [asdict(own.data)] if own.data else [],
        "calibrators": [*meta.get("calibrators", []), step],
    }
