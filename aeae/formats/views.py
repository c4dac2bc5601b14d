"""`read_votes` and `read_pairs`: the two public views of the one reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from aeae.formats.examples import Examples
from aeae.formats.fields import ColumnNames
from aeae.formats.files import Data, as_source
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap
from aeae.formats.labels import LabelOrder
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples
from aeae.formats.slices import By, field_names

Votes = Examples


def read_votes(
    path: Data,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    where: Where = None,
    map: LabelMap = None,
    by: By = None,
) -> Votes:
    """The file's items, in order. `labels` orders integer labels and lists, or picks columns.

    `where` keeps some rows, as in `"split=dev"`. `map` renames labels, as in `"a=b,skip="`.
    `by` names fields to keep for slices. `path` may also be a DataFrame or a dataset.
    """
    return read_examples(
        as_source(path), Purpose.SCORE, Reading(labels, columns, where, map, by=field_names(by))
    )


@dataclass(frozen=True)
class Pairs:
    """Plain text. `labels` `[pairs]` index `NLI_LABELS`, or are -1; `votes` is `[pairs, 3]`."""

    uids: list[str]
    premises: list[str]
    hypotheses: list[str]
    labels: np.ndarray
    votes: np.ndarray

    @classmethod
    def of(cls, examples: Examples) -> "Pairs":
        premises = [premise for premise, _ in examples.texts]
        hypotheses = [hypothesis for _, hypothesis in examples.texts]
        return cls(examples.uids, premises, hypotheses, examples.hard_labels, examples.counts)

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


def read_pairs(
    path: Data,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    *,
    labelled: bool = True,
    where: Where = None,
    map: LabelMap = None,
) -> Pairs:
    """The file's items, in order. `labels` is the order of integer labels.

    With `labelled=False` no label is read, so none can be wrong. `read_votes` explains the rest.
    """
    purpose = Purpose.TRAIN_NLI if labelled else Purpose.PREDICT_PAIRS
    return Pairs.of(read_examples(as_source(path), purpose, Reading(labels, columns, where, map)))
