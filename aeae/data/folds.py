"""Splitting items into folds, with each group in one."""

import hashlib
from collections.abc import Sequence

import numpy as np

from aeae.formats import Examples, InputError

FOLDS = 5


def assign_folds(votes: Examples, folds: int) -> np.ndarray:
    """Each item's fold. It depends on ids and groups alone: never on votes or on row order."""
    groups = votes.groups.max() + 1
    if not 2 <= folds <= groups:
        raise InputError(f"Folds must number from 2 to the {groups} groups, and not {folds}.")
    lowest_ticket = np.full(groups, np.iinfo(np.int64).max)
    np.minimum.at(lowest_ticket, votes.groups, tickets(votes.uids))
    rank = lowest_ticket.argsort().argsort()
    return rank[votes.groups] % folds


def tickets(uids: Sequence[str]) -> np.ndarray:
    """A number for each id, which orders them as if at random."""
    hashes = (hashlib.blake2b(uid.encode(), digest_size=7).digest() for uid in uids)
    return np.fromiter(map(int.from_bytes, hashes), np.int64, len(uids))
