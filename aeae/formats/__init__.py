"""Files in and out. Input is checked here, once; past this package, code trusts its types."""

from aeae.formats.ballots import read_votes
from aeae.formats.errors import InputError
from aeae.formats.labels import NLI_LABELS
from aeae.formats.pairs import Pairs, read_pairs
from aeae.formats.predictions import Predictions, read_predictions, write_predictions
from aeae.formats.votes import Votes

__all__ = [
    "NLI_LABELS",
    "InputError",
    "Pairs",
    "Predictions",
    "Votes",
    "read_pairs",
    "read_predictions",
    "read_votes",
    "write_predictions",
]
