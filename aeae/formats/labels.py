"""Label names and their spellings."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from aeae.system.errors import InputError, listed, shown

NLI_LABELS = ("entailment", "neutral", "contradiction")
CHAOS_ORDERS = {3: NLI_LABELS, 2: ("1", "2")}
"""The order that ChaosNLI and its scoreboard fix for an unnamed list, by its length."""
MAX_LABELS = 1000
NO_LABEL = -1
"""In place of a label's index."""

NLI_SPELLINGS = {
    spelling: label
    for label, spellings in {
        "entailment": ("e", "entails", "entail", "entailed", "supports"),
        "neutral": ("n", "not enough info", "not_enough_info", "nei"),
        "contradiction": ("c", "contradicts", "contradict", "contradictory", "refutes"),
    }.items()
    for spelling in (label, *spellings)
}
MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "\\n"})
"""How R, pandas, SQL and spreadsheets write an empty cell. Among words, one may be a label."""
NO_NLI_LABEL = frozenset({"-", "-1", "hidden", ""}) | MISSING

LabelOrder = str | Sequence[str | int] | None
"""Labels as a user gives them: `"e,n,c"` or a list. One with a comma is in double quotes."""


def label_name(value: object) -> str:
    """A label or header without its accidents: case, spaces, split accents, `1.0` for `1`."""
    if isinstance(value, str):
        return _tidy(value)
    if isinstance(value, list | dict):
        raise InputError(f"expected one label, found {shown(value)}")
    return _tidy("" if value is None else str(value))


@lru_cache(maxsize=4096)
def _tidy(name: str) -> str:
    words = unicodedata.normalize("NFC", name.removeprefix("\ufeff").lower()).split()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(words))


def is_nli(names: Collection[str]) -> bool:
    """Whether these are all spellings of NLI labels. `c` and `n` alone may stand for anything."""
    return not set(names) <= {"c", "n"} and all(name in NLI_SPELLINGS for name in names)


def label_order(labels: LabelOrder) -> tuple[str, ...] | None:
    """A user's list of labels, in their order and in our spelling."""
    if labels is None:
        return None
    given = next(csv.reader([" ".join(labels.split())]), []) if isinstance(labels, str) else labels
    names = [label_name(name) for name in given] if isinstance(given, Iterable) else []
    if is_nli(names):
        names = [NLI_SPELLINGS[name] for name in names]
    if len(names) < 2 or "" in names or len(set(names)) < len(names):
        raise InputError(f"Expected two or more different labels, as in e,n,c; found {labels!r}.")
    return tuple(names)


def position(name: str) -> int | None:
    """The number in a label that is only a number, such as `2` or `LABEL_2`."""
    match = re.fullmatch(r"(?:label_)?([0-9]{1,9})", name)
    return int(match[1]) if match else None


def choice_labels(choices: int) -> tuple[str, ...]:
    """Those of a multiple-choice item."""
    return tuple(map(str, range(1, choices + 1)))


def are_choices(labels: Sequence[str]) -> bool:
    """Whether they may be those of multiple choice."""
    return tuple(labels) == choice_labels(len(labels))


def are_common(choices: Iterable[Iterable[str]]) -> bool:
    """Whether every item has the same ones, in any order."""
    return len(set(map(frozenset, choices))) <= 1


def resolve(names: Collection[str], order: Sequence[str] | None) -> dict[str, str]:
    """The label that each of a file's names stands for. Numbers count from 0 along `order`."""
    if order and not set(names) <= set(order):
        numbers = {name: position(name) for name in names}
        placed = {name: order[n] for name, n in numbers.items() if n is not None and n < len(order)}
        if len(placed) == len(names):
            return placed
        if None not in numbers.values():
            raise InputError(
                f"the labels {listed(sorted(names))} do not count from 0 along {listed(order)}"
            )
    return {name: NLI_SPELLINGS[name] if is_nli(names) else name for name in names}


def in_standard_order(labels: Collection[str]) -> tuple[str, ...]:
    """One order for a set of labels, whatever order a file had them in."""
    if set(labels) <= set(NLI_LABELS):
        return tuple(label for label in NLI_LABELS if label in labels)
    if all(re.fullmatch(r"-?[0-9]{1,9}", label) for label in labels):
        return tuple(sorted(labels, key=int))
    return tuple(sorted(labels))


def as_scale(labels: Collection[str], order: Sequence[str] | None) -> tuple[str, ...] | None:
    """Numbers by their size, or words along `order` if it holds them all. Nothing is guessed."""
    if all(re.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]+", label) for label in labels):
        return tuple(sorted(labels, key=lambda label: float(label.replace(",", "."))))
    if order and set(labels) <= set(order):
        return tuple(label for label in order if label in labels)
    return None


def added_up(columns: np.ndarray, places: np.ndarray, labels: int) -> np.ndarray:
    """`[rows, labels]`, where each of `columns` has gone to its place, or none for `NO_LABEL`."""
    sums = np.zeros((len(columns), labels + 1), columns.dtype)  # NO_LABEL is the last column
    for place, column in zip(places, columns.T, strict=True):
        sums[:, place] += column
    return sums[:, :-1]


def index_of_spelling(name: str, labels: Sequence[str]) -> int:
    """A label's index or `NO_LABEL`, where either side may have another of NLI's spellings.

    A language model may put its answer in quotes or in bold, and end it with a full stop.
    """
    if name not in labels:
        name = unicodedata.normalize("NFKC", name).rstrip(".!。").strip("*\"'`").rstrip(".!。")
    if name in labels:
        return labels.index(name)
    meant = NLI_SPELLINGS.get(name)
    alike = [at for at, label in enumerate(labels) if meant and NLI_SPELLINGS.get(label) == meant]
    return alike[0] if len(alike) == 1 else NO_LABEL


def as_typed(labels: Collection[str], spellings: Iterable[object]) -> dict[str, str]:
    """The first spelling of each of the labels. NLI's single letters are written out."""
    typed: dict[str, str] = {}
    for spelling in spellings:
        name = label_name(spelling)
        label = name if name in labels or len(name) == 1 else NLI_SPELLINGS.get(name)
        if label is not None and label in labels:
            has_case = name != name.upper() and isinstance(spelling, str)
            typed.setdefault(label, " ".join(str(spelling).split()) if has_case else name)
    return typed
