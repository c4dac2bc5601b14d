"""The names that files give to the fields we read."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from aeae.formats.field_paths import bare
from aeae.formats.files import KEY
from aeae.system.errors import InputError, listed

FIELDS = {
    "uid": ("uid", "pairid", "fid", "id", "itemid", "exampleid", "guid", "item", "idx", KEY),
    "premise": ("premise", "sentence1", "context"),
    "hypothesis": ("hypothesis", "sentence2", "query", "claim", "textpair"),
    "text": ("text", "sentence"),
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

FIELD_OF = {name: field for field, names in FIELDS.items() for name in names}
_NAMED_BY_USERS = FIELD_OF | {field.replace("_", ""): field for field in FIELDS}


@dataclass(slots=True)
class Row:
    """One record: the `fields` that we know, by our names, and its `other` columns.

    The user has `named` some fields, and `guessed` has the file's own bare name for the others.
    `number` counts the file's rows from 1, whether or not they are kept. `records` holds the row
    flattened, and as it stood in the file.
    """

    fields: dict[str, Any]
    other: dict[str, Any]
    guessed: dict[str, str]
    named: Collection[str]
    place: str
    number: int
    records: tuple[dict[str, Any], ...] = ()

    def require(self, field: str) -> Any:
        if field not in self.fields:
            raise InputError(
                f"no {field} among the columns {listed([*self.fields, *self.other])}. "
                f"If it has another name, give --columns {field}=NAME"
            )
        return self.fields[field]


class Columns:
    """A user's own names for fields. One set serves all the files of a command."""

    def __init__(self, names: "ColumnNames" = None) -> None:
        if isinstance(names, str):
            pairs = [pair.partition("=")[::2] for pair in names.split(",")]
            if len(dict(pairs)) < len(set(pairs)):
                raise InputError(f"A field is named twice in {names}. Join its columns, as in A+B.")
            names = dict(pairs)
        if not isinstance(names, Mapping | None):
            raise InputError(f"Expected columns as FIELD=NAME,FIELD=NAME; found {names!r}.")
        self.own: dict[str, str] = {}
        self.spellings: dict[str, str] = {}
        self.seen: set[str] = set()
        for field, name in (names or {}).items():
            if not isinstance(name, str):
                raise InputError(f"Expected one name for {field}, such as 'a+b'; found {name!r}.")
            if bare(field) not in _NAMED_BY_USERS or not bare(name):
                raise InputError(
                    f"Expected columns as FIELD=NAME, found {field}={name}. "
                    f"The fields are {listed(list(FIELDS)[:-1], len(FIELDS))}"
                )
            self.spellings[bare(name)] = name.strip()
            self.own[bare(name)] = _NAMED_BY_USERS[bare(field)]

    @classmethod
    def of(cls, names: "ColumnNames") -> "Columns":
        return names if isinstance(names, Columns) else cls(names)

    def as_mapping(self) -> dict[str, str]:
        return {field: name for name, field in self.own.items()}

    def over(self, defaults: Mapping[str, str]) -> "Columns":
        """For a file with names of its own. Ours come first, where the file has them."""
        both = Columns(defaults)
        both.own = {name: both.own[name] for name in both.own if name not in self.own} | self.own
        both.spellings |= self.spellings
        both.seen = self.seen
        return both

    def check_all_seen(self) -> None:
        """Once all the files are read. A misspelt name would leave some other column in use."""
        self.check_seen(self.own, "No input has")

    def check_seen(self, names: Iterable[str], complaint: str) -> None:
        unseen = [
            part
            for name in set(names) - self.seen
            for part in name.split("+")
            if part not in self.seen
        ]
        if unseen:
            raise InputError(f"{complaint} the column {listed(sorted(unseen))}.")


ColumnNames = str | Mapping[str, str] | Columns | None
"""As in `"premise=left,hypothesis=right"`."""
