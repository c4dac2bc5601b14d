"""The verb `select`: which items to send to annotators next, or to train on."""

from __future__ import annotations  # so that help() shows the types by their names

from dataclasses import asdict, dataclass, replace
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from aeae.analysis.arguments import File, as_list, check_outputs, input_files
from aeae.analysis.decisions import selection_files
from aeae.analysis.decisions.item_values import expected_kl, value_of_a_vote
from aeae.analysis.loading import Gold, Recipe
from aeae.analysis.loading.models import Model, VoteSet
from aeae.analysis.loading.sets import read_sets
from aeae.analysis.metrics.temperature import FLOOR
from aeae.analysis.people import shares
from aeae.analysis.tables.terminal import wrapped
from aeae.data.folds import tickets
from aeae.formats import Examples, InputError, ReadingOptions
from aeae.system.errors import counted, listed
from aeae.system.results import Result, data_frame
from aeae.system.warnings import gathering, warn

if TYPE_CHECKING:
    from pandas import DataFrame

GOALS = ("votes", "adversarial")
ASSUMED_WEIGHT = 2.0
"""In votes, of what is expected of an item, where no item has two votes to fit that by."""
_FEW_VOTED_ITEMS = 30
_FEW_VOTES, _NOTHING = 10, 1e-9
_BITS = 32
"""Scores that agree to as many are tied, so that no rounding error decides between them."""


@dataclass(frozen=True, repr=False)
class Selection(Result):
    """The `chosen` items of a `pool` and their `scores`, highest first.

    The JSON has `items`, `votes`, `unvoted` and `mean_score`, under `pool` and under `selected`.
    """

    goal: str
    pool: VoteSet
    chosen: Examples
    scores: np.ndarray
    pool_score: float  # the mean over all of its items
    warnings: tuple[str, ...]

    @property
    def unvoted(self) -> int:
        return int((~self.chosen.is_answered).sum())

    def to_json(self) -> dict[str, Any]:
        return {
            "goal": self.goal,
            "data": self.pool.data and asdict(self.pool.data),
            "pool": _described(self.pool.votes, self.pool_score),
            "selected": _described(self.chosen, float(self.scores.mean())),
            "warnings": list(self.warnings),
        }

    def to_frame(self) -> DataFrame:
        """The rows and columns of the CSV file."""
        return data_frame(selection_files.columns(self.chosen, self.scores))

    def to_text(self) -> str:
        pool, votes = counted(len(self.pool.votes), "item"), int(self.pool.totals.sum())
        summary = f"{self.pool.name}: {pool} with {counted(votes, 'vote')} in all."
        means = f"{self.scores.mean():.3g} on those, and {self.pool_score:.3g} over all items."
        items = f"the {counted(len(self.chosen), 'chosen item')}"
        items += f" ({self.unvoted:,} with no vote yet)" * bool(self.unvoted)
        if self.goal == "votes" and self.scores[0] < _NOTHING:
            return wrapped(
                summary, f"One more vote would change no label, so {items} are arbitrary."
            )
        if self.goal == "votes":
            return wrapped(
                summary,
                f"The score, which is about how much a vote lowers the chance of a wrong top "
                f"label, averages {means}",
                f"One more vote should help most on {items}.",
            )
        return wrapped(
            summary,
            f"The score, which is the model's expected KL from people in nats, averages {means}",
            f"The model is expected to be furthest from people on {items}.",
        )


def _described(votes: Examples, score: float) -> dict[str, Any]:
    return {
        "items": len(votes),
        "votes": int(votes.counts.sum()),
        "unvoted": int((~votes.is_answered).sum()),
        "mean_score": score,
    }


def select(
    data: Gold,
    *,
    n: int,
    pred: Recipe | None = None,
    output: File | None = None,
    goal: str = "votes",
    allow_missing: bool = False,
    allow_seen: bool = False,
    **options: Unpack[ReadingOptions],
) -> Selection:
    """The `n` items where one more vote helps `aggregate` most, or with the goal `"adversarial"`
    those where the model's expected KL from people is highest.

    `pred` is one model's predictions, or for `"votes"` a list of several models', or none. With
    `allow_missing`, an item that they lack rests on its votes, or for `"adversarial"` is left out.
    Multiple choice needs as many choices in every item. `load` explains the other arguments.

    Both goals start from `aggregate`'s posterior of each item's true shares. Where the votes cannot
    fit its prior, that weighs 2 votes, with a warning. For `"votes"`, the score is the most, over
    m, of the expected fall from m more votes in the chance of a wrong top label, divided by m. It
    is approximate for over two labels. For `"adversarial"` it is in nats, and takes the model as it
    is, so its overconfidence counts against it. Ties are broken by a hash, so the order of rows
    changes nothing.

    `output` is CSV if its name ends in `.csv`, or else JSON Lines, and `.gz` compresses it. It has
    each item's `uid`, texts, counts and `score`, and a `group` where needed, but no annotators or
    other fields. Three texts or more are read back only from JSON Lines.
    """
    _check_arguments(n, pred, goal)
    check_outputs([output], input_files([data], as_list(pred), options))
    if output is not None:
        selection_files.check_name(Path(output))
    with gathering() as warnings:
        [(pool, models)] = read_sets(
            [(None, data)], pred, None, options, keeps_unvoted=True, may_lack_votes=True
        )
        _check_pool(pool, models, goal)
        probs = [_probs(model, pool, allow_missing, allow_seen) for model in models]
        rows, scores = _scores(pool, probs, goal)
        if n > len(rows):
            warn(f"{pool.name} has only {counted(len(rows), 'item')} to choose from.")
        best = np.argsort(-scores, kind="stable")[:n]
        chosen = pool.votes.take(rows[best])
        if goal == "votes" and scores.max() < _NOTHING:
            warn(f"Every item of {pool.name} has a score of about 0, so the choice is arbitrary.")
        if not any(chosen.texts):
            warn(
                "The chosen items have no texts. If a column holds them, give --columns text=NAME."
            )
        if output is not None:
            selection_files.write(chosen, scores[best], Path(output))
    return Selection(goal, pool, chosen, scores[best], float(scores.mean()), tuple(warnings))


