import shutil

import pytest

from tests.release.frozen import FROZEN


@pytest.fixture(autouse=True)
def in_the_stored_folder(tmp_path, monkeypatch):
    """Each test works in a copy of the folder that a user of the release left behind."""
    shutil.copytree(FROZEN / "stored", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("AEAE_DATA", "data")
    monkeypatch.setenv("AEAE_ENCODER", "encoder")
