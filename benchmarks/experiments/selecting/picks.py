"""What Formula 3 and the usual rule choose on five votes an item, judged by the other votes.

The model's worst items are those with the highest KL, and as many as are chosen. There is a table
for each number of the five that the usual rule needs to agree. Intervals cover premises and draws.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import aeae
from aeae.analysis import intervals
from aeae.analysis.metrics.distributions import cross_entropy
from aeae.analysis.tables import Row, Table
from aeae.formats import Examples, Predictions
from aeae.system.console import without_messages
from benchmarks.experiments.selecting import draws, rules

DRAWS = 10
SPLIT = 2 / 3
"""People split on an item whose top label has at most this share."""
COLUMNS = ["Items", "Entropy", "Split", "KL", "Worst found", "Worst and split found"]


def judged(
    votes: Examples, model: Predictions, seed: int, agreeing: int
) -> Iterator[tuple[str, np.ndarray]]:
    """For each rule, `[columns, items]`, with NaN for an item that a column's mean leaves out."""
    dealt = draws.shuffled(votes, seed)
    given = draws.with_counts(votes, dealt[:, : rules.VOTES].sum(axis=1))
    p = dealt[:, rules.VOTES :].mean(axis=1)
    entropy, is_split = cross_entropy(p, p), p.max(axis=1) <= SPLIT
    kl = cross_entropy(p, draws.probs_for(model, votes)) - entropy
    for name, rows in rules.choices(given, model, seed, agreeing).items():
        is_chosen = np.isin(np.arange(len(votes)), rows)
        is_worst = kl >= np.sort(kl)[-len(rows)]
        of_chosen = [np.where(is_chosen, own, np.nan) for own in (entropy, is_split, kl)]
        found = [np.where(own, is_chosen, np.nan) for own in (is_worst, is_worst & is_split)]
        yield name, np.array([*of_chosen, *found])


def mean(values: np.ndarray, votes: Examples) -> intervals.Estimate:
    """With no allowance for one more extreme item, which needs items that every draw has."""
    return intervals.estimate(replace(intervals.mean(values), values=None), votes.groups)


def rows(gold: str, model: Predictions, agreeing: int) -> Iterator[Row]:
    votes, by_rule = aeae.read_votes(gold), defaultdict(list)
    for seed in range(DRAWS):
        for name, values in judged(votes, model, seed, agreeing):
            by_rule[name].append(values)
    for name, own in by_rule.items():
        columns = np.stack(own, axis=1)
        means = [mean(values, votes) for values in columns]
        items = round(np.isfinite(columns[0]).sum() / DRAWS)
        yield Row(f"{draws.TITLES[gold]}: {name}", [items, *means])


def main() -> None:
    for agreeing in (3, 4, 5):
        with without_messages():
            model = draws.small_model()
            found = [row for gold in draws.TITLES for row in rows(gold, model, agreeing)]
        caption = f"Where {agreeing} of {rules.VOTES} must agree, over {DRAWS} draws"
        draws.publish(Table(f"picks-{agreeing}-of-{rules.VOTES}", caption, COLUMNS, found))


if __name__ == "__main__":
    main()
