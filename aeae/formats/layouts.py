"""Recognising how a table holds its votes, from its header and its whole columns.

A layout is chosen only on evidence that rules the others out. Anything else is `Unclear`.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.fields import PERSON, Fields
from aeae.formats.labels import MAX_LABELS, MISSING, NLI_LABELS, NLI_SPELLINGS, label_name
from aeae.formats.options import Reading
from aeae.formats.predictions import sum_tolerance
from aeae.formats.tables import FILE, Table
from aeae.formats.values import bare
from aeae.system.errors import InputError, listed

_NUMBERED = re.compile(r"(.*?\D)[\s._#-]*([0-9]+)")
_OF_ANSWERS = ("label", "annotator", "rater", "worker", "coder", "judge", "ann")
_A_PERSONS_KEY = re.compile(r"(w|worker|ann|annotator|rater|user|coder|judge)[\s_-]?[0-9]+", re.I)
_OF_EVERYONE = re.compile("majority(vote)?|gold|consensus|final|mean|median", re.I)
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
    is_left_to_us = not (reading.layout or fields.names("label"))
    if reading.layout == "ticks" or (fields.preset.layout == "ticks" and is_left_to_us):
        spare = [own for own in fields.spare() if own not in fields.used.get("a condition", ())]
        spare = [name for name in spare if _holds_ticks(fields, name)]
        named = fields.named.get("answers") or fields.named.get("votes")
        return _found(fields, Layout("ticks", named or named_as_labels(fields, reading) or spare))
    if fields.in_answers:
        return _found(
            fields, Layout("answers", fields.named.get("answers") or fields.names("label"))
        )
    if reading.layout in ("counts", "shares"):
        found = _counts_by_role(fields) or _soft_label(fields)
        own = replace(found or _label_columns(fields, reading), name=reading.layout)
        if reading.in_config and reading.layout == "counts":
            _check_changes_nothing(fields, reading, own)
        return _found(fields, own)
    try:
        is_given = reading.layout or fields.preset.layout
        return _by_item(fields) if is_given else _recognised(fields, reading)
    except Unclear:
        if reading.label_suffices and (label := label_column(fields)):
            return Layout("by-item", label, "label")
        raise


def _label_columns(fields: Fields, reading: Reading) -> Layout:
    """One stray word would take a label's whole column out of the numeric ones."""
    if named := named_as_labels(fields, reading):
        return Layout("counts", named)
    if stray := fields.stray_cell():
        advice = reading.advice(labels="A,B")
        raise InputError(f"{stray} Mend it, or name the labels' columns, as in {advice}.")
    numeric = fields.numeric()
    _check_has_no_total(fields.table, numeric)
    return Layout("counts", numeric)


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
        return counts if counts.role in fields.named else _checked_counts(fields, counts)
    if answers := _answers(fields):
        return answers
    label = label_column(fields)
    if columns := _columns_of_labels(fields, reading, label):
        return Layout("counts", columns)
    if "label" not in fields.named and (shares := _soft_label(fields)):
        return shares
    if reading.may_lack_votes and not label and not _may_hold_votes(fields, reading):
        return Layout("by-item", [])
    return _found(fields, _plain_label(fields))


def _may_hold_votes(fields: Fields, reading: Reading) -> bool:
    """Whether a column with no role has known labels in it."""
    table, known = fields.table, reading.known_labels
    spare = (own for name in fields.spare() for own in (name, *table.inner_names(name)))
    return any(
        holds_labels(table, name, known) or _holds_several_labels(table, name, known)
        for name in spare
    )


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


def _checked_counts(fields: Fields, counts: Layout) -> Layout:
    """A field that is called `votes` may have a total among them, or be keyed by person."""
    table, names = fields.table, counts.columns
    names = names if len(names) > 1 else table.sample.inner_names(names[0])
    keys = [name.rpartition(".")[2] for name in names]
    if keys and all(map(_A_PERSONS_KEY.fullmatch, keys)):
        raise Unclear(f"{table.source}: {listed(keys)} may be labels or people.")
    if all(table.sample.holds_only(name, values.is_number) for name in names):
        _check_has_no_total(table.sample, names)
    return counts


