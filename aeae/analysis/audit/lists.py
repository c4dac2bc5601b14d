"""An audit's long lists, in order and as whole columns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from aeae.analysis.audit.ranking import NOBODY
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading.models import ranks
from aeae.analysis.metrics.per_item import text_columns
from aeae.analysis.sums import distinct_rows
from aeae.formats import Examples
from aeae.system.errors import counted

if TYPE_CHECKING:
    from aeae.analysis.audit.results import SetAudit

AMBIGUOUS_FROM = 0.5


@dataclass(frozen=True)
class Texts:
    """A column of text, whose `rows` index `texts`. A million rows repeat far fewer texts."""

    texts: Sequence[str]
    rows: np.ndarray

    @staticmethod
    def of(texts: Sequence[str]) -> "Texts":
        return Texts(texts, np.arange(len(texts)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "Texts":
        return Texts(self.texts, self.rows[rows])

    def to_array(self) -> np.ndarray:
        return np.array(self.texts, dtype=object)[self.rows]


Columns = Mapping[str, np.ndarray | Texts]
"""An undefined number is NaN."""


def ambiguous_items(own: "SetAudit") -> np.ndarray:
    """Those that are more likely ambiguous than not, the likeliest first."""
    items = np.flatnonzero(own.suspicion.ambiguity > AMBIGUOUS_FROM)
    return items[np.lexsort([own.id_ranks[items], -own.suspicion.ambiguity[items]])]


def spelt_labels(votes: Examples) -> list[str]:
    """`votes.labels` as the user spelt them."""
    return [votes.shown_labels[label] for label in votes.labels]


def label_order(votes: Examples) -> list[int]:
    """The labels' numbers, in the order to show them in."""
    return [votes.labels.index(label) for label in votes.shown_labels]


def annotator_numbers(own: "SetAudit") -> np.ndarray:
    """Each of `own.annotators`, as the table of votes numbers them."""
    number_of = {name: at for at, name in enumerate(own.votes.annotators.names)}
    return np.array([number_of[person.name] for person in own.annotators], int)


def annotator_places(own: "SetAudit") -> np.ndarray:
    """By an annotator's number: their place in the list. `NOBODY` stays `NOBODY`."""
    places = np.full(len(own.votes.annotators.names) + 1, NOBODY)
    places[annotator_numbers(own)] = np.arange(len(own.annotators))
    return places


def votes_in_words(votes: Examples, counts: np.ndarray) -> Texts:
    """For each row of `counts`, as in `4 votes for 0; 1 vote for 1`. Labels may be numbers."""
    if not len(counts):
        return Texts.of([])
    names = list(votes.shown_labels.values())
    patterns, pattern_of = distinct_rows(counts[:, label_order(votes)])
    words = [
        "; ".join(f"{counted(row[at], 'vote')} for {names[at]}" for at in np.flatnonzero(row))
        for row in patterns
    ]
    return Texts.of(words)[pattern_of]


def voters(votes: Examples, items: np.ndarray) -> Iterator[tuple[int, int, list[str]]]:
    """Each of `items`, each label that named people chose for it, and their sorted names."""
    if votes.votes is None:
        return
    names = votes.annotators.names
    table = votes.votes.where(np.isin(votes.votes.items, items))
    cells = table.items * len(votes.labels) + np.argsort(label_order(votes))[table.labels]
    order = np.argsort(cells * len(names) + ranks(names)[table.annotators])
    firsts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    in_order = Texts(names, table.annotators[order]).to_array().tolist()
    for item, label, (first, end) in zip(
        table.items[order][firsts].tolist(),
        table.labels[order][firsts].tolist(),
        pairwise([*firsts.tolist(), len(order)]),
        strict=True,
    ):
        yield item, label, in_order[first:end]


def _voters_in_words(votes: Examples, items: np.ndarray) -> Texts:
    """As in `2 votes for 0 by ann, bo; 1 vote for 1 by cy`, of the votes that name somebody."""
    labels, lines = spelt_labels(votes), [""] * len(votes)
    for item, label, names in voters(votes, items):
        words = f"{counted(len(names), 'vote')} for {labels[label]} by {', '.join(names)}"
        lines[item] = f"{lines[item]}; {words}" if lines[item] else words
    return Texts.of([lines[item] for item in items])


def _text_columns(votes: Examples, items: np.ndarray) -> Columns:
    return {name: Texts.of(own.tolist())[items] for name, own in text_columns(votes).items()}


