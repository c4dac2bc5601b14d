"""What a user says about how to read a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from aeae.formats.fields import ColumnNames
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap, parse_map
from aeae.formats.labels import LabelOrder


class ReadingOptions(TypedDict, total=False):
    """The keywords of every function that reads votes or predictions, named as the flags are."""

    labels: LabelOrder
    gold_labels: LabelOrder
    map: LabelMap
    gold_map: LabelMap
    columns: ColumnNames
    where: Where


@dataclass(frozen=True)
class Reading:
    """`labels` orders integer labels and lists, or picks columns.

    Without `merge_answers`, a row that is one annotator's answer is an item by itself.
    `likely_labels` are those of the predictions, which settle what a column or an answer is.
    With `gives_account`, one line says what was read as what. The fields in `by` are kept.
    `for_audit` keeps who cast each vote too, and takes `NA` as a missing answer, as training does.
    """

    labels: LabelOrder = None
    columns: ColumnNames = None
    where: Where = None
    map: LabelMap = None
    merge_answers: bool = True
    likely_labels: Sequence[str] = ()
    gives_account: bool = True
    by: tuple[str, ...] = ()
    for_audit: bool = False

    @property
    def known_labels(self) -> set[str]:
        """Names that the user or the predictions show to be labels."""
        return {*self.likely_labels, *parse_map(self.map)}
