"""How each annotator's vote departs from the item's distribution, by their habits and traits.

A person's logits are the item's, times a slope, plus a bias for each label. Every effect is shrunk
towards none, by as much as the votes show its kind to vary (MacKay's evidence updates).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from aeae.analysis.sums import summing
from aeae.formats import Examples, InputError
from aeae.formats.examples import Annotators, VoteTable, person_key
from aeae.formats.labels import label_name
from aeae.formats.slices import BLANK, MOST_VALUES

_ROUNDS, _STEPS_A_ROUND = 12, 12
_FIRST_VARIANCE, _LEAST_VARIANCE, _MOST_VARIANCE = 0.25, 1e-6, 9.0


@dataclass(frozen=True)
class Tilts:
    """`people` has a row for each name: a bias for each label, and last the slope less 1.

    That includes their traits. Anyone else has only the biases in `traits`, by trait and value.
    """

    people: dict[str, list[float]]
    traits: dict[str, dict[str, list[float]]]

    @classmethod
    def fit(cls, votes: Examples, logits: np.ndarray) -> Self:
        """To the named votes. `logits` `[items, labels]` are the items'."""
        table = named_votes(votes)
        people, person_of = np.unique(table.annotators, return_inverse=True)
        logits = _centred(logits)[table.items]
        traits = dict(_shared_traits(votes.annotators, people))
        kinds = [np.arange(len(people)), *(codes for _, codes in traits.values())]
        biases, slopes = _Effects(logits, table.labels, person_of, kinds, _bases(votes)).fit()
        own = np.column_stack(
            [sum(bias[of] for bias, of in zip(biases, kinds, strict=True)), slopes]
        )
        return cls(
            {votes.annotators.names[at]: row for at, row in zip(people, own.tolist(), strict=True)},
            {
                trait: dict(zip(values, bias.tolist(), strict=False))
                for (trait, (values, _)), bias in zip(traits.items(), biases[1:], strict=True)
            },
        )

    def tilted(self, logits: np.ndarray, annotators: Annotators, people: np.ndarray) -> np.ndarray:
        """Each row of `logits` is for the vote of one of `people`, who index the `annotators`."""
        known = {person_key(name): row for name, row in self.people.items()}
        tilts = np.zeros((len(annotators.names), logits.shape[1] + 1))
        for trait, column in annotators.traits.items():
            for value, bias in self.traits.get(label_name(trait), {}).items():
                tilts[[label_name(own) == value for own in column], :-1] += bias
        for at, name in enumerate(annotators.names):
            tilts[at] = known.get(person_key(name), tilts[at])
        return _centred(logits) * (1 + tilts[people, -1:]) + tilts[people, :-1]


def named_votes(votes: Examples) -> VoteTable:
    if votes.votes is None or not len(votes.votes.items):
        raise InputError(
            "The gold does not say who gave its votes, and the method `annotator` needs that. If a "
            "column does, name it with --columns annotator=NAME."
        )
    return votes.votes


def _centred(logits: np.ndarray) -> np.ndarray:
    return logits - logits.mean(axis=1, keepdims=True)


def _shared_traits(
    annotators: Annotators, people: np.ndarray
) -> Iterator[tuple[str, tuple[list[str], np.ndarray]]]:
    """The values of each trait that people share, and each person's number among them.

    A blank is a value too, but it comes last and has no name, so that nobody new takes it.
    """
    for trait, column in annotators.traits.items():
        own = [label_name(value) for value in column[people]]
        values = sorted(set(own) - {BLANK})
        if 1 < len(values) <= min(MOST_VALUES, len(people) / 2):
            place = {value: at for at, value in enumerate(values)}
            codes = np.array([place.get(value, len(values)) for value in own])
            yield label_name(trait), (values, codes)


def _bases(votes: Examples) -> list[np.ndarray]:
    """Each is `[effects, labels]`: any label by itself, and on a scale a shift and a spread too."""
    bases = [np.eye(len(votes.labels))]
    if len(scale := votes.scale or ()) > 2:
        places = np.linspace(-1, 1, len(scale))[[scale.index(label) for label in votes.labels]]
        bases += [places[None], _centred(places[None] ** 2)]
    return bases


