"""Recognising how a table holds its votes, from its header and its whole columns.

A layout is chosen only on evidence that rules the others out. Anything else is `Unclear`.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.fields import IN_ANSWERS, Fields
from aeae.formats.labels import MISSING, NLI_LABELS, NLI_SPELLINGS, index_by_name, label_name
from aeae.formats.options import Reading
from aeae.formats.predictions import sum_tolerance
from aeae.formats.tables import FILE, Table
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed

NUMBERED = re.compile(r"(label|annotator|rater|worker|coder|judge|ann)([._ ]?)([0-9]+)", re.I)
TICKED, UNTICKED = {"1", "true", "yes", "y", "x", "✓"}, {"0", "false", "no", "n", "", *MISSING}
MOST_CHOICES = 100
"""A column with more values is not taken for people's answers, unless it is named."""


class Unclear(InputError):
    """The table can be read in several ways, or in none that we can tell."""


@dataclass(frozen=True)
class Layout:
    """`columns` hold the votes, in the `role` of a field. `counts` may turn out to be shares."""

    name: str
    columns: list[str]
    role: str = ""


def rows_are_answers(fields: Fields, reading: Reading) -> bool:
    """Whether several rows may make one item. This decides the roles of some names too."""
    fields.in_answers = True
    if layout := reading.layout or fields.preset.layout:
        fields.in_answers = layout in ("answers", "ticks", "by-annotator")
    elif FILE in fields.table.cells:
        raise Unclear(f"{fields.table.source} is a folder, and its files may each be one person's.")
    else:
        annotator, label = fields.names("annotator"), fields.names("label")
        has_votes = any(map(fields.names, ("votes", "label_count", "answers")))
        fields.in_answers = (
            bool(annotator and (label or "annotator" in fields.named))
            and ("label" in fields.named or not has_votes)
            and not holds_lists(fields.table, annotator[0])
        )
    return fields.in_answers


def choose(fields: Fields, reading: Reading) -> Layout:
    if reading.layout == "ticks":
        spare = [name for name in fields.spare() if _holds_ticks(fields.table, name)]
        named = fields.named.get("answers") or fields.named.get("votes")
        return _found(fields, Layout("ticks", named or named_as_labels(fields, reading) or spare))
    if fields.in_answers:
        return _found(
            fields, Layout("answers", fields.named.get("answers") or fields.names("label"))
        )
    if reading.layout in ("counts", "shares"):
        found = _counts_by_role(fields) or _soft_label(fields)
        columns = named_as_labels(fields, reading) or fields.numeric()
        own = Layout(reading.layout, *((found.columns, found.role) if found else (columns, "")))
        if reading.in_config and reading.layout == "counts":
            _check_changes_nothing(fields, reading, own)
        return _found(fields, own)
    try:
        return _by_item(fields) if reading.layout else _recognised(fields, reading)
    except Unclear:
        if reading.label_suffices and (label := label_column(fields)):
            return Layout("by-item", label, "label")
        raise


def _check_changes_nothing(fields: Fields, reading: Reading, counts: Layout) -> None:
    """That layout is no part of a run's identity, so it may only settle what is unclear."""
    with suppress(Unclear):
        if (usual := _recognised(fields, reading)).columns != counts.columns:
            advice = reading.advice(columns=f"votes={'+'.join(counts.columns)}")
            raise InputError(
                f"{fields.table.source}: to read counts in place of {listed(usual.columns)}, "
                f"give {advice}."
            )


def _found(fields: Fields, layout: Layout) -> Layout:
    if not layout.columns:
        table = fields.table
        raise Unclear(
            f"{table.source}: no votes are known among the columns {listed(table.cells)}."
        )
    return layout


def _recognised(fields: Fields, reading: Reading) -> Layout:
    counts = _counts_by_role(fields)
    if counts and ("answers" not in fields.named or counts.role in fields.named):
        return counts
    if answers := _answers(fields):
        return answers
    label = label_column(fields)
    if columns := _columns_of_labels(fields, reading, label):
        return Layout("counts", columns)
    if "label" not in fields.named and (shares := _soft_label(fields)):
        return shares
    return _found(fields, _plain_label(fields))


