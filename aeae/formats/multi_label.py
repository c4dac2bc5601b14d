"""Answers that may hold several labels, or none. Each item and label is a yes-or-no item."""

from dataclasses import replace

import numpy as np

from aeae.formats import values
from aeae.formats.examples import AnswerTable, Examples, VoteTable
from aeae.formats.options import Reading
from aeae.formats.tables import Column
from aeae.system.errors import InputError

YES_OR_NO = ("no", "yes")
MOST_VOTES = 20_000_000
BY_LABEL = "label"
"""The field that slices yes-or-no items by the label that each asks about."""


def with_whole_answers(
    examples: Examples, cells: Column, at: np.ndarray, votes: VoteTable, reading: Reading
) -> tuple[Examples, VoteTable]:
    """All of one person's votes on one item are one answer. `at` gives each vote's row of `cells`.

    An empty list is an answer too, and a blank is none. With several labels, it is then no vote.
    """
    is_empty = cells.array(lambda cell: values.nested(cell) == [])[at]
    if not (reading.multi_label or is_empty.any() or len(at) > len(cells)):
        return examples, votes
    keys = np.where(votes.annotators < 0, -1 - at, votes.annotators * len(examples) + votes.items)
    _, firsts, answer_of = np.unique(keys, return_index=True, return_inverse=True)
    chosen = np.zeros((len(firsts), len(examples.labels) + 1), bool)  # NO_LABEL is the last column
    chosen[answer_of, votes.labels] = True
    kept = chosen[:, :-1].any(axis=1) | (np.bincount(answer_of, is_empty) > 0)
    firsts = firsts[kept]
    answers = AnswerTable(votes.annotators[firsts], votes.items[firsts], chosen[kept, :-1])
    if reading.multi_label or (reading.multi_label is None and answers.holds_several):
        return replace(examples, answers=answers, multi_label=True), votes.where(~is_empty)
    return replace(examples, answers=replace(answers, lacks_some=bool(is_empty.any()))), votes


def check_holds_answers(votes: Examples, source: str) -> None:
    """Counts do not say how many people answered, and a bare list may be one answer or several."""
    answers = votes.answers
    if not votes.offered.all():
        raise InputError(f"{source}: --multi-label needs as many choices in every item.")
    if votes.votes is None and (answers is None or (answers.chosen.sum(axis=1) == 1).all()):
        raise InputError(
            f"{source}: --multi-label needs each person's whole answer, but no answer holds "
            "several labels and nobody is named. Counts do not say how many people answered. If "
            "each row, or the list in it, is one answer, give --layout answers or --layout ticks."
        )


def answers_in(votes: Examples) -> AnswerTable:
    """Where no answer holds several labels, each vote is an answer."""
    if votes.answers is not None:
        return votes.answers
    assert votes.votes
    chosen = np.eye(len(votes.labels), dtype=bool)[votes.votes.labels]
    return AnswerTable(votes.votes.annotators, votes.votes.items, chosen)


def as_yes_or_no(votes: Examples) -> Examples:
    """An item for each item and label, in that order. Those of one item share its group."""
    answers, labels = answers_in(votes), len(votes.labels)
    if answers.chosen.size > MOST_VOTES:
        raise InputError(
            f"{len(answers.items):,} answers and {labels:,} labels are over the limit of "
            f"{MOST_VOTES:,} yes-or-no votes. Keep fewer labels with --gold-map, or do without "
            "--multi-label, which in an audit is --no-multi-label."
        )
    items = yes_or_no_items(answers.items, labels)
    said = answers.chosen.ravel().astype(int)
    table = VoteTable(answers.annotators.repeat(labels), items, said)
    names = [votes.shown_labels[label] for label in votes.labels]
    asked = np.tile(np.array(names, object), len(votes))
    fields = {name: column.repeat(labels) for name, column in votes.fields.items()}
    return Examples.of(
        uids=[f"{uid}: {name}" for uid in votes.uids for name in names],
        labels=YES_OR_NO,
        counts=np.bincount(items * 2 + said, minlength=2 * len(asked)).reshape(-1, 2),
        groups=votes.groups.repeat(labels),
        texts=[texts for texts in votes.texts for _ in names],
        fields=fields | {name: asked for name in fields if name.lower() == BY_LABEL},
        votes=votes.votes and table.where(table.annotators >= 0),
        annotators=votes.annotators,
        asked=asked,
        warnings=votes.warnings,
    )


def yes_or_no_items(items: np.ndarray, labels: int) -> np.ndarray:
    return (items[:, None] * labels + np.arange(labels)).ravel()


def yes_or_no_probs(probs: np.ndarray) -> np.ndarray:
    """From each label's probability `[..., items, labels]` to `[..., items * labels, 2]`."""
    yes = probs.reshape(*probs.shape[:-2], -1)
    return np.stack([1 - yes, yes], axis=-1)


def marked(votes: Examples, source: str) -> Examples:
    """Votes that were read without `multi_label`, as if they had been read with it."""
    if votes.answers and votes.answers.lacks_some:
        raise InputError(
            f"{source} was read without multi_label=True, and so without the answers that choose "
            "no label. Read it again with that."
        )
    check_holds_answers(votes, source)
    return replace(votes, multi_label=True)
