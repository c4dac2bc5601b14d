"""Registered readers."""

import aeae.compat  # noqa: F401
from aeae.dataset_readers.nli import NliReader
from aeae.dataset_readers.votes import VotesReader

__all__ = ["NliReader", "VotesReader"]
