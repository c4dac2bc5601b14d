"""Scoring predictions of each person's own vote. Every vote weighs the same."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate, Statistic, Weighted
from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.metrics.temperature import floored_log
from aeae.analysis.people import sampling
from aeae.analysis.results import Comparison, Scores, Slice, scope
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.table import Row, Table
from aeae.analysis.tables.terminal import wrapped
from aeae.formats import Examples
from aeae.formats.slices import in_order
from aeae.system.errors import counted, listed
from aeae.system.warnings import warn

TITLES = {
    "annotator_log_loss": "Log loss (nats)",
    "annotator_error_rate": "Error rate",
    "annotator_distance": "Distance (steps)",
}
_NOTE = (
    "Each person's own vote is scored, and lower is better. Intervals take these annotators as "
    "given, except in a slice by their trait. To see what knowing the person gains, compare with "
    "the file that has a row for each item."
)

Losses = dict[str, np.ndarray]
"""By the keys of `TITLES`: `[seeds, votes]`."""


def losses(votes: Examples, q: np.ndarray, is_plain: bool = False) -> Losses:
    """Of `q` `[seeds, votes, labels]`. A tie for its top label is broken at random.

    Plain labels have no log loss, and no distance if one of them is not on the scale.
    """
    assert votes.votes
    said = votes.votes.labels
    choice, own = q if is_plain else argmax_weights(q), (slice(None), np.arange(len(said)), said)
    log_loss = np.full(q.shape[:-1], np.nan) if is_plain else -floored_log(q[own])
    found = {"annotator_log_loss": log_loss, "annotator_error_rate": 1 - choice[own]}
    if scale := votes.scale:
        places = np.array([scale.index(label) for label in votes.labels])
        steps = (choice * abs(places - places[said, None])).sum(axis=-1)
        found["annotator_distance"] = steps if choice.any(axis=-1).all() else steps * np.nan
    return found


class VoteScorecard:
    """Of an evaluation that has predictions `of_votes`, on the votes that every file predicts."""

    def __init__(self, gold: Evaluation) -> None:
        votes, table = gold.votes, gold.votes.votes
        assert table
        is_known = ~np.isnan(sum(q[..., 0].sum(axis=0) for q in gold.of_votes.values()))
        if lacking := int((~is_known).sum()):
            warn(f"Left out {counted(lacking, 'vote')} of {gold.name} for lack of a prediction.")
        if unnamed := votes.counts.sum() - len(is_known):
            warn(f"Left out {counted(unnamed, 'vote')} of {gold.name} that name no annotator.")
        self._gold, self._table = gold, table.where(is_known)
        self._votes = replace(votes, votes=self._table)
        self._losses = {
            name: losses(self._votes, q[:, is_known], name in gold.plain)
            for name, q in gold.of_votes.items()
        }

    @property
    def _notes(self) -> tuple[str, ...]:
        if plain := self._gold.plain:
            return _NOTE, f"{listed(plain)} gave plain labels, so log loss is left out."
        return (_NOTE,)

    def scores(self) -> Scores:
        [name] = self._losses
        gold, scores = self._gold, self._scored(name)
        references = {key: self._reference(q) for key, q in self._guesses().items()}
        rows = [
            Row(REFERENCES[key].name, list(own.metrics.values()), True)
            for key, own in references.items()
        ]
        about = {
            "scope": scope({name: scores.seeds}),
            "data": gold.data and asdict(gold.data),
            "votes": len(self._table.items),
            "annotators": len(np.unique(self._table.annotators)),
            "missing": gold.missing,
            "labels": list(gold.votes.labels),
            "scale": gold.votes.scale and list(gold.votes.scale),
            "notes": [_NOTE],
        }
        text = partial(self._text, {name: scores}, rows, None)
        return replace(scores, references=references, seen=gold.seen[name], gold=about, text=text)

    def comparison(self) -> Comparison:
        baseline, *others = self._losses
        differences = {name: self._scored(name, baseline) for name in others}
        seeds = {name: len(q) for name, q in self._gold.of_votes.items()}
        text = partial(self._text, differences, [], baseline)
        items, seen = len(self._gold.votes), self._gold.seen
        return Comparison(items, baseline, seeds, differences, seen, notes=self._notes, text=text)

    def _guesses(self) -> dict[str, np.ndarray]:
        """`[votes, labels]`. Choices may come in any order, so none of their numbers is usual."""
        offered = self._votes.offered[self._table.items]
        uniform = offered / offered.sum(axis=1, keepdims=True)
        if self._votes.has_choices:
            return {"uniform": uniform, "prior": uniform}
        shares = np.bincount(self._table.labels, minlength=offered.shape[1]) / len(offered)
        return {"uniform": uniform, "prior": np.broadcast_to(shares, offered.shape)}

    def _reference(self, q: np.ndarray) -> Scores:
        each = losses(self._votes, q[None])
        metrics = {key: Estimate(float(values.mean())) for key, values in each.items()}
        return Scores(len(self._votes), 1, metrics, {}, {})

    def _scored(self, *names: str) -> Scores:
        """One recipe, or one less another."""
        votes, table = self._votes, self._table
        by = {
            name: {
                value: self._slice(names, column[table.items] == value)
                for value in in_order(column)
            }
            for name, column in votes.fields.items()
        }
        for name, column in votes.annotators.by.items():
            values = in_order(column[np.unique(table.annotators)])
            by[name] = {value: self._of_group(names, column == value) for value in values}
        whole = self._slice(names, np.ones(len(table.items), bool))
        return Scores(whole.items, len(self._gold.of_votes[names[0]]), whole.metrics, {}, {}, by=by)

    def _slice(self, names: tuple[str, ...], where: np.ndarray) -> Slice:
        metrics = {
            key: intervals.contrast(own, self._votes.groups)
            for key, own in self._statistics(names, where).items()
        }
        return self._bounded(names, where, metrics)

    def _of_group(self, names: tuple[str, ...], is_member: np.ndarray) -> Slice:
        def statistics(own: Examples) -> Mapping[str, Weighted]:
            assert own.votes
            return self._statistics(names, np.isin(self._table.annotators, own.votes.annotators))

        metrics = sampling.estimates(statistics, sampling.of_people(self._votes, is_member))
        return self._bounded(names, is_member[self._table.annotators], metrics)

    def _bounded(
        self, names: tuple[str, ...], where: np.ndarray, metrics: dict[str, Estimate]
    ) -> Slice:
        if len(names) == 1:
            highest = {"annotator_error_rate": 1}
            metrics = {key: own.within(0, highest.get(key, np.inf)) for key, own in metrics.items()}
        return Slice(len(np.unique(self._table.items[where])), metrics)

    def _statistics(self, names: tuple[str, ...], where: np.ndarray) -> dict[str, Weighted]:
        """Means over the votes that are `where`, as sums over items."""
        items, size = self._table.items[where], len(self._votes)
        totals = np.bincount(items, minlength=size)

        def mean(values: np.ndarray) -> Statistic:
            sums = np.stack([np.bincount(items, seed[where], size) for seed in values])
            return intervals.ratio(sums, totals)

        sides = list(zip((1, -1), map(self._losses.__getitem__, names), strict=False))
        return {key: [(sign, mean(own[key])) for sign, own in sides] for key in sides[0][1]}

    def _text(self, recipes: dict[str, Scores], references: list[Row], baseline: str | None) -> str:
        card, first = Scorecard(self._gold), next(iter(recipes.values()))
        less = "" if baseline is None else f", less {baseline}"
        columns = [TITLES[key] for key in first.metrics]
        rows = [Row(name, list(own.metrics.values())) for name, own in recipes.items()]
        captions = {f"{card.title}: each person's vote{less}": rows + references}
        for field, slices in first.by.items():
            captions[f"By {field}{less}"] = [
                Row(f"{value}: {name}", list(own.by[field][value].metrics.values()))
                for value in slices
                for name, own in recipes.items()
            ]
        tables = (
            Table(
                "", f"{caption}, with 95% intervals", columns, rows, baseline is not None
            ).to_text()
            for caption, rows in captions.items()
        )
        return "\n\n".join([wrapped(card.summary, card.scope), *tables, wrapped(*self._notes)])
