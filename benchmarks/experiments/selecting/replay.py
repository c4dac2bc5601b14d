"""Do votes that `select` buys find the top label more often than as many evenly spread ones?

ChaosNLI's votes are replayed in a random order. Each round buys one for a quarter of the items, and
`aggregate` then combines them with the small public model. Intervals cover premises and draws.
"""

from collections.abc import Iterator

import numpy as np

import aeae
from aeae.analysis import intervals
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.tables import Row, Table
from aeae.formats import Examples, Predictions
from aeae.system.console import without_messages
from benchmarks.experiments.selecting import draws

DRAWS = 5
EACH = 4
ROUNDS_A_VOTE = 4
FOR_SALE = 30
"""Of an item's votes. The others say what its top label is, so no vote scores itself."""
STARTS = {"By select, from no votes": 0, "By select, after 2 each": 2}


def bought(votes: Examples, model: Predictions, dealt: np.ndarray, start: int) -> np.ndarray:
    """The counts once `EACH` votes an item are spent. `start` of them are spread evenly first."""
    counts, size = dealt[:, :start].sum(axis=1), -(-len(votes) // ROUNDS_A_VOTE)
    while left := EACH * len(votes) - int(counts.sum()):
        chosen = aeae.select(draws.with_counts(votes, counts), pred=model, n=min(size, left)).chosen
        rows = draws.rows_of(chosen, votes)
        counts[rows] += dealt[rows, counts[rows].sum(axis=1)]
    return counts


def hits(votes: Examples, model: Predictions, start: int, seeds: int = DRAWS) -> np.ndarray:
    """`[seeds, items]`: whether `aggregate` finds the top label. A tie counts in part."""
    found = []
    for seed in range(seeds):
        dealt = draws.shuffled(votes, seed)
        counts = bought(votes, model, dealt[:, :FOR_SALE], start)
        probs = aeae.aggregate(draws.with_counts(votes, counts), pred=model).probs
        truth = dealt[:, FOR_SALE:].mean(axis=1)
        found.append((argmax_weights(probs) * argmax_weights(truth)).sum(axis=1))
    return np.array(found)


def rows(gold: str, model: Predictions) -> Iterator[Row]:
    votes = aeae.read_votes(gold)

    def mean(values: np.ndarray) -> intervals.Estimate:
        return intervals.estimate(intervals.mean(values), votes.groups)

    even = hits(votes, model, start=EACH)
    yield Row(f"{draws.TITLES[gold]}: evenly", [mean(even), ""])
    for name, start in STARTS.items():
        own = hits(votes, model, start)
        yield Row(f"{draws.TITLES[gold]}: {name.lower()}", [mean(own), mean(own - even)])


def main() -> None:
    with without_messages():
        model = draws.small_model()
        found = [row for gold in draws.TITLES for row in rows(gold, model)]
    caption = f"{EACH} votes an item on average, over {DRAWS} draws"
    draws.publish(Table("votes", caption, ["Top label found", "Less evenly"], found))


if __name__ == "__main__":
    main()
