"""ChaosNLI's votes, dealt out as if they came one at a time."""

from pathlib import Path

import numpy as np

import aeae
from aeae.analysis.loading.join import probs_in_order
from aeae.analysis.tables import Table
from aeae.formats import Examples, Predictions
from benchmarks.experiments.public import CHAOS, SMALL, predicted

RESULTS = Path("experiments/results/select")
TITLES = dict(zip(CHAOS, ("Chaos-SNLI", "Chaos-MNLI"), strict=True))


def small_model() -> Predictions:
    return aeae.read_predictions(predicted(SMALL))


def probs_for(model: Predictions, votes: Examples) -> np.ndarray:
    row_of = model.index()
    return probs_in_order(model, votes.labels, "ChaosNLI")[[row_of[uid] for uid in votes.uids]]


def shuffled(votes: Examples, seed: int) -> np.ndarray:
    """`[items, votes, labels]`: each item's votes in a random order, as rows of 0 and 1."""
    labels = np.arange(len(votes.labels))
    each = np.stack([labels.repeat(counts) for counts in votes.counts])
    return np.random.default_rng(seed).permuted(each, axis=1)[..., None] == labels


def with_counts(votes: Examples, counts: np.ndarray) -> Examples:
    """With nothing left of the other votes, such as their majority."""
    return Examples.of(votes.uids, votes.labels, counts, groups=votes.groups, texts=votes.texts)


def rows_of(chosen: Examples, votes: Examples) -> np.ndarray:
    row_of = {uid: row for row, uid in enumerate(votes.uids)}
    return np.array([row_of[uid] for uid in chosen.uids])


def publish(table: Table) -> None:
    print(table.to_markdown(), flush=True)
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{table.key}.csv").write_text(table.to_csv())
