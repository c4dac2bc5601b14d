"""Working out which of a record's keys holds which field."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from aeae.formats import label_studio, own_orders, values
from aeae.formats.field_paths import ABSENT, bare, lookup
from aeae.formats.fields import FIELD_OF, FIELDS, ColumnNames, Columns, Row
from aeae.formats.files import AbsentCell
from aeae.formats.labels import label_name
from aeae.system.errors import InputError, listed, shown

PREFIXES = {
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


LabelsAmong = Callable[[dict[str, Any]], Collection[str]]
"""Given a record by its tidy names, those of its columns that are labels and never fields."""


@dataclass(frozen=True)
class _Layout:
    """Which of a record's keys holds what. `spread` fields take a column for each label."""

    fields: dict[str, str]
    spread: dict[str, dict[str, str]]
    other: dict[str, str]
    guessed: dict[str, str]
    named: set[str]


class RowMaker:
    """Turns one file's records into rows. `sources` gathers the keys behind each field."""

    def __init__(self, names: ColumnNames = None, labels_among: LabelsAmong = lambda _: ()) -> None:
        self.sources: dict[str, dict[str, None]] = {}
        self._columns, self._labels_among = Columns.of(names), labels_among
        self._composed = [name for name in self._columns.own if "." in name or "+" in name]
        self._made: set[str] = set()  # composed names that no column has by itself
        self._layouts: dict[tuple[str, ...], _Layout] = {}

    def is_known(self, name: str) -> bool:
        return bare(name) in self._columns.own or bare(name) in FIELD_OF

    def is_header(self, name: str) -> bool:
        patterns = [*PREFIXES.values(), _ANSWER_OR_NUMBER]
        return self.is_known(name) or any(one.fullmatch(name.lower()) for one in patterns)

    def flattened(self, record: Any) -> dict[str, Any]:
        """With what known formats nest brought to the top, and a key for each composed name."""
        if not isinstance(record, dict):
            raise InputError(f"expected an object with named fields, found {shown(record)}")
        flat = record
        if isinstance(record.get("example"), dict):  # ChaosNLI keeps its text there
            flat = record["example"] | record
        elif label_studio.is_task(record):
            flat = label_studio.as_item(record)
        whole = record | flat if self._composed else flat
        for name in self._composed:
            flat = self._with_composed(flat, name, whole)
        return flat

    def _with_composed(
        self, record: dict[str, Any], name: str, whole: dict[str, Any]
    ) -> dict[str, Any]:
        """For a name such as `meta.labels` or `a+b`, unless a column is called just that."""
        if name in map(bare, record):
            return record
        found = {part: lookup(whole, part) for part in name.split("+")}
        present = {part: value for part, value in found.items() if value is not ABSENT}
        self._columns.seen.update(present)
        if not present:
            return record
        field = self._columns.own[name]
        if len(present) < len(found) and field != "answers":
            raise InputError(f"no {listed(found.keys() - present.keys())}, which {name} needs")
        self._made.add(name)
        own_keys = {bare(key): key for key in record}
        parts = {own_keys.get(part, part): value for part, value in present.items()}
        rest = {key: value for key, value in record.items() if key not in parts}
        value = _joined(field, parts) if len(found) > 1 else found[name]
        if field in ("label_probs", "logits") and isinstance(value, list):
            value = _with_labels_beside(value, name, whole)
        return rest | {self._columns.spellings[name]: value}

    def row(self, record: dict[str, Any], place: str = "", number: int = 0) -> Row:
        """For a record that is `flattened`."""
        keys = tuple(record)
        if keys not in self._layouts:
            self._layouts[keys] = self._layout(record)
        layout = self._layouts[keys]
        fields = {field: record[key] for field, key in layout.fields.items()}
        for value in fields.values():
            if type(value) is AbsentCell:
                raise InputError(value.complaint)
        for field, columns in layout.spread.items():
            fields[field] = {label: record[key] for label, key in columns.items()}
        other = {name: record[key] for name, key in layout.other.items()}
        return Row(fields, other, layout.guessed, layout.named, place, number)

    def _layout(self, record: dict[str, Any]) -> _Layout:
        named: dict[str, str] = {}
        for key in record:
            name = label_name(key)
            if name and name in named:
                raise InputError(f"the column {shown(name)} is repeated")
            named[name] = key
        named = {name.removeprefix("example."): key for name, key in named.items() if name}
        labels = self._labels_among({name: record[key] for name, key in named.items()})
        other = {n: key for n, key in named.items() if n in labels or not self.is_known(n)}
        fields = self._fields({bare(n): key for n, key in named.items() if n not in other})
        spread = _take_spread_fields(record, other, fields)
        own = {field for field, key in fields.items() if bare(key) in self._columns.own}
        for rival in {rival for field in own for rival in _DISPLACES.get(field, ())} - own:
            fields.pop(rival, None)
            spread.pop(rival, None)
        guessed = {field: bare(key) for field, key in fields.items() if field not in own}
        for field, key in fields.items():
            self.sources.setdefault(field, {})[key] = None
        for field, columns in spread.items():
            self.sources.setdefault(field, {}).update(dict.fromkeys(columns.values()))
        return _Layout(fields, spread, other, guessed, own)

    def _fields(self, keys: dict[str, str]) -> dict[str, str]:
        """The key that holds each field, given the record's keys by their bare names."""
        own = self._columns.own
        self._columns.seen |= {name for name in keys.keys() & own.keys() if name not in self._made}
        fields = {field: keys.pop(name) for name, field in own.items() if name in keys}
        has_annotator = "annotator" in fields or not keys.keys().isdisjoint(FIELDS["annotator"])
        has_label = "label" in fields or "label" in keys
        for table in (_IN_ANSWERS, FIELDS) if has_annotator and has_label else (FIELDS,):
            for field, names in table.items():
                if found := [name for name in names if name in keys]:
                    fields.setdefault(field, keys[found[0]])
        return fields


def _with_labels_beside(numbers: list[Any], path: str, record: dict[str, Any]) -> Any:
    """`out.score` goes with `out.label`, and `out.scores` with `out.labels`."""
    parent = path.rpartition(".")[0]
    for key in (*own_orders.ORDER_KEYS, *own_orders.LABEL_KEYS):
        if own_orders.is_order(names := lookup(record, f"{parent}.{key}"), len(numbers)):
            return own_orders.paired(names, numbers)
    return numbers


def _joined(field: str, parts: dict[str, Any]) -> Any:
    """What `a+b` means for a field."""
    if field in ("answers", "votes", "label_probs", "logits"):
        return parts
    if field in ("uid", "group", "annotator"):
        return "-".join(map(values.uid, parts.values()))
    if field in ("premise", "hypothesis", "text"):
        return " ".join(values.sentence(part, field) for part in parts.values())
    raise InputError(f"the {field} is one column, and cannot be joined from {listed(parts)}")


def _take_spread_fields(
    record: dict[str, Any], other: dict[str, str], fields: dict[str, str]
) -> dict[str, dict[str, str]]:
    """Move columns such as `p_cat, p_dog` out of `other`, as one field with a key for each."""
    patterns = list(PREFIXES.items())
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
