"""The names that files give to the fields we read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aeae.formats.containers import KEY
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.labels import label_name

FIELDS = {
    "uid": ("uid", "pairid", "fid", "id", "itemid", "exampleid", "guid", "item", "idx", KEY),
    "premise": ("premise", "sentence1", "context"),
    "hypothesis": ("hypothesis", "sentence2", "query", "claim"),
    "text": ("text",),
    "group": ("group",),
    "label": ("goldlabel", "label", "gold"),
    "annotator": ("annotator", "annotatorid", "worker", "workerid", "rater", "raterid"),
    "votes": ("votes", "votecounts", "labelcounts"),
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
_NAMED_BY_USERS = _FIELD_OF | {field.replace("_", ""): field for field in FIELDS}
_PREFIXES = {
    "label_probs": re.compile(r"(?:label_probs|probs?|probability|p)[._ ](.+)"),
    "logits": re.compile(r"logits?[._ ](.+)"),
    "votes": re.compile(r"(?:votes|count)[._ ](.+)"),
    "answers": re.compile(r"(?:label|(?:annotator|rater)[._ ]?)([0-9]+)"),
}
_ANSWER_OR_NUMBER = re.compile(r"label[._ ]([0-9]+)")
"""Such a column holds one person's answer if it is a word, and else a number for `LABEL_0`."""

_DISPLACES = {
    "logits": {"label_probs"},
    "label": {"majority_label"},
    "answers": {"votes", "label_count"},
    "label_count": {"votes"},
}
"""The fields that would be read first, and so give way when a user names this one."""

_IN_ANSWERS = {
    "uid": ("itemid", "exampleid", "item"),
    "label": ("label",),
    "old_label": ("goldlabel", "gold"),
}
"""With one row for each answer, `id` may number the answers, and `gold_label` is no one's own."""


@dataclass(slots=True)
class Row:
    """One record: the `fields` that we know, by our names, and its `other` columns.

    `guessed` has the file's own bare name for each field that the user did not name.
    """

    fields: dict[str, Any]
    other: dict[str, Any]
    guessed: dict[str, str]
    place: str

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
    guessed: dict[str, str]


class Columns:
    """A user's own names for fields. One set serves all the files of a command."""

    def __init__(self, names: "ColumnNames" = None) -> None:
        if isinstance(names, str):
            names = dict(pair.partition("=")[::2] for pair in names.split(","))
        if not isinstance(names, Mapping | None):
            raise InputError(f"Expected columns as FIELD=NAME,FIELD=NAME; found {names!r}.")
        self.own: dict[str, str] = {}
        self.seen: set[str] = set()
        for field, name in (names or {}).items():
            if _bare(field) not in _NAMED_BY_USERS or not _bare(name):
                raise InputError(
                    f"Expected columns as FIELD=NAME, found {field}={name}. "
                    f"The fields are {listed(list(FIELDS)[:-1], len(FIELDS))}"
                )
            self.own[_bare(name)] = _NAMED_BY_USERS[_bare(field)]

    @classmethod
    def of(cls, names: "ColumnNames") -> "Columns":
        return names if isinstance(names, Columns) else cls(names)

    def as_mapping(self) -> dict[str, str]:
        return {field: name for name, field in self.own.items()}

    def over(self, defaults: Mapping[str, str]) -> "Columns":
        """For a file with names of its own. Ours come first, where the file has them."""
        both = Columns(defaults)
        both.own = {name: both.own[name] for name in both.own if name not in self.own} | self.own
        both.seen = self.seen
        return both

    def check_all_seen(self) -> None:
        """Once all the files are read. A misspelt name would leave some other column in use."""
        self.check_seen(self.own, "No input has")

    def check_seen(self, names: Iterable[str], complaint: str) -> None:
        if unseen := set(names) - self.seen:
            raise InputError(f"{complaint} the column {listed(sorted(unseen))}.")


ColumnNames = str | Mapping[str, str] | Columns | None
"""As in `"premise=left,hypothesis=right"`."""


