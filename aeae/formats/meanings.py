"""From people's answers to labels: one rule for the whole file, whatever it is read for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.label_maps import parse_map
from aeae.formats.labels import (
    MAX_LABELS,
    MISSING,
    NLI_LABELS,
    NLI_SPELLINGS,
    NO_LABEL,
    NO_NLI_LABEL,
    in_standard_order,
    is_nli,
    label_name,
    position,
    resolve,
)
from aeae.formats.options import Bins, Reading
from aeae.formats.tables import Column
from aeae.system.errors import InputError, listed, shown

_SEPARATOR = re.compile("[,;|]")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+")
_NO_NUMBER = frozenset({"none", "-", "."})
"""How Python, people and SPSS write a missing number."""
_AS_DIGITS = {"true": "1", "false": "0"}
_SHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!")
_CODE_FOR_MISSING = re.compile("-9|-?(77|88|9+[789])")
_MOST_FRACTIONS = 21


def single_labels(
    answers: Column, reading: Reading, may_have_decimal_commas: bool
) -> tuple[np.ndarray, Column]:
    """Each label in an answer is one vote. Returns the answer behind each vote, and its label."""
    at, labels = np.arange(len(answers)), answers.map(values.nested)
    while any(isinstance(value, list) for value in labels.values):
        rows, _, labels = labels.map(
            lambda own: (own or [""]) if type(own) is list else [own]
        ).exploded()
        at = at[rows]
    labels = labels.map(_typed)
    if reading.bins is not None:
        points = cut_points(reading)
        return at, labels.map(lambda answer: _bin_of(answer, points))
    if joined := _joined(labels, reading, may_have_decimal_commas):
        rows, _, labels = labels.map(lambda own: _parts(own) if own in joined else [own]).exploded()
        at = at[rows]
    labels = labels.map(lambda own: own.replace(",", ".") if _DECIMAL_COMMA.fullmatch(own) else own)
    _check_is_no_slider(labels, reading)
    _check_are_distinct(labels, reading)
    return at, labels


def _typed(cell: Any) -> str:
    if isinstance(cell, dict):
        raise InputError(
            f"expected one label, found {shown(cell)}. "
            "Name its field with a dot, as in --columns answers=annotations.label"
        )
    return values.text(cell if isinstance(cell, str | None) else str(cell)).strip()


def _parts(answer: str) -> list[str]:
    return [part.strip() for part in _SEPARATOR.split(answer) if part.strip()]


def _joined(labels: Column, reading: Reading, may_have_decimal_commas: bool) -> set[str]:
    """The answers that hold several labels: all that have a separator, or none of them.

    `food, drink` is two labels if each is an answer by itself too, and one label if neither is.
    """
    known = reading.known_labels
    marked = [own for own in labels.values if _SEPARATOR.search(own)]
    numbers = [own for own in marked if _DECIMAL_COMMA.fullmatch(own)]
    alone = {label_name(own) for own in set(labels.values) - set(marked)} - {""}
    are_decimals = may_have_decimal_commas or all(own.endswith(",0") for own in numbers)
    if are_decimals and numbers == marked and not any(map(values.is_number, alone)):
        return set()
    marked = [own for own in marked if own in numbers or label_name(own) not in known]
    parts = {own: set(map(label_name, _parts(own))) for own in marked}
    uses = Counter(part for own in parts.values() for part in own)

    def is_label(part: str) -> bool:
        return part in alone or part in known

    whole = [own for own in marked if not (all(map(is_label, parts[own])) or is_nli(parts[own]))]
    is_tight = any(not re.search(r"[,;|]\s", own) for own in marked)  # as a program joins them
    is_tight |= any(len(parts[own]) < len(_parts(own)) for own in marked)
    doubtful = [own for own in numbers if may_have_decimal_commas or own in whole]
    doubtful = doubtful or [
        own
        for own in whole
        if len(whole) < len(marked)
        or any(is_label(part) or (is_tight and uses[part] > 1) for part in parts[own])
    ]
    if doubtful and doubtful[0] in numbers:
        if (
            all(map(values.is_number, known))
            and {own.replace(",", ".") for own in numbers} <= known
        ):
            return set()
        advice = "Write decimals with a point, or join labels with a bar, as in 1|5"
        raise _at(labels, doubtful[0], f"may be a number or two labels. {advice}")
    if doubtful:
        several = ",".join(sorted(alone | set(uses)))
        one = ",".join([*sorted(alone), *(f'"{label_name(own)}"' for own in marked)])
        raise _at(
            labels,
            doubtful[0],
            f"may be one label or several. For several, give {reading.advice(labels=several)}. "
            f"For one, give {reading.advice(labels=one)}",
        )
    return set() if whole else set(marked)


def _at(labels: Column, value: str, fault: str) -> InputError:
    return labels.fault(labels.first_row_of(value), f"the answer {shown(value)} {fault}")


def cut_points(reading: Reading) -> list[float]:
    given = reading.bins.split(",") if isinstance(reading.bins, str) else reading.bins or []
    try:
        points = list(map(float, given))
    except (TypeError, ValueError):
        points = []
    if not points or not np.isfinite(points).all() or (np.diff(points) <= 0).any():
        raise InputError(f"Expected bins as rising numbers, as in 33,66; found {reading.bins!r}.")
    return points


def bins_of(names: Iterable[str], bins: Bins) -> dict[str, str]:
    """A map from those of a model's labels that are numbers, to their bins."""
    points = cut_points(Reading(bins=bins))
    return {name: _bin_of(name, points) for name in names if _NUMBER.fullmatch(name)}


