"""Multiple choice: each item has choices of its own, and its labels are their numbers, from 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any, Self

import numpy as np

from aeae.formats import values
from aeae.formats.examples import Examples
from aeae.formats.fields import Fields
from aeae.formats.label_maps import parse_map
from aeae.formats.labels import MAX_LABELS, MISSING, are_common, choice_labels, label_name
from aeae.formats.options import Reading
from aeae.formats.tables import Column
from aeae.system.errors import InputError, listed, shown

_NO_ANSWER = MISSING | {"", "-", "-1"}
Advice = Callable[..., str]
"""From `labels` to the option that gives them."""
FOR_PREDICTIONS: Advice = "--labels {labels}".format

_LETTERS = dict(zip(ascii_lowercase, choice_labels(len(ascii_lowercase)), strict=True))


def choices_in(fields: Fields) -> Column | None:
    """Each row's, as a tuple. Unless it is named, `choices` counts only if it looks the part."""
    table, names = fields.table, fields.names("choices")
    if not names:
        return None
    if len(names) > 1:
        column = Column.zipped([table[name] for name in names]).map(list)
    else:
        column = table[(table.find(f"{names[0]}.text") or names)[0]].map(values.nested)
    if "choices" not in fields.named and len(names) == 1:
        is_pair = fields.names("premise") and fields.names("hypothesis")
        are_sound = column.array(_is_a_list_of_choices)[~column.array(values.is_blank)]
        if (is_pair and "text" not in fields.named) or 2 * are_sound.sum() <= len(are_sound):
            return None
    for name in table.find(f"{names[0]}.label"):
        is_odd = ~table[name].map(values.nested).array(_counts_along)
        table[name].refuse(is_odd, f"{name} is {{}}. Put the choices in the order of their names")
    fields.used["the choices"] = names
    return column.map(_as_tuple)


def _is_a_list_of_choices(cell: Any) -> bool:
    """People's answers repeat, and a server's replies are objects."""
    if not (isinstance(cell, list) and all(map(values.is_single, cell))):
        return False
    return 1 < len(filled := [own for own in cell if not values.is_blank(own)]) == len(set(filled))


def _counts_along(names: Any) -> bool:
    numbers = [_LETTERS.get(name, name) for name in _names(names or [])]
    return tuple(numbers) == choice_labels(len(numbers))


def _as_tuple(cell: Any) -> tuple[str, ...]:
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
    """Turns answers into their choices' numbers. Each comes with the number of its item.

    `order` is what the user says that the file calls the first choice, the second and so on.
    `spare` names are no answers, or are the user's map's to settle.
    """

    choices: list[list[str]]
    order: tuple[str, ...] | None
    spare: frozenset[str]

    @classmethod
    def of(
        cls,
        fields: Fields,
        choices: Sequence[Sequence[str]],
        answers: Column,
        items: np.ndarray,
        reading: Reading,
    ) -> Self | None:
        """None if the `choices` only list the labels, and then `fields` forgets them."""
        names = [list(map(label_name, own)) for own in choices]
        numbering = cls(names, reading.order, _NO_ANSWER.union(parse_map(reading.map)))
        if "choices" in fields.named or not numbering._are_only_labels(answers, items):
            return numbering
        fields.choices, fields.used["a list of the labels"] = None, fields.used.pop("the choices")
        return None

    def _are_only_labels(self, answers: Column, items: np.ndarray) -> bool:
        """Choices that all items share are a list of labels, unless the answers are positions."""
        if len(self.choices) < 2 or not are_common(self.choices):
            return False
        as_numbers, as_texts = self._fits(answers, items)
        return bool(as_texts) or as_numbers < 1

    def _fits(self, answers: Column, items: np.ndarray) -> tuple[float, float]:
        """The shares of the answers that may be positions from 1, and that may be texts."""
        fits = [
            (name.isdecimal() and 0 < int(name) <= len(own), name in own)
            for name, own in self._beside_choices(answers, items)
        ]
        as_numbers, as_texts = np.mean(fits or [(True, False)], axis=0)
        return as_numbers, as_texts

    def _beside_choices(self, answers: Column, items: np.ndarray) -> list[tuple[str, list[str]]]:
        """Each name in an answer, with its item's choices."""
        return [
            (name, own)
            for names, own in zip(answers.map(_names).cells, self._of(items), strict=True)
            for name in names
            if name not in self.spare or name in own
        ]

    def _of(self, items: np.ndarray) -> list[list[str]]:
        return [self.choices[item] for item in items]

    def numbered(self, answers: Column, items: np.ndarray, strictly: bool = True) -> Column:
        """All the answers are texts, or none is. One that fits neither way is left as it is."""
        as_numbers, as_texts = self._fits(answers, items)
        given = {name for names in answers.map(_names).values for name in names} - self.spare
        if self.order and given & set(self.order):
            places = dict(zip(self.order, choice_labels(len(self.order)), strict=True))
            if strictly and (unknown := sorted(given - places.keys())):
                raise answers.fault(0, f"{listed(unknown)} is not among {listed(self.order)}")
            return answers.map(lambda answer: _renamed(answer, places))
        if as_texts < 1 and (as_texts <= 0.5 or all(map(str.isdecimal, given))):
            places = {key: to for key, to in _LETTERS.items() if key not in self.spare}
            return answers.map(lambda answer: _renamed(answer, places))
        numbered = self._from_texts(answers, items, strictly)
        if as_numbers == 1 and numbered.map(_names).cells != answers.map(_names).cells:
            positions = ",".join(choice_labels(max(map(len, self.choices))))
            raise answers.fault(
                0,
                f"the numbers in {answers.name} may be the choices' positions, or their texts. If "
                f"they are positions, give the labels {positions}. If not, write positions",
            )
        return numbered

    def may_count_from_0(self, answers: Column, items: np.ndarray) -> bool:
        """Whether they are positions, none of which is 0 or that of its item's last choice."""
        given = self._beside_choices(answers, items)
        are_inner = all(name.isdecimal() and 0 < int(name) < len(own) for name, own in given)
        return are_inner and not (self.order or all(name in own for name, own in given))

    def _from_texts(self, answers: Column, items: np.ndarray, strictly: bool) -> Column:
        cells = []
        each = zip(answers.map(_names).cells, self._of(items), strict=True)
        for row, (names, own) in enumerate(each):
            for name in names:
                if own.count(name) > 1 or (strictly and name not in {*own, *self.spare}):
                    fault = "is among the item's choices twice" if name in own else "is no choice"
                    raise answers.fault(row, f"the answer {shown(name)} {fault}")
            cells.append("|".join(str(own.index(n) + 1) if n in own else n for n in names))
        return Column.of(answers.name, cells, answers.place)


