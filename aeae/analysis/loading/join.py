"""Joining predictions to votes, by id and by label name."""

from collections.abc import Iterator
from dataclasses import replace
from string import ascii_lowercase

import numpy as np
from scipy.optimize import linear_sum_assignment

from aeae.analysis.loading import plain
from aeae.analysis.metrics.temperature import FLOOR
from aeae.formats import Examples, InputError, Predictions
from aeae.formats.choices import FOR_PREDICTIONS, from_0_or_1
from aeae.formats.label_maps import LabelMap, mapped_predictions, parse_map
from aeae.formats.labels import (
    are_choices,
    in_standard_order,
    index_of_spelling,
    label_name,
    position,
)
from aeae.system.errors import counted, listed
from aeae.system.warnings import warn


def matched(votes: Examples, predictions: Predictions) -> Predictions:
    """With what only the gold can settle: what a frame's index is, and what the labels count."""
    return as_choices(votes, _by_index(votes, predictions))


def as_choices(votes: Examples, file: Predictions) -> Predictions:
    """A file that shows no choices may call them by letters, or by the names in its `order`."""
    if votes.choice_counts is None or file.choice_ranks is not None:
        return file
    if file.may_count_from_0 and _names_no_end(file, votes):
        raise from_0_or_1(file.source, len(votes.labels), FOR_PREDICTIONS)
    is_named = file.order and not are_choices(in_standard_order(file.order))
    order = file.order if file.order and is_named else tuple(ascii_lowercase[: len(votes.labels)])
    places = {own: index_of_spelling(own.strip("()"), order) for own in file.labels}
    renamed = {own: str(at + 1) for own, at in places.items() if at >= 0}
    if is_named and (strays := [own for own in places.keys() - renamed if own.isdecimal()]):
        raise InputError(f"{file.source}: {listed(sorted(strays))} is not among {listed(order)}.")
    if renamed and not is_named:
        texts = {label_name(choice) for own in votes.choices for choice in own}
        renamed = {} if texts.issuperset(file.labels) else renamed  # a choice may be called B
    return mapped_predictions(file, renamed)


def _names_no_end(file: Predictions, votes: Examples) -> bool:
    """Whether it has numbers, and none is 0 or that of its item's last choice."""
    counts = dict(zip(votes.uids, votes.offered.sum(axis=1).tolist(), strict=True))
    said = zip(file.uids, (file.labels[at] for at in file.probs.argmax(axis=1)), strict=True)
    numbers = [(int(own), counts[uid]) for uid, own in said if own.isdecimal() and uid in counts]
    return bool(numbers) and all(0 < number < count for number, count in numbers)


def _by_index(votes: Examples, predictions: Predictions) -> Predictions:
    """A data frame is matched by its index if that names gold items, and else by position.

    Bare numbers may be what is left of a count of rows, so they must name all the items.
    """
    if not (predictions.positional and predictions.frame_index):
        return predictions
    common = len(set(votes.uids) & set(predictions.uids))
    needed = 1 if predictions.frame_index == "ids" else len(votes)
    if common >= needed and not votes.numbered:
        return replace(predictions, positional=False, source="the DataFrame")
    fault = "The index of the predictions' DataFrame does not hold the gold's ids"
    advice = "If its rows are in the gold's order, give it with reset_index(drop=True)."
    is_sorted_anew = set(predictions.uids) == set(map(str, range(len(predictions))))
    if is_sorted_anew or not votes.numbered:
        raise InputError(f"{fault}, so its rows may be in any order. {advice}")
    warn(f"{fault}, so its rows are matched by position. {advice}")
    return predictions


def widened(votes: Examples, gold: str, predictions: Predictions, gold_map: LabelMap) -> Examples:
    """The votes over the predictions' labels, if those only add some that nobody voted for.

    Plain labels add any that nobody voted for, whichever others they lack.
    """
    if predictions.is_plain:
        plain.check_mapped_alike(predictions, votes.labels, gold_map, gold)
        plain.check_labels(predictions, votes.labels, gold)
        unknown = plain.unknown_labels(predictions, votes.labels)
        return votes.with_labels(in_standard_order([*votes.labels, *unknown])) if unknown else votes
    if predictions.choice_ranks is not None or votes.has_choices:
        return _with_blank_choices(votes, predictions)
    if predictions.positional or not set(votes.labels) < set(predictions.labels):
        return votes
    unvoted = [label for label in predictions.labels if label not in votes.labels]
    if votes.multi_label and (mapped := [own for own in unvoted if own in parse_map(gold_map)]):
        raise InputError(
            f"--gold-map takes {listed(mapped)} out of {gold}, but {predictions.source} still has "
            "it. Map it there too, with --map."
        )
    warn(
        f"{gold} never mentions {listed(unvoted)}, which is taken to have no votes. "
        "To merge or drop it in the predictions too, give --map."
    )
    return votes.with_labels(in_standard_order(predictions.labels))


