"""What scoring asks of a file, beyond what it takes to read it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeae.formats import values
from aeae.formats.account import Contents
from aeae.formats.answers import has_only_the_gold_label, is_answer
from aeae.formats.builders import Sources, VoteBuilder
from aeae.formats.examples import Examples
from aeae.formats.field_paths import bare
from aeae.formats.fields import Row
from aeae.formats.label_maps import parse_map
from aeae.formats.label_sets import AuditLabels, FileLabels
from aeae.formats.labels import NLI_SPELLINGS, NO_NLI_LABEL, label_name, label_order
from aeae.formats.options import Reading
from aeae.formats.slices import SliceField
from aeae.formats.soft_labels import SoftLabels
from aeae.formats.spellings import as_typed
from aeae.formats.votes import Counts
from aeae.system.errors import InputError, counted, listed, shown
from aeae.system.warnings import warn

_NAMES_OF_A_TOTAL = ("total", "totals", "grand total", "sum", "all")


class GoldItems(VoteBuilder):
    def __init__(self, reading: Reading) -> None:
        labels = (AuditLabels if reading.for_audit else FileLabels)(
            label_order(reading.labels), parse_map(reading.map), reading.known_labels
        )
        super().__init__(labels, reading, from_columns=True)
        self._soft_labels = SoftLabels()
        self._typed: dict[str, str] = {}
        self._distinct_uids: set[str] = set()
        self._shared_uids: set[str] = set()
        self._slice_fields = list(map(SliceField, reading.by))
        known = {*reading.known_labels, *(labels.order or ())}
        self._no_counts = set(map(bare, reading.by)) - set(map(bare, known)) if known else set()

    def check_item(self, row: Row, uid: str, texts: tuple[str, ...]) -> None:
        if "label_probs" in row.fields or "logits" in row.fields:
            raise InputError("this file holds predictions, not votes. The gold file comes first")
        if uid in self._distinct_uids and "annotator" in row.fields:
            row.require("label")
        if uid in self._distinct_uids and _is_multinli(row):
            self._shared_uids.add(uid)
        elif uid in self._distinct_uids:
            raise InputError(
                f"the id {shown(uid)} is repeated. For one row an answer, name who gave it with "
                "--columns annotator=NAME. For an id of several columns, give --columns id=A+B"
            )
        self._distinct_uids.add(uid)
        if is_answer(row) and has_only_the_gold_label(row):
            row.require("uid")  # or each row would pass for an item
        if not values.is_blank(row.fields.get("group")):
            values.uid(row.fields["group"])

    def add_labels(self, row: Row, item: int, is_one_answer: bool) -> None:
        for field in self._slice_fields:
            field.note(row, item)
        if self._no_counts:  # a year to slice by is no count of votes
            other = {
                name: cell
                for name, cell in row.other.items()
                if bare(name) not in self._no_counts or not values.is_number(cell)
            }
            row = replace(row, other=other)
        super().add_labels(row, item, is_one_answer)

    def counts(self, row: Row, item: int, is_one_answer: bool) -> Counts:
        counts = self.finder.counts(row, is_one_answer)
        if counts is None:
            raise InputError(
                f"no votes among the columns {listed([*row.fields, *row.other])}. "
                "Expected `votes`, `label`, or one column for each label. "
                "Name a list of answers with --columns answers=NAME, or one with label=NAME"
            )
        if not any(counts.values()):
            raise InputError(f"the item {shown(self.uids[item])} has no votes")
        majority = label_name(row.fields.get("majority_label"))
        if majority not in NO_NLI_LABEL and not is_one_answer and not _leads(majority, counts):
            raise InputError(f"the majority label {shown(majority)} does not have the most votes")
        for name in counts:
            self.labels.add(name, row.place)
        if new := [name for name in counts if name not in self._typed]:
            self._typed |= {name: name for name in new} | as_typed(new, *_with_labels(row))
        if "soft_label" in row.fields:
            self._soft_labels.note(row, item)
        return counts

    def declare_labels(self, row: Row, plurality: object, original: object, stated: object) -> None:
        for label in (plurality, original):
            if label is not None and (name := label_name(label)):
                self.labels.add(name, row.place)

    def roles(self, sources: Sources, contents: Contents) -> dict[str, Collection[str]]:
        roles = super().roles(sources, contents) | self._soft_labels.role(sources)
        if "answers" in self.finder.fields_used:
            roles["the source corpus's label"] = sources.get("old_label", sources.get("label", ()))
        return roles | {"a field to score by": [one.path or one.name for one in self._slice_fields]}

    def checked(self, as_read: Examples, mapped: Examples, path: Path) -> Examples:
        self._soft_labels.check(as_read, self.labels.resolved(path)[1], mapped, path)
        self.finder.warn_of_unused(path)
        fields = {one.name: one.column(path) for one in self._slice_fields}
        examples = replace(mapped, fields=fields, typed=self._typed)
        if self._shared_uids:
            examples = examples.take(
                np.flatnonzero([uid not in self._shared_uids for uid in self.uids])
            )
            warn(
                f"{path}: skipped {len(mapped) - len(examples):,} items that share their pairID "
                "with another, since no prediction could be matched to them."
            )
        return with_votes(examples, str(path))


def _with_labels(row: Row) -> list[object]:
    """The parts of a row that may spell a label: the names of its columns, and its votes."""
    fields = ("votes", "label_count", "answers", "label", "soft_label")
    return [list(row.records[0]), *map(row.fields.get, fields), list(row.other.values())]


def _is_multinli(row: Row) -> bool:
    """As released, it gives some pairs the same id."""
    return row.guessed.get("uid") == "pairid" and row.other.keys() >= {"promptid", "genre"}


def _leads(label: str, counts: Counts) -> bool:
    most = max(counts.values())
    leaders = {NLI_SPELLINGS.get(name, name) for name, count in counts.items() if count == most}
    return NLI_SPELLINGS.get(label, label) in leaders


def with_votes(examples: Examples, path: str) -> Examples:
    """The items that can be scored."""
    groups, counts = examples.groups.max() + 1, examples.counts
    if 5 * groups <= len(examples) and groups < 20:
        warn(
            f"{path}: its items fall into only {groups} groups of dependent items, by `group` or "
            "by premise, so intervals are wide."
        )
    named_total = examples.uids[-1].lower() in _NAMES_OF_A_TOTAL
    if named_total and np.array_equal(counts[-1], counts[:-1].sum(axis=0)):
        raise InputError(f"{path}: the last row is the sum of the others, and no item. Remove it.")
    voted = np.flatnonzero(counts.any(axis=1))
    if not len(voted):
        raise InputError(f"{path}: every label is hidden, so there is nothing to score against.")
    if len(voted) == len(examples):
        return examples
    warn(f"{path}: skipped {counted(len(examples) - len(voted), 'item')} with no gold label.")
    return examples.take(voted)
