"""The verb `audit`: from the files that a user names to an `Audit`."""

from __future__ import annotations  # so that help() shows the types by their names

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from aeae.analysis.arguments import Golds, as_list, input_files, named_golds
from aeae.analysis.audit.page import written
from aeae.analysis.audit.results import Audit, SetAudit
from aeae.analysis.audit.suspects import data_map, suspicion
from aeae.analysis.loading.inputs import Recipe
from aeae.analysis.loading.models import Model, VoteSet
from aeae.analysis.loading.sets import read_sets
from aeae.analysis.people import agreement
from aeae.analysis.people.groups import groups_by_trait
from aeae.formats import InputError, ReadingOptions
from aeae.formats.multi_label import BY_LABEL, yes_or_no_items, yes_or_no_probs
from aeae.formats.slices import By, field_names
from aeae.system.folders import AUDIT, check_kind
from aeae.system.warnings import gathering


def audit(
    gold: Golds,
    pred: Recipe | None = None,
    run: str | os.PathLike[str] | None = None,
    *,
    output: str | Path | None = None,
    equal_votes: int | None = None,
    by: By = None,
    allow_seen: bool = False,
    predictions: Recipe | None = None,
    **options: Unpack[ReadingOptions],
) -> Audit:
    """Audit one set of votes, a list of them, or a dict of them by name.

    `pred`, or `predictions`, are those of one model or several, and `run` is the folder of a run
    that recorded its dynamics. Each helps to rank the votes of the items that it covers.

    Sets and slices are compared at `equal_votes` an item, by default the most that 99% of every
    set's items have. An item counts by its exact mean over every way to keep so many votes, and one
    with fewer is left out.

    With `output`, the page and its files are written into that folder, as by `write_audit`.
    `multi_label` is the default where an answer holds several labels. `load` explains what a set
    may be, and the other arguments.
    """
    if pred is not None and predictions is not None:
        raise InputError("`predictions` is another name for `pred`. Give only one of them.")
    if equal_votes is not None and equal_votes < 2:
        raise InputError("Agreement needs at least 2 votes an item.")
    if output is not None:
        check_kind(Path(output), AUDIT)
    golds, pred = named_golds(gold), predictions if pred is None else pred
    with gathering() as warnings:
        read = read_sets(golds, pred, run, {"multi_label": None, **options}, by=field_names(by))
        sets = [_with_labels_apart(own.item_by_label()) for own, _ in read]
        number = _number_to_compare_at(sets, equal_votes)
        ranges = agreement.spread_bins(number, max(len(own.votes.labels) for own in sets))
        audits = {}
        for audited, (own, models) in zip(sets, read, strict=True):
            opinions, training = _opinions(own, models, allow_seen)
            suspects = suspicion(audited.votes, [q for _, q in opinions])
            audits[own.name] = SetAudit(
                own.name,
                audited.votes,
                audited.data,
                number,
                ranges,
                opinions,
                suspects,
                training and data_map(audited.votes, *training),
                groups_by_trait(audited.votes, equal_votes),
            )
    result = Audit(audits, number, tuple(warnings))
    if output is None:
        return result
    inputs = input_files([gold for _, gold in golds], as_list(pred), options)
    return written(result, Path(output), inputs)


def _with_labels_apart(own: VoteSet) -> VoteSet:
    """Yes-or-no items are sliced by their label unasked, since their pooled alpha is too high."""
    votes = own.votes
    if votes.asked is None or BY_LABEL in map(str.lower, votes.fields):
        return own
    return replace(own, votes=replace(votes, fields=votes.fields | {BY_LABEL: votes.asked}))


def _number_to_compare_at(sets: list[VoteSet], wanted: int | None) -> int:
    most = max(int(own.totals.max()) for own in sets)
    if wanted and wanted > most:
        raise InputError(f"No item has {wanted:,} votes to compare at. The most is {most:,}.")
    usual = filter(None, (agreement.usual_number(own.votes) for own in sets))
    return wanted or min(usual, default=2)


def _opinions(
    own: VoteSet, models: list[Model], allow_seen: bool
) -> tuple[list[tuple[str, np.ndarray]], tuple[np.ndarray, np.ndarray] | None]:
    """Each model's name and probabilities, and the items and probabilities that training saw."""
    joined = [(model, model.rows_for(own, allow_seen)) for model in models]
    opinions = [(model.name, model.probs(own, rows)) for model, rows in joined]
    seen = [model.sightings_in(own, rows) for model, rows in joined if model.sightings]
    if own.votes.multi_label:
        labels = len(own.votes.labels)
        opinions = [(name, yes_or_no_probs(q)) for name, q in opinions]
        seen = [(yes_or_no_items(items, labels), yes_or_no_probs(q)) for items, q in seen]
    if not seen:
        return opinions, None
    items, probs = map(np.concatenate, zip(*seen, strict=True))
    return opinions, (items, probs)
