"""The floor and `if_right` against what the truth really scores, on real distributions.

A set with many votes an item stands for the truth, and a few votes are drawn from it. Give the path
of `cifar10h-counts.npy` to add CIFAR-10H.
"""

import sys

import numpy as np

from aeae import analysis
from aeae.corpora import locate
from aeae.formats import read_votes

VOTES, REPEATS = (3, 5, 10), 5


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
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def main() -> None:
    truths = {name: read_votes(locate(name)).shares for name in ("chaos-snli", "chaos-mnli")}
    for path in sys.argv[1:]:
        counts = np.load(path)
        truths["CIFAR-10H"] = counts / counts.sum(axis=1, keepdims=True)
    cases = [(name, votes) for name in truths for votes in VOTES]
    for at, (name, votes) in enumerate(cases):
        row = compared(truths[name], votes)
        if not at:
            print(f"| Truth | Votes | {' | '.join(row)} | Floor's error in KL |")
            print(f"| :-- |{' --: |' * (len(row) + 2)}")
        cells, error = (
            (f"{value:z.3f}" for value in row.values()),
            row["Floor's KL"] / row["KL"] - 1,
        )
        print(f"| {name} | {votes} | {' | '.join(cells)} | {error:+z.0%} |", flush=True)


if __name__ == "__main__":
    main()
