"""An audit's long lists, in order and as whole columns."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import filterfalse
from typing import TYPE_CHECKING

import numpy as np

from aeae.analysis.people.agreement import distinct_rows
from aeae.analysis.tables.csv_lines import csv_lines
from aeae.formats import Examples

if TYPE_CHECKING:
    from aeae.analysis.audit.results import SetAudit

AMBIGUOUS_FROM = 0.5
_PLAIN = re.compile(r"\w[\w .:/-]*")
"""Text that `csv_lines` would leave as it is."""

Columns = dict[str, np.ndarray]
"""Text is an array of objects, and an undefined number is NaN."""


def suspect_labels(own: "SetAudit") -> tuple[np.ndarray, np.ndarray]:
    """The item and the label of each that got a vote, the most suspect first."""
    items, labels = np.nonzero(own.votes.counts)
    label_ranks = np.argsort(np.argsort(own.votes.labels))
    ties = own.id_ranks[items] * len(label_ranks) + label_ranks[labels]
    order = np.lexsort([ties, -own.suspicion.scores[items, labels]])
    return items[order], labels[order]


def ambiguous_items(own: "SetAudit") -> np.ndarray:
    """Those that are more likely ambiguous than not, the likeliest first."""
    items = np.flatnonzero(own.suspicion.ambiguity > AMBIGUOUS_FROM)
    return items[np.lexsort([own.id_ranks[items], -own.suspicion.ambiguity[items]])]


def votes_in_words(votes: Examples, items: np.ndarray) -> np.ndarray:
    """For each of `items`, as in `yes 3, no 2`."""
    if not len(items):
        return _texts([])
    names = list(votes.shown_labels.values())
    order = [votes.labels.index(label) for label in votes.shown_labels]
    patterns, pattern_of = distinct_rows(votes.counts[items][:, order])
    words = [", ".join(f"{names[at]} {row[at]}" for at in np.flatnonzero(row)) for row in patterns]
    return _texts(words)[pattern_of]


def _texts(texts: Collection[str]) -> np.ndarray:
    return np.array(texts, dtype=object)


def _suspects(own: "SetAudit") -> Columns:
    items, labels = suspect_labels(own)
    return {
        "uid": _texts(own.votes.uids)[items],
        "label": _texts(own.votes.labels)[labels],
        "votes": own.votes.counts[items, labels],
        "score": own.suspicion.scores[items, labels],
        "item_votes": own.totals[items],
    }


def _ambiguous(own: "SetAudit") -> Columns:
    items = ambiguous_items(own)
    return {
        "uid": _texts(own.votes.uids)[items],
        "votes": votes_in_words(own.votes, items),
        "score": own.suspicion.ambiguity[items],
    }


def _annotators(own: "SetAudit") -> Columns:
    people = own.annotators
    spans = np.array([person.agreement.ci or (None, None) for person in people], float)
    return {
        "annotator": _texts([person.name for person in people]),
        "items": np.array([person.items for person in people], int),
        "agreement": np.array([person.agreement.mean for person in people], float),
        **dict(zip(("ci_low", "ci_high"), spans.reshape(-1, 2).T, strict=True)),
        "gap": np.array([person.gap.mean for person in people], float),
    }


def _data_map(own: "SetAudit") -> Columns:
    if own.data_map is None:
        return {}
    columns = {"uid": _texts(own.votes.uids), **vars(own.data_map)}
    return {name: column[own.data_map.sightings > 0] for name, column in columns.items()}


LISTS: dict[str, Callable[["SetAudit"], Columns]] = {
    "suspects": _suspects,
    "ambiguous": _ambiguous,
    "annotators": _annotators,
    "data-map": _data_map,
}
"""Each is a CSV file in an audit's folder, and a part of `Audit.to_frame`."""


def whole_list(name: str, sets: Collection["SetAudit"]) -> Columns:
    """Of all the sets, one after another. Only the suspects are mixed, by their scores."""
    parts = [
        columns | {"set": _texts([own.name]).repeat(len(next(iter(columns.values()))))}
        for own in sets
        if (columns := LISTS[name](own))
    ]
    whole = {key: np.concatenate([part[key] for part in parts]) for key in next(iter(parts), ())}
    order = np.argsort(-whole["score"], kind="stable") if name == "suspects" else slice(None)
    return {key: column[order] for key, column in whole.items()}


def as_csv(columns: Columns) -> bytes:
    """What `csv_lines` gives, but column by column: a list may have millions of cells."""
    lines = map(",".join, zip(*map(_cells, columns.values()), strict=True))
    return "\n".join([",".join(columns), *lines, ""]).encode(errors="replace")


def _cells(column: np.ndarray) -> Iterable[str]:
    if column.dtype != object:
        distinct, places = np.unique(column, return_inverse=True)
        return np.where(np.isnan(distinct), "", _texts(list(map(str, distinct.tolist()))))[places]
    texts = column.tolist()
    awkward = list(filterfalse(_PLAIN.fullmatch, set(texts)))
    escaped = (line.removesuffix("\n") for line in csv_lines(zip(awkward)))
    return map(dict(zip(awkward, escaped, strict=True)).get, texts, texts)
