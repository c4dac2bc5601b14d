"""Which votes may be mistakes, which items are ambiguous, and which training found hard.

Each item has true shares: those that very many people would give. Before its votes are seen, they
are a Dirichlet around what the models expect. The votes then update that. Where the file names
its voters, each vote is judged by what its own voter would say with care.

With no names and no scale, a label's score is the chance that its true share is under `RARE`. The
prior weighs at most `shares.MODEST_WEIGHT` votes, since a set that was chosen by its votes looks
less varied than it is.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betainc

from aeae.analysis.audit.ballots import Ballots, row_sums
from aeae.analysis.audit.chance import BeyondChance
from aeae.analysis.audit.views import places
from aeae.analysis.audit.voters import Patterns, Voters, fit_voters
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.people import shares
from aeae.formats import Examples

RARE = 0.05
"""A label is rare if its true share is under this."""
SIZEABLE = 0.2
"""An item is ambiguous if the true share of a second label is over this."""
_NEGLIGIBLE = 0.1
"""Of a vote. Two labels whose votes differ by less are tied."""


@dataclass(frozen=True)
class Suspicion:
    """`expected` `[items, labels]` is what the models, or else the set's shares, lead us to expect.

    `vote_scores` `[votes]` is higher for a more suspect one of `Examples.votes`, if the file names
    voters. `scores` `[items, labels]` is the highest among each label's votes, named or not, or NaN
    if it got none. They run from 0 to 1, but only their order means anything.

    `ambiguity` `[items]` is the chance that the item's runner-up has a sizeable share. It is 0
    unless two labels have two votes each: one vote alone may be a slip.

    `patterns` and `chance` are as in `Voters`. There are `ballots` if the file names voters.
    """

    expected: np.ndarray
    scores: np.ndarray
    ambiguity: np.ndarray
    vote_scores: np.ndarray | None = None
    patterns: Patterns = field(default_factory=dict)
    chance: BeyondChance | None = None
    ballots: Ballots | None = None


def suspicion(votes: Examples, models: list[np.ndarray]) -> Suspicion:
    """Each of `models` is probabilities `[items, labels]`, with NaN for an item that it lacks."""
    prior = shares.prior(votes, models)
    after, expected = prior + votes.counts, prior / prior.sum(axis=1, keepdims=True)
    second = np.sort(np.where(votes.counts > 1, after, 0), axis=1)[:, -2]
    ambiguity = betainc(after.sum(axis=1) - second, second.clip(min=1e-300), 1 - SIZEABLE)
    ambiguity *= second > 0
    scores = np.full(after.shape, np.nan)
    if votes.votes is None and places(votes) is None:
        voted, others = votes.counts > 0, after.sum(axis=1, keepdims=True) - after
        scores[voted] = _rare(after[voted], others[voted])
        return Suspicion(expected, scores, ambiguity)
    voters = fit_voters(votes, prior)
    ballots, found = voters.views.ballots, _ballot_scores(voters, places(votes))
    np.fmax.at(scores, (ballots.items, ballots.labels), found)
    if votes.votes is None:
        return Suspicion(expected, scores, ambiguity)
    of_votes = found[ballots.row_of_vote]
    return Suspicion(expected, scores, ambiguity, of_votes, voters.patterns, voters.chance, ballots)


def _rare(for_label: np.ndarray, for_others: np.ndarray) -> np.ndarray:
    """From a Dirichlet's parameters, the chance that a label's true share is under `RARE`."""
    return betainc(for_label, for_others.clip(min=1e-12), RARE)


def _ballot_scores(voters: Voters, at: np.ndarray | None) -> np.ndarray:
    """The chance that each was careless or rare for its voter, times its distance from the rest.

    The rest are the prior and the item's other votes, each by the trust in its voter. `at` are the
    labels' `places`. Votes with which a named person departs from the others' choice come first.
    """
    views, judged, ballots = voters.views, voters.judged, voters.views.ballots
    trust, trusted = voters.trust[ballots.people], np.zeros(views.prior.shape)
    np.add.at(trusted, (ballots.items, ballots.labels), trust * ballots.sizes)
    departs = np.isin(ballots.people, list(voters.patterns))
    rest, distance = np.zeros((2, len(trust)))
    for rows in ballots.blocks():
        items, labels = ballots.items[rows], ballots.labels[rows]
        others, own = trusted.take(items, axis=0), (np.arange(len(labels)), labels)
        others[own] = (others[own] - trust[rows]).clip(min=0)
        if departs[rows].any():
            departs[rows] &= others[own] < others.max(axis=1) - _NEGLIGIBLE
        others += views.prior.take(items, axis=0)
        rest[rows] = row_sums(others)
        distance[rows] = (rest[rows] - others[own]).clip(min=0)
        if at is not None:
            apart = abs((at + judged.offset[rows, None]).clip(0, 1) - at[labels, None])
            # Numbers that are only codes have little spread, so any two stay about as far apart.
            distance[rows] += views.spread * (row_sums(others * apart) - distance[rows])
    rare = _rare(rest * judged.share + 1, rest * (1 - judged.share))
    doubt = judged.careless + (1 - judged.careless) * rare
    found = (departs + doubt * distance / rest) / 2
    # Rounded, so that votes that are alike tie, whatever the order of the sums behind them.
    return found.astype(np.float32).astype(float)


@dataclass(frozen=True)
class DataMap:
    """How sure training was of each item, and how steadily (Swayamdipta et al. 2020).

    Each array is `[items]`, with NaN for an item that training did not see often enough.
    `confidence` and `variability` are the mean and the standard deviation, over the item's
    `sightings`, of the probability of its top label. `correctness` is how often that label led.
    """

    sightings: np.ndarray
    confidence: np.ndarray
    variability: np.ndarray
    correctness: np.ndarray


def data_map(votes: Examples, items: np.ndarray, probs: np.ndarray) -> DataMap:
    """Row n of `probs` is a sighting of the item `items[n]`. Tied labels count in equal parts."""
    top = argmax_weights(votes.counts.astype(float))[items]
    sightings = np.bincount(items, minlength=len(votes))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(items, values, len(votes)) / np.where(sightings, sightings, np.nan)

    own = (top * probs).sum(axis=1)
    confidence = mean(own)
    variability = np.where(sightings > 1, np.sqrt(mean((own - confidence[items]) ** 2)), np.nan)
    return DataMap(sightings, confidence, variability, mean((top * argmax_weights(probs)).sum(1)))
