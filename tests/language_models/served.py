"""`aeae predict` against the mock server."""

import numpy as np

from tests.commands import aeae
from tests.files import load
from tests.language_models import small
from tests.language_models.mock_server import BELIEFS

KEY = "sk-secret-123"
# Three quarters of the mass on the options follows the beliefs, and the rest is spread evenly.
RIGHT = np.tile(0.75 * np.array(list(BELIEFS.values())) + 0.25 / 3, (4, 1))


def arguments(server, *flags, pairs=small.PAIRS):
    data = small.items(pairs)
    return ["predict", "mock", data, "-o", "out.jsonl", "--server", server.url, *flags]


def predict(server, *flags, pairs=small.PAIRS):
    outcome = aeae(*arguments(server, *flags, pairs=pairs))
    assert KEY not in outcome.err + outcome.out
    return outcome


def counts():
    return load("out.jsonl.meta.json")["replies"]