def _by_item(fields: Fields) -> Layout:
    """With that layout given, a table with no label has a column for each annotator."""
    if (layout := _answers(fields) or _plain_label(fields)).columns:
        return layout
    return _found(fields, Layout("by-item", alike_columns(fields, fields.spare()), "answers"))


def label_column(fields: Fields) -> list[str]:
    """The one label that the file gives each item."""
    return fields.named.get("label") or fields.names("majority_label") or fields.names("label")


def _counts_by_role(fields: Fields) -> Layout | None:
    for role in sorted(("votes", "label_count"), key=lambda role: role not in fields.named):
        names = fields.names(role)
        is_one_number = len(names) == 1 and fields.table.holds_only(names[0], values.is_number)
        if names and not is_one_number and holds_anything(fields.table, names):
            return Layout("counts", names, role)
    return None


def _soft_label(fields: Fields) -> Layout | None:
    names = fields.names("soft_label")
    return Layout("shares", names, "soft_label") if holds_anything(fields.table, names) else None


def _answers(fields: Fields) -> Layout | None:
    """A list or an object of them, or numbered columns."""
    table, names = fields.table, fields.names("answers")
    if len(names) == 1 and (inner := _fields_of_records(table, names[0])):
        people = (*IN_ANSWERS["annotator"], "completedby")
        rest = [name for name in inner if bare(name.rpartition(".")[2]) not in people]
        names = [name for name in rest if bare(name).endswith(".label")] or rest
        if len(names) != 1:
            raise Unclear(f"{table.source}: each annotation has the fields {listed(inner)}.")
    if holds_anything(table, names):
        return Layout("by-item", names, "answers")
    matches = [match for name in fields.spare() if (match := NUMBERED.fullmatch(name.strip()))]
    names = [match.string for match in matches]
    are_classes = all(match[1].lower() == "label" and match[2] for match in matches)
    if len(names) < 2 or (are_classes and set(names) <= set(fields.numeric())):
        return None  # such numbers may be those of LABEL_0, LABEL_1 and so on
    if len({match[1].lower() for match in matches}) > 1:
        raise Unclear(f"{table.source}: not all of {listed(names)} may be people's answers.")
    if min(int(match[3]) for match in matches) > 1:
        known = set(map(label_name, _all_values(table, names)))
        others = [name for name in (*fields.names("label"), *fields.spare()) if name not in names]
        if firsts := [name for name in others if _holds_labels(table, name, known)]:
            raise Unclear(
                f"{table.source}: the answers begin with {names[0]}, so {listed(firsts)} may hold "
                "the first."
            )
    return Layout("by-item", names, "answers")


def _fields_of_records(table: Table, name: str) -> list[str]:
    return table.inner_names(name) if holds_lists(table, name) else []


def _plain_label(fields: Fields) -> Layout:
    label = label_column(fields)
    if label and holds_lists(fields.table, label[0]):
        return Layout("by-item", label, "answers")
    if label and "label" not in fields.named:
        check_no_other_votes(fields, label[0])
    return Layout("by-item", label, "label")


def check_no_other_votes(fields: Fields, label: str) -> None:
    """A label passes for one vote only if no other field looks like the votes behind it."""
    table = fields.table
    known = set(map(label_name, table.few_values(label, 10_000)))
    spare = [own for name in fields.spare() for own in (name, *table.inner_names(name))]
    singles = [name for name in fields.spare() if _holds_labels(table, name, known)]
    numeric = fields.numeric()
    varying = [name for name in numeric if len(table.peek(name).values) > 1]
    suspects = [
        *(name for name in spare if _holds_several_labels(table, name, known)),
        *(singles if len(singles) > 1 else []),  # one alone may be a model's label
        *(varying if len(varying) > 1 and have_one_sum(table, varying, at_least=2) else []),
        *(numeric if len(numeric) > 1 and _end_with_labels(numeric, known) else []),
    ]
    if suspects:
        raise Unclear(
            f"{table.source}: {label} may be one vote, or {listed(dict.fromkeys(suspects))} may "
            "hold the votes."
        )


