"""The one table that training, predicting and scoring all take."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any, Self

import numpy as np

from aeae.formats.labels import NLI_LABELS, NO_LABEL, added_up, are_common, as_scale
from aeae.formats.text_hashes import choice_hash, choice_ranks, text_hashes
from aeae.system.errors import listed

UNSTATED = -2
WITH_CHOICES = 0
"""In place of an item's number of texts, for multiple choice."""

_TEXT_KEYS = {1: ("text",), 2: ("premise", "hypothesis")}


@dataclass(frozen=True)
class VoteTable:
    """Who cast which vote, where a file says. The arrays are `[votes]`, and index an `Examples`'
    items, its labels, and its annotators."""

    annotators: np.ndarray
    items: np.ndarray
    labels: np.ndarray

    def take(self, at: np.ndarray) -> "VoteTable":
        return VoteTable(self.annotators[at], self.items[at], self.labels[at])

    def where(self, is_kept: np.ndarray) -> "VoteTable":
        return self if is_kept.all() else self.take(is_kept)

    def moved(
        self, items: np.ndarray | None = None, labels: np.ndarray | None = None
    ) -> "VoteTable":
        """Each argument gives the old ones' new numbers. A vote whose number is -1 is dropped."""
        new_items = self.items if items is None else items[self.items]
        new_labels = self.labels if labels is None else labels[self.labels]
        return VoteTable(self.annotators, new_items, new_labels).where(
            (new_items >= 0) & (new_labels >= 0)
        )


@dataclass(frozen=True)
class AnswerTable:
    """Whole answers, which may hold several labels or none. `chosen` is `[answers, labels]`, and
    the others are `[answers]`. An annotator is -1 where the file names nobody.

    It `lacks_some` if the file had empty answers, and they were read as missing.
    """

    annotators: np.ndarray
    items: np.ndarray
    chosen: np.ndarray
    lacks_some: bool = False

    @property
    def holds_several(self) -> bool:
        return bool((self.chosen.sum(axis=1) > 1).any())

    def of_items(self, places: np.ndarray) -> "AnswerTable":
        """`places` gives the items' new numbers. Those of an item with -1 are dropped."""
        kept = places[self.items] >= 0
        items = places[self.items[kept]]
        return AnswerTable(self.annotators[kept], items, self.chosen[kept], self.lacks_some)

    def over_labels(self, places: np.ndarray, labels: int) -> "AnswerTable":
        """`places` gives the labels' new numbers. An answer outlasts a label that is dropped."""
        return replace(self, chosen=added_up(self.chosen, places, labels))


def person_key(name: str) -> str:
    """`Ann` and `ann` are one person."""
    return unicodedata.normalize("NFKC", name).casefold()


