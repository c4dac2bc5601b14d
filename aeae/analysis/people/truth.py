"""An item's one right answer, given each annotator's confusion matrix (Dawid and Skene 1979).

On a small set, plain expectation-maximisation finds habits in noise, and does worse than the
majority. So a person's matrix is pulled towards the crowd's, as strongly as votes that are held out
allow, and the crowd's towards one in which all mistakes are alike.

Some items are hard for everyone. Unless the model allows that, it takes them for a rare label.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from aeae.analysis.calibration.fitting import sample_of
from aeae.analysis.metrics.distributions import stored_by_label
from aeae.analysis.metrics.temperature import floored_log
from aeae.analysis.people.counts import unnamed_counts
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
_GUESSES = np.array([0, 0.8])
"""The chance that a vote is an even guess, on an easy item and on a hard one."""
_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class Truth:
    """The chance that each label is the right one `[items, labels]`, and the evidence for it that
    the models give, in votes of the usual annotator."""

    probs: np.ndarray
    worth: float | None


class _ConfusionMatrices:
    """A use is one person's of one label. Votes that name nobody are all one more person's.

    `_uses` `[uses, right labels]` counts how often each was made with care. `_joint`
    `[hardness, items, labels]` is the chance of each item's hardness and right label.
    """

    def __init__(self, votes: Examples) -> None:
        table, unnamed, labels = votes.votes, unnamed_counts(votes), len(votes.labels)
        people = items = said = np.zeros(0, int)
        if table is not None:
            people, items, said = table.annotators, table.items, table.labels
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
        self._is_named, self._labels, self._is_voted = table is not None, labels, votes.is_answered
        self._uses = self._votes.T @ (votes.counts / votes.counts.sum(axis=1).clip(min=1)[:, None])
        self._hardness = np.array([0.9, 0.1])

    def step(self, before: np.ndarray, pull: float, may_confuse: bool) -> np.ndarray:
        """The chance of each right label `[items, labels]`.

        `before` are the logits before the votes. Unless the crowd `may_confuse` some labels more
        than others, all its mistakes are alike.
        """
        totals, crowd = self._totals_and_rates(may_confuse)
        careful = (self._uses + pull * crowd) / (totals + pull)
        chances = [(1 - guess) * careful + guess / self._labels for guess in _GUESSES]
        logs = stored_by_label(np.stack([self._votes @ np.log(own) for own in chances]))
        logs += np.log(self._hardness)[:, None, None]
        joint = softmax(before + logs, axis=(0, 2))
        self._uses = sum(
            self._votes.T @ own * (1 - guess) * careful / chance
            for guess, own, chance in zip(_GUESSES, joint, chances, strict=True)
        )
        items = joint.sum(axis=2) @ self._is_voted + 1
        self._hardness, self._joint, self._careful = items / items.sum(), joint, careful
        return joint.sum(axis=0)

    def best_pull(self, before: np.ndarray, items: np.ndarray) -> float:
        """By the likelihood of the votes on `items`, each under its person's other votes.

        No step may have used people's own matrices yet, or those would vouch for themselves.
        """
        if not self._is_named:
            return max(_PULLS)
        votes = self._votes[items].tocoo()
        by_item, weights = summing(votes.row, len(items)), votes.data[:, None]
        uses, totals, crowd, careful = (
            own[votes.col] for own in (self._uses, *self._totals_and_rates(True), self._careful)
        )
        own = weights * sum(
            joint[items[votes.row]] / (1 + guess / self._labels / ((1 - guess) * careful))
            for guess, joint in zip(_GUESSES, self._joint, strict=True)
        )

        def likelihood(pull: float) -> float:
            careful = ((uses - own).clip(min=0) + pull * crowd) / (totals - own + pull)
            chances = ((1 - guess) * careful + guess / self._labels for guess in _GUESSES)
            logs = np.stack([by_item @ (np.log(own) * weights) for own in chances])
            return logsumexp(before[items] + logs, (0, 2), self._hardness[:, None, None]).sum()

        found = np.array(list(map(likelihood, _PULLS)))
        return max(compress(_PULLS, found >= found.max() - _MARGIN))

    def _totals_and_rates(self, may_confuse: bool) -> tuple[np.ndarray, np.ndarray]:
        """`[uses, right labels]`: how often its person could have made it, and the crowd's rate."""
        uses, labels = self._uses, self._labels
        pooled = self._by_label @ uses
        skill = (np.trace(pooled) + 1) / (pooled.sum() + 2)
        crowd = np.where(np.eye(labels), skill, (1 - skill) / (labels - 1))
        if may_confuse and self._is_named:  # or nothing tells a confusion from a rare right answer
            crowd = pooled + _PULL_ON_THE_CROWD * crowd
            crowd /= crowd.sum(axis=0)
        return (self._by_person @ uses)[self._person], crowd[self._said]