def _check_has_no_total(table: Table, names: list[str]) -> None:
    if found := totals(table, names):
        raise Unclear(f"{table.source}: {found[0]} is the sum of the other counts.")


def totals(table: Table, names: list[str]) -> list[str]:
    """Those of three or more numeric columns that are the sum of the others."""
    if len(names) < 3:
        return []
    matrix = _matrix(table, names)
    is_total = (2 * matrix == matrix.sum(axis=1, keepdims=True)).all(axis=0)
    is_sure = len(np.unique(matrix, axis=0)) > 4
    return [name for name in compress(names, is_total) if is_sure or "total" in name.lower()]


def _answers(fields: Fields) -> Layout | None:
    """A list or an object of them, or numbered columns."""
    table, names = fields.table, fields.names("answers")
    is_named = "answers" in fields.named
    if len(names) == 1 and (inner := table.inner_names(names[0])):
        if holds_lists(table, names[0]):
            rest = [name for name in inner if not PERSON.search(name.rpartition(".")[2])]
            names = [name for name in rest if bare(name).endswith(".label")] or rest
            if len(names) != 1:
                raise Unclear(f"{table.source}: each annotation has the fields {listed(inner)}.")
        elif not is_named and _look_like_counts(table.sample, inner):
            raise Unclear(f"{table.source}: the keys of {names[0]} may be labels or people.")
    is_one_number = len(names) == 1 and table.holds_only(names[0], _is_a_count)
    if holds_anything(table, names) and (is_named or not is_one_number):
        return Layout("by-item", names, "answers")
    return _numbered_answers(fields)


def _is_a_count(cell: Any) -> bool:
    return str(cell).strip().isdecimal()


def _look_like_counts(table: Table, names: list[str]) -> bool:
    """Whole numbers with one sum, under keys that are not plainly people's."""
    keys = (name.rpartition(".")[2] for name in names)
    if all(map(_A_PERSONS_KEY.fullmatch, keys)) or len(table) < 5:
        return False
    are_counts = all(table.holds_only(name, _is_a_count) for name in names)
    return are_counts and have_one_sum(table, names, at_least=2)


def numbered_columns(fields: Fields) -> dict[str, list[str]]:
    """Spare columns such as `rating_1` and `rating_2`, by the word that they share."""
    found: dict[str, list[str]] = {}
    for name in fields.spare():
        if match := _NUMBERED.fullmatch(name.strip()):
            found.setdefault(bare(match[1]).strip(".#"), []).append(name)
    return {word: names for word, names in found.items() if len(names) > 1}


def _numbered_answers(fields: Fields) -> Layout | None:
    table, found = fields.table, numbered_columns(fields)
    if not (word := next((word for word in _OF_ANSWERS if word in found), None)):
        return None
    names = found.pop(word)
    are_classes = all(re.match(r"(?i)\s*label[._ ]", name) for name in names)
    are_numbers = word == "label" and set(names) <= set(fields.numeric())
    if are_numbers and (are_classes or (len(table) > 4 and have_one_sum(table, names))):
        return None  # such numbers may be those of LABEL_0, LABEL_1 and so on
    rivals = [own for own in found.values() if len(own) == len(names) and _are_choices(table, own)]
    if rivals and word != "label":
        raise Unclear(
            f"{table.source}: the answers may be in {listed(names)} or {listed(rivals[0])}."
        )
    begins_late = not any(re.search(r"(?<![0-9])0*[01]$", name.strip()) for name in names)
    begins_late |= names[0].removesuffix(".1") in set(table.cells) - {names[0]}  # pandas' repeats
    known = set(map(label_name, _all_values(table, names)))
    others = [
        name for name in fields.spare() if not any(name in own for own in (names, *found.values()))
    ]
    if not begins_late:
        others = [name for name in others if PERSON.search(name) or bare(name).startswith(word)]
    others += fields.names("label") if begins_late else []
    if more := [name for name in others if holds_labels(table, name, known)]:
        raise Unclear(
            f"{table.source}: {listed(more)} may hold answers too, beside {listed(names)}."
        )
    return Layout("by-item", names, "answers")