@dataclass(frozen=True)
class Annotators:
    """The people who voted. Each of `traits` is `[annotators]` of text.

    `by` holds the traits that the votes are to be sliced by, under the user's names for them.
    """

    names: list[str] = field(default_factory=list)
    traits: dict[str, np.ndarray] = field(default_factory=dict)
    by: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Examples:
    """Items, and people's votes on them. A plain label is one vote.

    `counts` is `[items, labels]`, and the other arrays are `[items]`. `texts` holds each item's
    sentences: its premise and its hypothesis, if it is a pair. Items with one number in `groups`
    are dependent.

    With `choice_counts`, the items are multiple choice. Each has so many choices among its `texts`,
    after the first, and its labels are their numbers. Any further text follows the choice.

    `plurality`, `original` and `stated` index `labels`. They are the file's majority label, the
    source corpus's label, and the label that the file gives for training. Each is -1 where there
    is none, and `stated` is -2 where the file leaves it to the votes.
    """

    uids: list[str]
    labels: tuple[str, ...]
    counts: np.ndarray
    groups: np.ndarray
    plurality: np.ndarray
    original: np.ndarray
    stated: np.ndarray
    texts: list[tuple[str, ...]]
    numbered: bool = False  # the file has no ids, so these are its row numbers
    answer_rows: int = 0  # how many of the file's rows were each one annotator's answer
    order: tuple[str, ...] | None = None  # of the labels, as the user gave it
    fields: dict[str, np.ndarray] = field(default_factory=dict)  # to slice by; `[items]` of text
    unnamed: bool = False  # the labels are an array's column numbers, and so no scale
    typed: dict[str, str] = field(default_factory=dict)  # labels' spellings, in the file's order
    votes: VoteTable | None = None  # if the file says who gave them
    annotators: Annotators = field(default_factory=Annotators)
    has_totals: bool = True  # or else the file gave shares, and `counts` holds those
    warnings: tuple[str, ...] = ()  # those of reading it
    answers: AnswerTable | None = None  # if one holds several labels or none
    multi_label: bool = False  # each label is to be taken as a yes-or-no item
    asked: np.ndarray | None = None  # of yes-or-no items, each one's label; `[items]` of text
    choice_counts: np.ndarray | None = None

    @classmethod
    def of(cls, uids: list[str], labels: tuple[str, ...], counts: np.ndarray, **more: Any) -> Self:
        """Unless `more` says otherwise, the items are independent, and have only their votes."""
        plain: dict[str, Any] = {
            "groups": np.arange(len(uids)),
            "plurality": np.full(len(uids), NO_LABEL),
            "original": np.full(len(uids), NO_LABEL),
            "stated": np.full(len(uids), UNSTATED),
            "texts": [()] * len(uids),
        }
        return cls(uids, labels, counts, **plain | more)

    def __len__(self) -> int:
        return len(self.uids)

    def __repr__(self) -> str:
        return f"<{len(self):,} items, with votes for {listed(self.labels)}>"

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def has_choices(self) -> bool:
        return self.choice_counts is not None

    @cached_property
    def choices(self) -> list[tuple[str, ...]]:
        """Each item's. Other tasks have none."""
        counts = [0] * len(self) if self.choice_counts is None else self.choice_counts
        return [texts[1 : 1 + count] for texts, count in zip(self.texts, counts, strict=True)]

    @cached_property
    def choice_ranks(self) -> np.ndarray | None:
        """As a prediction file holds them."""
        return choice_ranks(self.choices, len(self.labels)) if self.has_choices else None

    @property
    def offered(self) -> np.ndarray:
        """`[items, labels]`: whether the item has that label, as all do without choices."""
        if self.choice_counts is None:
            return np.broadcast_to(True, self.counts.shape)
        return np.arange(len(self.labels)) < self.choice_counts[:, None]

    @property
    def is_answered(self) -> np.ndarray:
        """With `multi_label`, choosing no label is an answer too."""
        if self.multi_label and self.answers:
            return np.bincount(self.answers.items, minlength=len(self)) > 0
        return self.counts.sum(axis=1) > 0

    @cached_property
    def questions(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels that yes-or-no items ask about, and each item's number among them.

        Other items all ask one question, which has no name.
        """
        if self.asked is None:
            return np.array([""], object), np.zeros(len(self), int)
        return np.unique(self.asked, return_inverse=True)

    @property
    def sliced_by(self) -> list[str]:
        """The items' fields and the annotators' traits that were asked for."""
        return [*self.fields, *self.annotators.by]

    @cached_property
    def hard_labels(self) -> np.ndarray:
        """Each item's one label: the stated one, or else the votes' winner. A tie gives -1."""
        leaders = self.counts == self.counts.max(axis=1, keepdims=True)
        winners = np.where(leaders.sum(axis=1) == 1, leaders.argmax(axis=1), NO_LABEL)
        return np.where(self.stated == UNSTATED, winners, self.stated)

    @property
    def scale(self) -> tuple[str, ...] | None:
        """The labels from one end to the other, if they are numbers or the user ordered them."""
        return None if self.unnamed or self.has_choices else as_scale(self.labels, self.order)

    @cached_property
    def shown_labels(self) -> dict[str, str]:
        """Each label as it was typed: along the scale if there is one, or in the file's order."""
        own = () if self.labels == NLI_LABELS else self.typed
        order = self.scale or [label for label in (*own, *self.labels) if label in self.labels]
        return {label: self.typed.get(label, label) for label in order}

    @cached_property
    def text_hashes(self) -> np.ndarray:
        if self.choice_counts is None:
            return text_hashes(self.texts)
        return np.fromiter(map(choice_hash, self.texts, self.choice_counts), np.int64, len(self))

    @property
    def texts_each(self) -> int:
        """One, two or `WITH_CHOICES`, in examples that were read for a model."""
        return WITH_CHOICES if self.has_choices else len(self.texts[0])

    @property
    def suits_a_model(self) -> bool:
        if self.has_choices:
            return all(map(any, self.choices))
        return set(map(len, self.texts)) in ({1}, {2})

    def record(self, item: int) -> dict[str, Any]:
        """An item's texts, under the names that we read them by. Several unnamed ones give none."""
        texts = self.texts[item]
        if not self.has_choices:
            return dict(zip(_TEXT_KEYS.get(len(texts), ()), texts, strict=False))
        if len(texts) > 1 + len(choices := self.choices[item]):
            return dict(zip(("obs1", "hyp1", "hyp2", "obs2"), texts, strict=True))
        return {"text": texts[0], "choices": list(choices)}

    def without_common_choices(self) -> "Examples":
        """Choices that every item shares are only a list of labels, to whoever has its own."""
        if not self.has_choices or not are_common(self.choices):
            return self
        return replace(self, texts=[texts[:1] for texts in self.texts], choice_counts=None)

    @property
    def used_labels(self) -> list[str]:
        """Those that some item has a vote for, or states."""
        used = self.counts.sum(axis=0) > 0
        used[self.stated[self.stated >= 0]] = True
        return list(compress(self.labels, used))

    def take(self, rows: np.ndarray) -> "Examples":
        at, places = rows.tolist(), np.full(len(self), -1)
        places[rows] = np.arange(len(rows))
        return replace(
            self,
            uids=[self.uids[row] for row in at],
            counts=self.counts[rows],
            groups=np.unique(self.groups[rows], return_inverse=True)[1],
            plurality=self.plurality[rows],
            original=self.original[rows],
            texts=[self.texts[row] for row in at],
            stated=self.stated[rows],
            fields={name: column[rows] for name, column in self.fields.items()},
            votes=self.votes and self.votes.moved(items=places),
            answers=self.answers and self.answers.of_items(places),
            asked=None if self.asked is None else self.asked[rows],
            choice_counts=None if self.choice_counts is None else self.choice_counts[rows],
        )

    def with_counts(self, counts: np.ndarray, **changes: Any) -> "Examples":
        """The same items with other votes, and with none of the labels that the old ones gave."""
        none, unstated = np.full(len(self), NO_LABEL), np.full(len(self), UNSTATED)
        return replace(self, counts=counts, plurality=none, stated=unstated, **changes)

    def with_labels(self, labels: tuple[str, ...]) -> "Examples":
        """The same votes over `labels`, which include those that we use."""
        places = [labels.index(label) if label in labels else NO_LABEL for label in self.labels]
        return self.relabelled(labels, np.array(places, int))

    def relabelled(self, labels: tuple[str, ...], places: np.ndarray) -> "Examples":
        """`places` gives each old label's index among `labels`. One with `NO_LABEL` is dropped."""
        moved = np.array([*places, UNSTATED, NO_LABEL])  # -2 and -1 index themselves
        return replace(
            self,
            labels=labels,
            counts=added_up(self.counts, places, len(labels)),
            plurality=moved[self.plurality],
            original=moved[self.original],
            stated=moved[self.stated],
            votes=self.votes and self.votes.moved(labels=places),
            answers=self.answers and self.answers.over_labels(places, len(labels)),
        )

    @staticmethod
    def concatenate(parts: Sequence["Examples"]) -> "Examples":
        """The parts have the same labels, and no group spans two of them."""
        firsts = np.cumsum([0, *(part.groups.max(initial=-1) + 1 for part in parts[:-1])])
        groups = [part.groups + first for part, first in zip(parts, firsts, strict=True)]
        choice_counts = [part.choice_counts for part in parts if part.choice_counts is not None]
        return Examples(
            uids=list(chain.from_iterable(part.uids for part in parts)),
            labels=parts[0].labels,
            counts=np.concatenate([part.counts for part in parts]),
            groups=np.concatenate(groups),
            plurality=np.concatenate([part.plurality for part in parts]),
            original=np.concatenate([part.original for part in parts]),
            texts=list(chain.from_iterable(part.texts for part in parts)),
            numbered=any(part.numbered for part in parts),
            stated=np.concatenate([part.stated for part in parts]),
            choice_counts=np.concatenate(choice_counts) if choice_counts else None,
        )