def _with_blank_choices(votes: Examples, predictions: Predictions) -> Examples:
    """Votes that do not show their choices still have some, if every predicted item has as many."""
    labels = predictions.labels
    if votes.has_choices or not (predictions.offered.all() and set(votes.labels) <= set(labels)):
        return votes
    texts = [(" ".join(own), *[""] * len(labels)) for own in votes.texts]
    counts = np.full(len(votes), len(labels))
    return replace(votes.with_labels(labels), texts=texts, choice_counts=counts)


def probs_in_order(predictions: Predictions, labels: tuple[str, ...], other: str) -> np.ndarray:
    """The probabilities, with their columns in the order of `other`'s labels.

    Plain labels have zeros for a label that they never use, and a row of zeros where they use one
    that `other` lacks.
    """
    if predictions.is_plain:
        plain.check_labels(predictions, labels, other)
        return plain.one_hot(predictions, labels)
    if are_choices(labels) and are_choices(predictions.labels):
        is_filled_up = predictions.probs[:, len(labels) :].max(initial=-1) == 0
        if predictions.choice_ranks is not None or is_filled_up:
            return predictions.over_choices(len(labels)).probs
    if set(labels) != set(predictions.labels):
        advice = (
            "To rename or merge labels, give --map FROM=TO for the predictions or --gold-map "
            "FROM=TO for the gold. If a table has numeric columns that are no labels, name the "
            "labels with --labels."
        )
        if set(predictions.labels) < set(labels):
            advice = (
                "If the gold has only these too, name them with --gold-labels. To merge or drop "
                "its others, give --gold-map FROM=TO or FROM=."
            )
        for names, flag in ((labels, "--gold-labels"), (predictions.labels, "--labels")):
            if all(position(name) is not None for name in names):
                advice = f"The order of numbered labels is never guessed: give it with {flag}."
                advice += " To rename or merge labels, give --map or --gold-map."
        if predictions.positional:
            advice = "An array does not name its columns: give their order, as labels='e,n,c'."
        raise InputError(
            f"The labels differ: {predictions.source} has {listed(predictions.labels)}, "
            f"and {other} has {listed(labels)}. {advice}"
        )
    return predictions.probs[:, [predictions.labels.index(label) for label in labels]]


def traps(votes: Examples, q: np.ndarray, source: str) -> Iterator[str]:
    """Warnings of what would give a plausible, wrong score. `q` is `[items, labels]`."""
    p = votes.shares
    if floored := int(((q < FLOOR) & (p > 0)).any(axis=1).sum()):
        yield (
            f"{source} gives a probability of 0 to a label with a vote, on "
            f"{counted(floored, 'item')}. That is floored at {FLOOR:g}, so KL is unreliable. "
            "If the probabilities were rounded, write them in full."
        )
    yield from label_order_traps(votes, q, source)


def label_order_traps(votes: Examples, q: np.ndarray, source: str) -> Iterator[str]:
    # Centred, so that a model which merely favours the wrong label does not look mislabelled.
    p, q = votes.shares - votes.shares.mean(axis=0), q - q.mean(axis=0)
    if len(p) <= 5:
        return
    # With many labels, some order fits a few items by chance. So it is judged on other items.
    moved, folds = np.empty_like(q), np.arange(len(p)) % 5
    for own in (folds == fold for fold in range(5)):
        moved[own] = q[own][:, _best_order(p[~own], q[~own])]
    gain = (p * (moved - q)).sum(axis=1)
    far_better = gain.sum() > 0.2 * (p * moved).sum() > 0
    if far_better and gain.mean() > 4 * gain.std() / np.sqrt(len(gain)):
        swaps = [
            f"its {votes.labels[theirs]} were {votes.labels[ours]}"
            for ours, theirs in enumerate(_best_order(p, q))
            if ours != theirs
        ]
        yield f"{source} would score far better if {listed(swaps)}. Check the label order."


def _best_order(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """`p` is centred again, or the items that are held out would leak in through the mean."""
    return linear_sum_assignment((p - p.mean(axis=0)).T @ q, maximize=True)[1]
