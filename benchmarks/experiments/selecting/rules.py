"""Three rules for an adversarial round. Each chooses as many items as the usual rule keeps."""

import numpy as np

import aeae
from aeae.formats import Examples, Predictions
from benchmarks.experiments.selecting.draws import probs_for, rows_of

VOTES, AGREEING = 5, 4
RANDOM, USUAL, FORMULA = "At random", "Fooled, and people agree", "Formula 3"


def choices(
    votes: Examples, model: Predictions, seed: int, agreeing: int = AGREEING
) -> dict[str, np.ndarray]:
    """Each rule's rows."""
    is_fooled = probs_for(model, votes).argmax(axis=1) != votes.counts.argmax(axis=1)
    usual = np.flatnonzero(is_fooled & (votes.counts.max(axis=1) >= agreeing))
    chosen = aeae.select(votes, pred=model, n=len(usual), goal="adversarial").chosen
    return {
        RANDOM: np.random.default_rng([seed, 1]).choice(len(votes), len(usual), replace=False),
        USUAL: usual,
        FORMULA: rows_of(chosen, votes),
    }
