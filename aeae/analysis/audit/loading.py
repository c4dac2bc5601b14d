"""From the files that a user names to an audit."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from aeae.analysis.audit import agreement, spread, witnesses
from aeae.analysis.audit.findings import Audit, SetAudit
from aeae.analysis.audit.witnesses import VoteSet, Witness
from aeae.analysis.loading import join
from aeae.analysis.loading.inputs import Gold, Recipe, as_seeds, as_votes
from aeae.corpora import DataFile
from aeae.formats import Examples, InputError
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.files import keeping_pipes
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap, mapped_predictions
from aeae.formats.labels import LabelOrder
from aeae.formats.options import Reading
from aeae.formats.slices import By, NoSuchField, check_found, field_names
from aeae.system.names import apart
from aeae.system.warnings import gathering

_ON_RUNS = (
    " Audit a file that it trained on. Ids that are bare numbers count only if that file has not "
    "changed since."
)


@keeping_pipes()
def audit(
    golds: Mapping[str, Gold] | Sequence[tuple[str | None, Gold]],
    predictions: Recipe | None = None,
    run: str | os.PathLike[str] | None = None,
    *,
    equal_votes: int | None = None,
    by: By = None,
    labels: LabelOrder = None,
    gold_labels: LabelOrder = None,
    columns: ColumnNames = None,
    where: Where = None,
    map: LabelMap = None,
    gold_map: LabelMap = None,
    allow_seen: bool = False,
) -> Audit:
    """Audit sets of votes, by name. `load` explains what they may be, and the other arguments.

    `predictions` are those of one model or several, and `run` is the folder of a run that
    recorded its dynamics. Each helps to rank the votes of the items that it covers.
    """
    named = list(golds.items()) if isinstance(golds, Mapping) else golds
    if not named or isinstance(named, str) or not all(isinstance(one, tuple) for one in named):
        raise InputError("Expected sets of votes by name, as in {'mine': 'votes.csv'}.")
    if equal_votes is not None and equal_votes < 2:
        raise InputError("Agreement needs at least 2 votes an item.")
    with gathering() as warnings:
        columns = Columns.of(columns)
        files = [] if predictions is None else as_seeds(predictions, labels, columns)
        given = [Witness(mapped_predictions(one, map)) for one in files]
        of_run = [] if run is None else witnesses.of_run(Path(run), map)
        reading = Reading(gold_labels, columns, where, gold_map, by=field_names(by), for_audit=True)
        if everyone := [*given, *of_run]:
            reading = replace(reading, likely_labels=everyone[0].predictions.labels)
        sets = _read_sets(named, reading, labels)
        columns.check_all_seen()
        found = _audit_of(sets, _heard(sets, given, of_run, run), equal_votes, allow_seen)
    return replace(found, warnings=tuple(warnings))


def _heard(
    sets: list[VoteSet], given: list[Witness], of_run: list[Witness], run: object
) -> dict[str, list[Witness]]:
    """Those that speak of each set."""
    heard: dict[str, list[Witness]] = {one.name: [] for one in sets}
    for source, own in [*((one.predictions.source, [one]) for one in given), (run, of_run)]:
        pairs = [(found, one) for one in own for found in witnesses.sets_of(one, sets)]
        if own and not pairs:
            advice = _ON_RUNS if own is of_run else ""
            raise InputError(f"{source} has no item in common with {' or '.join(heard)}.{advice}")
        for found, one in pairs:
            heard[found.name].append(one)
    return heard


def _audit_of(
    sets: list[VoteSet], heard: dict[str, list[Witness]], equal_votes: int | None, allow_seen: bool
) -> Audit:
    most = max(int(one.votes.counts.sum(axis=1).max()) for one in sets)
    if equal_votes and equal_votes > most:
        raise InputError(f"No item has {equal_votes:,} votes to compare at. The most is {most:,}.")
    usual = filter(None, (agreement.usual_number(one.votes) for one in sets))
    number = equal_votes or min(usual, default=2)
    sets = [replace(one, votes=_widened(one, heard[one.name])) for one in sets]
    ranges, audits = spread.bins(number, max(len(one.votes.labels) for one in sets)), {}
    for one in sets:
        own = heard[one.name]
        for witness in own:
            witnesses.check_unseen(witness, one, allow_seen)
        opinions = [witnesses.opinion(witness, one) for witness in own]
        audits[one.name] = SetAudit(one.name, one.votes, one.data, own, opinions, number, ranges)
    return Audit(audits, number)


def _read_sets(
    golds: Sequence[tuple[str | None, Gold]], reading: Reading, labels: LabelOrder
) -> list[VoteSet]:
    sets: list[VoteSet] = []
    for place, (name, gold) in enumerate(golds, 1):
        votes, data = _with_its_fields(gold, reading, labels)
        name = name or (data.title if data else "Gold")
        sets.append(VoteSet(apart(name, [one.name for one in sets], place, "{} ({})"), votes, data))
    check_found(reading.by, [(one.name, one.votes.fields) for one in sets])
    return sets


def _with_its_fields(
    gold: Gold, reading: Reading, labels: LabelOrder
) -> tuple[Examples, DataFile | None]:
    """Those of the fields in `by` that it has, since another set may have the others."""
    try:
        return as_votes(gold, reading, labels)
    except NoSuchField as error:
        rest = tuple(field for field in reading.by if field != error.name)
        return _with_its_fields(gold, replace(reading, by=rest), labels)


def _widened(own: VoteSet, heard: list[Witness]) -> Examples:
    votes = join.widened(own.votes, own.name, heard[0].predictions) if heard else own.votes
    if len(votes.labels) < 2:
        raise InputError(
            f"Every vote in {own.name} is for one label, so there is nothing to audit."
        )
    return votes
