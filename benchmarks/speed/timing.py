"""Timing in turn, so that a slow minute on the machine hits every contender alike."""

import statistics
import sys
from collections.abc import Callable, Sequence


def interleaved(jobs: dict[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    results: dict[str, list[float]] = {name: [] for name in jobs}
    for repeat in range(repeats):
        for name, job in jobs.items():
            results[name].append(job())
            print(f"{repeat + 1}/{repeats} {name}: {results[name][-1]:.2f}", file=sys.stderr)
    return results


def spread(values: Sequence[float], digits: int = 1) -> str:
    """The median, and the range."""
    middle, low, high = statistics.median(values), min(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
