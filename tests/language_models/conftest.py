import time
from pathlib import Path

import pytest

from tests.language_models.mock_server import serving
from tests.language_models.served import KEY


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each sleep, none of which is taken."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def server(monkeypatch, waits):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving() as own:
        yield own
    assert not any(KEY in file.read_text() for file in Path().glob("out*"))
