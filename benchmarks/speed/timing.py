"""Timing in turn, so that a slow minute on the machine hits every contender alike."""

import statistics
import sys
from collections.abc import Callable, Mapping, Sequence

from benchmarks.commands import print_table


def interleaved(jobs: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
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


def print_contest(name: str, unit: str, seconds: dict[str, list[float]], scale: float = 1) -> None:
    """Each contender's times, multiplied by `scale`, and their ratios to the first one's."""
    first = next(iter(seconds.values()))
    rows = (
        [
            who,
            spread([scale * time for time in times]),
            "" if times is first else ratio(times, first),
        ]
        for who, times in seconds.items()
    )
    print_table([name, unit, "Relative to the first"], rows)


def ratio(times: list[float], others: list[float]) -> str:
    """Turn by turn."""
    return spread([time / other for time, other in zip(times, others, strict=True)], 2)
