"""Finding who cast each of a row's votes, in each of the ways that files say it."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from aeae.formats import values
from aeae.formats.examples import VoteTable
from aeae.formats.fields import Row
from aeae.formats.label_sets import Indexer
from aeae.formats.label_studio import ANNOTATORS, Questions
from aeae.formats.labels import label_name
from aeae.formats.votes import DYNASENT, Counts, VoteFinder, scale_of

_SLOT = re.compile(
    r"(?:label|answer|vote|annotation|rating|response|judge?ment|score)[._ ]?[0-9]+", re.IGNORECASE
)
"""Such a column holds each item's nth answer, whoever gave it."""


class BallotBox:
    """For the rows of one file, in turn. It takes a row only if all its votes have an owner."""

    def __init__(self, finder: VoteFinder) -> None:
        self._finder = finder
        self._names: dict[str, tuple[int, str]] = {}
        self._labels: dict[str, int] = {}
        self._ballots = array("q")  # annotator, item, label; annotator, item, label; ...

    def note(self, row: Row, item: int, counts: Counts, is_one_answer: bool) -> None:
        if is_one_answer:
            cast = [(row.fields["annotator"], label) for label in counts]
        else:
            cast = [
                (name, label)
                for name, answer in _answers_by_annotator(row)
                for label in self._finder.labels_in(answer, scale_of(row))
            ]
            if not cast or Counter(label for _, label in cast) != Counter(counts):
                return
        for name, label in cast:
            if not values.is_blank(name):
                annotator = self._number_of(values.as_key(name).strip())
                number = self._labels.setdefault(label, len(self._labels))
                self._ballots.extend((annotator, item, number))

    def _number_of(self, name: str) -> int:
        """`Ann` and `ann` are one person."""
        key = unicodedata.normalize("NFKC", name).casefold()
        number, spelling = self._names.setdefault(key, (len(self._names), name))
        if name < spelling:
            self._names[key] = number, name
        return number

    @property
    def names(self) -> list[str]:
        return [name for _, name in self._names.values()]

    def finished(self, index_of: Indexer) -> VoteTable | None:
        if not self._ballots:
            return None
        annotators, items, labels = np.frombuffer(self._ballots, np.int64).reshape(-1, 3).T
        as_read = VoteTable(annotators, items, labels)
        return as_read.moved(labels=np.array(list(map(index_of, self._labels))))


def _answers_by_annotator(row: Row) -> Iterable[tuple[Any, Any]]:
    by_label = values.nested(row.fields.get("votes", row.other.get(DYNASENT)))
    if isinstance(by_label, dict):
        lists = {label: names for label, names in by_label.items() if isinstance(names, list)}
        return [(name, label_name(label)) for label, names in lists.items() for name in names]
    if (answers := values.nested(row.fields.get("answers"))) is None:
        return []
    if isinstance(answers, Questions):
        answers = next(iter(answers.values()), [])
    if isinstance(answers, dict):
        return [] if any(_SLOT.fullmatch(str(key)) for key in answers) else answers.items()
    names = _as_list(values.nested(row.other.get(ANNOTATORS)), ";|,")
    answers = _as_list(answers, ",;|" if len(names) > 1 else ",")
    return zip(names, answers, strict=True) if len(names) == len(answers) else []


def _as_list(value: Any, separators: str) -> list[Any]:
    """Text is split at the first of the separators that it has."""
    if isinstance(value, str):
        return value.split(next((one for one in separators if one in value), ","))
    return value if isinstance(value, list) else []
