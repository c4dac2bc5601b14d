"""How often 95% intervals hold a known truth: ours, beside a bootstrap over items alone.

Each trial draws 400 items in groups of one to four, and three seeds of each of two recipes.
An item's score is a line in x, plus effects of its group, of the item, and of the seed on that
item. A seed also shifts and tilts the whole line. Noise is skewed, as KL's is.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from aeae.analysis import intervals
from benchmarks.commands import print_table

ITEMS, SEEDS, TRIALS, RESAMPLES = 400, 3, 2000, 500
SHIFT, TILT, STRATUM = 0.1, 0.2, 0.75
TRUTH = {
    "mean": SHIFT + TILT / 2,
    "stratum": SHIFT + TILT * (1 + STRATUM) / 2,
    "slope": TILT,
}
CASES = {
    "none": (0, 0),
    "small": (0.02, 0.02),
    "like the items'": (0.06, 0.06),
    "large": (0.2, 0.2),
    "dominant": (1, 1),
    "large, on one side only": (0, 0.2),
}
"""The standard deviation of a seed's shift, for the baseline and for the other recipe."""


def draw(rng: np.random.Generator, spreads: tuple[float, float]) -> tuple[np.ndarray, ...]:
    groups = np.repeat(np.arange(ITEMS), rng.integers(1, 5, ITEMS))[:ITEMS]
    x = np.where(rng.random(ITEMS) < 0.5, rng.random(ITEMS)[groups], rng.random(ITEMS))

    def noise(*shape: int) -> np.ndarray:
        return (rng.gamma(4, size=shape) - 4) / 2

    shared = x + noise(ITEMS)
    sides = []
    for side, spread in enumerate(spreads):
        shift, tilt = rng.normal(0, spread, (2, SEEDS, 1))
        recipe = side * (SHIFT + TILT * x) + 0.3 * noise(ITEMS)[groups] + 0.2 * noise(ITEMS)
        seeds = shift + 3 * tilt * (x - 0.5) + 0.2 * noise(SEEDS, ITEMS)[:, groups]
        sides.append(shared + recipe + seeds + 0.3 * noise(SEEDS, ITEMS))
    return groups, x, *sides


def ours(groups: np.ndarray, x: np.ndarray, base: np.ndarray, other: np.ndarray) -> Iterator[Any]:
    for statistic in (
        intervals.mean,
        lambda y: intervals.mean(y, x > STRATUM),
        lambda y: intervals.line(x, y),
    ):
        yield intervals.difference(statistic(other), statistic(base), groups).ci


def bootstrap(
    rng: np.random.Generator, x: np.ndarray, base: np.ndarray, other: np.ndarray
) -> Iterator[np.ndarray]:
    rows = rng.integers(ITEMS, size=(RESAMPLES, ITEMS))
    x, y = x[rows], (other - base).mean(axis=0)[rows]
    centred = x - x.mean(axis=1, keepdims=True)
    slopes = (centred * y).sum(axis=1) / (centred**2).sum(axis=1)
    for values in (y.mean(axis=1), y.mean(axis=1, where=x > STRATUM), slopes):
        yield np.quantile(values, [0.025, 0.975])


def coverage(case: str, trials: int = TRIALS, with_bootstrap: bool = False) -> np.ndarray:
    """For the mean, the stratum and the slope: ours, and then the bootstrap's."""
    rng, resampler = (np.random.default_rng([list(CASES).index(case), use]) for use in (0, 1))
    held = []
    for _ in range(trials):
        groups, *data = draw(rng, CASES[case])
        spans = [*ours(groups, *data), *(bootstrap(resampler, *data) if with_bootstrap else ())]
        truths = zip(spans, [*TRUTH.values()] * 2, strict=False)
        held.append([low <= truth <= high for (low, high), truth in truths])
    return np.mean(held, axis=0)


def main() -> None:
    heads = [f"{method}: {name}" for method in ("aeae", "Bootstrap") for name in TRUTH]
    rows = (
        [case, *(f"{share:.1%}" for share in coverage(case, with_bootstrap=True))] for case in CASES
    )
    print_table(["Seed variance", *heads], rows)


if __name__ == "__main__":
    main()