def _end_with_labels(names: list[str], labels: set[str]) -> bool:
    """As `n_cat` and `n_dog` do."""
    words = (re.split("[ ._]", label_name(name)) for name in names)
    return sum(len(own) > 1 and _is_among(own[-1], labels) for own in words) > 1


def named_as_labels(fields: Fields, reading: Reading) -> list[str]:
    """The columns that the user, the model or NLI's three show to be labels."""
    table, known = fields.table, reading.known_labels
    taken = {*fields.names("uid"), *(name for own in fields.named.values() for name in own)}
    labels = {
        name: label_name(name)
        for name in table.cells
        if name not in taken
        if any(map(values.is_number, head := table.head.peek(name).values))
        or all(map(values.is_blank, head))
    }
    nli = {name: own for name, own in labels.items() if own in NLI_SPELLINGS}
    for found in ({name: own for name, own in nli.items() if len(own) > 1}, nli):
        meant = {NLI_SPELLINGS[own] for own in found.values()}  # beside words, `n` is a total
        if len(meant) == len(NLI_LABELS) or (len(meant) > 1 and meant <= known):
            labels |= {name: NLI_SPELLINGS[own] for name, own in found.items()}
            known = known if reading.order else known | meant
            break
    if reading.order and set(reading.order) <= set(labels.values()):
        known = known - set(reading.likely_labels) | set(reading.order)
    columns = [name for name, label in labels.items() if label in known]
    return columns if len(columns) > 1 else []


def _columns_of_labels(fields: Fields, reading: Reading, label: list[str]) -> list[str]:
    """Those of a table with a column for each label, if this is one."""
    table, named = fields.table, named_as_labels(fields, reading)
    numeric = [name for name in fields.numeric() if bare(name) not in map(bare, reading.by)]
    if named:
        others = [name for name in numeric if name not in named]
        is_settled = len(named) == len(reading.order or ()) or have_one_sum(table, named)
        is_complete = len(named) >= len(reading.likely_labels or NLI_LABELS)
        completing = [name for name in others if have_one_sum(table, [*named, name])]
        if others and not is_settled and (completing or not is_complete):
            raise Unclear(
                f"{table.source}: {listed(completing or others)} may count votes too, beside "
                f"{listed(named)}."
            )
        if label and not reading.order and (_matrix(table, named) % 1).any():
            if "label" in fields.named:
                return []
            raise Unclear(
                f"{table.source}: {listed(named)} may be people's shares, or a model's "
                f"probabilities beside {label[0]}."
            )
        return named
    if len(numeric) < 2 or (label and not _tops_its_row(table, label[0], numeric)):
        return []
    if not label and (doubt := _doubt_of_counts(fields, numeric)):
        raise Unclear(f"{table.source}: {doubt}, so they may not all count votes.")
    return numeric


def _doubt_of_counts(fields: Fields, names: list[str]) -> str | None:
    table = fields.table
    matrix = _matrix(table, names)
    constant = [name for name, own in zip(names, matrix.T, strict=True) if np.ptp(own) == 0]
    if not have_one_sum(table, names):
        return f"the rows of {listed(names)} do not have one sum"
    if constant:
        return f"of {listed(names)}, every row has the same {listed(constant)}"
    if (np.sort(matrix) == np.arange(len(names)) + matrix.min()).all() and len(names) > 2:
        return f"the rows of {listed(names)} look like ranks"
    header = list(map(values.number, names)) if all(map(values.is_number, names)) else []
    if header and not fields.names("uid") and abs(sum(header) - matrix[0].sum()) < 0.1:
        return f"the header {listed(names)} looks like a row of data"
    return None