class RowMaker:
    """Turns one file's records into rows. Columns for all of `labels` are never taken as fields."""

    def __init__(self, names: ColumnNames = None, labels: Sequence[str] | None = None) -> None:
        self._columns, self._labels = Columns.of(names), set(labels or ())
        self._layouts: dict[tuple[str, ...], _Layout] = {}

    def is_known(self, name: str) -> bool:
        return _bare(name) in self._columns.own or _bare(name) in _FIELD_OF

    def is_header(self, name: str) -> bool:
        patterns = [*_PREFIXES.values(), _ANSWER_OR_NUMBER]
        return self.is_known(name) or any(one.fullmatch(name.lower()) for one in patterns)

    def row(self, record: Any, place: str = "") -> Row:
        if not isinstance(record, dict):
            raise InputError(f"expected an object with named fields, found {shown(record)}")
        if isinstance(record.get("example"), dict):  # ChaosNLI keeps its text there
            record = record["example"] | record
        keys = tuple(record)
        if keys not in self._layouts:
            self._layouts[keys] = self._layout(record)
        layout = self._layouts[keys]
        fields = {field: record[key] for field, key in layout.fields.items()}
        for field, columns in layout.spread.items():
            fields[field] = {label: record[key] for label, key in columns.items()}
        other = {name: record[key] for name, key in layout.other.items()}
        return Row(fields, other, layout.guessed, place)

    def _layout(self, record: dict[str, Any]) -> _Layout:
        named: dict[str, str] = {}
        for key in record:
            name = label_name(key)
            if name and name in named:
                raise InputError(f"the column {shown(name)} is repeated")
            named[name] = key
        named = {name.removeprefix("example."): key for name, key in named.items() if name}
        labels = self._labels if self._labels <= named.keys() else set()
        other = {n: key for n, key in named.items() if n in labels or not self.is_known(n)}
        fields = self._fields({_bare(n): key for n, key in named.items() if n not in other})
        spread = _take_spread_fields(record, other, fields)
        own = {field for field, key in fields.items() if _bare(key) in self._columns.own}
        for rival in {rival for field in own for rival in _DISPLACES.get(field, ())} - own:
            fields.pop(rival, None)
            spread.pop(rival, None)
        guessed = {field: _bare(key) for field, key in fields.items() if field not in own}
        return _Layout(fields, spread, other, guessed)

    def _fields(self, keys: dict[str, str]) -> dict[str, str]:
        """The key that holds each field, given the record's keys by their bare names."""
        own = self._columns.own
        self._columns.seen |= keys.keys() & own.keys()
        fields = {field: keys.pop(name) for name, field in own.items() if name in keys}
        has_annotator = "annotator" in fields or not keys.keys().isdisjoint(FIELDS["annotator"])
        has_label = "label" in fields or "label" in keys
        for table in (_IN_ANSWERS, FIELDS) if has_annotator and has_label else (FIELDS,):
            for field, names in table.items():
                if found := [name for name in names if name in keys]:
                    fields.setdefault(field, keys[found[0]])
        return fields


def _take_spread_fields(
    record: dict[str, Any], other: dict[str, str], fields: dict[str, str]
) -> dict[str, dict[str, str]]:
    """Move columns such as `p_cat, p_dog` out of `other`, as one field with a key for each."""
    patterns = list(_PREFIXES.items())
    numbered = [key for name, key in other.items() if _ANSWER_OR_NUMBER.fullmatch(name)]
    if any(_is_word(record[key]) for key in numbered):
        patterns.append(("answers", _ANSWER_OR_NUMBER))
    spread: dict[str, dict[str, str]] = {}
    for field, pattern in patterns:
        matches = [match for name in other if (match := pattern.fullmatch(name))]
        if len(matches) > 1 and field not in fields and field not in spread:
            part = 0 if field == "answers" else 1  # an answer's whole name, or else the label
            spread[field] = {match[part]: other.pop(match[0]) for match in matches}
    return spread


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"\s*(?!nan|inf)[^\W\d]", value, re.I))


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
