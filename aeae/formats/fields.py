"""Which of a table's columns plays which role: by the user's word, a preset's, or its name."""

import re
from collections.abc import Collection, Iterable, Mapping

from aeae.formats import values
from aeae.formats.presets import Preset
from aeae.formats.tables import FILE, KEY, Column, Table
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed, shown

FIELDS = {
    "uid": (
        "uid", "pairid", "fid", "id", "itemid", "exampleid", "guid", "item", "idx", "rowlabels", KEY
    ),
    "premise": ("premise", "sentence1", "context", "example.premise"),
    "hypothesis": ("hypothesis", "sentence2", "query", "claim", "textpair", "example.hypothesis"),
    "text": ("text", "sentence"),
    "choices": ("choices",),
    "group": ("group",),
    "label": ("goldlabel", "label", "gold"),
    "annotator": (
        "annotator", "annotatorid", "worker", "workerid", "rater", "raterid", "annotators", FILE
    ),
    "votes": ("votes", "votecounts", "labelcounts"),
    "label_count": ("labelcount",),
    "answers": ("annotatorlabels", "annotations"),
    "soft_label": ("softlabel",),
    "majority_label": ("majoritylabel",),
    "old_label": ("oldlabel",),
    "label_probs": ("labelprobs", "probs", "probabilities", "predictedprobabilities"),
    "logits": ("logits",),
    "prediction": (),
}  # fmt: skip
"""Each role's names, best first, without case, spaces, hyphens or underscores."""

IN_ANSWERS = {
    "uid": ("itemid", "exampleid", "item", *FIELDS["uid"][:-1], "question", "task", "taskid", KEY),
    "label": ("label", "answer", "rating", "annotation", "vote", "judgment", "judgement", "choice"),
    "annotator": tuple(name for name in FIELDS["annotator"] if name != "annotators"),
    "old_label": ("goldlabel", "gold", "oldlabel"),
}
"""With a row for each answer, `id` may number the answers, and `gold_label` is no one's own."""

PREFIXES = {
    "label_probs": re.compile(r"(?:label_probs|probs?|probability|p)[._ ](.+)", re.I),
    "logits": re.compile(r"logits?[._ ](.+)", re.I),
    "votes": re.compile(r"(?:votes|count)[._ ](.+)", re.I),
    "soft_label": re.compile(r"soft_label\.(.+)", re.I),
}
"""Of a role that takes a column for each label."""

PERSON = re.compile(
    r"annotator|worker|rater|user|coder|judge(?!m)|person(?!a)|particip|who$|completed_by", re.I
)
"""In the name of a column that may hold people, or one person's answers."""
AN_ID = re.compile(r"(?i:.*[\s_.-]|)(?i:id|key|hash)|.*[a-z]I[dD]")

_ROLE_OF = {name: role for role, names in FIELDS.items() for name in names}
_NAMED_BY_USERS = _ROLE_OF | {bare(role): role for role in FIELDS}
_NO_LABEL_COLUMN = re.compile(
    r"unnamed.*|index|level_0|row|#|total|sum|n_?votes|num_votes|entropy|fold|seed|conf(idence)?"
    r"|pred(iction|icted_label)?|__index_level_0__",
    re.I,
)


class Columns:
    """A user's own names for roles. One set serves all the files of a command."""

    def __init__(self, names: "ColumnNames" = None) -> None:
        if isinstance(names, str):
            pairs = [pair.partition("=")[::2] for pair in re.split(r",(?=[^,=]*=)", names)]
            if len(dict(pairs)) < len(set(pairs)):
                raise InputError(f"A field is named twice in {names}. Join its columns, as in A+B.")
            names = dict(pairs)
        if not isinstance(names, Mapping | None):
            raise InputError(f"Expected columns as FIELD=NAME,FIELD=NAME; found {names!r}.")
        self.own: list[tuple[str, str]] = []  # role and name; a later pair comes first
        self.seen: set[str] = set()
        for role, name in (names or {}).items():
            if not isinstance(name, str):
                raise InputError(f"Expected one name for {role}, such as 'a+b'; found {name!r}.")
            if bare(role) not in _NAMED_BY_USERS or not bare(name):
                raise InputError(
                    f"Expected columns as FIELD=NAME, found {role}={name}. "
                    f"The fields are {listed(FIELDS, len(FIELDS))}."
                )
            self.own.append((_NAMED_BY_USERS[bare(role)], name.strip()))

    @classmethod
    def of(cls, names: "ColumnNames") -> "Columns":
        return names if isinstance(names, Columns) else cls(names)

    def as_mapping(self) -> dict[str, str]:
        """This is part of a run's identity."""
        return {role: bare(name) for role, name in self.own}

    def over(self, defaults: Mapping[str, str]) -> "Columns":
        """For a file with names of its own. Ours come first, where the file has them."""
        both, ours = Columns(defaults), {bare(name) for _, name in self.own}
        both.own = [pair for pair in both.own if bare(pair[1]) not in ours] + self.own
        both.seen = self.seen
        return both

    def is_field(self, name: str) -> bool:
        """Whether a column of this name would have a role."""
        return bare(name) in _ROLE_OF or any(bare(name) == bare(own) for _, own in self.own)

    def check_all_seen(self) -> None:
        """Once all the files are read. A misspelt name would leave some other column in use."""
        self.check_seen((name for _, name in self.own), "No input has")

    def check_seen(self, names: Iterable[str], complaint: str) -> None:
        if unseen := [name for name in names if bare(name) not in self.seen]:
            raise InputError(f"{complaint} the column {listed(unseen)}.")


ColumnNames = str | Mapping[str, str] | Columns | None
"""As in `"premise=left,hypothesis=right"`."""


