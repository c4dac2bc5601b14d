"""An item's one right answer, given each annotator's confusion matrix (Dawid and Skene 1979).

A person's matrix is shrunk towards the crowd's, as far as people prove to be alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import gammaln, softmax

from aeae.analysis.metrics.temperature import floored_log
from aeae.formats import Examples, InputError
from aeae.system.warnings import warn

MOST_STEPS = 300
_TOLERANCE = 1e-4
_STEPS_A_REFIT = 5
_STRENGTHS = (0.5, 1e4)
"""The range of the pull towards the crowd, in answers for each true label."""
_MOST_CELLS = 30_000_000


@dataclass(frozen=True)
class Truth:
    """The chance that each label is the right one `[items, labels]`, and the evidence for it that
    the models give, in votes of the usual annotator."""

    probs: np.ndarray
    worth: float | None


class _Crowd:
    """An answer here is one person's use of one label. Votes with no name are one more person's."""

    def __init__(self, votes: Examples) -> None:
        labels, table = len(votes.labels), votes.votes
        unnamed = votes.counts.copy()
        people = items = said = np.zeros(0, int)
        if table is not None:
            people, items, said = table.annotators, table.items, table.labels
            np.subtract.at(unnamed, (items, said), 1)
        more_items, more_said = np.nonzero(unnamed)
        nobody = np.full(len(more_items), len(votes.annotators.names))
        keys = np.r_[people, nobody] * labels + np.r_[said, more_said]
        answers, answer_of = np.unique(keys, return_inverse=True)
        if len(answers) * labels > _MOST_CELLS:
            raise InputError(
                f"So many annotators and labels are over the limit of {_MOST_CELLS:,} cells in "
                "their confusion matrices. Merge labels with --gold-map, or use --target shares."
            )
        weights = np.r_[np.ones(len(people)), unnamed[more_items, more_said]]
        shape = len(votes), len(answers)
        self.votes = csr_array((weights, (np.r_[items, more_items], answer_of)), shape)
        self.person = np.unique(answers // labels, return_inverse=True)[1]
        self.said = answers % labels
        self.is_named = table is not None
        self._by_person, self._by_label = _summing(self.person), _summing(self.said, labels)

    def confusions(self, truth: np.ndarray, strength: float) -> np.ndarray:
        """The chance of each answer, if each label is the right one `[answers, labels]`."""
        seen, totals, crowd = self._tallies(truth)
        if not self.is_named:
            return crowd
        return (seen + strength * crowd) / (totals[self.person] + strength)

    def best_strength(self, truth: np.ndarray) -> float:
        """By the likelihood of the people's answers, if their matrices are drawn around one."""
        seen, totals, crowd = self._tallies(truth)

        def loss(log_strength: float) -> float:
            strength = np.exp(log_strength)
            of_answers = gammaln(strength * crowd + seen) - gammaln(strength * crowd)
            return (gammaln(strength + totals) - gammaln(strength)).sum() - of_answers.sum()

        found = minimize_scalar(loss, bounds=np.log(_STRENGTHS), options={"xatol": 1e-3})
        return float(np.exp(found.x))

    def _tallies(self, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By the right label: each answer's uses, each person's, and the crowd's chance of it."""
        seen, labels = self.votes.T @ truth, truth.shape[1]
        pooled = self._by_label @ seen
        accuracy = (np.trace(pooled) + 1) / (pooled.sum() + 2)
        crowd = np.where(np.eye(labels), accuracy, (1 - accuracy) / (labels - 1))
        if self.is_named:  # or else nothing tells a confusion from a right answer that is rare
            crowd = (pooled + labels * crowd) / (pooled.sum(axis=0) + labels)
        return seen, self._by_person @ seen, crowd[self.said]


def _summing(rows: np.ndarray, height: int | None = None) -> csr_array:
    shape = height or rows.max() + 1, len(rows)
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), shape)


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
        self._bias += np.log((truth.sum(axis=0) + 1) / (chances.sum(axis=0) + 1))
        if self.is_covered.any():
            chances = softmax(self.logits[rows], axis=1)
            features = features - (chances * features).sum(axis=1, keepdims=True)
            slope = (truth * features).sum() - (self._multiple - 1)
            self._multiple += np.clip(slope / ((chances * features**2).sum() + 1), -0.5, 0.5)


def truth(votes: Examples, expected: np.ndarray) -> Truth:
    """By expectation-maximisation, from the votes' shares.

    `expected` `[items, labels]` is what models expect of a vote, with NaN where they say nothing.
    """
    crowd, before, totals = _Crowd(votes), _Before(expected), votes.counts.sum(axis=1)
    probs = votes.counts / totals.clip(min=1)[:, None]
    for step in range(MOST_STEPS):
        if refits := step % _STEPS_A_REFIT == 0:
            strength = crowd.best_strength(probs)
        before.improve(probs, totals > 0)
        of_votes = crowd.votes @ np.log(crowd.confusions(probs, strength))
        probs, earlier = softmax(before.logits + of_votes, axis=1), probs
        if refits and np.abs(probs - earlier).max() < _TOLERANCE:
            break
    if np.abs(probs - earlier).mean() > _TOLERANCE:
        warn(f"The annotators' confusion matrices had not settled after {MOST_STEPS} steps.")
    if not (own := before.is_covered & (totals > 0)).any():
        return Truth(probs, None)
    gains = probs[own] - probs[own].mean(axis=0)
    of_models, of_all_votes = ((gains * logs[own]).sum() for logs in (before.logits, of_votes))
    worth = max(of_models, 0) / max(of_all_votes, 1e-9) * totals[own].mean()
    return Truth(probs, float(worth))
