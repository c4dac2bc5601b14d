"""An item's one right answer, given each annotator's confusion matrix (Dawid and Skene 1979).

On a small set, plain expectation-maximisation finds habits in noise, and does worse than the
majority. So a person's matrix is pulled towards the crowd's, as strongly as votes that are held out
allow, and the crowd's towards one in which all mistakes are alike.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from aeae.analysis.calibration.fitting import some_items
from aeae.analysis.metrics.temperature import floored_log
from aeae.analysis.sums import summing
from aeae.formats import Examples, InputError
from aeae.system.warnings import warn

MOST_STEPS = 200
_TOLERANCE = 1e-5
_STEPS_AS_ONE_CROWD = 8
_PULLS = (*np.geomspace(1, 3000, 8), 1e9)
"""On a person's matrix, in answers for each right label. The last makes everyone alike."""
_MARGIN = 2.0
"""By so much log likelihood a weaker pull must beat a stronger one."""
_PULL_ON_THE_CROWD = 20
_PULL_ON_THE_MULTIPLE = 0.02
_MOST_CELLS = 30_000_000


@dataclass(frozen=True)
class Truth:
    """The chance that each label is the right one `[items, labels]`, and the evidence for it that
    the models give, in votes of the usual annotator."""

    probs: np.ndarray
    worth: float | None


class _Crowd:
    """A use is one person's of one label. Votes that name nobody are all one more person's."""

    def __init__(self, votes: Examples) -> None:
        table, unnamed, labels = votes.votes, votes.counts.copy(), len(votes.labels)
        people = items = said = np.zeros(0, int)
        if table is not None:
            people, items, said = table.annotators, table.items, table.labels
            np.subtract.at(unnamed, (items, said), 1)
        more_items, more_said = np.nonzero(unnamed)
        nobody = np.full(len(more_items), len(votes.annotators.names))
        keys = np.r_[people, nobody] * labels + np.r_[said, more_said]
        uses, use_of = np.unique(keys, return_inverse=True)
        if len(uses) * labels > _MOST_CELLS:
            raise InputError(
                f"The annotators' confusion matrices are over the limit of {_MOST_CELLS:,} cells. "
                "Merge labels with --gold-map, or use --target shares."
            )
        weights = np.r_[np.ones(len(people)), unnamed[more_items, more_said]]
        self._votes = csr_array(
            (weights, (np.r_[items, more_items], use_of)), (len(votes), len(uses))
        )
        self._person, self._said = np.divmod(uses, labels)
        self._by_person, self._by_label = summing(self._person), summing(self._said, labels)
        self._is_named = table is not None

    def logs(self, truth: np.ndarray, pull: float) -> np.ndarray:
        """The log of the chance of each item's votes, if each label is right `[items, labels]`."""
        uses, totals, crowd = self._tallies(truth)
        return self._votes @ np.log((uses + pull * crowd) / (totals + pull))

    def best_pull(self, truth: np.ndarray, before: np.ndarray, items: np.ndarray) -> float:
        """By the likelihood of the votes on `items`, each under its person's other votes.

        `truth` must owe nothing to people's own matrices, or those would vouch for themselves.
        """
        if not self._is_named:
            return max(_PULLS)
        votes = self._votes[items].tocoo()
        own, by_item = truth[items[votes.row]] * votes.data[:, None], summing(votes.row, len(items))
        uses, totals, crowd = (tally[votes.col] for tally in self._tallies(truth))

        def likelihood(pull: float) -> float:
            chances = ((uses - own).clip(min=0) + pull * crowd) / (totals - own + pull)
            logs = by_item @ (np.log(chances) * votes.data[:, None])
            return logsumexp(before[items] + logs, axis=1).sum()

        found = np.array(list(map(likelihood, _PULLS)))
        return max(compress(_PULLS, found >= found.max() - _MARGIN))

    def _tallies(self, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`[uses, right labels]`: how often it was made, how often its person could have made it,
        and the crowd's chance of it."""
        uses, labels = self._votes.T @ truth, truth.shape[1]
        pooled = self._by_label @ uses
        skill = (np.trace(pooled) + 1) / (pooled.sum() + 2)
        crowd = np.where(np.eye(labels), skill, (1 - skill) / (labels - 1))
        if self._is_named:  # or else nothing tells a confusion from a right answer that is rare
            crowd = pooled + _PULL_ON_THE_CROWD * crowd
            crowd /= crowd.sum(axis=0)
        return uses, (self._by_person @ uses)[self._person], crowd[self._said]


class _Before:
    """The chance of each right label before an item's votes are seen.

    Its logits are a bias, and a multiple of what models expect of a vote, which is less sure.
    """

    def __init__(self, expected: np.ndarray) -> None:
        self.is_covered = ~np.isnan(expected[:, 0])
        logs = floored_log(expected[self.is_covered])
        self._features = np.zeros(expected.shape)
        self._features[self.is_covered] = logs - logs.sum(axis=0) / max(len(logs), 1)
        self._bias, self._multiple = np.zeros(expected.shape[1]), 1.0

    @property
    def logits(self) -> np.ndarray:
        return self._bias + self._multiple * self._features

    def improve(self, truth: np.ndarray, rows: np.ndarray) -> None:
        """By one step towards the `truth` of these rows."""
        truth, features = truth[rows], self._features[rows]
        chances = softmax(self.logits[rows], axis=1)
        more = _PULL_ON_THE_CROWD / truth.shape[1]  # items with each label, which no model covers
        theirs = chances.sum(axis=0) + _PULL_ON_THE_CROWD * softmax(self._bias)
        self._bias += np.log((truth.sum(axis=0) + more) / theirs)
        if self.is_covered.any():
            chances = softmax(self.logits[rows], axis=1)
            features = features - (chances * features).sum(axis=1, keepdims=True)
            slope = (truth * features).sum() - _PULL_ON_THE_MULTIPLE * (self._multiple - 1)
            curvature = (chances * features**2).sum() + _PULL_ON_THE_MULTIPLE
            self._multiple += np.clip(slope / curvature, -0.5, 0.5)


def truth(votes: Examples, expected: np.ndarray) -> Truth:
    """By expectation-maximisation, from the votes' shares.

    `expected` `[items, labels]` is what models expect of a vote, with NaN where they say nothing.
    """
    crowd, before, totals = _Crowd(votes), _Before(expected), votes.counts.sum(axis=1)
    probs = votes.counts / totals.clip(min=1)[:, None]
    pull = max(_PULLS)
    for step in range(MOST_STEPS):
        before.improve(probs, totals > 0)
        if step == _STEPS_AS_ONE_CROWD:
            pull = crowd.best_pull(probs, before.logits, some_items(votes, np.flatnonzero(totals)))
        of_votes = crowd.logs(probs, pull)
        probs, earlier = softmax(before.logits + of_votes, axis=1), probs
        if step >= _STEPS_AS_ONE_CROWD and np.abs(probs - earlier).mean() < _TOLERANCE:
            break
    if np.abs(probs - earlier).mean() > 100 * _TOLERANCE:
        warn(f"The annotators' confusion matrices had not settled after {MOST_STEPS} steps.")
    if not (own := before.is_covered & (totals > 0)).any():
        return Truth(probs, None)
    gains = probs[own] - probs[own].mean(axis=0)
    of_models, of_all_votes = ((gains * logs[own]).sum() for logs in (before.logits, of_votes))
    worth = max(of_models, 0) / max(of_all_votes, 1e-9) * totals[own].mean()
    return Truth(probs, float(worth))
