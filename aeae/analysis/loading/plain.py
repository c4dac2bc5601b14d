"""Matching a model's plain labels to the labels that people used."""

import numpy as np

from aeae.formats import Examples, InputError, Predictions
from aeae.formats.label_maps import LabelMap, parse_map
from aeae.formats.labels import NO_LABEL, index_of_spelling, position
from aeae.formats.plain_labels import NAME_THE_COLUMN
from aeae.system.errors import counted, listed, shown
from aeae.system.warnings import warn

_FEWEST_MATCHING = 0.5
"""Under this share of its answers, a model more likely has other names than other opinions."""
_TOO_MANY_FOR_LUCK = 30


def unknown_labels(predictions: Predictions, labels: tuple[str, ...]) -> list[str]:
    return [own for own in predictions.labels if index_of_spelling(own, labels) == NO_LABEL]


def one_hot(predictions: Predictions, labels: tuple[str, ...]) -> np.ndarray:
    """`[rows, labels]`. A row with no label, or with one that is not among them, is all zeros."""
    places = np.array([index_of_spelling(own, labels) for own in predictions.labels])
    probs = predictions.probs
    said = np.where(probs.any(axis=1), places[probs.argmax(axis=1)], NO_LABEL)
    return (said[:, None] == np.arange(len(labels))).astype(float)


def check_labels(predictions: Predictions, labels: tuple[str, ...], gold: str) -> None:
    """Warn of labels that no person used, and stop if they look like other names for theirs."""
    each = zip(predictions.labels, predictions.probs.sum(axis=0), strict=True)
    uses = {label: count for label, count in each if count}
    if not (unknown := [own for own in unknown_labels(predictions, labels) if own in uses]):
        return
    unknown.sort(key=lambda own: -uses[own])
    wrong = int(sum(uses[own] for own in unknown))
    found = (
        f"{predictions.source} has a label that {gold} lacks, in {wrong:,} of "
        f"{counted(len(predictions), 'answer')}: {listed(map(_shown, unknown))}."
    )
    advice = "To rename labels, give --map FROM=TO,FROM=TO."
    if all(position(own) is not None for own in unknown):
        advice = f"The order of numbered labels is never guessed: give it with --labels. {advice}"
    elif all(position(own) is not None for own in labels):
        advice = f"To name the gold's numbers, give their order with --gold-labels. {advice}"
    if 1 - wrong / len(predictions) < _FEWEST_MATCHING:
        raise InputError(f"The labels differ: {found} The gold has {listed(labels)}. {advice}")
    if shifted := map_by_one(predictions, labels):
        raise InputError(
            f"{found} It may count from another number than the gold, which has {listed(labels)}. "
            f"If so, give --map {shifted}. If those answers are wrong, give --map "
            f"{unknown[0]}=other."
        )
    warn(f"{found} Such an answer counts as wrong. To rename it, give --map FROM=TO.")


def _shown(label: str) -> str:
    return label if label.replace("_", "").isalnum() and len(label) < 30 else shown(label)


def map_by_one(predictions: Predictions, labels: tuple[str, ...]) -> str:
    """The `--map` that moves the numbers in use by one, if only then do they all fit."""
    used = [predictions.labels[at] for at in np.flatnonzero(predictions.probs.sum(axis=0))]
    if set(used) <= set(labels):
        return ""
    numbers = [int(name) for name in used if name.isdecimal()]
    for step in (1, -1) if not set(map(str, numbers)) <= set(labels) else ():
        if {str(number + step) for number in numbers} <= set(labels):
            return ",".join(f"{number}={number + step}" for number in numbers)
    return ""


def check_mapped_alike(
    predictions: Predictions, labels: tuple[str, ...], gold_map: LabelMap, gold: str
) -> None:
    """An answer that the gold has renamed would count as wrong, though people gave it too."""
    renamed = tuple(old for old, new in parse_map(gold_map).items() if new)
    unknown = unknown_labels(predictions, labels)
    if left := [own for own in unknown if index_of_spelling(own, renamed) != NO_LABEL]:
        raise InputError(
            f"--gold-map renames {listed(left)} in {gold}, but {predictions.source} still has it. "
            "Map it there too, with --map."
        )


def check_is_no_gold(votes: Examples, q: np.ndarray, source: str, gold: str) -> None:
    """`q` is `[items, labels]`. One file may hold both the gold and a model's labels."""
    if not ((q * votes.counts).sum(axis=1) == votes.counts.max(axis=1)).all():
        return
    if source == gold:
        raise InputError(
            f"{source} is the gold file, and its own labels were read as the predictions. Name "
            f"the model's file, or its column with {NAME_THE_COLUMN}."
        )
    if len(votes) >= _TOO_MANY_FOR_LUCK:
        warn(
            f"{source} has people's top label on all {len(votes):,} items. Check that it holds "
            "a model's labels, and not the gold's."
        )
