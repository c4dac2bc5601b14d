"""Renaming, merging and dropping labels: `--map` and `--gold-map`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from aeae.formats.examples import UNSTATED, Examples
from aeae.formats.labels import (
    NLI_SPELLINGS,
    NO_LABEL,
    added_up,
    in_standard_order,
    index_of_spelling,
    is_nli,
    label_name,
)
from aeae.formats.predictions import Predictions, as_one_hot
from aeae.system.errors import InputError, listed, shown
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

LabelMap = str | Mapping[str, str | None] | None
"""As in `"neutral=other,contradiction=other,skip="`. A label with no new name is dropped."""


def parse_map(given: LabelMap) -> dict[str, str]:
    if not isinstance(given, str | Mapping | None):
        raise InputError(f"Expected a map of labels as FROM=TO,FROM=TO; found {given!r}.")
    if isinstance(given, str):
        entries: list[Sequence[object]] = [entry.split("=") for entry in given.split(",")]
    else:
        entries = list((given or {}).items())
    renamed: dict[str, str] = {}
    for entry in entries:
        if len(entry) != 2 or not label_name(entry[0]) or label_name(entry[0]) in renamed:
            raise InputError(f"Expected each label once, as in FROM=TO,FROM=TO; found {given!r}.")
        renamed[label_name(entry[0])] = label_name(entry[1])
    return renamed


def _destinations(
    labels: tuple[str, ...], renamed: dict[str, str], source: str
) -> tuple[tuple[str, ...], np.ndarray]:
    """The new labels, and each old label's index among them."""
    if len(set(labels) & set(NLI_SPELLINGS.values())) > 1:  # then `n` means `neutral` on both sides
        renamed = {NLI_SPELLINGS.get(a, a): NLI_SPELLINGS.get(b, b) for a, b in renamed.items()}
    if absent := [name for name in renamed if name not in labels]:
        warn(f"{source} has no label {listed(absent)} to map, only {listed(labels)}.")
    names = [renamed.get(label, label) for label in labels]
    if is_nli(set(names) - {""}):
        names = [NLI_SPELLINGS.get(name, "") for name in names]
    kept = in_standard_order(set(names) - {""})
    if len(kept) < 2:
        raise InputError(f"{source}: the map leaves fewer than two of {listed(labels)}.")
    return kept, np.array([kept.index(name) if name else NO_LABEL for name in names])


def mapped_votes(examples: Examples, given: LabelMap, source: str) -> Examples:
    if not (renamed := parse_map(given)):
        return examples
    mapped = examples.relabelled(*_destinations(examples.labels, renamed, source))
    counts = mapped.counts
    if not examples.has_totals:
        counts /= np.where(counts.any(axis=1), counts.sum(axis=1), 1)[:, None]
    elif dropped := examples.counts.sum() - counts.sum():
        logger.info(f"{source}: the map drops {dropped:,} of {examples.counts.sum():,} votes.")
    # A label that led the votes gives way to their winner, if it is dropped or overtaken.
    gives_way = _leads(examples.counts, examples.stated) & ~_leads(counts, mapped.stated)
    return replace(
        mapped,
        order=mapped_order(examples.order, given),
        unnamed=False,
        plurality=np.where(_leads(counts, mapped.plurality), mapped.plurality, NO_LABEL),
        stated=np.where(gives_way, UNSTATED, mapped.stated),
    )


def mapped_order(order: tuple[str, ...] | None, given: LabelMap) -> tuple[str, ...] | None:
    """A merged label stands where the first of its parts did. A dropped one leaves a blank."""
    renamed = parse_map(given)
    names = [renamed.get(label, label) for label in order or ()]
    return order and tuple(one for at, one in enumerate(names) if not one or one not in names[:at])


def _leads(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    own = counts[np.arange(len(counts)), labels.clip(min=0)]
    return (labels >= 0) & (own == counts.max(axis=1))


def mapped_predictions(predictions: Predictions, given: LabelMap) -> Predictions:
    """Merged probabilities add up, and what is left after a drop is scaled to 1."""
    if not (renamed := parse_map(given)):
        return predictions
    if any(map(str.isdecimal, renamed.values())):  # so the map says which choice is which
        predictions = replace(predictions, order=None, may_count_from_0=False)
    if predictions.is_plain:
        return _mapped_plain(predictions, renamed)
    source = predictions.source
    if predictions.choice_ranks is not None:
        raise InputError(f"{source} is for multiple choice, whose labels cannot be mapped.")
    labels, destinations = _destinations(predictions.labels, renamed, source)
    moved = partial(added_up, places=destinations, labels=len(labels))
    probs = moved(predictions.probs)
    meta = predictions.meta | {"map": renamed}
    made_from, sets = predictions.made_from, predictions.label_sets
    mapped = replace(
        predictions,
        labels=labels,
        probs=probs,
        logits=None,
        meta=meta,
        label_sets=None if sets is None else moved(sets),
        made_from=made_from and replace(made_from, counts=moved(made_from.counts)),
    )
    if predictions.multi_label:
        if (destinations != NO_LABEL).sum() > len(labels):
            raise InputError(
                f"{source}: labels that may be chosen together cannot be merged, since their "
                "probabilities do not add up."
            )
        return mapped
    left = probs.sum(axis=1, keepdims=True)
    if not left.all():
        uid = predictions.uids[left.argmin()]
        raise InputError(f"{source}: the map drops all the probability of the item {shown(uid)}.")
    if NO_LABEL in destinations:
        logger.info(f"{source}: the map drops {1 - left.mean():.1%} of the probability.")
    return replace(mapped, probs=probs / left)


def _mapped_plain(predictions: Predictions, renamed: dict[str, str]) -> Predictions:
    """A model need not use every label, so the map may leave only one."""
    labels, old = predictions.labels, list(renamed)
    places = [index_of_spelling(label, old) for label in labels]
    if absent := [name for at, name in enumerate(old) if at not in places]:
        warn(f"{predictions.source} has no label {listed(absent)} to map, only {listed(labels)}.")
    names = [own if at < 0 else renamed[old[at]] for own, at in zip(labels, places, strict=True)]
    if is_nli(set(names) - {""}):
        names = [NLI_SPELLINGS.get(name, "") for name in names]
    labels, probs = as_one_hot(names, predictions.probs.argmax(axis=1))
    meta = predictions.meta | {"map": renamed}
    return replace(predictions, labels=labels, probs=probs, meta=meta).answered(
        "is dropped by the map"
    )
