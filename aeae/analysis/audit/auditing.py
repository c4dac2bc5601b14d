"""The verb `audit`: from the files that a user names to an `Audit`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from aeae.analysis.arguments import Golds, NamedGold, as_list, input_files, named_golds
from aeae.analysis.audit.page import written
from aeae.analysis.audit.results import Audit, SetAudit
from aeae.analysis.audit.suspects import data_map, suspicion
from aeae.analysis.loading import join
from aeae.analysis.loading.arrays import check_rows_in_order
from aeae.analysis.loading.inputs import Recipe, as_seeds, as_votes
from aeae.analysis.loading.models import Model, VoteSet, models_of_run
from aeae.analysis.people import agreement
from aeae.formats import InputError, ReadingOptions
from aeae.formats.fields import Columns
from aeae.formats.label_maps import mapped_predictions
from aeae.formats.options import Reading
from aeae.formats.slices import By, check_found, field_names
from aeae.system.folders import AUDIT, check_kind
from aeae.system.names import apart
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
    that recorded its dynamics. Each helps to rank the votes of the items that it covers. Sets and
    slices are compared at `equal_votes` an item. With `output`, the page and its files are written
    into that folder. `load` explains what a set may be, and the other arguments.
    """
    if pred is not None and predictions is not None:
        raise InputError("`predictions` is another name for `pred`. Give only one of them.")
    if equal_votes is not None and equal_votes < 2:
        raise InputError("Agreement needs at least 2 votes an item.")
    if output is not None:
        check_kind(Path(output), AUDIT)
    golds, pred = named_golds(gold), predictions if pred is None else pred
    options["columns"] = columns = Columns.of(options.get("columns"))  # one for all the files
    with gathering() as warnings:
        files = [] if pred is None else as_seeds(pred, options.get("labels"), columns)
        models = [Model(mapped_predictions(file, options.get("map"))) for file in files]
        models += [] if run is None else models_of_run(Path(run), options.get("map"))
        likely_labels = models[0].predictions.labels if models else ()
        sets = _read_sets(golds, field_names(by), likely_labels, options)
        columns.check_all_seen()
        for (_, given), own in zip(golds, sets, strict=True):
            check_rows_in_order(given, own.votes, pred)
        models_of = _models_by_set(sets, models, run)
        sets = [_widened(own, models_of[own.name]) for own in sets]
        number = _number_to_compare_at(sets, equal_votes)
        ranges = agreement.spread_bins(number, max(len(own.votes.labels) for own in sets))
        audits = {
            own.name: _audited(own, models_of[own.name], number, ranges, allow_seen) for own in sets
        }
    result = Audit(audits, number, tuple(warnings))
    if output is None:
        return result
    inputs = input_files([gold for _, gold in golds], as_list(pred), options)
    return written(result, Path(output), inputs)


def _read_sets(
    golds: list[NamedGold],
    by: tuple[str, ...],
    likely_labels: Sequence[str],
    options: ReadingOptions,
) -> list[VoteSet]:
    reading = Reading.of(options, likely_labels=likely_labels, by=by)
    sets: dict[str, VoteSet] = {}
    for place, (name, gold) in enumerate(golds, 1):
        votes, data = as_votes(gold, reading, options.get("labels"))
        name = apart(name or (data.title if data else "Gold"), sets, place, "{} ({})")
        if not votes.has_totals:
            raise InputError(
                f"{name} has only each label's share, and agreement depends on how many people "
                "voted. Audit a file with the counts of votes, or with each person's answer."
            )
        sets[name] = VoteSet(name, votes, data)
    check_found(by, [(name, own.votes.fields) for name, own in sets.items()])
    return list(sets.values())


def _models_by_set(sets: list[VoteSet], models: list[Model], run: object) -> dict[str, list[Model]]:
    """Each file must cover some set, and so must some entry of the run's mix."""
    found: dict[str, list[Model]] = {own.name: [] for own in sets}
    nothing = f"has no item in common with {' or '.join(found)}."
    for model in (model.by_index(sets) for model in models):
        names = model.covered(sets)
        if not names and not model.sightings:
            raise InputError(f"{model.predictions.source} {nothing}")
        for name in names:
            found[name].append(model)
    if run is not None and not any(model.sightings for own in found.values() for model in own):
        raise InputError(
            f"{run} {nothing} Audit a file that it trained on. Ids that are bare numbers count "
            "only if that file has not changed since."
        )
    return found


def _widened(own: VoteSet, models: list[Model]) -> VoteSet:
    votes = join.widened(own.votes, own.name, models[0].predictions) if models else own.votes
    if len(votes.labels) < 2:
        raise InputError(
            f"Every vote in {own.name} is for one label, so there is nothing to audit."
        )
    return replace(own, votes=votes)


def _number_to_compare_at(sets: list[VoteSet], wanted: int | None) -> int:
    most = max(int(own.totals.max()) for own in sets)
    if wanted and wanted > most:
        raise InputError(f"No item has {wanted:,} votes to compare at. The most is {most:,}.")
    usual = filter(None, (agreement.usual_number(own.votes) for own in sets))
    return wanted or min(usual, default=2)


def _audited(
    own: VoteSet, models: list[Model], number: int, ranges: list[tuple[int, int]], allow_seen: bool
) -> SetAudit:
    joined = [(model, model.rows_for(own, allow_seen)) for model in models]
    covered = [(model.name, int((rows >= 0).sum())) for model, rows in joined]
    suspects = suspicion(own.votes, [model.probs(own, rows) for model, rows in joined])
    seen = [model.sightings_in(own, rows) for model, rows in joined if model.sightings]
    training = data_map(own.votes, *map(np.concatenate, zip(*seen, strict=True))) if seen else None
    return SetAudit(own.name, own.votes, own.data, number, ranges, covered, suspects, training)