class Fields:
    """The roles of one table. `named` are the user's, and `used` says what was read as what."""

    def __init__(self, table: Table, columns: Columns, preset: Preset | None = None) -> None:
        self.table, self.preset = table, preset or Preset("")
        self.used: dict[str, list[str]] = {}
        self.named: dict[str, list[str]] = {}
        self.of_labels: list[str] = []  # columns that are labels', whatever they are called
        self.in_answers = False
        self.choices: Column | None = None  # each row's, for multiple choice
        for role, wanted in columns.own:
            if found := table.find(wanted):
                absent = [part for part in wanted.split("+") if not table.find(part.strip())]
                if absent and bare(found[0]) != bare(wanted):  # a column may be called `a+b`
                    raise InputError(
                        f"{table.source} has no {listed(absent)}, which {wanted} needs."
                    )
                self.named[role] = found
                columns.seen.add(bare(wanted))

    def names(self, role: str) -> list[str]:
        """The columns that play a role. One that the user gave another role is passed over."""
        if role in self.named:
            return self.named[role]
        taken = {name for own, names in self.named.items() if own != "uid" for name in names}
        taken |= set(self.of_labels)
        usual = (IN_ANSWERS if self.in_answers else {}).get(role) or FIELDS.get(role, ())
        for wanted in (*self.preset.roles.get(role, ()), *usual):
            found = self.table.find(wanted)
            if found and taken.isdisjoint(found) and (len(found) == 1 or "*" not in wanted):
                return found
        if role in PREFIXES:
            spread = [name for name in self.table.cells if PREFIXES[role].fullmatch(name.strip())]
            return spread if len(spread) > 1 and taken.isdisjoint(spread) else []
        return self._unnamed_ids() if role == "uid" and not self.in_answers else []

    def _unnamed_ids(self) -> list[str]:
        """The index that pandas or R wrote, unless it only counts the rows."""
        for name in self.table.find("Unnamed: 0"):
            index = self.table.peek(name).as_ids()
            counts_rows = index.values == list(map(str, self.table.numbers - 1))
            if not (index.has_repeats or counts_rows or "" in index.values):
                return [name]
        return []

    def column(self, role: str, read_as: str) -> Column | None:
        """`a+b` joins ids with a hyphen, and texts with a space."""
        if not (names := self.names(role)):
            return None
        self.used[read_as] = names
        if len(names) == 1:
            return self.table[names[0]]
        if role in ("uid", "group", "annotator"):
            return Column.zipped([self.table[name].as_ids() for name in names]).map("-".join)
        if role in ("premise", "hypothesis", "text"):
            return Column.zipped([self.table[name].as_texts() for name in names]).map(" ".join)
        raise InputError(f"The {role} is one column, and cannot be joined from {listed(names)}.")

    def spare(self) -> list[str]:
        """The columns with no role. One that is called `claim` has none if it holds numbers."""
        taken = {name for names in self.named.values() for name in names}
        for role in FIELDS:
            may_be_a_label = role in ("premise", "hypothesis", "text", "group")
            for name in self.names(role):
                if not (may_be_a_label and self.table.holds_only(name, values.is_number)):
                    taken.add(name)
        ids = {*FIELDS["uid"], FILE}
        return [name for name in self.table.cells if name not in taken and bare(name) not in ids]

    def numeric(self) -> list[str]:
        """The spare columns of numbers, but for an index and the like."""
        spare = (name for name in self.spare() if not _NO_LABEL_COLUMN.fullmatch(name.strip()))
        return [name for name in spare if self.table.holds_only(name, values.is_number)]

    def stray_cell(self, but: Collection[str] = ()) -> str:
        """A sentence on the first cell that keeps a spare column from being numeric, or `""`."""
        names = (own for own in self.spare() if not (AN_ID.fullmatch(own) or own in but))
        for column in map(self.table.peek, names):
            is_number = column.array(values.is_number)
            is_stray = ~is_number & ~column.array(values.is_blank)
            if is_number.sum() >= is_stray.sum() > 0:
                row = is_stray.argmax()
                cell = shown(column.cell(row))
                return f"{column.place(row)}: in {column.name}, {cell} is no number."
        return ""

    def unused(self) -> list[str]:
        """What has not been read, with an object as its fields."""
        used = {bare(name) for names in self.used.values() for name in names} | {KEY}
        outer = [name for name in self.table.cells if bare(name) not in used]
        outer = [name for name in outer if name != self.preset.lifted]
        inner = (own for name in outer for own in self.table.inner_names(name) or [name])
        return [name for name in inner if bare(name) not in used]

    def summary(self) -> str:
        """One line that accounts for every column."""
        used = sorted(self.used.items(), key=lambda pair: pair[0] != "the id")
        read = [f"{listed(map(_shown, names))} as {role}" for role, names in used]
        left = []
        for name in (unused := self.unused())[:40]:
            few = [
                _shown("blank" if values.is_blank(value) else str(value))
                for value in self.table.few_values(name, 6)
            ]
            is_short = few and max(map(len, few)) <= 30
            left.append(f"{_shown(name)} ({', '.join(few)})" if is_short else _shown(name))
        more = f", and {len(unused) - 40} more" if len(unused) > 40 else ""
        not_used = f"Not used: {', '.join(left) or 'nothing'}{more}"
        return f"{self.table.source}: read {'; '.join(read)}. {not_used}."


def label_of_column(name: str, role: str) -> str:
    """Without the prefix of its role."""
    name = re.sub("(?i)^log_?probs?(?=[._ ])", "logits", name) if role == "logits" else name
    match = PREFIXES[role].fullmatch(name.strip()) if role in PREFIXES else None
    return match[1] if match else name


def _shown(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    words = {KEY: "each record's key", FILE: "each file's name"}
    return words.get(text) or (text.strip() if text.isprintable() else repr(text))
