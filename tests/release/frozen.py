"""What the releases stored and computed. scripts/freeze_*.py made it."""

from pathlib import Path

import pytest

FROZEN = Path(__file__).parent / "9ca052d"
EXPECTED = FROZEN / "expected"
SECOND = FROZEN.with_name("7cdf0e5")

ROUNDING = 1e-4
"""How far weights may differ on another CPU. One update moves them by about 0.01."""


def flat(value, path=()):
    if not isinstance(value, dict | list) or not value:
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, part in parts for key, leaf in flat(part, (*path, name)).items()}


def is_corrected(path):
    """The release's floor was too low, and its intervals on so few items were too narrow."""
    return "floor" in path or "ci" in path


def assert_holds_all_of(found, released, tolerance):
    """Every value of the release is still there. Later versions may add others."""
    found = flat(found)
    released = {key: value for key, value in flat(released).items() if not is_corrected(key)}
    assert {key: found.get(key, "gone") for key in released} == {
        key: pytest.approx(value, abs=tolerance) if isinstance(value, float) else value
        for key, value in released.items()
    }
