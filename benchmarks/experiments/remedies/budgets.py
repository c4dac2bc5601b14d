"""KL against the number of votes bought, spent on more items or on more votes each.

Each fold is predicted from votes that are drawn from the other folds, and is scored against all
100 of its own. The draws count as seeds, so the intervals cover them.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from aeae.analysis import Estimate, intervals, load
from aeae.analysis.calibration.fitting import fit
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.data.folds import FOLDS, assign_folds
from aeae.formats import Examples
from benchmarks.experiments.public import SMALL, predicted
from benchmarks.experiments.remedies.tracks import STACK, members

BUDGETS = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
VOTES_EACH = (1, 5, 20, 100)
DRAWS = 5
_FEWEST_ITEMS, _MOST_ITEMS = 10, 1_000


def curves(gold: str, method: str) -> dict[int, dict[int, Estimate]]:
    """KL by the votes an item, and then by the budget. One model is `SMALL`; a stack has all."""
    files = members("chaos") if method == STACK else [predicted(SMALL)]
    evaluation = load(gold, {file.name: file for file in files})
    votes, q = evaluation.votes, np.hstack([q for [q] in evaluation.recipes.values()])

    def kl(items: int, each: int) -> Estimate:
        probs = np.stack(
            [cross_fitted(method, votes, q, items, each, draw) for draw in range(DRAWS)]
        )
        statistic = METRICS["kl"].statistic(Distributions.of(votes, probs))
        return intervals.estimate(statistic, votes.groups)

    return {
        each: {
            budget: kl(budget // each, each)
            for budget in BUDGETS
            if _FEWEST_ITEMS <= budget // each <= _MOST_ITEMS
        }
        for each in VOTES_EACH
    }


def cross_fitted(
    method: str, votes: Examples, q: np.ndarray, items: int, each: int, draw: int
) -> np.ndarray:
    """Each fold's probabilities, from `each` votes on as many `items` of the other folds."""
    fold_of, probs = assign_folds(votes, FOLDS), np.empty(votes.counts.shape)
    for fold in range(FOLDS):
        rng = np.random.default_rng([draw, fold])
        rows = rng.permutation(np.flatnonzero(fold_of != fold))[:items]
        counts = [rng.multivariate_hypergeometric(votes.counts[row], each) for row in rows]
        calibrator = fit(method, replace(votes.take(rows), counts=np.array(counts)), q[rows])
        probs[fold_of == fold] = softmax(calibrator.logits(q[fold_of == fold]), axis=1)
    return probs