def _check_arguments(n: object, pred: Recipe | None, goal: str) -> None:
    if goal not in GOALS:
        raise InputError(f"The goal is {' or '.join(GOALS)}, not {goal!r}.")
    if not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"Expected a number of items to choose, from 1 up; found {n!r}.")
    if goal == "adversarial" and len(as_list(pred)) != 1:
        raise InputError(
            "An adversarial round is against one model, so give --pred one file. To make one of "
            "several, use `aeae ensemble`."
        )


def _check_pool(pool: VoteSet, models: list[Model], goal: str) -> None:
    if pool.votes.multi_label:
        raise InputError("`select` takes one distribution an item, and so no `multi_label`.")
    if pool.totals.any():
        return
    if goal == "adversarial":
        raise InputError(
            f"{pool.name} has no votes, so nothing shows where the model is far from people. "
            "Collect some first, on the items that --goal votes chooses."
        )
    if not models:
        raise InputError(f"{pool.name} has no votes, so give a model's predictions with --pred.")


def _probs(model: Model, pool: VoteSet, allow_missing: bool, allow_seen: bool) -> np.ndarray:
    """`[items, labels]`, with NaN for the items that it lacks."""
    rows = model.rows_for(pool, allow_seen)
    if not allow_missing:
        model.check_has(rows, pool.name, "go on without them")
    return model.probs(pool, rows)


def _scores(pool: VoteSet, probs: list[np.ndarray], goal: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows that may be chosen, in the order that breaks ties, and their scores."""
    votes = _named_by_content(pool.votes, probs) if pool.votes.numbered else pool.votes
    # Fitting in this order too keeps even the rounding errors the same for any order of rows.
    rows = tickets([f"select {uid}" for uid in votes.uids]).argsort()
    votes, probs = votes.take(rows), [q[rows] for q in probs]
    posterior = _prior(votes, probs, pool.name) + votes.counts
    if goal == "votes":
        return rows, _rounded(value_of_a_vote(posterior))
    [q] = probs
    if floored := int((q < FLOOR).any(axis=1).sum()):
        warn(
            f"The model gives a label a probability of 0 on {counted(floored, 'item')}. That is "
            f"floored at {FLOOR:g}, so their scores are unreliable. If the probabilities were "
            "rounded, write them in full."
        )
    known = ~np.isnan(q[:, 0])
    return rows[known], _rounded(expected_kl(posterior[known], q[known]))


def _named_by_content(votes: Examples, probs: list[np.ndarray]) -> Examples:
    """Row numbers would carry the order of rows into the folds and the ties."""
    numbers = np.hstack([votes.counts, *probs])
    names = [f"{own}{row.tobytes().hex()}" for own, row in zip(votes.texts, numbers, strict=True)]
    return replace(votes, uids=names)


def _prior(votes: Examples, probs: list[np.ndarray], name: str) -> np.ndarray:
    """That of `aggregate`, wherever the votes can fit it."""
    voted = int(votes.is_answered.sum())
    if not voted or (untried := _untried_labels(votes, probs)):
        fault = (
            f"{name} has too few votes for {listed(untried)}"
            if voted
            else f"No votes were found in {name}"
        )
        warn(
            f"{fault}, so the model is taken as it is, to be worth {ASSUMED_WEIGHT:g} votes an "
            "item."
        )
        # The floor is all that an item with no prediction has, which makes it uniform.
        return _with_assumed_weight(np.nansum(probs, axis=0).clip(min=FLOOR))
    if probs and voted < _FEW_VOTED_ITEMS:
        warn(f"The model is calibrated on only {counted(voted, 'item')}, so the scores are rough.")
    prior = shares.prior(votes, probs, shares.MOST_WEIGHT, cross_fits=True)
    if votes.counts.sum(axis=1).max() > 1:
        return prior
    warn(
        f"No item of {name} has two votes, so what is expected of an item is taken to be worth "
        f"{ASSUMED_WEIGHT:g} votes."
    )
    return _with_assumed_weight(prior)


def _untried_labels(votes: Examples, probs: list[np.ndarray]) -> list[str]:
    """Those that the models choose somewhere, but that nobody has had much occasion to vote for.

    A calibrator would learn to rule them out.
    """
    if not probs:
        return []
    q = np.nansum(probs, axis=0) / len(probs)
    is_chosen = np.isin(np.arange(len(votes.labels)), q[q.any(axis=1)].argmax(axis=1))
    is_untried = ~votes.counts.any(axis=0) & (votes.counts.sum(axis=1) @ q < _FEW_VOTES)
    return list(compress(votes.labels, is_chosen & is_untried))


def _with_assumed_weight(expected: np.ndarray) -> np.ndarray:
    return ASSUMED_WEIGHT * expected / expected.sum(axis=1, keepdims=True)


def _rounded(scores: np.ndarray) -> np.ndarray:
    fractions, exponents = np.frexp(scores)
    return np.ldexp(np.round(fractions * 2.0**_BITS), exponents - _BITS)
