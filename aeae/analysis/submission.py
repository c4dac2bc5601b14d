"""Whether predictions are fit for ChaosNLI's scoreboard, whose format has no place for a caveat."""

from contextlib import suppress

import numpy as np

from aeae.analysis.loading.seen import count_seen, cross_fitted_on
from aeae.corpora import CORPORA, DataFile, read_corpus
from aeae.corpora.provenance import is_made_from
from aeae.formats import NLI_LABELS, Examples, InputError, Predictions
from aeae.formats.join import rows_for
from aeae.formats.reader import Purpose
from aeae.formats.seen import SeenCount, Use
from aeae.system.errors import counted, listed
from aeae.system.warnings import warn


def check_submission(file: Predictions, allow_missing: bool, allow_seen: bool) -> None:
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