def _tops_its_row(table: Table, label: str, names: list[str]) -> bool:
    """Whether the label always names a column with the highest count, or is blank for a tie."""
    index_of = index_by_name(tuple(map(label_name, names)))
    column, matrix = table[label], _matrix(table, names)
    if holds_lists(table, label) or (matrix % 1).any():
        return False
    at = column.array(lambda cell: index_of(label_name(cell)), int)
    leads = matrix[np.arange(len(at)), at] == matrix.max(axis=1)
    ties = (matrix == matrix.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return bool(
        (at >= 0).any() and np.where(at >= 0, leads, ties | column.array(values.is_blank)).all()
    )


def have_one_sum(table: Table, names: list[str], at_least: int = 1) -> bool:
    """Whole numbers with one total, or shares. Rows that are blank throughout do not count."""
    matrix = _matrix(table, names)
    sums = matrix.sum(axis=1)[matrix.any(axis=1)]
    if not len(sums) or matrix.min() < 0:
        return False
    if (matrix % 1).any():
        return at_least == 1 and bool((abs(sums - 1) <= sum_tolerance(len(names))).all())
    return bool(np.ptp(sums) == 0 and sums[0] >= at_least)


def _matrix(table: Table, names: list[str]) -> np.ndarray:
    numbers = np.stack([table[name].numbers() for name in names], axis=1)
    return np.nan_to_num(numbers, posinf=-1, neginf=-1)


def alike_columns(fields: Fields, names: list[str]) -> list[str]:
    """The columns, if they hold the same kind of answers. A column of notes or of ages does not."""
    alike = set(sharing_values(fields.table, names))
    if strangers := [name for name in names if name not in alike]:
        raise Unclear(
            f"{fields.table.source}: {listed(strangers)} may hold no answers, since the other "
            "columns have other values."
        )
    return names


def sharing_values(table: Table, names: list[str]) -> list[str]:
    """Those of the columns in which half of the filled cells, or more, are found in another too."""
    if len(names) == 1:
        return names
    columns = [table.peek(name).map(_as_answer) for name in names]
    uses = Counter(value for column in columns for value in column.values)
    shared = []
    for column in columns:
        filled = column.array(bool)
        if 2 * column.array(lambda value: uses[value] > 1)[filled].sum() >= filled.sum():
            shared.append(column.name)
    return shared


def _as_answer(cell: Any) -> str:
    """A slider's numbers never repeat, so they all stand for one value here."""
    name = repr(cell) if isinstance(cell, list | dict) else label_name(cell)
    return "a fraction" if values.is_number(name) and not name.lstrip("-").isdecimal() else name


def holds_lists(table: Table, name: str) -> bool:
    return any(isinstance(values.nested(cell), list) for cell in table.head.peek(name).values)


def holds_anything(table: Table, names: list[str]) -> bool:
    return not all(map(values.is_empty, _all_values(table, names)))


def _all_values(table: Table, names: list[str]) -> Any:
    return (value for name in names for value in table.peek(name).values)


def _holds_ticks(table: Table, name: str) -> bool:
    found = table.few_values(name, MOST_CHOICES)
    return ":::" in name or (bool(found) and set(map(label_name, found)) <= TICKED | UNTICKED)


def _is_among(value: Any, labels: set[str]) -> bool:
    if isinstance(value, list | dict):
        return False
    name = label_name(value)
    meant = NLI_SPELLINGS.get(name)
    return name in labels or bool(meant and not labels.isdisjoint(NLI_SPELLINGS))


def _holds_labels(table: Table, name: str, labels: set[str]) -> bool:
    """Most of its different values are among `labels`, which may lack a rare one."""
    found = [own for own in table.head.peek(name).values if not values.is_blank(own)]
    return 2 * sum(_is_among(value, labels) for value in found) > len(found)


def _holds_several_labels(table: Table, name: str, labels: set[str]) -> bool:
    """In lists, as an object's values, or as the keys of its counts."""
    answers: list[Any] = []
    for cell in map(values.nested, table.head.peek(name).values):
        if isinstance(cell, dict):
            are_counts = all(type(own) in (int, list) for own in cell.values())
            is_by_label = are_counts and any(_is_among(key, labels) for key in cell)
            cell = [*cell, *cell] if is_by_label else list(cell.values())
        parts = re.split("[,;|]", cell) if isinstance(cell, str) else cell
        answers += parts if isinstance(parts, list) and len(parts) > 1 else []
    return 2 * sum(_is_among(answer, labels) for answer in answers) >= len(answers) > 0
