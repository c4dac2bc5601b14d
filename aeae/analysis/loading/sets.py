"""Sets of votes, each with whichever models cover some of its items. It may have none."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from aeae.analysis.arguments import NamedGold
from aeae.analysis.loading import join
from aeae.analysis.loading.arrays import check_rows_in_order
from aeae.analysis.loading.inputs import Recipe, as_seeds, as_votes, for_all_files
from aeae.analysis.loading.models import Model, VoteSet, models_of_run
from aeae.formats import InputError, ReadingOptions
from aeae.formats.fields import Columns
from aeae.formats.labels import in_standard_order
from aeae.formats.options import Reading
from aeae.formats.slices import check_found
from aeae.system.names import unique_name


def read_sets(
    golds: list[NamedGold],
    pred: Recipe | None,
    run: str | os.PathLike[str] | None,
    options: ReadingOptions,
    **more: Any,
) -> list[tuple[VoteSet, list[Model]]]:
    """`run` is the folder of a run that recorded its dynamics. `more` are fields of `Reading`."""
    options = for_all_files(options, *(gold for _, gold in golds))
    models = [] if pred is None else list(map(Model, as_seeds(pred, options)))
    models += [] if run is None else models_of_run(Path(run), options.get("map"))
    likely_labels = models[0].predictions.labels if models else ()
    reading = Reading.of(options, likely_labels=likely_labels, **more)
    sets: dict[str, VoteSet] = {}
    for place, (name, gold) in enumerate(golds, 1):
        votes, data = as_votes(gold, reading, options.get("labels"))
        name = unique_name(name or (data.title if data else "Gold"), sets, place, "{} ({})")
        if not votes.has_totals:
            raise InputError(
                f"{name} has only each label's share, and the result depends on how many people "
                "voted. Give a file with the counts of votes, or with each person's answer."
            )
        if not votes.offered.all():
            raise InputError(
                f"The items of {name} have different numbers of choices, and this command takes "
                "every label to be open to every voter. Save those with each number in a file of "
                "their own."
            )
        check_rows_in_order(gold, votes, pred)
        sets[name] = VoteSet(name, votes, data)
    check_found(reading.by, [(name, own.votes.sliced_by) for name, own in sets.items()])
    Columns.of(reading.columns).check_all_seen()
    models_of = _models_by_set(list(sets.values()), models, run)
    return [
        (_widened(own, models_of[name], reading), models_of[name]) for name, own in sets.items()
    ]


def _models_by_set(sets: list[VoteSet], models: list[Model], run: object) -> dict[str, list[Model]]:
    """Each file must cover some set, and so must some entry of the run's mix."""
    found: dict[str, list[Model]] = {own.name: [] for own in sets}
    nothing = f"has no item in common with {' or '.join(found)}."
    for model in (model.matched(sets) for model in models):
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


def _widened(own: VoteSet, models: list[Model], reading: Reading) -> VoteSet:
    votes = own.votes
    if models and not votes.is_answered.any():
        votes = votes.with_labels(in_standard_order(models[0].predictions.labels))
    elif models:
        votes = join.widened(votes, own.name, models[0].predictions, reading.map)
    if len(votes.labels) < 2:
        raise InputError(f"Every vote in {own.name} is for one label, so they show nothing.")
    return replace(own, votes=votes)
