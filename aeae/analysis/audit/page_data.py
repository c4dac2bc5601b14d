"""The data behind the audit's item browser, its annotators and its data map.

A link must find its item, so a sampled set keeps every item that anything on the page leads to.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeae.analysis.audit import lists
from aeae.analysis.audit.ballots import NO_WINNER
from aeae.analysis.audit.ranking import NOBODY, RankedVotes
from aeae.analysis.audit.results import SetAudit
from aeae.analysis.loading import Evaluation
from aeae.analysis.report.browser import Orders, browser_data
from aeae.analysis.tables.table import printed

MOST_CONFUSIONS = 10
"""Of each annotator. confusions.csv has them all."""
_MOST_VOTES_KEPT = 20_000
"""In a sampled set, the items of so many votes are kept, shared evenly among the annotators."""
_FIRST_ANNOTATORS, _MOST_VOTES_EACH = 100, 50


@dataclass(frozen=True)
class ShownSet:
    """`listed` are the items in the page's lists, and `points` those on its data map."""

    audit: SetAudit
    listed: np.ndarray
    points: np.ndarray


def page_data(sets: Sequence[ShownSet]) -> dict[str, Any]:
    audits = [own.audit for own in sets]
    kept = [np.concatenate([own.listed, own.points, _annotators_items(own.audit)]) for own in sets]
    data = browser_data(list(map(_evaluation, audits)), _item_orders(audits), kept)
    for own, found in zip(sets, data["sets"], strict=True):
        place_of = {uid: place for place, uid in enumerate(found["uids"])}
        places = np.array([place_of.get(uid, -1) for uid in own.audit.votes.uids])
        found["votesByLabel"] = list(own.audit.votes_by_label.values())
        found["points"] = places[own.points].tolist()
        found["suspects"] = _items_suspects(own.audit, places)
        found["annotators"] = _annotators(own.audit, places) if own.audit.annotators else []
    return data


def _evaluation(own: SetAudit) -> Evaluation:
    recipes = {"Expected": own.suspicion.expected[None]} if own.models else {}
    return Evaluation(own.name, own.votes, recipes)


def _item_orders(audits: Sequence[SetAudit]) -> Orders:
    orders = {
        "suspect": ("Suspect score", list(map(_item_scores, audits))),
        "ambiguity": ("Ambiguity", [own.suspicion.ambiguity for own in audits]),
    }
    if any(own.data_map for own in audits):
        for key in ("confidence", "variability"):
            values = [getattr(own.data_map, key, np.full(len(own.votes), np.nan)) for own in audits]
            orders[key] = f"{key.capitalize()} in training", values
    return orders


def _most_suspect(ranked: RankedVotes) -> RankedVotes:
    """Of each item that has a contested vote."""
    contested = ranked[ranked.is_contested]
    return contested[np.unique(contested.items, return_index=True)[1]]


def _item_scores(own: SetAudit) -> np.ndarray:
    top, scores = _most_suspect(own.ranked), np.full(len(own.votes), np.nan)
    scores[top.items] = top.scores
    return scores


def _label_places(own: SetAudit) -> np.ndarray:
    """By a label's number: its place on the page. `NO_WINNER` stays `NO_WINNER`."""
    return np.append(np.argsort(lists.label_order(own.votes)), NO_WINNER)


def _by_annotator(own: SetAudit, ranked: RankedVotes) -> tuple[RankedVotes, np.ndarray]:
    """The named votes by their annotator's place, and those places. Contested ones come first."""
    named = ranked[ranked.annotators != NOBODY]
    places = lists.annotator_places(own)[named.annotators]
    order = np.argsort(2 * places + ~named.is_contested, kind="stable")
    return named[order], places[order]


def _annotators_items(own: SetAudit) -> np.ndarray:
    """Those of each annotator's most suspect votes, and more for those who most need a look."""
    votes, people = _by_annotator(own, own.ranked)
    share = min(_MOST_VOTES_EACH, max(1, _MOST_VOTES_KEPT // max(1, len(own.annotators))))
    rank = np.arange(len(people)) - np.searchsorted(people, people)
    return votes.items[rank < np.where(people < _FIRST_ANNOTATORS, _MOST_VOTES_EACH, share)]


def _items_suspects(own: SetAudit, places: np.ndarray) -> dict[int, tuple[int, int]]:
    """By an item's place on the page: its most suspect vote's label and annotator."""
    top = _most_suspect(own.ranked)
    top = top[places[top.items] >= 0]
    labels = _label_places(own)[top.labels].tolist()
    people = lists.annotator_places(own)[top.annotators].tolist()
    return dict(zip(places[top.items].tolist(), zip(labels, people, strict=True), strict=True))


def _annotators(own: SetAudit, places: np.ndarray) -> list[dict[str, Any]]:
    """Their counts and confusions are of all their votes, whichever items the page holds."""
    order = lists.label_order(own.votes)
    counts = np.array([person.label_counts for person in own.annotators])[:, order]
    people, labels = np.nonzero(counts)
    label_counts = np.column_stack([labels, counts[people, labels]])
    columns = {
        "counts": _split(label_counts, people, len(counts)),
        **_confusions(own),
        **_votes_on_the_page(own, places),
    }
    numbers = lists.annotator_numbers(own)
    return [
        {
            "name": person.name,
            "pattern": person.pattern,
            "groups": {trait: column[number] for trait, column in own.votes.annotators.by.items()},
            "shared": person.items,
            "agreement": printed(person.agreement),
            "gap": printed(person.gap, signed=True),
        }
        | {key: column[at] for key, column in columns.items()}
        for at, (person, number) in enumerate(zip(own.annotators, numbers, strict=True))
    ]


def _confusions(own: SetAudit) -> dict[str, list[Any]]:
    found, labels = own.confusions, _label_places(own)
    people = lists.annotator_places(own)[found.annotators]
    order = np.argsort(people, kind="stable")
    columns = [
        labels[found.labels],
        labels[found.others_labels],
        found.votes,
        found.out_of,
        found.about,
    ]
    rows = _split(np.column_stack(columns)[order], people[order], len(own.annotators))
    return {
        "confusions": [all_theirs[:MOST_CONFUSIONS] for all_theirs in rows],
        "moreConfusions": [len(all_theirs[MOST_CONFUSIONS:]) for all_theirs in rows],
    }


def _votes_on_the_page(own: SetAudit, places: np.ndarray) -> dict[str, list[Any]]:
    """Each annotator's, the most suspect first. `scores` end with their last contested vote."""
    labels = _label_places(own)
    votes, people = _by_annotator(own, own.ranked[places[own.ranked.items] >= 0])
    count, contested = len(own.annotators), votes.is_contested
    return {
        "items": _split(places[votes.items], people, count),
        "labels": _split(labels[votes.labels], people, count),
        "others": _split(labels[votes.others_labels], people, count),
        "scores": _split(votes.scores[contested].round(3), people[contested], count),
    }


def _split(values: np.ndarray, people: np.ndarray, count: int) -> list[Any]:
    """A list of values for each of `count` annotators. `people` is sorted."""
    return [part.tolist() for part in np.split(values, np.searchsorted(people, range(1, count)))]
