"""Multiple choice: each item has choices of its own, and its labels are their numbers, from 1."""

from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any, Self

import numpy as np

from aeae.formats import values
from aeae.formats.examples import Examples
from aeae.formats.fields import Fields
from aeae.formats.label_maps import parse_map
from aeae.formats.labels import MAX_LABELS, MISSING, choice_labels, label_name
from aeae.formats.options import Reading
from aeae.formats.tables import Column
from aeae.system.errors import InputError, listed, shown

_NO_ANSWER = MISSING | {"", "-", "-1"}
_LETTERS = dict(zip(ascii_lowercase, choice_labels(len(ascii_lowercase)), strict=True))


def choices_in(fields: Fields) -> Column | None:
    """Each row's, as a tuple. Unless it is named, `choices` counts only if it holds lists."""
    table, names = fields.table, fields.names("choices")
    if not names:
        return None
    if len(names) > 1:
        column = Column.zipped([table[name] for name in names]).map(list)
    else:
        column = table[(table.find(f"{names[0]}.text") or names)[0]].map(values.nested)
    is_pair = fields.names("premise") and fields.names("hypothesis") and "text" not in fields.named
    has_lists = any(isinstance(cell, list) for cell in column.values)
    if "choices" not in fields.named and (is_pair or not has_lists):
        return None
    fields.used["the choices"] = names
    return column.map(_as_choices)


def _as_choices(cell: Any) -> tuple[str, ...]:
    """Blanks at the end are no choices, as where an item fills only some of a table's columns."""
    if values.is_blank(cell):
        return ()
    if not isinstance(cell, list):
        raise InputError(f'expected a list of choices, as in ["a", "b"], found {shown(cell)}')
    choices = list(map(values.text, cell))
    while choices and not choices[-1].strip():
        choices.pop()
    if not all(map(str.strip, choices)):
        raise InputError(f"one of the choices {shown(cell)} is blank")
    if len(choices) > MAX_LABELS:
        raise InputError(f"the choices are over the limit of {MAX_LABELS:,}")
    return tuple(choices)


def with_choices(examples: Examples, choices: Column) -> Examples:
    """`choices` has a cell for each item. They go after its first text."""
    counts = choices.array(len, int)
    choices.refuse(counts < 2, "expected two or more choices, found {}")
    labels = choice_labels(counts.max())
    each = zip(examples.texts, choices.cells, strict=True)
    return replace(
        examples,
        labels=labels,
        counts=np.zeros((len(examples), len(labels)), np.int64),
        texts=[(*(texts[:1] or [""]), *own, *texts[1:]) for texts, own in each],
        choice_counts=counts,
    )


@dataclass(frozen=True)
class Numbering:
    """Turns answers into their choices' numbers. `spare` names are the user's map's to settle."""

    choices: list[list[str]]
    spare: frozenset[str]

    @classmethod
    def of(cls, examples: Examples, reading: Reading) -> Self:
        names = [list(map(label_name, own)) for own in examples.choices]
        return cls(names, _NO_ANSWER.union(parse_map(reading.map)))

    def are_texts(self, answers: Column, items: np.ndarray) -> bool:
        """Whether the answers repeat their choices. Numbers are positions if they all can be."""
        given = [
            (name, self.choices[item])
            for names, item in zip(answers.map(_names).cells, items, strict=True)
            for name in names
            if name not in self.spare
        ]
        if all(name.isdecimal() and 0 < int(name) <= len(own) for name, own in given):
            return False
        return 2 * sum(name in own for name, own in given) > len(given) and not all(
            name.isdecimal() and int(name) < len(own) for name, own in given
        )

    def numbered(self, answers: Column, items: np.ndarray) -> Column:
        """`items` gives each answer's item. All the answers are texts, or none is."""
        if not self.are_texts(answers, items):
            return answers.map(self._from_letters)
        cells = []
        for row, (names, item) in enumerate(zip(answers.map(_names).cells, items, strict=True)):
            own = self.choices[item]
            for name in names:
                if own.count(name) != 1 and (name in own or name not in self.spare):
                    fault = "is among the item's choices twice" if name in own else "is no choice"
                    raise answers.fault(row, f"the answer {shown(name)} {fault}")
            cells.append("|".join(str(own.index(n) + 1) if n in own else n for n in names))
        return Column.of(answers.name, cells, answers.place)

    def _from_letters(self, answer: Any) -> Any:
        if isinstance(answer, list):
            return list(map(self._from_letters, answer))
        name = label_name(answer)
        return answer if name in self.spare else _LETTERS.get(name.strip("()."), answer)


def _names(answer: Any) -> tuple[str, ...]:
    return tuple(map(label_name, answer if isinstance(answer, list) else [answer]))


def over_choices(examples: Examples, source: str, reading: Reading) -> Examples:
    """With every choice's label, once each vote is known to be for one of its item's choices."""
    counts = examples.choice_counts
    assert counts is not None
    labels = choice_labels(counts.max())
    unknown = [label for label in examples.used_labels if label not in labels]
    if "0" in unknown:
        raise InputError(
            f"{source} has the answer 0, and choices count from 1. If all of its answers count "
            f"from 0, give {reading.advice(labels=','.join(labels))}."
        )
    if unknown:
        advice = reading.advice(map=f"{unknown[0]}=")
        raise InputError(
            f"{source}: {listed(map(shown, unknown))} is no choice. An answer is a choice's number "
            f"from 1, its letter or its text. To drop it, give {advice}."
        )
    examples = replace(examples.with_labels(labels), typed={}, order=None)
    given = np.c_[examples.stated_labels, examples.original].max(axis=1)
    is_beyond = (examples.counts * ~examples.offered).any(axis=1) | (given >= counts)
    if is_beyond.any():
        item = int(is_beyond.argmax())
        raise InputError(
            f"{source}: the item {shown(examples.uids[item])} has {counts[item]} "
            "choices, and an answer that is beyond them."
        )
    return examples
