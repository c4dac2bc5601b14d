"""The one reader: from a file's rows to `Examples`."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from aeae.formats.account import Contents, account, suspicions
from aeae.formats.builders import ItemBuilder, VoteBuilder
from aeae.formats.examples import Examples
from aeae.formats.files import InMemory, keeping_pipes
from aeae.formats.filters import RowFilter
from aeae.formats.gold import GoldItems
from aeae.formats.labels import label_order
from aeae.formats.model_inputs import (
    ColumnsAreNoVotes,
    ItemsToPredict,
    ItemsToTrainOn,
    NliPairsToTrainOn,
    PairsToPredict,
)
from aeae.formats.options import Reading
from aeae.formats.row_maker import RowMaker
from aeae.formats.rows import for_each_row
from aeae.formats.values import is_blank, is_number
from aeae.system.warnings import gathering, warn

logger = logging.getLogger(__name__)


class Purpose(Enum):
    """What a file is read for. That decides what it must have, and which parts are read."""

    PREDICT = auto()
    """Each item is one text, or each is a pair. No label is read, so none can be wrong."""
    PREDICT_PAIRS = auto()
    """The same, with pairs only."""
    TRAIN = auto()
    """Texts as for predicting, with whatever labels the file has."""
    TRAIN_NLI = auto()
    """Each item is a pair, with NLI's labels or with none."""
    SCORE = auto()
    """Each item has an id of its own. Those with no votes are left out, and counted."""


@keeping_pipes()
def read_examples(path: Path | InMemory, purpose: Purpose, reading: Reading) -> Examples:
    """The file's items, in order."""
    with gathering() as warnings:
        examples = _read_for(path, purpose, reading)
    return replace(examples, warnings=tuple(warnings))


def _read_for(path: Path | InMemory, purpose: Purpose, reading: Reading) -> Examples:
    if purpose is Purpose.SCORE:
        return _read(path, GoldItems(reading), reading)
    if purpose is Purpose.PREDICT:
        return _read(path, ItemsToPredict(reading.merge_answers), reading)
    if purpose is Purpose.PREDICT_PAIRS:
        return _read(path, PairsToPredict(reading.merge_answers), reading)
    builder = ItemsToTrainOn if purpose is Purpose.TRAIN else NliPairsToTrainOn
    try:
        return _read(path, builder(reading, from_columns=True), reading)
    except ColumnsAreNoVotes as cause:
        # A fault that has nothing to do with such columns is met again, and raised.
        examples = _read(path, builder(reading, from_columns=False), reading)
        warn(f"{path}: only its labels are read, and no column of votes. See {cause}.")
        return examples


def _read(source: Path | InMemory, builder: ItemBuilder, reading: Reading) -> Examples:
    maker = RowMaker(reading.columns, partial(_labels_among, reading))
    kept, contents = RowFilter(reading.where), Contents() if reading.gives_account else None
    for_each_row(source, builder.add, maker, kept, contents)
    path = Path(str(source))
    examples = builder.finished(path)
    if contents:
        roles = builder.roles(maker.sources, contents) | {"a condition": kept.names}
        unused = contents.unused([key for keys in roles.values() for key in keys])
        logger.info(f"{path}: {account(roles, unused)}.")
        if isinstance(builder, VoteBuilder):
            for suspicion in suspicions(builder.answer_names, roles, unused):
                warn(f"{path}: {suspicion}.")
    return examples


def _labels_among(reading: Reading, record: dict[str, Any]) -> Collection[str]:
    """A label may be called `group` or `claim`."""
    order = label_order(reading.labels) or ()
    if order and all(label in record for label in order):
        return order
    likely = [label for label in reading.known_labels if label in record]
    are_counts = all(is_blank(record[label]) or is_number(record[label]) for label in likely)
    return likely if len(likely) > 1 and are_counts else ()


def items_to_predict(records: Iterable[dict[str, Any]]) -> Examples:
    """One item for each record."""
    maker, builder = RowMaker(), ItemsToPredict(merge_answers=False)
    for number, record in enumerate(records, 1):
        builder.add(maker.row(maker.flattened(record), number=number))
    return builder.finished(Path("the input"))
