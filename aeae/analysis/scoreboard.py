"""The verb `submission`: ChaosNLI's scoreboard, whose format has no place for a caveat."""

from __future__ import annotations  # so that help() shows the types by their names

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from aeae.analysis.arguments import (
    File,
    as_list,
    check_keywords,
    check_outputs,
    input_files,
    model_name,
)
from aeae.analysis.calibration.members import read_members
from aeae.analysis.loading import Seed
from aeae.analysis.loading.seen import count_seen, cross_fitted_on
from aeae.corpora import CORPORA, DataFile, read_corpus
from aeae.corpora.provenance import is_made_from
from aeae.formats import NLI_LABELS, Examples, InputError, Predictions, ReadingOptions
from aeae.formats.join import rows_for
from aeae.formats.predictions import check_scoreboard_labels, write_scoreboard
from aeae.formats.reader import Purpose
from aeae.formats.seen import SeenCount, Use
from aeae.system.errors import counted, listed
from aeae.system.warnings import gathering, warn

logger = logging.getLogger(__name__)


def submission(
    predictions: Seed,
    *,
    output: File | None = None,
    name: str | None = None,
    allow_missing: bool = False,
    allow_seen: bool = False,
    **options: Unpack[ReadingOptions],
) -> Predictions:
    """Check that predictions are fit for the scoreboard, and write them under the model's `name`.

    `allow_missing` lets a part of a set pass, and `allow_seen` a model that has learnt its items.
    """
    check_keywords(options)
    if len(as_list(predictions)) != 1:
        raise InputError("A submission is one model's predictions. Give several to ensemble first.")
    check_outputs([output], input_files([], as_list(predictions), options))
    with gathering() as warnings:
        [file] = read_members(predictions, options, are_all_inputs=True)
        if file.positional:
            raise InputError("The scoreboard needs each item's id, which an array does not have.")
        check_scoreboard_labels(file)
        _check_sets(file, allow_missing, allow_seen)
    if output is not None:
        write_scoreboard(file, Path(output), name or model_name(predictions))
        logger.info(f"Wrote {len(file):,} predictions to {output}")
    return replace(file, warnings=tuple(warnings))


def _check_sets(file: Predictions, allow_missing: bool, allow_seen: bool) -> None:
    """It must hold all of each set that it has an item of. Without the sets, its size must tell."""
    names = ["chaos-snli", "chaos-mnli"] if file.labels == NLI_LABELS else ["chaos-alpha"]
    sets = []
    for name in names:
        with suppress(InputError):  # as with no network
            sets.append(read_corpus(name, Purpose.SCORE))
    uids = set(file.uids)
    if own := [(votes, data) for votes, data in sets if not uids.isdisjoint(votes.uids)]:
        for votes, data in own:
            _check_set(file, votes, data, allow_missing, allow_seen)
    elif len(sets) == len(names):
        warn(f"{file.source} has no id of {' or '.join(names)}, so the scoreboard cannot score it.")
    else:
        sizes = [CORPORA[name]["dev"].rows or 0 for name in names]
        if len(file) not in (*sizes, sum(sizes)):
            whole = listed(f"{name} has {size:,}" for name, size in zip(names, sizes, strict=True))
            _partial(f"{file.source} has {counted(len(file), 'item')}, and {whole}.", allow_missing)
        SeenCount.of(file.uses).check(file.source, "the file", allow_seen)


def _check_set(
    file: Predictions, votes: Examples, data: DataFile, allow_missing: bool, allow_seen: bool
) -> None:
    rows = rows_for(votes, data.title, file, True, is_made_from(file.meta, data))
    found = np.flatnonzero(rows >= 0)
    if len(found) < len(votes):
        share = f"{len(found):,} of the {len(votes):,} items of {data.title}"
        _partial(f"{file.source} has only {share}.", allow_missing)
    count_seen(file, rows, votes, data).check(file.source, data.title, allow_seen)
    if (file.uses[rows[found]] & Use.CROSS_FITTING).any() or cross_fitted_on(file.meta, data):
        warn(
            f"{file.source} was cross-fitted to the votes of {data.title}, so it does not compare "
            "with the scoreboard's models."
        )


def _partial(fault: str, allow_missing: bool) -> None:
    if not allow_missing:
        raise InputError(
            f"{fault} A score on those would pass for the whole set's. Predict the others, or "
            "give --allow-missing."
        )
    warn(fault)
