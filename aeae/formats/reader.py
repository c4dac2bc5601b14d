"""The one reader: from a file's rows to `Examples`."""

import logging
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from aeae.formats.builders import ItemBuilder
from aeae.formats.columns import ColumnNames, Row
from aeae.formats.examples import Examples
from aeae.formats.gold import GoldItems
from aeae.formats.labels import LabelOrder, label_order
from aeae.formats.pairs import ColumnsAreNoVotes, PairsToPredict, PairsToTrainOn
from aeae.formats.rows import parse_rows

logger = logging.getLogger(__name__)


class Purpose(Enum):
    """What a file is read for. That decides what it must have, and which parts are read."""

    PREDICT = auto()
    """Each item is a pair. No label is read, so none can be wrong."""
    TRAIN = auto()
    """Each item is a pair, with NLI's labels or with none."""
    SCORE = auto()
    """Each item has an id of its own. Those with no votes are left out, and counted."""


def read_examples(
    path: Path,
    purpose: Purpose,
    labels: LabelOrder = None,
    columns: ColumnNames = None,
    merge_answers: bool = True,
) -> Examples:
    """The file's items, in order. `labels` orders integer labels and lists, or picks columns.

    Without `merge_answers`, a row that is one annotator's answer is an item by itself.
    """
    order = label_order(labels)

    def read(builder: ItemBuilder) -> Examples:
        for _ in parse_rows(path, builder.add, columns, order):
            pass
        return builder.finished(path)

    if purpose is Purpose.SCORE:
        return read(GoldItems(order))
    if purpose is Purpose.PREDICT:
        return read(PairsToPredict(merge_answers))
    try:
        return read(PairsToTrainOn(order, merge_answers, from_columns=True))
    except ColumnsAreNoVotes as cause:
        # A fault that has nothing to do with such columns is met again, and raised.
        examples = read(PairsToTrainOn(order, merge_answers, from_columns=False))
        logger.warning(f"{path}: only its labels are read, and no column of votes. See {cause}.")
        return examples


def pairs_to_predict(rows: Iterable[Row]) -> Examples:
    """One item for each row."""
    builder = PairsToPredict(merge_answers=False)
    for row in rows:
        builder.add(row)
    return builder.finished(Path())
