"""Registered readers."""

import aeae.compat  # noqa: F401
from aeae.dataset_readers.nli import NliReader

__all__ = ["NliReader"]
