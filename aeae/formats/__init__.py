"""Files in and out. Input is checked here, once; past this package, code trusts its types."""

from aeae.formats.examples import Examples
from aeae.formats.labels import NLI_LABELS
from aeae.formats.options import ReadingOptions
from aeae.formats.prediction_reader import read_predictions
from aeae.formats.predictions import Predictions, write_predictions
from aeae.formats.reader import read_votes
from aeae.system.errors import InputError

__all__ = [
    "NLI_LABELS",
    "Examples",
    "InputError",
    "Predictions",
    "ReadingOptions",
    "read_predictions",
    "read_votes",
    "write_predictions",
]
