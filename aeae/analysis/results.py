"""What scoring and comparing return, and its forms: JSON and data frames."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from aeae.analysis.decisions.coverage import Coverage
from aeae.analysis.intervals import Estimate
from aeae.formats import InputError
from aeae.formats.seen import SeenCount
from aeae.system.errors import listed
from aeae.system.results import Result, data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

_INDEXES = {
    "metrics": ["metric"],
    "slopes": ["metric"],
    "strata": ["metric"],
    "by": ["field", "value", "metric"],
}
"""The parts that scores give as a data frame, and each one's index."""


@dataclass(frozen=True, kw_only=True)
class Bin(Estimate):
    """A stratum: the `count` items above `low` and up to `high`. The first also holds `low`.

    Where its members depend on the seed, `count` is their mean number, rounded up, and the value is
    the mean over the seeds that have some. In a difference, `count` is not the baseline's.
    """

    low: float
    high: float
    count: int

    def to_json(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "count": self.count, **super().to_json()}


@dataclass(frozen=True)
class Slice:
    """The items that have one value of a field."""

    items: int
    metrics: dict[str, Estimate]

    def to_json(self) -> dict[str, Any]:
        return {"items": self.items, "metrics": as_json(self.metrics)}


@dataclass(frozen=True)
class GroupScores(Slice):
    """On the votes of the `people` who have one value of a trait.

    `less_others` is each metric less the same on the other groups' votes, for the same items.
    """

    people: int
    less_others: dict[str, Estimate]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"people": self.people, "less_others": as_json(self.less_others)}


