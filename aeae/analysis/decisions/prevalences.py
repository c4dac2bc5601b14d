"""The verb `prevalence`: what share of a whole corpus would people give each label?"""

from __future__ import annotations  # so that help() shows the types by their names

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from aeae.analysis.decisions.prediction_powered import Shares, least_random
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Gold, Seed, join
from aeae.analysis.loading.inputs import as_seeds, as_votes_for, for_all_files, is_path
from aeae.analysis.loading.models import Model, VoteSet
from aeae.analysis.tables.table import Row, Table
from aeae.analysis.tables.terminal import wrapped
from aeae.formats import Examples, InputError, Predictions, ReadingOptions
from aeae.formats.fields import Columns
from aeae.formats.options import Reading
from aeae.formats.parsers import is_dataset, is_frame
from aeae.formats.slices import By, field_names, in_order, read_field
from aeae.system.errors import counted, listed, shown
from aeae.system.results import Result, data_frame
from aeae.system.warnings import gathering, warn

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_SAID = 5
_COLUMNS = ["Share", "The votes alone", "The model alone"]


@dataclass(frozen=True, repr=False)
class Prevalence(Result):
    """Of the `whole` corpus, and `by` each value of each field. `gold` is its labelled sample.

    In the JSON, `shares.LABEL` is the mean, over the corpus's items, of the share of people who
    would give that label, with its interval. `votes_only` is the same from the sample alone, and
    `model_only` is the model's own mean. `worth` is how many more labelled items the votes alone
    would need, to be as precise. `by.FIELD.VALUE` has the same keys.
    """

    gold: VoteSet
    whole: Shares
    by: dict[str, dict[str, Shares]]
    warnings: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        def said(label: str, own: Estimate) -> str:
            span = f" ({own.ci[0]:.1%} to {own.ci[1]:.1%})" if own.ci else ""
            return f"{label} {own.mean:.1%}{span}"

        voted = [pair for pair in self.whole.shares.items() if self.whole.votes_only[pair[0]].mean]
        ranked = sorted(voted, key=lambda pair: -(pair[1].mean or 0))
        shares = ", ".join(said(*pair) for pair in ranked[:_MOST_SAID])
        rest = f", and {counted(len(ranked) - _MOST_SAID, 'other label')} less"
        return (
            f"Of their votes on all {counted(self.whole.items, 'item')}, people would give {shares}"
            f"{rest * (len(ranked) > _MOST_SAID)}."
        )

    def _parts(self) -> Iterator[tuple[str, str, Shares]]:
        yield "", "", self.whole
        for field, slices in self.by.items():
            yield from ((field, value, own) for value, own in slices.items())

    def to_text(self) -> str:
        tables = []
        for field, value, own in self._parts():
            rows = [
                Row(label, [share, own.votes_only[label], Estimate(own.model_only[label])])
                for label, share in own.shares.items()
            ]
            has_intervals = any(share.ci for share in own.shares.values())
            caption = (
                f"{f'{field} {value}' if field else self.gold.name}: votes on {own.labelled:,} of "
                f"{counted(own.items, 'item')}, "
                + ("with 95% intervals" if has_intervals else "too few for an interval")
            )
            tables.append(Table("prevalence", caption, _COLUMNS, rows).to_text())
        worth = self.whole.worth
        said = [] if worth is None else [f"The model was worth {worth:,.0f} more labelled items."]
        return "\n\n".join([*tables, wrapped(*said, self.verdict)])

    def to_json(self) -> dict[str, Any]:
        by = {
            field: {value: own.to_json() for value, own in slices.items()}
            for field, slices in self.by.items()
        }
        return self.whole.to_json() | {
            "by": by,
            "data": self.gold.data and asdict(self.gold.data),
            "verdict": self.verdict,
            "warnings": list(self.warnings),
        }

    def to_frame(self) -> DataFrame:
        """A row for each label, in the whole corpus and then in any slices."""
        rows = [
            {"field": field, "value": value, "label": label}
            | share.to_row()
            | own.votes_only[label].to_row(("votes_only", "votes_only_low", "votes_only_high"))
            | {"model_only": own.model_only[label]}
            for field, value, own in self._parts()
            for label, share in own.shares.items()
        ]
        frame = data_frame(rows, ["field", "value", "label"])
        return frame if self.by else frame.droplevel(["field", "value"])