class _Effects:
    """For `logits` `[votes, labels]`, the labels that were `said`, and each vote's person.

    Each of `kinds` gives each person's owner: themselves, or their value of a trait. A block of
    effects is one kind's along one of the `bases`, and the slopes are the last block.
    """

    def __init__(
        self,
        logits: np.ndarray,
        said: np.ndarray,
        person_of: np.ndarray,
        kinds: list[np.ndarray],
        bases: list[np.ndarray],
    ) -> None:
        self._logits, self._said, self._person_of = logits, (np.arange(len(said)), said), person_of
        self._by_person, self._bases, self._kinds = summing(person_of), bases, kinds
        self._by_owner = list(map(summing, kinds))
        self._shapes = [(own.max() + 1, len(basis)) for own in kinds for basis in bases]
        self._sizes = [*(owners * effects for owners, effects in self._shapes), len(kinds[0])]
        shares = (np.bincount(said, minlength=logits.shape[1]) + 1) / (len(said) + logits.shape[1])
        self._habits = np.tile(shares * len(shares), len(kinds[0]))

    def fit(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each kind's biases `[owners, labels]`, and each person's slope less 1."""
        block_of = np.repeat(np.arange(len(self._sizes)), self._sizes)
        effects, variances = np.zeros(len(block_of)), np.full(len(self._sizes), _FIRST_VARIANCE)
        for number in range(_ROUNDS):
            curvature = self._curvature(effects, variances)
            if number:
                costs, _, bends = self._penalties(effects)
                known = np.bincount(block_of, curvature / (curvature + bends / variances[block_of]))
                variances = np.bincount(block_of, 2 * costs) / known.clip(min=1e-9)
                variances = variances.clip(_LEAST_VARIANCE, _MOST_VARIANCE)
            effects = self._improved(effects, 1 / variances[block_of], curvature)
        return self._unpacked(effects)

    def _penalties(self, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What each effect costs at a variance of 1, and the two derivatives of that.

        It is half the square, but for a person's bias to one label. That has a Dirichlet's prior,
        since people often shun a label altogether, and seldom use one far more than others do.
        """
        costs, slopes, bends = effects**2 / 2, effects.copy(), np.ones(len(effects))
        habits, own = self._habits, slice(len(self._habits))
        bends[own] = habits * np.exp(effects[own])
        slopes[own] = bends[own] - habits
        costs[own] = slopes[own] - habits * effects[own]
        return costs, slopes, bends

    def _improved(self, effects: np.ndarray, pull: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        unit = (curvature + pull * self._penalties(effects)[2]) ** -0.5  # to even out the slopes

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            own = scaled * unit
            log_probs = self._log_probs(own)
            errors = np.exp(log_probs)
            errors[self._said] -= 1
            of_people = self._by_person @ errors
            slopes = [by @ of_people @ basis.T for by in self._by_owner for basis in self._bases]
            slopes.append(self._by_person @ np.vecdot(errors, self._logits))
            costs, of_costs, _ = self._penalties(own)
            gradient = np.concatenate([block.ravel() for block in slopes]) + pull * of_costs
            return pull @ costs - log_probs[self._said].sum(), gradient * unit

        options: Any = {"maxiter": _STEPS_A_ROUND}
        return minimize(loss, effects / unit, jac=True, method="L-BFGS-B", options=options).x * unit

    def _curvature(self, effects: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Of each effect by itself. However many votes a person has, they are one of a trait's."""
        probs = np.exp(self._log_probs(effects))
        of_people = [
            self._by_person @ (probs @ own.T**2 - (probs @ own.T) ** 2) for own in self._bases
        ]
        capped = [
            own / (1 + own * variance) for own, variance in zip(of_people, variances, strict=False)
        ]
        blocks = [*of_people, *(by @ own for by in self._by_owner[1:] for own in capped)]
        spread = np.vecdot(probs, self._logits**2) - np.vecdot(probs, self._logits) ** 2
        blocks.append(self._by_person @ spread)
        return np.concatenate([block.ravel() for block in blocks]).clip(min=0)

    def _log_probs(self, effects: np.ndarray) -> np.ndarray:
        biases, slopes = self._unpacked(effects)
        of_people: Any = sum(bias[own] for bias, own in zip(biases, self._kinds, strict=True))
        tilted = self._logits * (1 + slopes)[self._person_of, None] + of_people[self._person_of]
        return log_softmax(tilted, axis=1)

    def _unpacked(self, effects: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        *blocks, slopes = np.split(effects, np.cumsum(self._sizes)[:-1])
        each = (block.reshape(shape) for block, shape in zip(blocks, self._shapes, strict=True))
        biases = [np.sum([next(each) @ basis for basis in self._bases], 0) for _ in self._kinds]
        return biases, slopes
