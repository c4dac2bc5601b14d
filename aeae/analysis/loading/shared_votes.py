"""Whether the votes behind an aggregate are among those that would score it.

Names show it exactly. Counts show it too, since other people's votes on an item are often *apart*:
neither side's hold all of the other's.
"""

import numpy as np

from aeae.formats import Examples, Predictions
from aeae.formats.made_from import MadeFrom
from aeae.formats.seen import MOST_SEEN
from aeae.system.warnings import warn

_FEWEST_APART = 5
"""By chance, for it to tell if none is."""


def shares_votes(file: Predictions, rows: np.ndarray, votes: Examples) -> np.ndarray:
    """For each of the items of `votes`, whose `rows` are those of an aggregate."""
    everywhere = np.ones(len(rows), bool)
    if not (file.made_from and votes.has_totals and set(file.labels) <= set(votes.labels)):
        warn(f"Nothing shows that {file.source} was aggregated from other votes than the gold's.")
        return everywhere
    ours, theirs = MadeFrom.of(votes), file.made_from.take(rows)
    if (by_name := ours.shares_a_voter(theirs)).any():
        warn(f"{file.source} was aggregated from votes of people who have the gold's names.")
    are_named = all(ours.voters) and all(theirs.voters)
    counts = np.zeros_like(ours.counts)
    counts[:, [votes.labels.index(label) for label in file.labels]] = theirs.counts
    if by_name.all() or not _are_too_alike(ours.counts, counts, are_named, file.source):
        return by_name
    warn(f"The votes behind {file.source} are too like the gold's to be other people's.")
    return everywhere


def _are_too_alike(gold: np.ndarray, own: np.ndarray, are_named: bool, source: str) -> bool:
    """Beside the same votes, dealt out to the two sides at random.

    A single label may be an expert's, and so agree with the votes better than another vote would.
    It is refused only if it is their majority throughout.
    """
    apart, dealt = _apart(gold, own), _dealt(gold + own, gold.sum(axis=1))
    by_chance = _apart(dealt, gold + own - dealt)
    are_nested = by_chance >= _FEWEST_APART and apart <= by_chance / 20
    overlap = by_chance - apart > 4 * np.sqrt(by_chance + apart)
    if gold.sum(axis=1).max() == 1:
        is_their_majority = ((gold * own).sum(axis=1) == own.max(axis=1)).all()
        are_nested, overlap = are_nested and is_their_majority, False
    is_shown = np.array_equal(gold, own) or are_nested or (overlap and not are_named)
    if is_shown and own.sum() > MOST_SEEN * gold.sum():
        return True
    if is_shown or not (apart or are_named):
        warn(
            f"The votes behind {source} may share some with the gold's. If they do, results are "
            "optimistic."
        )
    return False


def _apart(ours: np.ndarray, theirs: np.ndarray) -> int:
    return int(((ours > theirs).any(axis=1) & (ours < theirs).any(axis=1)).sum())


def _dealt(counts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """So many of each item's votes, drawn without replacement."""
    rng, drawn, left = np.random.default_rng(0), np.zeros_like(counts), counts.sum(axis=1)
    for label, own in enumerate(counts.T):
        left = left - own
        drawn[:, label] = rng.hypergeometric(own, left, wanted)
        wanted = wanted - drawn[:, label]
    return drawn