def prevalence(
    gold: Gold,
    predictions: Seed,
    *,
    by: By = None,
    allow_missing: bool = False,
    allow_seen: bool = False,
    **options: Unpack[ReadingOptions],
) -> Prevalence:
    """From `predictions` on a whole corpus, and the `gold` votes on a random sample of it.

    The corpus includes the sample's rows and any whose label is blank. `where` chooses only among
    the votes. A field in `by` must be known for every item: from the predictions' own column, or
    from a gold that lists the items with no votes too.

    The sample is refused if the model's mean probability of a label, its mean confidence, or the
    share of a value in `by` is further from the corpus's than in one random sample of a thousand.
    `load` explains the other arguments.
    """
    options, fields = for_all_files(options, gold), field_names(by)
    with gathering() as warnings:
        file, *more = as_seeds(predictions, options, plain=True)
        if more or file.multi_label:
            raise InputError("Give one model's predictions, with one distribution for each item.")
        reading = Reading.of(options, by=fields, keeps_unvoted=True)
        votes, data = as_votes_for(file, gold, reading, options.get("labels"))
        Columns.of(reading.columns).check_all_seen()
        name, file = data.title if data else "Gold", join.matched(votes, file)
        file = _with_unanswered(file)
        file.index()  # a repeated id would count twice
        if votes.has_choices or file.choice_ranks is not None:
            raise InputError("These items are multiple choice, so no label is common to them.")
        own = VoteSet(name, join.widened(votes, name, file, reading.map), data)
        if reading.where:
            warn(f"--where chooses among the votes only. The corpus is all of {file.source}.")
        rows = Model(file).rows_for(own, allow_seen, uses_other_rows=True)
        sample, at = _sample(own, file, rows, allow_missing)
        labels = list(sample.shown_labels)
        order = [sample.labels.index(label) for label in labels]
        corpus = join.probs_in_order(file, sample.labels, name)[:, order]
        columns = {one: _column(one, votes, rows, file, predictions, options) for one in fields}
        _check_is_random(sample, corpus, columns, at, name)

        def shares(is_member: np.ndarray) -> Shares:
            kept = is_member[at]
            groups = np.unique(sample.groups[kept], return_inverse=True)[1]
            p, names = sample.shares[kept][:, order], list(sample.shown_labels.values())
            return Shares.of(names, p, groups, corpus[at[kept]], corpus[is_member])

        slices = {
            field: {value: shares(column == value) for value in in_order(column)}
            for field, column in columns.items()
        }
        whole = shares(np.ones(len(file), bool))
    return Prevalence(replace(own, votes=sample), whole, slices, tuple(warnings))


def _with_unanswered(file: Predictions) -> Predictions:
    """They are part of the corpus, and people may label them otherwise than the rest."""
    if not (more := len(file.unanswered)):
        return file
    warn(f"The {counted(more, 'item')} with no label in {file.source} still count in the corpus.")
    return replace(
        file,
        uids=[*file.uids, *file.unanswered],
        probs=np.pad(file.probs, [(0, more), (0, 0)]),
        text_hashes=np.pad(file.text_hashes, (0, more)),
        uses=np.pad(file.uses, (0, more)),
        place=None,
    )


def _sample(
    gold: VoteSet, file: Predictions, rows: np.ndarray, allow_missing: bool
) -> tuple[Examples, np.ndarray]:
    """The items that have votes, and their rows in the file."""
    is_voted = gold.votes.is_answered
    if missing := int((rows < 0).sum()):
        fault = f"{file.source} has no prediction for {counted(missing, 'item')} of {gold.name}"
        if not allow_missing:
            raise InputError(f"{fault}. To leave them out of the corpus, give --allow-missing.")
        warn(f"{fault}, which are left out of the corpus.")
    kept = np.flatnonzero(is_voted & (rows >= 0))
    if len(kept) in (0, len(file)):
        raise InputError(
            f"{'Every' if len(kept) else 'No'} item of {file.source} has votes. Give predictions "
            "on the whole corpus, and votes on a random sample of it."
        )
    return gold.votes.take(kept), rows[kept]


def _check_is_random(
    sample: Examples,
    corpus: np.ndarray,
    columns: dict[str, np.ndarray],
    rows: np.ndarray,
    name: str,
) -> None:
    """By all that is known of the other items: the model's predictions, and any fields."""
    labels = zip(sample.shown_labels.values(), corpus.T, strict=True)
    features = {f"the model's share of {shown(label)}": own for label, own in labels}
    features["the model's mean confidence"] = corpus.max(axis=1)
    for field, column in columns.items():
        for value in in_order(column):
            features[f"the share with {field} {shown(value)}"] = column == value
    if what := least_random(features, rows, sample.groups.max() + 1):
        raise InputError(
            f"The items of {name} are no random sample of the corpus: {what} is "
            f"{features[what][rows].mean():.3f} among them, and {features[what].mean():.3f} among "
            f"all {len(corpus):,}. No share can be estimated from them. Have people label items "
            "that are drawn at random."
        )


def _column(
    field: str,
    votes: Examples,
    rows: np.ndarray,
    file: Predictions,
    given: Seed,
    options: ReadingOptions,
) -> np.ndarray:
    """The field's value in each of the file's rows."""
    value_of = {}
    if field in votes.fields:
        pairs = zip(rows.tolist(), votes.fields[field], strict=True)
        value_of = {file.uids[row]: value for row, value in pairs if row >= 0}
    if len(value_of) < len(file) and (is_path(given) or is_frame(given) or is_dataset(given)):
        value_of = read_field(given, field, options.get("columns"))
    if lacking := [uid for uid in file.uids if uid not in value_of]:
        raise InputError(
            f"--by needs the {field} of every item in the corpus, and lacks that of "
            f"{listed(lacking, 3)}. Add the column to the predictions, or list every item in the "
            "gold, with a blank label where it has no vote."
        )
    return np.array([value_of[uid] for uid in file.uids], object)
