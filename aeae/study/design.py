"""A study's file. docs/studies.md explains each key."""

import os
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from aeae.formats import InputError
from aeae.formats.errors import listed, shown
from aeae.training.config import read_jsonnet

SCALES = ("full", "cpu")
Part = TypeVar("Part")


@dataclass(frozen=True)
class Condition:
    name: str
    config: dict[str, Any]
    dev: Any = None
    x: float | None = None
    series: str = ""

    def __post_init__(self) -> None:
        _require(isinstance(self.name, str) and self.name.strip(), "a condition's name is text")
        _require(isinstance(self.config, dict), f"the config of {self.name} is an object")
        _require(
            (self.dev is None) != (self.config.get("validation_data_path") is None),
            f"{self.name} needs either a validation_data_path in its config, or a dev beside it",
        )
        _require(self.x is None or type(self.x) in (int, float), "x is a number")
        _require(isinstance(self.series, str), "series is text")


@dataclass(frozen=True)
class Gold:
    corpus: str
    count: int | None = None
    labels: str | list[str] | None = None
    columns: str | dict[str, str] | None = None
    temperature_from: str | None = None

    def __post_init__(self) -> None:
        _require(isinstance(self.corpus, str), "an evaluation set's corpus is a name or a path")
        counted = self.count is None or (type(self.count) is int and self.count > 0)
        _require(counted, f"the count of {self.corpus} is a whole number above 0")


@dataclass(frozen=True)
class Curve:
    axis: str
    closing: float | None = None

    def __post_init__(self) -> None:
        _require(isinstance(self.axis, str), "the curve's axis is text")
        share = type(self.closing) in (int, float) and 0 < (self.closing or 0) <= 1
        _require(self.closing is None or share, "closing lies above 0, and is at most 1")


@dataclass(frozen=True)
class Design:
    conditions: list[Condition]
    seeds: list[int]
    evaluation: list[Gold]
    title: str = "A study"
    notes: list[str] = field(default_factory=list)
    overlap: str = "exclude"
    findings: bool = False
    contrasts: list[list[str]] = field(default_factory=list)
    curve: Curve | None = None
    is_reduced: bool = field(default=False, metadata={"key": False})

    @property
    def pairs(self) -> list[list[str]]:
        """The contrasts to report: by default, each condition less the first."""
        first, *others = (condition.name for condition in self.conditions)
        return self.contrasts or [[name, first] for name in others]

    def __post_init__(self) -> None:
        names = [condition.name for condition in self.conditions]
        corpora = [gold.corpus for gold in self.evaluation]
        whole = all(type(seed) is int and 0 <= seed < 10**9 for seed in self.seeds)
        _require(whole and _distinct(self.seeds), "seeds lists one or more distinct whole numbers")
        _require(_distinct(names), "conditions lists one or more, each with its own name")
        _require(_distinct(corpora), "evaluation lists one or more sets, each once")
        _require(all(isinstance(text, str) for text in (self.title, *self.notes)), "notes are text")
        _require(self.overlap in ("exclude", "keep"), 'overlap is "exclude" or "keep"')
        _require(isinstance(self.findings, bool), "findings is true or false")
        _require(
            not self.findings or {"classical", "adversarial", "all"} <= set(names),
            "findings needs conditions named classical, adversarial and all",
        )
        sources = [gold.corpus for gold in self.evaluation if gold.temperature_from is None]
        for gold in self.evaluation:
            known = gold.temperature_from in (None, *sources)
            _require(
                known, "temperature_from names an evaluation set with a temperature of its own"
            )
        for pair in self.contrasts:
            known = isinstance(pair, list) and all(name in names for name in pair)
            _require(known and len(set(pair)) == len(pair) == 2, "a contrast names two conditions")
        if self.curve:
            points = [(one.series, one.x) for one in self.conditions if one.x is not None]
            apart = len(points) > 1 and _distinct(points)
            _require(apart, "a curve needs two or more conditions, each with its own x")
            single = len({series for series, _ in points}) == 1
            _require(single or self.curve.closing is None, "closing needs a single series")


def read_design(path: Path, scale: str) -> Design:
    """The file holds one study, or one under each scale's name."""
    study = read_jsonnet(path).as_dict(quiet=True)
    try:
        _require(isinstance(study, dict), "a study is an object")
        scales = study if study and study.keys() <= set(SCALES) else {"full": study}
        _require(scale in scales, f"there is no scale {scale}, only {listed(scales)}")
        study = _with_keys_of(Design, scales[scale])
        for key in ("conditions", "seeds", "evaluation", "notes", "contrasts"):
            _require(isinstance(study.get(key, []), list), f"{key} is a list")
        golds = [{"corpus": one} if isinstance(one, str) else one for one in study["evaluation"]]
        parts: dict[str, Any] = {
            "title": study.get("title", path.stem),
            "conditions": [_build(Condition, one) for one in study["conditions"]],
            "evaluation": [_build(Gold, one) for one in golds],
            "curve": None if study.get("curve") is None else _build(Curve, study["curve"]),
            "is_reduced": scale != "full" or bool(os.environ.get("AEAE_EXAMPLES")),
        }
        return Design(**study | parts)
    except InputError as error:
        raise InputError(f"In {path}: {error}.") from None


def _build(kind: type[Part], given: Any) -> Part:
    return kind(**_with_keys_of(kind, given))


def _with_keys_of(kind: Any, given: Any) -> dict[str, Any]:
    keys = [one.name for one in fields(kind) if one.metadata.get("key", True)]
    needed = [one.name for one in fields(kind) if one.default is one.default_factory is MISSING]
    _require(isinstance(given, dict), f"expected an object with {listed(needed)}: {shown(given)}")
    unknown, absent = sorted(given.keys() - set(keys)), [key for key in needed if key not in given]
    _require(not absent, f"an object with {listed(given) or 'no key'} lacks {listed(absent)}")
    _require(not unknown, f"{listed(unknown)} is not among the keys {listed(keys, len(keys))}")
    return given


def _distinct(values: Sequence[Any]) -> bool:
    return 0 < len(values) == len(set(values))


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise InputError(rule)
