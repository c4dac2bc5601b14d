"""The names that files give to the fields we read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aeae.formats.errors import InputError, listed, shown
from aeae.formats.labels import label_name

FIELDS = {
    "uid": ("uid", "pairid", "fid", "id", "itemid", "exampleid", "guid", "item", "idx"),
    "premise": ("premise", "sentence1", "context"),
    "hypothesis": ("hypothesis", "sentence2", "query", "claim"),
    "text": ("text",),
    "group": ("group",),
    "label": ("goldlabel", "label", "gold", "labels"),
    "annotator": ("annotator", "annotatorid", "worker", "workerid", "rater", "raterid"),
    "votes": ("votes",),
    "label_count": ("labelcount",),
    "answers": ("annotatorlabels", "annotations"),
    "soft_label": ("softlabel",),
    "majority_label": ("majoritylabel",),
    "old_label": ("oldlabel",),
    "label_probs": ("labelprobs", "probs", "probabilities", "predictedprobabilities"),
    "logits": ("logits",),
    "scoreboard": ("scoreboard",),
}
"""Each field's names, best first, without case, spaces, hyphens or underscores."""

_FIELD_OF = {name: field for field, names in FIELDS.items() for name in names}
_PREFIXES = {
    "label_probs": re.compile(r"(?:label_probs|probs?|probability|p)[._ ](.+)"),
    "logits": re.compile(r"logits?[._ ](.+)"),
    "votes": re.compile(r"(?:votes|count)[._ ](.+)"),
    "answers": re.compile(r"label([1-9])"),
}

ColumnNames = str | Mapping[str, str] | None
"""A user's own names for fields: `"premise=left,hypothesis=right"` or a mapping."""


@dataclass(slots=True)
class Row:
    """One record: the `fields` that we know, by our names, and its `other` columns."""

    fields: dict[str, Any]
    other: dict[str, Any]

    def require(self, field: str) -> Any:
        if field not in self.fields:
            raise InputError(
                f"no {field} among the columns {listed([*self.fields, *self.other])}. "
                f"If it has another name, give --columns {field}=NAME"
            )
        return self.fields[field]


@dataclass(frozen=True)
class _Layout:
    """Which of a record's keys holds what. `spread` fields take a column for each label."""

    fields: dict[str, str]
    spread: dict[str, dict[str, str]]
    other: dict[str, str]


class Columns:
    """Turns a file's records into rows."""

    def __init__(self, names: ColumnNames = None) -> None:
        if isinstance(names, str):
            names = dict(pair.partition("=")[::2] for pair in names.split(","))
        self._own: dict[str, str] = {}
        for field, name in (names or {}).items():
            if _bare(field) not in _FIELD_OF or not _bare(name):
                raise InputError(
                    f"Expected columns as FIELD=NAME, found {field}={name}. "
                    f"The fields are {listed(FIELDS, 9)}"
                )
            self._own[_bare(name)] = _FIELD_OF[_bare(field)]
        self._layouts: dict[tuple[str, ...], _Layout] = {}

    def is_known(self, name: str) -> bool:
        return _bare(name) in self._own or _bare(name) in _FIELD_OF

    def row(self, record: Any) -> Row:
        if not isinstance(record, dict):
            raise InputError(f"expected an object with named fields, found {shown(record)}")
        if isinstance(record.get("example"), dict):  # ChaosNLI keeps its text there
            record = record["example"] | record
        keys = tuple(record)
        if keys not in self._layouts:
            self._layouts[keys] = self._layout(keys)
        layout = self._layouts[keys]
        fields = {field: record[key] for field, key in layout.fields.items()}
        for field, columns in layout.spread.items():
            fields[field] = {label: record[key] for label, key in columns.items()}
        return Row(fields, {name: record[key] for name, key in layout.other.items()})

    def _layout(self, keys: tuple[str, ...]) -> _Layout:
        named: dict[str, str] = {}
        for key in keys:
            name = label_name(key)
            if name and name in named:
                raise InputError(f"the column {shown(name)} is repeated")
            named[name] = key
        named = {name.removeprefix("example."): key for name, key in named.items() if name}
        bare = {_bare(name): key for name, key in named.items()}
        fields = {field: bare[name] for name, field in self._own.items() if name in bare}
        for name, field in _FIELD_OF.items():
            if name in bare and name not in self._own:
                fields.setdefault(field, bare[name])
        other = {name: key for name, key in named.items() if not self.is_known(name)}
        spread = {}
        for field, prefix in _PREFIXES.items():
            matches = [match for name in other if (match := prefix.fullmatch(name))]
            if len(matches) > 1 and field not in fields:
                spread[field] = {match[1]: other.pop(match[0]) for match in matches}
        return _Layout(fields, spread, other)


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