def _bin_of(answer: str, points: list[float]) -> str:
    """A number at a cut goes to the bin above it."""
    if not answer or answer.lower() in MISSING | _NO_NUMBER:
        return ""
    return str(np.searchsorted(points, values.number(answer), side="right") + 1)


def _check_is_no_slider(labels: Column, reading: Reading) -> None:
    names = [own for own in labels.values if own.lower() not in MISSING]
    numbers = {values.number(own) for own in names if values.is_number(own)}
    are_many = len(numbers) > _MOST_FRACTIONS or len(numbers) > max(5, len(labels) / 2)
    is_known = set(map(label_name, names)) - {""} <= reading.known_labels
    if are_many and not is_known and any(number % 1 > 0 for number in numbers):
        cuts = ",".join(f"{cut:.3g}" for cut in np.linspace(min(numbers), max(numbers), 4)[1:3])
        raise InputError(
            f"{labels.place(0)}: {labels.name} has {len(numbers):,} different numbers, as a slider "
            f"gives. Cut them into labels, as with {reading.advice(bins=cuts)}."
        )


def _check_are_distinct(labels: Column, reading: Reading) -> None:
    """An unknown label may be none: it is made of others, spells one anew, or is a code."""
    names = {label_name(own): own for own in labels.values if own}
    if len(names) > MAX_LABELS:  # they will be refused for that
        return
    words = {name: re.split("[ #]+", name) for name in names}
    doubled = [name for name, own in words.items() if len(set(own)) < len(own) and own[0].isalnum()]
    lists = doubled if len(doubled) > 1 and 3 * len(doubled) >= len(names) else []
    longest_first = sorted(names, key=lambda name: (len(name), name), reverse=True)
    forms = {name: _loosely(own) for name, own in names.items()}
    shortest = {forms[name]: name for name in longest_first}
    codes = _codes_for_missing(names)
    for name in [name for name in names if name not in reading.known_labels]:
        if name in lists or (len(set(words[name])) > 1 and names.keys() >= set(words[name])):
            doubt = "may be several labels. If so, join them with a bar, as in a|b"
        elif (same := shortest[forms[name]]) != name:
            doubt = f"may mean {same}. If so, give {reading.advice(map=f'{name}={same}')}"
        elif name in _SHEET_ERRORS or name in codes:
            doubt = f"may mark a missing one. If so, give {reading.advice(map=f'{name}=')}"
        else:
            continue
        listing = ",".join(f'"{own}"' if "," in own else own for own in sorted(names))
        raise _at(labels, names[name], f"{doubt}. If not, give {reading.advice(labels=listing)}")


def _codes_for_missing(names: Collection[str]) -> list[str]:
    """Such as -99, where it lies far from a short scale."""
    codes = list(filter(_CODE_FOR_MISSING.fullmatch, names))
    others = (name for name in names if name not in codes and re.fullmatch("-?[0-9]{1,9}", name))
    end = max((abs(int(name)) for name in others), default=0)
    return [code for code in codes if end <= 10 and abs(float(code)) > end + 1]


