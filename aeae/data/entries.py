"""A mix as a config writes it. docs/configs.md explains each key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from aeae.corpora import locate
from aeae.corpora.added import added_split
from aeae.data.folds import FOLDS
from aeae.formats import InputError
from aeae.formats.fields import Columns
from aeae.formats.files import checksum, split_model
from aeae.formats.options import LayoutName, Reading
from aeae.system.settings import ColumnsKey, LabelsKey, MapKey, Number, Settings, WhereKey, checked

Fraction = Annotated[Number, Field(ge=0, le=1)]
Targets = Literal["labels", "votes"]


class ReadingKeys(Settings):
    """The keys of a config that say how to read a file. Each is named as a field of `Reading` is.

    A new one needs a default, and then changes no stored run's identity.
    """

    labels: LabelsKey = None
    columns: ColumnsKey = None
    where: WhereKey = None
    map: MapKey = None
    layout: LayoutName | None = None
    no_header: bool = False
    bins: str | list[Number] | None = None

    def reading(self, **more: Any) -> Reading:
        own: dict[str, Any] = self.reading_options() | {"columns": Columns(self.columns)}
        return Reading(**own | more, in_config=True)

    def reading_options(self) -> dict[str, Any]:
        """Those that were given."""
        return self.model_dump(include=set(ReadingKeys.model_fields), exclude_defaults=True)


class MixEntry(ReadingKeys):
    """One corpus in a mix."""

    corpus: str
    count: NonNegativeInt | None = None
    share: Fraction | None = None
    balanced: bool = False
    min_agreement: Fraction = 0
    max_agreement: Fraction = 1
    folds: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    of: Annotated[int, Field(ge=2)] = FOLDS
    teacher: Annotated[str, Field(min_length=1)] | None = None
    targets: Targets | None = None  # the reader's
    without: list[str] = Field(default=[], strict=False)

    @model_validator(mode="after")
    def _has_keys_that_agree(self) -> Self:
        if self.count is not None and self.share is not None:
            raise ValueError("give count or share, not both")
        if self.folds is None and "of" in self.model_fields_set:
            raise ValueError("of says how many folds there are, so give folds too")
        if max(self.folds or [0]) > self.of:
            raise ValueError(f"the folds are numbered from 1 to {self.of}")
        if self.teacher is not None and (self.targets or self.asks_for_agreement):
            raise ValueError(
                "with a teacher no vote is read, so leave out targets, min_agreement and "
                "max_agreement"
            )
        return self

    @property
    def asks_for_agreement(self) -> bool:
        return self.min_agreement > 0 or self.max_agreement < 1

    def as_config(self) -> dict[str, Any]:
        """Without its defaults, so that a key that is added here changes no run's identity."""
        return self.model_dump(exclude_defaults=True)

    def with_corpus_settings(self) -> "MixEntry":
        """With the `labels` and `columns` that its corpus was registered with, under its own."""
        if not (added := added_split(self.corpus, "")):
            return self
        corpus, _ = added
        labels = self.labels or list(corpus.labels or ()) or None
        columns = Columns(self.columns).over(corpus.columns).as_mapping() or None
        return self.model_copy(update={"labels": labels, "columns": columns})

    def checksums_of_without(self) -> list[str]:
        return [checksum(locate(other)) for other in self.without]

    @property
    def teacher_file(self) -> Path | None:
        return None if self.teacher is None else split_model(self.teacher)[0]


class Draw(Settings):
    """The keys of a reader that decide which items it gives. `VotesReader` explains them."""

    nli: bool = True  # only pairs, and only NLI's labels
    split: str = "train"
    seed: NonNegativeInt = 0
    examples: PositiveInt | None = None
    max_instances: PositiveInt | None = None
    merge_answers: bool = True
    targets: Targets = "labels"
    keep_ties: bool = True

    @classmethod
    def of(cls, reader: Mapping[str, Any], context: str) -> "Draw":
        """From a reader's object in a config."""
        nli = reader.get("type") != "votes"
        given = {key: reader[key] for key in cls.model_fields if reader.get(key) is not None}
        return checked(cls, {"nli": nli, "targets": "labels" if nli else "votes"} | given, context)

    @property
    def cap(self) -> int | None:
        return min(filter(None, [self.examples, self.max_instances]), default=None)


def parse_mix(data_path: object) -> list[MixEntry]:
    """A config's `train_data_path` or the like: one entry or a list, each a name or an object."""
    entries = data_path if isinstance(data_path, list) else [data_path]
    if not entries:
        raise InputError("The mix names no corpus.")
    return list(map(_parse_entry, entries))


def _parse_entry(entry: object) -> MixEntry:
    if isinstance(entry, str | Path):
        return MixEntry(corpus=str(entry))
    given = _as_dicts(entry)
    if isinstance(given, dict) and "corpus" in given:
        return checked(MixEntry, given, f"In the mix's entry for {given['corpus']}")
    return checked(MixEntry, given, "In an entry of the mix")


def _as_dicts(value: object) -> object:
    """AllenNLP hands objects over as its own `Params`."""
    if isinstance(value, Mapping):
        return {key: _as_dicts(part) for key, part in value.items()}
    return value
