"""Premises and hypotheses, to train on or to predict."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats import cells
from aeae.formats.ballots import stated_votes
from aeae.formats.columns import ColumnNames, Row
from aeae.formats.errors import InputError, shown
from aeae.formats.labels import (
    NLI_LABELS,
    NLI_SPELLINGS,
    NO_NLI_LABEL,
    LabelOrder,
    label_name,
    label_order,
    position,
)
from aeae.formats.rows import parse_rows

NO_LABEL = -1
_INDEX = {spelling: NLI_LABELS.index(label) for spelling, label in NLI_SPELLINGS.items()}
_NO_VOTES = (0, 0, 0)


@dataclass(frozen=True)
class Pairs:
    """Plain text. `labels` `[pairs]` index `NLI_LABELS`, or are -1; `votes` is `[pairs, 3]`."""

    uids: list[str]
    premises: list[str]
    hypotheses: list[str]
    labels: np.ndarray
    votes: np.ndarray

    def __len__(self) -> int:
        return len(self.uids)

    def take(self, rows: np.ndarray) -> "Pairs":
        at = rows.tolist()
        texts = (self.uids, self.premises, self.hypotheses)
        uids, premises, hypotheses = ([column[row] for row in at] for column in texts)
        return Pairs(uids, premises, hypotheses, self.labels[rows], self.votes[rows])

    @staticmethod
    def concatenate(parts: Sequence["Pairs"]) -> "Pairs":
        return Pairs(
            list(chain.from_iterable(part.uids for part in parts)),
            list(chain.from_iterable(part.premises for part in parts)),
            list(chain.from_iterable(part.hypotheses for part in parts)),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.votes for part in parts]),
        )


_Parsed = tuple[str | None, str, str, int, Sequence[int]]


def read_pairs(
    path: str | Path,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    labelled: bool = True,
) -> Pairs:
    """Every row of the file, in order. `labels` is the order of integer labels.

    With `labelled=False` no label is read, so none can be wrong.
    """
    order = label_order(labels)
    rows = parse_rows(Path(path), lambda row: parse_pair(row, order, labelled), columns)
    return collect_pairs(parsed for _, parsed in rows)


def collect_pairs(rows: Iterable[_Parsed]) -> Pairs:
    uids: list[str] = []
    premises, hypotheses, labels, votes = [], [], array("q"), array("q")
    for uid, premise, hypothesis, label, counts in rows:
        uids.append(uid or str(len(uids) + 1))
        premises.append(premise)
        hypotheses.append(hypothesis)
        labels.append(label)
        votes.extend(counts)
    return Pairs(uids, premises, hypotheses, np.array(labels), np.array(votes).reshape(-1, 3))


def parse_pair(row: Row, order: Sequence[str] | None, labelled: bool) -> _Parsed:
    fields = row.fields
    if "obs1" in row.other:
        raise InputError("αNLI is no task on pairs, so it can be scored but not predicted")
    premise = cells.sentence(row.require("premise"), "premise")
    hypothesis = cells.sentence(row.require("hypothesis"), "hypothesis")
    uid = cells.uid(fields["uid"]) if "uid" in fields else None
    if not labelled:
        return uid, premise, hypothesis, NO_LABEL, _NO_VOTES
    votes = [0, 0, 0]
    for name, count in (stated_votes(row, order, "labels") or {}).items():
        if (index := _label_index(name, order)) != NO_LABEL:
            votes[index] += count
    if "label" in fields or "majority_label" in fields or not any(votes):
        stated = fields["majority_label"] if "majority_label" in fields else row.require("label")
        label = _label_index(stated, order)
    else:
        label = votes.index(max(votes)) if votes.count(max(votes)) == 1 else NO_LABEL
    if label != NO_LABEL and not any(votes):
        votes[label] = 1
    return uid, premise, hypothesis, label, votes


def _label_index(value: Any, order: Sequence[str] | None) -> int:
    name = label_name(value)
    if name in _INDEX:
        return _INDEX[name]
    if name in NO_NLI_LABEL:
        return NO_LABEL
    if (number := position(name)) is not None:
        if order is None:
            raise InputError(
                f"the label {shown(value)} is a number, and the order of labels is never guessed. "
                'Give it, as in {"corpus": "FILE", "labels": "e,n,c"}'
            )
        if number < len(order) and order[number] in _INDEX:
            return _INDEX[order[number]]
    raise InputError(f"unknown label {shown(value)}: expected entailment, neutral or contradiction")