def _are_choices(table: Table, names: list[str]) -> bool:
    """Whether the columns have few values, and mostly the same ones."""
    are_few = all(table.few_values(name, MOST_CHOICES) for name in names)
    return are_few and sharing_values(table.sample, names) == names


def _plain_label(fields: Fields) -> Layout:
    table, label = fields.table, label_column(fields)
    if label and holds_lists(table, label[0]):
        found = table.sample.peek(label[0]).map(values.nested).values
        parts = [part for cell in found if isinstance(cell, list) for part in cell]
        if any(values.is_number(part) or not values.is_single(part) for part in parts):
            raise Unclear(
                f"{table.source}: the lists in {label[0]} may be people's answers, or hold a "
                "number "
                f"for each label. For the latter, name the field as votes={label[0]}, and the "
                "labels."
            )
        return Layout("by-item", label, "answers")
    if label and "label" not in fields.named:
        check_no_other_votes(fields, label[0])
    return Layout("by-item", label, "label")


def check_no_other_votes(fields: Fields, label: str) -> None:
    """A label passes for one vote only if no other field looks like the votes behind it."""
    table = fields.table
    known = set(map(label_name, table.few_values(label, 10_000))) - {""}
    spare = [own for name in fields.spare() for own in (name, *table.inner_names(name))]
    singles = [name for name in fields.spare() if holds_labels(table, name, known)]
    numeric = fields.numeric()
    varying = [name for name in numeric if len(table.peek(name).values) > 1]
    are_counts = len(varying) > 1 and have_one_sum(table, varying, at_least=2)
    numbered = [names for names in numbered_columns(fields).values() if _are_choices(table, names)]
    suspects = [
        *(name for name in spare if _holds_several_labels(table, name, known)),
        *(singles if len(singles) > 1 else filter(PERSON.search, singles)),  # or it is a model's
        *(varying if are_counts or totals(table, varying) else []),
        *(numeric if len(numeric) > 1 and _end_with_labels(numeric, known) else []),
        *chain.from_iterable(numbered),
    ]
    if suspects:
        raise Unclear(
            f"{table.source}: {label} may be one vote, or {listed(dict.fromkeys(suspects))} may "
            "hold the votes."
        )
    numbers = [values.number(name) for name in known - MISSING if values.is_number(name)]
    if len(numbers) > 2 and min(numbers) >= 0 and max(numbers) <= 1:
        raise Unclear(f"{table.source}: {label} may be a share of the votes, and no label.")


def _end_with_labels(names: list[str], labels: set[str]) -> bool:
    """As `cat` and `n_dog` do."""
    words = (re.split("[ ._]", label_name(name)) for name in names if not name[-1].isdecimal())
    return any(_is_among(own[-1], labels) for own in words)