def _names(answer: Any) -> tuple[str, ...]:
    parts = answer if isinstance(answer, list) else [answer]
    return tuple(label_name(part) if part == part else "" for part in parts)  # NaN is a blank


def _renamed(answer: Any, places: dict[str, str]) -> Any:
    if isinstance(answer, list):
        return [_renamed(own, places) for own in answer]
    name = label_name(answer)
    return places.get(name) or places.get(name.strip("().")) or answer


def is_our_format(fields: Fields, answers: Column) -> bool:
    """Its labels are JSON's strings, under our own names, and count from 1. Many count from 0."""
    has_our_names = fields.named.keys().isdisjoint({"choices", "label", "answers", "prediction"})
    are_strings = fields.table.has_types and answers.holds_only(lambda own: type(own) is str)
    return has_our_names and are_strings


def check_count_from_1(
    fields: Fields, answers: Column, items: np.ndarray, numbering: Numbering, advice: Advice
) -> None:
    if not is_our_format(fields, answers) and numbering.may_count_from_0(answers, items):
        raise from_0_or_1(fields.table.source, max(map(len, numbering.choices)), advice)


def from_0_or_1(source: str, choices: int, advice: Advice) -> InputError:
    from_0, from_1 = (",".join(map(str, range(first, first + choices))) for first in (0, 1))
    return InputError(
        f"{source}: no answer is 0 or the last choice, so they may count from 0 or from 1. "
        f"Give {advice(labels=from_0)} or {advice(labels=from_1)}."
    )


def checked_choices(examples: Examples, source: str, reading: Reading) -> Examples:
    """With every choice's label, once each vote is known to be for one of its item's choices."""
    counts = examples.choice_counts
    assert counts is not None
    labels = choice_labels(counts.max())
    unknown = [label for label in examples.used_labels if label not in labels]
    if "0" in unknown:
        from_zero = reading.advice(labels=",".join(map(str, range(len(labels)))))
        raise InputError(
            f"{source} has the answer 0, and choices count from 1. If all of its answers count "
            f"from 0, give {from_zero}."
        )
    if unknown:
        raise InputError(
            f"{source}: {listed(map(shown, unknown))} is no choice. An answer is a choice's number "
            "from 1, its letter or its text. If the file has other names for the first choice, the "
            f"second and so on, give them, as in {reading.advice(labels='first,second')}. To drop "
            f"an answer, give {reading.advice(map=f'{unknown[0]}=')}."
        )
    examples = replace(examples.with_labels(labels), typed={}, order=None)
    given = np.c_[examples.stated, examples.original].max(axis=1)
    is_beyond = (examples.counts * ~examples.offered).any(axis=1) | (given >= counts)
    if is_beyond.any():
        item = int(is_beyond.argmax())
        raise InputError(
            f"{source}: the item {shown(examples.uids[item])} has {counts[item]} choices, and an "
            "answer that is beyond them."
        )
    return examples