def _loosely(label: str) -> str:
    """One form for what may be one label: `Yes.` and `yes`, or `1e0`, `true` and `1`."""
    with suppress(UnicodeError):  # as where UTF-8 was joined to Windows-1252
        label = label.encode("cp1252").decode()
    name = label_name(unicodedata.normalize("NFKC", label))
    name = _AS_DIGITS.get(name) or name.rstrip(".。").strip("*\"'`") or name
    with suppress(InputError):
        return str(values.number(name))
    return name


@dataclass(frozen=True)
class Meanings:
    """The labels, and the index that each of the file's names stands for. Some mean "no label"."""

    labels: tuple[str, ...]
    indices: dict[str, int]

    def indices_of(self, names: Column, unknown: int) -> np.ndarray:
        return names.array(lambda name: self.indices.get(name, unknown), int)

    @classmethod
    def of(cls, names: Column, more: Iterable[object], reading: Reading) -> "Meanings":
        """`names` are those that got votes, and `more` any others that the file has."""
        if reading.bins is not None:
            more = range(1, len(cut_points(reading)) + 2)
        found = {*names.values, *map(label_name, more)} - {""}
        order, known = reading.order, reading.known_labels
        if len(found) > MAX_LABELS:
            raise InputError(
                f"{names.place(0)}: {names.name} is over the limit of {MAX_LABELS:,} labels."
            )
        aside = _set_aside(found, reading)
        words = found - aside - NO_NLI_LABEL
        if all(map(values.is_number, words - _NO_NUMBER)) and words - _NO_NUMBER:
            words -= _NO_NUMBER - known
        try:
            meanings = resolve(words, order)
        except InputError as error:
            raise names.fault(0, str(error)) from None
        if words <= NLI_SPELLINGS.keys() and {NLI_SPELLINGS[word] for word in words} <= known:
            meanings = {word: NLI_SPELLINGS[word] for word in words}
        labels = set(meanings.values())
        if labels <= set(NLI_LABELS):
            fitting = (own for own in (order, reading.likely_labels) if own and labels <= set(own))
            own = set(next(fitting, NLI_LABELS))
            labels = own if own <= set(NLI_LABELS) or own == set(order or ()) else set(NLI_LABELS)
            meanings |= {name: to for name, to in NLI_SPELLINGS.items() if to in labels}
        else:
            _check_is_no_typo(names, words, reading)
            marks = _marks_that_are_labels(found - aside - words, words, known)
            if marks and any(name != label for name, label in meanings.items()):
                fault = f"has no place in {listed(order or ())}, along which numbers count from 0"
                raise _at(names, min(marks), fault)
            meanings |= {name: name for name in marks}
            labels = set(order) if order and labels | marks <= set(order) else labels | marks
        standard = in_standard_order(labels | aside)
        indices = dict.fromkeys(found | NO_NLI_LABEL, NO_LABEL)
        meanings |= {label: label for label in standard if label not in meanings}
        if any(position(word) is not None and meanings[word] != word for word in words):
            meanings = {str(at): label for at, label in enumerate(order or ())} | meanings
        return cls(standard, indices | {name: standard.index(to) for name, to in meanings.items()})


def _set_aside(found: set[str], reading: Reading) -> set[str]:
    """Mapped names that would keep the others from being read as NLI's, or along the order."""
    if reading.order:
        odd = {name for name in found if position(name) is None and name not in NLI_SPELLINGS}
    elif len({NLI_SPELLINGS[name] for name in found & NLI_SPELLINGS.keys()}) > 1:
        odd = found - NLI_SPELLINGS.keys()
    else:
        odd = found & MISSING
    return odd & set(parse_map(reading.map))


def _marks_that_are_labels(marks: set[str], words: set[str], known: set[str]) -> set[str]:
    """Outside NLI, `-1` and `hidden` are labels like any other. `NA` is one only if it is known."""
    blanks = MISSING | _NO_NUMBER if all(map(values.is_number, words)) else MISSING
    return marks - (blanks - known)


def _check_is_no_typo(names: Column, words: set[str], reading: Reading) -> None:
    nli = {NLI_SPELLINGS[word] for word in words & NLI_SPELLINGS.keys()}
    unknown = [name for name in names.values if name in words - NLI_SPELLINGS.keys()]
    if len(nli) == len(NLI_LABELS) and unknown and not words <= set(reading.order or ()):
        raise names.fault(
            names.first_row_of(unknown[0]),
            f"unknown label {shown(unknown[0])} among NLI's three. If it is meant, name all the "
            f"labels, as in {reading.advice(labels=','.join(sorted(words)))}. To drop it, give "
            + reading.advice(map=f"{unknown[0]}="),
        )