def as_json(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {key: value.to_json() for key, value in estimates.items()}


@dataclass(frozen=True, repr=False)
class Scores(Result):
    """A recipe's `metrics`, `strata` and `slopes`, by the keys of docs/metrics.md.

    A metric or a slope is an `Estimate`. A stratum is a list of bins, each an `Estimate` with its
    edges `low` and `high` and its `count` of items.

    `references` holds the same for the rows `uniform`, `prior`, `floor`, `if_right` and `human`,
    with the `intercepts` of their slopes' lines. `human` counts the `items` with two votes or more.
    It also has `model`, the recipe's scores against the votes that are not held out, and
    `difference`, which is that less the annotator's. There the plurality is always that of those
    votes, whatever `majority_label` the file states.

    `by[field][value]` is a slice, with its `items` and `metrics`. `label_sets` has the coverage of
    a file's sets of labels. `warnings` and `seen` are as in an `Evaluation`. What `score` returns
    also describes its `gold`, and has a `text` to print.
    """

    items: int
    seeds: int
    metrics: dict[str, Estimate]
    strata: dict[str, list[Bin]]
    slopes: dict[str, Estimate]
    references: dict[str, "Scores"] = field(default_factory=dict)
    by: dict[str, dict[str, Slice]] = field(default_factory=dict)
    intercepts: dict[str, Estimate] = field(default_factory=dict)
    seen: SeenCount | None = None
    label_sets: Coverage | None = None
    warnings: tuple[str, ...] | None = None
    gold: dict[str, Any] = field(default_factory=dict, compare=False)
    text: Callable[[], str] | None = field(default=None, compare=False)

    def to_text(self) -> str:
        from aeae.analysis.tables.terminal import headline  # which imports this module

        return self.text() if self.text else headline(self, {})

    def to_frame(self, part: str = "metrics") -> "DataFrame":
        """`mean`, `ci_low` and `ci_high` by metric, and then the reference rows' means.

        `part` may also be `"slopes"`, `"strata"` or `"by"`.
        """
        rows = self.rows(part)
        for key, reference in self.references.items() if part != "by" else ():
            for row, theirs in zip(rows, reference.rows(part), strict=True):
                row[key] = theirs["mean"]
        if part == "metrics" and isinstance(human := self.references.get("human"), Human):
            for row in rows:
                row["less_human"] = human.difference.get(row["metric"], Estimate()).to_row()["mean"]
        return data_frame(rows, _INDEXES[part])

    def rows(self, part: str) -> list[dict[str, Any]]:
        """Of `to_frame`, with NaN for what is undefined."""
        if part not in _INDEXES:
            raise InputError(f"The part is one of {listed(_INDEXES)}, not {part!r}.")
        if part == "by" and not self.by:
            raise InputError("There are no slices. Name a field when you score, as in by='genre'.")
        if part == "strata":
            return [
                {"metric": key, "low": bin.low, "high": bin.high, "items": bin.count} | bin.to_row()
                for key, bins in self.strata.items()
                for bin in bins
            ]
        if part == "by":
            return [
                {"field": name, "value": value, "metric": key, "items": own.items}
                | estimate.to_row()
                for name, slices in self.by.items()
                for value, own in slices.items()
                for key, estimate in own.metrics.items()
            ]
        return [
            {"metric": key} | estimate.to_row() for key, estimate in getattr(self, part).items()
        ]

    def to_json(self) -> dict[str, Any]:
        own = {
            "items": self.items,
            "seeds": self.seeds,
            "metrics": as_json(self.metrics),
            "strata": {key: [bin.to_json() for bin in bins] for key, bins in self.strata.items()},
            "slopes": as_json(self.slopes),
        }
        references = {key: value.to_json() for key, value in self.references.items()}
        by = {
            name: {value: part.to_json() for value, part in slices.items()}
            for name, slices in self.by.items()
        }
        parts = {"references": references, "by": by, "seen": self.seen and asdict(self.seen)}
        own |= {"label_sets": self.label_sets.to_json()} if self.label_sets else {}
        warnings = {} if self.warnings is None else {"warnings": list(self.warnings)}
        return own | {key: part for key, part in parts.items() if part} | self.gold | warnings


@dataclass(frozen=True, repr=False)
class Human(Scores):
    """One held-out vote against its item's other votes, on the `items` that have two or more.

    Beside a recipe, `model` is its score against those same others, and `difference` is that less
    the annotator's.
    """

    model: dict[str, Estimate] = field(default_factory=dict)
    difference: dict[str, Estimate] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        beside = {"model": as_json(self.model), "difference": as_json(self.difference)}
        return super().to_json() | (beside if self.model else {})


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`differences` holds each recipe less the `baseline`, as `Scores` by the recipe's name.

    `seeds` counts each recipe's, and `scope` says in words what the intervals are a claim about.
    `groups` describes the annotators' groups, as JSON. `human` sets each recipe beside a held-out
    annotator.
    """

    items: int
    baseline: str
    seeds: dict[str, int]
    differences: dict[str, Scores]
    seen: dict[str, SeenCount] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    text: Callable[[], str] | None = field(default=None, compare=False)
    groups: dict[str, Any] = field(default_factory=dict, compare=False)
    human: dict[str, Human] = field(default_factory=dict)

    def to_text(self) -> str:
        if self.text:
            return self.text()
        each = self.differences.items()
        return "\n\n".join(f"{name}, less {self.baseline}\n{scores}" for name, scores in each)

    @property
    def scope(self) -> str:
        return scope(self.seeds)

    def to_frame(self, part: str = "metrics") -> "DataFrame":
        """As `Scores.to_frame`, for each recipe less the baseline."""
        rows = [
            {"recipe": name} | row
            for name, own in self.differences.items()
            for row in own.rows(part)
        ]
        return data_frame(rows, ["recipe", *_INDEXES[part]])

    def to_json(self) -> dict[str, Any]:
        each = {name: scores.to_json() for name, scores in self.differences.items()}
        by: dict[str, dict[str, Any]] = {}
        for name, scores in each.items():
            for by_field, slices in scores.get("by", {}).items():
                for value, part in slices.items():
                    blank = {"items": part["items"], "differences": {}}
                    entry = by.setdefault(by_field, {}).setdefault(value, blank)
                    entry["differences"][name] = part["metrics"]
                    if "less_others" in part:
                        entry.setdefault("less_others", {})[name] = part["less_others"]
        human = {
            name: {key: own.to_json()[key] for key in ("items", "metrics", "model", "difference")}
            for name, own in self.human.items()
            if own.items
        }
        return (
            {
                "items": self.items,
                "baseline": self.baseline,
                "seeds": self.seeds,
                "scope": self.scope,
                "differences": {name: scores["metrics"] for name, scores in each.items()},
                "strata": {name: scores["strata"] for name, scores in each.items()},
                "slopes": {name: scores["slopes"] for name, scores in each.items()},
                "seen": {name: asdict(count) for name, count in self.seen.items()},
                "notes": list(self.notes),
                "warnings": list(self.warnings),
            }
            | ({"by": by} if by else {})
            | self.groups
            | ({"human": human} if human else {})
        )


def scope(seeds: Mapping[str, int]) -> str:
    single = [name for name, count in seeds.items() if count == 1]
    if not single:
        return "Intervals cover variation between seeds and between items: they are about recipes."
    if len(seeds) == 1:
        return (
            "With one seed, intervals cover items only: they are about this model, not its recipe."
        )
    if len(single) == len(seeds):
        models = "these two models" if len(seeds) == 2 else "these models"
        return (
            f"With one seed a side, intervals cover items only: the claim is about {models}, "
            "and not their recipes."
        )
    return (
        f"Intervals cover seeds and items, but with one seed of {', '.join(single)}, "
        "a claim is about that model and not its recipe."
    )