def _suspects(own: "SetAudit") -> Columns:
    votes, ranked = own.votes, own.ranked
    names = Texts.of([*votes.annotators.names, ""])  # the last is nobody's
    return {
        "uid": Texts.of(votes.uids)[ranked.items],
        "label": Texts.of(spelt_labels(votes))[ranked.labels],
        **({} if votes.votes is None else {"annotator": names[ranked.annotators]}),
        "votes": votes.counts[ranked.items, ranked.labels],
        "score": ranked.scores,
        "item_votes": own.totals[ranked.items],
        "all_votes": votes_in_words(votes, votes.counts)[ranked.items],
        **_text_columns(votes, ranked.items),
    }


def _ambiguous(own: "SetAudit") -> Columns:
    votes, items = own.votes, ambiguous_items(own)
    columns: dict[str, np.ndarray | Texts] = {
        "uid": Texts.of(votes.uids)[items],
        "votes": votes_in_words(votes, votes.counts[items]),
        "score": own.suspicion.ambiguity[items],
    }
    if votes.votes is not None:
        columns["annotators"] = _voters_in_words(votes, items)
    return {**columns, **_text_columns(votes, items)}


def _annotators(own: "SetAudit") -> Columns:
    people = own.annotators
    counts = np.array([person.label_counts for person in people], int)
    return {
        "annotator": Texts.of([person.name for person in people]),
        "items": np.array([person.items for person in people], int),
        **_estimates([person.agreement for person in people], "agreement", "ci_low", "ci_high"),
        **_estimates([person.gap for person in people], "gap", "gap_ci_low", "gap_ci_high"),
        "pattern": Texts.of([person.pattern or "" for person in people]),
        "all_votes": votes_in_words(own.votes, counts),
    }


def _estimates(estimates: list[Estimate], *names: str) -> Columns:
    rows = [own.to_row(names) for own in estimates]
    return {name: np.array([row[name] for row in rows]) for name in names}


def _confusions(own: "SetAudit") -> Columns:
    """In the order of the annotators' list."""
    if not own.annotators:
        return {}
    found, labels = own.confusions, Texts.of(spelt_labels(own.votes))
    columns: Columns = {
        "annotator": Texts.of(own.votes.annotators.names)[found.annotators],
        "label": labels[found.labels],
        "others_label": labels[found.others_labels],
        "votes": found.votes,
        "out_of": found.out_of,
    }
    if own.votes.asked is not None:
        columns = {**columns, "about": Texts.of(found.about.tolist())}
    order = np.argsort(annotator_places(own)[found.annotators], kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _data_map(own: "SetAudit") -> Columns:
    if own.data_map is None:
        return {}
    votes, items = own.votes, np.flatnonzero(own.data_map.sightings)
    return {
        "uid": Texts.of(votes.uids)[items],
        **{name: column[items] for name, column in vars(own.data_map).items()},
        "all_votes": votes_in_words(votes, votes.counts[items]),
        **_text_columns(votes, items),
    }


LISTS: dict[str, Callable[["SetAudit"], Columns]] = {
    "suspects": _suspects,
    "ambiguous": _ambiguous,
    "annotators": _annotators,
    "confusions": _confusions,
    "data-map": _data_map,
}
"""Each is a CSV file in an audit's folder, and a part of `Audit.to_frame`."""


def is_text_column(name: str) -> bool:
    """Whether it holds the items' texts."""
    return name.startswith("text")


def list_columns(name: str, sets: Collection["SetAudit"]) -> Columns:
    """Of all the sets, one after another. Only the suspects are mixed, by their scores.

    The texts come last, since they are wide. A column that a set lacks is empty in its rows.
    """
    parts = [
        {**columns, "set": _repeated(own.name, len(next(iter(columns.values()))))}
        for own in sets
        if (columns := LISTS[name](own))
    ]
    keys = sorted(dict.fromkeys(key for part in parts for key in part), key=is_text_column)
    whole = {
        key: _joined([part.get(key, _repeated("", len(part["set"]))) for part in parts])
        for key in keys
    }
    if name != "suspects":
        return whole
    order = np.argsort(-np.asarray(whole["score"]), kind="stable")
    return {key: column[order] for key, column in whole.items()}


def whole_list(name: str, sets: Collection["SetAudit"]) -> dict[str, np.ndarray]:
    """With each text as an array of objects, for a data frame."""
    return {
        key: column.to_array() if isinstance(column, Texts) else column
        for key, column in list_columns(name, sets).items()
    }


def _repeated(text: str, rows: int) -> Texts:
    return Texts([text], np.zeros(rows, int))


def _joined(columns: list[np.ndarray | Texts]) -> np.ndarray | Texts:
    parts = [column for column in columns if isinstance(column, Texts)]
    if not parts:
        return np.concatenate(list(map(np.asarray, columns)))
    firsts = np.cumsum([0, *(len(part.texts) for part in parts[:-1])])
    rows = [part.rows + first for part, first in zip(parts, firsts, strict=True)]
    return Texts([text for part in parts for text in part.texts], np.concatenate(rows))
