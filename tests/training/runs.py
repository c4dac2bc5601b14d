"""Looking at finished runs."""

import tarfile
from pathlib import Path

import torch

from tests.files import load


def weights(folder):
    with tarfile.open(Path(folder) / "model.tar.gz") as archive:
        return torch.load(archive.extractfile("weights.th"), map_location="cpu")


def flipped(content):
    """With one bit changed half way through, which in a file of tensors lies in a tensor."""
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def metrics(folder):
    """Less what is measured by the clock or in memory."""
    found = load(Path(folder) / "metrics.json")
    return {key: found[key] for key in found if "duration" not in key and "memory" not in key}


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def assert_same_run(folder, other):
    assert metrics(folder) == metrics(other)
    assert same_weights(weights(folder), weights(other))
