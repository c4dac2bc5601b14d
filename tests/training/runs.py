"""Looking at finished runs."""

import tarfile
from pathlib import Path

import torch

from tests.files import load


def weights(folder):
    with tarfile.open(Path(folder) / "model.tar.gz") as archive:
        return torch.load(archive.extractfile("weights.th"), map_location="cpu")


def metrics(folder):
    """Less what is measured by the clock or in memory."""
    found = load(Path(folder) / "metrics.json")
    return {key: found[key] for key in found if "duration" not in key and "memory" not in key}


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def assert_same_run(folder, other):
    assert metrics(folder) == metrics(other)
    assert same_weights(weights(folder), weights(other))
