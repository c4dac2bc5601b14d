"""What a user says about how to read a file."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypedDict, get_args

from aeae.formats.fields import ColumnNames
from aeae.formats.files import Data
from aeae.formats.filters import Where
from aeae.formats.label_maps import LabelMap, parse_map
from aeae.formats.labels import LabelOrder, label_order
from aeae.system.errors import InputError, listed

LayoutName = Literal["counts", "shares", "answers", "by-item", "by-annotator", "ticks"]
LAYOUTS: tuple[str, ...] = get_args(LayoutName)

Bins = str | Sequence[float] | None
"""Where to cut a slider's numbers, as in `"-17,17"`."""


class ReadingOptions(TypedDict, total=False):
    """The keywords of every function that reads votes or predictions, named as the flags are."""

    labels: LabelOrder
    map: LabelMap
    columns: ColumnNames
    gold_labels: LabelOrder
    gold_map: LabelMap
    where: Where
    layout: str | None
    no_header: bool
    bins: Bins
    annotators: Data
    multi_label: bool | None


def check_options(options: ReadingOptions) -> None:
    """Python does not refuse a misspelt keyword that `**options` takes."""
    if unknown := options.keys() - ReadingOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")


@dataclass(frozen=True)
class Reading:
    """How to read one votes file. The options are as `ReadingOptions` has them for the gold.

    Without `merge_answers`, a row that is one annotator's answer is an item by itself.
    `multi_label` of None leaves it to whether any answer holds several labels.
    With `keeps_unvoted`, an item that nobody answered is not left out.
    With `may_lack_votes`, the file may have none at all.
    `likely_labels` are those of the model, which settle what a column or an answer is.
    With `gives_summary`, one line says what was read as what. The fields in `by` are kept.
    With `label_suffices` no vote will be used, so a label is read though the votes are unclear.
    With `only_nli`, any other label is refused.
    With `in_config`, advice gives the keys of a mix's entry in place of flags.
    """

    labels: LabelOrder = None
    columns: ColumnNames = None
    where: Where = None
    map: LabelMap = None
    merge_answers: bool = True
    layout: str | None = None
    no_header: bool = False
    bins: Bins = None
    annotators: Data = None
    multi_label: bool | None = False
    keeps_unvoted: bool = False
    may_lack_votes: bool = False
    likely_labels: Sequence[str] = ()
    gives_summary: bool = True
    by: tuple[str, ...] = ()
    label_suffices: bool = False
    only_nli: bool = False
    in_config: bool = False

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"The layout is one of {listed(LAYOUTS)}; found {self.layout!r}.")

    @classmethod
    def of(cls, options: ReadingOptions, **more: Any) -> "Reading":
        check_options(options)
        own: dict[str, Any] = {k: v for k, v in options.items() if k not in ("labels", "map")}
        return cls(**{key.removeprefix("gold_"): value for key, value in own.items()} | more)

    @cached_property
    def order(self) -> tuple[str, ...] | None:
        return label_order(self.labels)

    @cached_property
    def known_labels(self) -> set[str]:
        """Names that the user or the model show to be labels."""
        return {*self.likely_labels, *(self.order or ()), *parse_map(self.map)}

    def advice(self, **options: Any) -> str:
        """These options as the user would write them."""
        if self.in_config:
            return json.dumps(options, ensure_ascii=False)[1:-1]
        words = []
        for key, given in options.items():
            flag = f"--gold-{key}" if key in ("labels", "map") else f"--{key.replace('_', '-')}"
            for value in given if isinstance(given, list) else [given]:
                joint = "=" if str(value).startswith("-") else " "
                words.append(flag if value is True else f"{flag}{joint}{shlex.quote(value)}")
        return " ".join(words)
