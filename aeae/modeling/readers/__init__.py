"""Registered readers."""

import aeae.compat  # noqa: F401
from aeae.modeling.readers.nli import NliReader
from aeae.modeling.readers.votes import VotesReader

__all__ = ["NliReader", "VotesReader"]
