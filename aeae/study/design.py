"""A study's file. docs/study.md explains each key."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from aeae.analysis.findings import MIXES
from aeae.analysis.metrics import METRICS
from aeae.data.entries import ReadingKeys
from aeae.formats import InputError
from aeae.system.errors import listed
from aeae.system.settings import Number, Settings, checked, expecting
from aeae.training.config import DEV, Config, read_jsonnet

SCALES = ("full", "cpu")
SHOWN = ("kl", "jsd", "perplexity", "confidence_gap", "plurality_accuracy")
"""The metrics in a study's own tables, unless it names others."""
PRIOR = "label prior"
"""In a contrast, this stands for the reference row, unless a condition has the name."""


class Condition(Settings):
    name: str = Field(pattern=r"\S")
    config: Config
    dev: Any = None
    x: Number | None = None
    series: str = ""
    task: str = ""
    folds: Annotated[int, Field(ge=2)] | None = None
    track: str = ""

    @property
    def title(self) -> str:
        return f"{self.task}, {self.name}" if self.task else self.name

    @model_validator(mode="after")
    def _has_one_dev_set(self) -> Self:
        if (self.dev is None) == (self.config.get(DEV.data_key) is None):
            raise ValueError(
                f"{self.name} needs either a {DEV.data_key} in its config, or a dev beside it"
            )
        return self


class EvaluationEntry(ReadingKeys):
    corpus: str
    name: Annotated[str, Field(min_length=1)] | None = None
    count: PositiveInt | None = None
    temperature_from: str | None = None
    task: str = ""
    by: Annotated[str | list[str] | None, expecting("a field's name, or several")] = None


class Curve(Settings):
    axis: str
    closing: Annotated[Number, Field(gt=0, le=1)] | None = None


def _as_entry(given: object) -> object:
    return {"corpus": given} if isinstance(given, str) else given


class Study(Settings):
    """The keys of the file."""

    conditions: list[Condition] = Field(min_length=1)
    seeds: list[Annotated[int, Field(ge=0, lt=10**9)]] = Field(min_length=1)
    evaluation: list[Annotated[EvaluationEntry, BeforeValidator(_as_entry)]] = Field(min_length=1)
    title: str | None = None
    notes: list[str] = Field(default=[])
    overlap: Literal["exclude", "keep"] = "exclude"
    findings: bool = False
    cross_fit_temperature: bool = True
    contrasts: list[list[str]] = Field(default=[])
    curve: Curve | None = None
    metrics: list[str] = Field(default=list(SHOWN), min_length=1)

    @property
    def names(self) -> list[str]:
        """Of the conditions, which are the same in every task."""
        return list(dict.fromkeys(condition.name for condition in self.conditions))

    @field_validator("metrics")
    @classmethod
    def _metrics_exist(cls, keys: list[str]) -> list[str]:
        if unknown := [key for key in keys if key not in METRICS]:
            raise ValueError(f"{listed(unknown)} is not among {listed(METRICS, len(METRICS))}")
        return keys

    @field_validator("seeds")
    @classmethod
    def _seeds_differ(cls, seeds: list[int]) -> list[int]:
        if _repeats(seeds):
            raise ValueError("expected distinct whole numbers")
        return seeds

    @field_validator("evaluation")
    @classmethod
    def _sets_fit_together(cls, entries: list[EvaluationEntry]) -> list[EvaluationEntry]:
        if _repeats([entry.corpus for entry in entries]):
            raise ValueError("list each set once")
        fitted = {(entry.task, entry.corpus) for entry in entries if entry.temperature_from is None}
        if {(entry.task, entry.temperature_from or entry.corpus) for entry in entries} - fitted:
            raise ValueError(
                "temperature_from names a set of the task with a temperature of its own"
            )
        return entries

    @model_validator(mode="after")
    def _names_its_conditions(self) -> Self:
        names, tasks = self.names, {condition.task for condition in self.conditions}
        if _repeats([condition.title for condition in self.conditions]):
            raise ValueError("each condition needs its own name")
        if tasks != {entry.task for entry in self.evaluation}:
            raise ValueError("each task needs both conditions and an evaluation set")
        if len(self.conditions) != len(tasks) * len(names):
            raise ValueError(f"each task needs every one of the conditions {listed(names)}")
        if self.findings and not set(MIXES) <= set(names):
            raise ValueError("findings needs conditions named classical, adversarial and all")
        sides = {*names, PRIOR}
        if any(len(pair) != 2 or len(set(pair) & sides) != 2 for pair in self.contrasts):
            raise ValueError(f"a contrast names two conditions, or one and the {PRIOR}")
        return self

    @model_validator(mode="after")
    def _keeps_its_tracks_apart(self) -> Self:
        track_of = {condition.name: condition.track for condition in self.conditions}
        if any(condition.track != track_of[condition.name] for condition in self.conditions):
            raise ValueError("a condition has the same track in every task")
        if any(
            len({track_of[name] for name in track_of.keys() & pair}) > 1 for pair in self.contrasts
        ):
            raise ValueError("a contrast names conditions of one track")
        if self.findings and len({track_of[name] for name in MIXES}) > 1:
            raise ValueError("findings needs its three conditions in one track")
        return self

    @model_validator(mode="after")
    def _has_points_for_its_curve(self) -> Self:
        placed = {(condition.name, condition.series, condition.x) for condition in self.conditions}
        points = [(series, x) for _, series, x in placed if x is not None]
        if self.curve and (len(points) < 2 or _repeats(points)):
            raise ValueError("a curve needs two or more conditions, each with its own x")
        if self.curve and self.curve.closing and len({series for series, _ in points}) > 1:
            raise ValueError("closing needs a single series")
        return self


class Design(Study):
    """A study, at the scale that it is run at."""

    title: str
    is_reduced: bool

    @property
    def pairs(self) -> list[list[str]]:
        """The contrasts to report: by default, each condition less the first."""
        first, *others = self.names
        return self.contrasts or [[name, first] for name in others]

    @property
    def tracks(self) -> list[str]:
        return list(dict.fromkeys(condition.track for condition in self.conditions))

    def of_track(self, track: str) -> "Design":
        """Its conditions alone, and what the study asks of them."""
        conditions = [condition for condition in self.conditions if condition.track == track]
        names = {condition.name for condition in conditions}
        points = {condition.x for condition in conditions} - {None}
        own = {
            "title": f"{self.title}: {track}" if track else self.title,
            "conditions": conditions,
            "contrasts": [pair for pair in self.contrasts if names & set(pair)],
            "findings": self.findings and set(MIXES) <= names,
            "curve": self.curve if len(points) > 1 else None,
        }
        return self.model_copy(update=own)


def read_design(path: Path, scale: str) -> Design:
    """The file holds one study, or one under each scale's name."""
    given = read_jsonnet(path).as_dict(quiet=True)
    has_scales = isinstance(given, dict) and given and given.keys() <= set(SCALES)
    scales = given if has_scales else {"full": given}
    if scale not in scales:
        raise InputError(f"In {path}: there is no scale {scale}, only {listed(scales)}.")
    study = checked(Study, scales[scale], f"In {path}")
    title = path.stem if study.title is None else study.title
    is_reduced = scale != "full" or bool(os.environ.get("AEAE_EXAMPLES"))
    return Design.model_validate(dict(study, title=title, is_reduced=is_reduced))


def _repeats(values: Sequence[Hashable]) -> bool:
    return len(set(values)) < len(values)
