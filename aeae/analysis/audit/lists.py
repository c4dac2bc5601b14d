"""An audit's long lists, in order, as CSV files."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from aeae.analysis.audit.findings import Audit, SetAudit
from aeae.analysis.tables.csv_lines import csv_lines

AMBIGUOUS_FROM = 0.5


def suspects(own: SetAudit) -> list[tuple[int, int]]:
    """Each item and label that got a vote, the most suspect first. Ties go by id and label."""
    items, labels = np.nonzero(own.votes.counts)
    names = np.argsort(np.argsort(own.votes.labels))
    order = np.lexsort([names[labels], _ranks(own)[items], -own.suspicion.scores[items, labels]])
    return list(zip(items[order].tolist(), labels[order].tolist(), strict=True))


def ambiguous(own: SetAudit) -> list[int]:
    """The items that are more likely ambiguous than not, the likeliest first."""
    chances = own.suspicion.ambiguity
    order = np.lexsort([_ranks(own), -chances])
    return order[chances[order] > AMBIGUOUS_FROM].tolist()


def _ranks(own: SetAudit) -> np.ndarray:
    return np.array(own.votes.uids, dtype=object).argsort().argsort()


def votes_of(own: SetAudit, item: int) -> str:
    """As in `yes 3, no 2`."""
    counts = dict(zip(own.votes.labels, own.votes.counts[item].tolist(), strict=True))
    shown = own.votes.shown_labels
    return ", ".join(f"{shown[label]} {counts[label]}" for label in shown if counts[label])


def files(audit: Audit) -> dict[str, bytes]:
    """Those that have any row, and always that of the suspects."""
    sets = audit.sets.values()
    by_score = sorted((row for one in sets for row in _suspects(one)), key=lambda row: -row[3])
    lists: dict[str, tuple[str, list[Sequence[object]]]] = {
        "suspects": ("uid label votes score item_votes set", list(by_score)),
        "ambiguous": ("uid votes score set", [row for one in sets for row in _ambiguous(one)]),
        "annotators": (
            "annotator items agreement ci_low ci_high gap set",
            [row for one in sets for row in _annotators(one)],
        ),
        "data-map": (
            "uid sightings confidence variability correctness set",
            [row for one in sets for row in _data_map(one)],
        ),
    }
    return {f"{name}.csv": _csv(head.split(), rows) for name, (head, rows) in lists.items() if rows}


def _suspects(own: SetAudit) -> Iterator[tuple[str, str, int, float, int, str]]:
    votes, scores, totals = own.votes, own.suspicion.scores, own.votes.counts.sum(axis=1).tolist()
    for item, label in suspects(own):
        count, score = int(votes.counts[item, label]), float(scores[item, label])
        yield votes.uids[item], votes.labels[label], count, score, totals[item], own.name


def _ambiguous(own: SetAudit) -> Iterator[Sequence[object]]:
    for item in ambiguous(own):
        yield own.votes.uids[item], votes_of(own, item), own.suspicion.ambiguity[item], own.name


def _annotators(own: SetAudit) -> Iterator[Sequence[object]]:
    for one in own.annotators:
        span = one.agreement.ci or (None, None)
        yield one.name, one.items, one.agreement.mean, *span, one.gap, own.name


def _data_map(own: SetAudit) -> Iterator[Sequence[object]]:
    if found := own.data_map:
        for item in np.flatnonzero(found.sightings):
            variability = found.variability[item] if found.sightings[item] > 1 else None
            values = found.confidence[item], variability, found.correctness[item]
            yield own.votes.uids[item], found.sightings[item], *values, own.name


def _csv(header: list[str], rows: Iterable[Sequence[object]]) -> bytes:
    return "".join(csv_lines([header, *rows])).encode(errors="replace")
