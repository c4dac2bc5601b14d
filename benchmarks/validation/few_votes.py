"""The floor and `if_right` against what the truth really scores, on real distributions.

A set with many votes an item stands for the truth, and a few votes are drawn from it. Give the path
of `cifar10h-counts.npy` to add CIFAR-10H (Peterson, Battleday, Griffiths and Russakovsky 2019). The
floor's range is also tried on synthetic truths, in italics. The slope is that of perplexity.
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np

from aeae import analysis
from aeae.analysis.metrics import METRICS
from aeae.analysis.scores import reference_rows
from aeae.corpora import locate
from aeae.formats import read_votes
from benchmarks.commands import print_table

VOTES, REPEATS = (3, 5, 10), 5
RANGE_REPEATS = 10


def compared(truth: np.ndarray, votes: int, repeats: int = REPEATS) -> dict[str, float]:
    """Means over several draws of the votes."""
    rng, rows = np.random.default_rng(votes), []
    for _ in range(repeats):
        real = analysis.score(rng.multinomial(votes, truth), truth)
        floor, if_right = real.references["floor"], real.references["if_right"]
        rows.append(
            {
                "KL": real.metrics["kl"].mean,
                "KL if right": if_right.metrics["kl"].mean,
                "Floor's KL": floor.metrics["kl"].mean,
                "Slope": real.slopes["perplexity"].mean,
                "Slope if right": if_right.slopes["perplexity"].mean,
                "Floor's slope": floor.slopes["perplexity"].mean,
                "Squared error": real.metrics["squared_error"].mean,
            }
        )
    return {key: float(np.array([row[key] for row in rows]).mean()) for key in rows[0]}


def range_cells(truth: np.ndarray, fewest: int, most: int) -> dict[str, str]:
    """The floor's mean range in KL, and how often ranges hold what the truth scores.

    Each item gets from `fewest` to `most` votes. A draw with no range counts as a miss.
    """
    rng, kls, ends = np.random.default_rng([fewest, most]), [], []
    held: dict[str, int] = {}
    for _ in range(RANGE_REPEATS):
        totals = rng.integers(fewest, most + 1, len(truth))
        gold = analysis.load(rng.multinomial(totals, truth), {"truth": truth})
        floor, items = reference_rows(gold.votes)["floor"].metrics, gold.distributions("truth")
        kls.append([METRICS["kl"].values(items).mean(), floor["kl"].mean])
        ends.append(floor["kl"].ci or (np.nan, np.nan))
        for key, estimate in floor.items():
            if estimate.ci:
                score = METRICS[key].values(items).mean()
                held[key] = held.get(key, 0) + (estimate.ci[0] <= score <= estimate.ci[1])
    (kl, fitted), (low, high) = np.mean(np.array(kls), axis=0), np.nanmean(ends, axis=0)
    return {
        "Votes": f"{most}" if fewest == most else f"{fewest} to {most}",
        "KL": f"{kl:.3f}",
        "Floor's KL": f"{fitted:.3f}",
        "Its range": f"{low:.3f} to {high:.3f}",
        "Holds KL": f"{held['kl']}/{RANGE_REPEATS}",
        "Holds, worst metric": f"{min(held.values())}/{RANGE_REPEATS}",
    }


def synthetic() -> Iterator[tuple[str, np.ndarray]]:
    """Truths that no mixture of a few Dirichlets suits, and sets as small as have a floor."""
    rng = np.random.default_rng(0)

    def of(items: int, *kinds: np.ndarray | list[float]) -> np.ndarray:
        return rng.permuted(np.array(kinds)[np.arange(items) % len(kinds)], axis=1)

    zipf = 1 / np.arange(1, 301)
    yield "Sure or a coin toss, 2 labels, 2,000 items", of(2000, [1, 0], [0.5, 0.5])
    yield "All 70 to 30, 2 labels, 50 items", of(50, [0.7, 0.3])
    yield "Sure or uniform, 3 labels, 50 items", of(50, [1, 0, 0], [1 / 3] * 3)
    yield "A 3% haze, 10 labels, 2,000 items", of(2000, 0.97 * np.eye(10)[0] + 0.003)
    yield "Zipf's law, 300 labels, 200 items", np.tile(zipf / zipf.sum(), (200, 1))


def print_ranges(truths: dict[str, np.ndarray]) -> None:
    cases = [(name, truth, (n, n)) for name, truth in truths.items() for n in (*VOTES, 100)]
    spans = [(3, 3), (1, 10), (100, 100)]
    cases += [(f"*{name}*", truth, span) for name, truth in synthetic() for span in spans]
    rows = [{"Truth": name} | range_cells(truth, *span) for name, truth, span in cases]
    print_table(list(rows[0]), (list(row.values()) for row in rows))


def main() -> None:
    truths = {name: read_votes(locate(name)).shares for name in ("chaos-snli", "chaos-mnli")}
    for path in sys.argv[1:]:
        counts = np.load(path)
        truths["CIFAR-10H"] = counts / counts.sum(axis=1, keepdims=True)
    rows = []
    for (name, truth), votes in product(truths.items(), VOTES):
        means = compared(truth, votes)
        error = means["Floor's KL"] / means["KL"] - 1
        rows.append([name, votes, *(f"{mean:z.3f}" for mean in means.values()), f"{error:+z.0%}"])
    print_table(["Truth", "Votes", *means, "Floor's error in KL"], rows)
    print_ranges(truths)


if __name__ == "__main__":
    main()