class _LabelPrior:
    """The chance of each right label before an item's votes are seen.

    Its logits are a bias, and a multiple of what models expect of a vote, which is less sure.
    """

    def __init__(self, expected: np.ndarray) -> None:
        self.is_covered = ~np.isnan(expected[:, 0])
        logs = floored_log(expected[self.is_covered])
        self._features = stored_by_label(np.zeros(expected.shape))
        self._features[self.is_covered] = logs - logs.sum(axis=0) / max(len(logs), 1)
        self._bias, self._multiple = np.zeros(expected.shape[1]), 1.0

    @property
    def logits(self) -> np.ndarray:
        return self._bias + self._multiple * self._features

    def improve(self, truth: np.ndarray, is_voted: np.ndarray) -> None:
        """By one step towards the `truth` of the items that have votes."""
        weights, more = is_voted.astype(float), _PULL_ON_THE_CROWD / truth.shape[1]
        theirs = weights @ softmax(self.logits, axis=1) + _PULL_ON_THE_CROWD * softmax(self._bias)
        self._bias += np.log((weights @ truth + more) / theirs)
        if self.is_covered.any():
            chances = softmax(self.logits, axis=1)
            features = self._features - (chances * self._features).sum(axis=1, keepdims=True)
            pull = _PULL_ON_THE_MULTIPLE
            slope = (weights @ (truth * features)).sum() - pull * (self._multiple - 1)
            curvature = (weights @ (chances * features**2)).sum() + pull
            self._multiple += np.clip(slope / curvature, -0.5, 0.5)


def truth(votes: Examples, expected: np.ndarray) -> Truth:
    """By expectation-maximisation, from the votes' shares.

    `expected` `[items, labels]` is what models expect of a vote, with NaN where they say nothing.
    """
    crowd, before = _ConfusionMatrices(votes), _LabelPrior(expected)
    totals = votes.counts.sum(axis=1)
    probs = votes.counts / totals.clip(min=1)[:, None]
    pull = max(_PULLS)
    for step in range(MOST_STEPS):
        before.improve(probs, totals > 0)
        if step == _STEPS_AS_ONE_CROWD:
            pull = crowd.best_pull(before.logits, sample_of(votes, np.flatnonzero(totals)))
        earlier = probs
        probs = crowd.step(before.logits, pull, step >= _STEPS_AS_ONE_CROWD - 1)
        if step >= _STEPS_AS_ONE_CROWD and np.abs(probs - earlier).mean() < _TOLERANCE:
            break
    if np.abs(probs - earlier).mean() > 100 * _TOLERANCE:
        warn(f"The annotators' confusion matrices had not settled after {MOST_STEPS} steps.")
    if not (own := before.is_covered & (totals > 0)).any():
        return Truth(probs, None)
    of_votes = np.log(probs.clip(min=1e-300)) - before.logits
    gains = probs[own] - probs[own].mean(axis=0)
    of_models, of_all_votes = ((gains * logs[own]).sum() for logs in (before.logits, of_votes))
    worth = max(of_models, 0) / max(of_all_votes, 1e-9) * totals[own].mean()
    return Truth(probs, float(worth))