def named_as_labels(fields: Fields, reading: Reading) -> list[str]:
    """The columns that the user, the model or NLI's three show to be labels."""
    table, known = fields.table, reading.known_labels
    taken = {*fields.names("uid"), *(name for own in fields.named.values() for name in own)}
    labels = {
        name: label_name(name)
        for name in table.cells
        if name not in taken
        if any(map(values.is_number, sample := table.sample.peek(name).values))
        or all(map(values.is_blank, sample))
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
    if label and not named and len(numeric) > 1:  # the label's own values are known labels
        own = list(map(label_name, table.few_values(label[0], MAX_LABELS)))
        named = named_as_labels(fields, replace(reading, likely_labels=own))
    if not named:
        if not label and len(numeric) > 1 and (doubt := _doubt_of_counts(fields, numeric)):
            raise Unclear(f"{table.source}: {doubt}, so they may not all count votes.")
        return [] if label or len(numeric) < 2 else numeric
    if label and not reading.order and (_matrix(table, named) % 1).any():
        if "label" in fields.named:
            return []
        raise Unclear(
            f"{table.source}: {listed(named)} may be people's shares, or a model's "
            f"probabilities beside {label[0]}."
        )
    is_settled = len(named) == len(reading.order or ()) or have_one_sum(table, named)
    others = [] if is_settled else [name for name in numeric if name not in named]
    if more := [name for name in others if _may_count(table, name, named)]:
        raise Unclear(
            f"{table.source}: {listed(more)} may count votes too, beside {listed(named)}. If so, "
            f"give {reading.advice(labels=','.join([*named, *more]))}."
        )
    return named


def _may_count(table: Table, name: str, beside: list[str]) -> bool:
    """A year does not, and nor does the sum of the columns `beside` it."""
    own, others = _matrix(table, [name])[:, 0], _matrix(table, beside)
    sums = others.sum(axis=1)
    is_like_them = 0 <= own.min() <= sums.max() and (own % 1).any() <= (others % 1).any()
    return bool(is_like_them and np.ptp(own) and not np.array_equal(own, sums))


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
    if len(table) > 4 and matrix[0].sum() == 100 and np.gcd.reduce(matrix.astype(int), None) > 1:
        return f"the rows of {listed(names)} look like percentages"
    header = list(map(values.number, names)) if all(map(values.is_number, names)) else []
    if header and not fields.names("uid") and abs(sum(header) - matrix[0].sum()) < 0.1:
        return f"the header {listed(names)} looks like a row of data"
    return None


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
    return [name for name in shared if not _OF_EVERYONE.fullmatch(bare(name).removesuffix("label"))]


def _as_answer(cell: Any) -> str:
    """A slider's numbers never repeat, so they all stand for one value here."""
    name = repr(cell) if isinstance(cell, list | dict) else label_name(cell)
    return "a fraction" if values.is_number(name) and not name.lstrip("-").isdecimal() else name


def holds_lists(table: Table, name: str) -> bool:
    return any(isinstance(values.nested(cell), list) for cell in table.sample.peek(name).values)


def holds_anything(table: Table, names: list[str]) -> bool:
    return not all(map(values.is_empty, _all_values(table, names)))


def _all_values(table: Table, names: list[str]) -> Any:
    return (value for name in names for value in table.peek(name).values)


def _holds_ticks(fields: Fields, name: str) -> bool:
    """A 0 or 1 that goes with the annotator is a trait of theirs."""
    table, found = fields.table, fields.table.few_values(name, MOST_CHOICES)
    people = [table.peek(own).map(repr) for own in fields.names("annotator")]
    if len(found) > 1 and people and len(table) > 10 * len(people[0].values):
        found = [] if table.peek(name).is_constant_for(people[0]) else found
    return ":::" in name or (bool(found) and set(map(label_name, found)) <= TICKED | UNTICKED)


def _is_among(value: Any, labels: set[str]) -> bool:
    if isinstance(value, list | dict):
        return False
    name = label_name(value)
    meant = NLI_SPELLINGS.get(name)
    return name in labels or bool(meant and not labels.isdisjoint(NLI_SPELLINGS))


def holds_labels(table: Table, name: str, labels: set[str]) -> bool:
    """Most of its different values are among `labels`, which may lack a rare one."""
    found = [own for own in table.sample.peek(name).values if not values.is_blank(own)]
    return 2 * sum(_is_among(value, labels) for value in found) > len(found)


def _holds_several_labels(table: Table, name: str, labels: set[str]) -> bool:
    """In lists, as an object's values, or as the keys of its counts."""
    answers: list[Any] = []
    for cell in map(values.nested, table.sample.peek(name).values):
        if isinstance(cell, dict):
            are_counts = all(type(own) in (int, list) for own in cell.values())
            is_by_label = are_counts and any(_is_among(key, labels) for key in cell)
            cell = [*cell, *cell] if is_by_label else list(cell.values())
        parts = re.split("[,;|]", cell) if isinstance(cell, str) else cell
        answers += parts if isinstance(parts, list) and len(parts) > 1 else []
    return 2 * sum(_is_among(answer, labels) for answer in answers) >= len(answers) > 0
