"""`aeae plan`'s widths against those of simulated studies, in the synthetic world.

A cell gives the mean error over the pilots, and in brackets the share that came within 25%.
"""

from functools import cache

import numpy as np

from aeae.analysis import Evaluation, intervals
from aeae.analysis.metrics import METRICS
from aeae.analysis.planning import Pilot, Size
from benchmarks.commands import print_table
from benchmarks.validation.world import World

PILOT = Size(seeds=5, items=600, votes=5)
SIZES = [
    Size(3, 600, 5),
    Size(20, 600, 5),
    Size(5, 3000, 5),
    Size(5, 600, 2),
    Size(5, 600, 50),
    Size(10, 3000, 20),
]
KEYS = ("kl", "squared_error", "expected_accuracy", "confidence_gap")
TRIALS = 200

world = cache(World.of)


def _study(rng: np.random.Generator, size: Size) -> Evaluation:
    assert size.seeds and size.items and size.votes
    return world(size.votes).study(rng, size.items, size.seeds)


def simulated(size: Size, trials: int) -> np.ndarray:
    """The mean width for each of `KEYS`."""
    rng, widths = np.random.default_rng(1), []
    for _ in range(trials):
        study, own = _study(rng, size), []
        other, base = map(study.distributions, ("other", "base"))
        for key in KEYS:
            statistic = METRICS[key].statistic
            ci = intervals.difference(statistic(other), statistic(base), study.votes.groups).ci
            assert ci
            own.append(ci[1] - ci[0])
        widths.append(own)
    return np.mean(widths, axis=0)


def errors(sizes: list[Size], trials: int = TRIALS) -> np.ndarray:
    """Each pilot's planned width over the simulated one, less 1: `[sizes, pilots, keys]`."""
    rng = np.random.default_rng(2)
    studies = (_study(rng, PILOT) for _ in range(trials))
    pilots = [[Pilot(study, "other", "base", key) for key in KEYS] for study in studies]
    planned = np.array([[[pilot.width(size) for pilot in own] for own in pilots] for size in sizes])
    return planned / np.array([simulated(size, trials) for size in sizes])[:, None] - 1


def main() -> None:
    rows = []
    for size, own in zip(SIZES, errors(SIZES), strict=True):
        cells = (f"{error.mean():+z.0%} ({np.mean(abs(error) <= 0.25):.0%})" for error in own.T)
        rows.append([size.seeds, f"{size.items:,}", size.votes, *cells])
    print_table(["Seeds", "Items", "Votes", *(METRICS[key].name for key in KEYS)], rows)


if __name__ == "__main__":
    main()
