"""Building `Examples` row by row. `gold` and `pairs` add what each purpose asks of a file."""

import shlex
from array import array
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeae.formats import values
from aeae.formats.account import Contents
from aeae.formats.annotators import BallotBox
from aeae.formats.answers import Answers, check_further_answer, is_answer
from aeae.formats.examples import UNSTATED, Annotators, Examples
from aeae.formats.fields import Row
from aeae.formats.label_columns import look_like_ratings
from aeae.formats.label_maps import mapped_votes
from aeae.formats.label_sets import Indexer, LabelSet
from aeae.formats.label_studio import ANNOTATORS
from aeae.formats.labels import NLI_LABELS, NO_LABEL, label_name
from aeae.formats.options import Reading
from aeae.formats.texts import TextFinder, reads_as_a_pair
from aeae.formats.votes import Counts, VoteFinder
from aeae.system.errors import InputError, counted, listed, shown
from aeae.system.warnings import warn

Sources = Mapping[str, Collection[str]]


class ItemBuilder:
    """Ids, texts and groups. No label is read."""

    def __init__(self, merge_answers: bool) -> None:
        self.uids: list[str] = []
        self._merge_answers = merge_answers
        self._answers = Answers()
        self._answer_rows = 0
        self._numbered = False
        self._text_finder, self._has_pairs = TextFinder(), False
        self._texts: list[tuple[str, ...]] = []
        self._reworded: dict[str, None] = {}  # ids whose rows differ in their pair
        self._groups = array("q")
        self._group_numbers: dict[object, int] = {}

    def add(self, row: Row) -> None:
        texts, new_item = self._text_finder.texts(row), len(self.uids)
        self._answer_rows += (is_one_answer := is_answer(row))
        merges = is_one_answer and self._merge_answers
        item = self._answers.item_of(row, texts, new_item) if merges else new_item
        if item == new_item:
            self._begin_item(row, texts)
        else:
            self._compare_texts(row, item, texts)
        is_first_of_its_annotator = merges and self._answers.note(row, item)
        self.add_labels(row, item, merges)
        if item != new_item:
            self.add_further_answer(row, item, is_first_of_its_annotator)

    def check_item(self, row: Row, uid: str, texts: tuple[str, ...]) -> None:
        """Refuse an item's first row, if it does not serve the purpose."""

    def add_labels(self, row: Row, item: int, is_one_answer: bool) -> None:
        """Called for every row."""

    def add_further_answer(self, row: Row, item: int, is_first_of_its_annotator: bool) -> None:
        """Called as well for an item's second and later rows."""

    def _begin_item(self, row: Row, texts: tuple[str, ...]) -> None:
        has_id = "uid" in row.fields
        uid = values.uid(row.fields["uid"]) if has_id else str(row.number)
        self.check_item(row, uid, texts)
        self._has_pairs |= reads_as_a_pair(row)
        group = _group(row, texts) or len(self.uids)
        self._groups.append(self._group_numbers.setdefault(group, len(self._group_numbers)))
        self._numbered |= not has_id
        self.uids.append(uid)
        self._texts.append(texts)

    def _compare_texts(self, row: Row, item: int, texts: tuple[str, ...]) -> None:
        """A file may give an item's text in only one of its rows."""
        known, given = " ".join(self._texts[item]).split(), " ".join(texts).split()
        if given and not known:
            self._texts[item] = texts
        elif given and given != known and "premise" in row.fields:
            self._reworded[self.uids[item]] = None

    def roles(self, sources: Sources, contents: Contents) -> dict[str, Collection[str]]:
        """The keys that were read as each thing, given those that each field was found in."""
        text = () if self._has_pairs else sources.get("text", ())
        parts = [f"{key}.{part}" for key in text for part in self._text_finder.first_parts]
        return {
            "the id": sources.get("uid", ()),
            "the premise": sources["premise"] if self._has_pairs else (),
            "the hypothesis": sources.get("hypothesis", ()) if self._has_pairs else (),
            "the texts, in that order" if parts else "the text": parts or text,
            "the group": sources.get("group", ()),
            "the annotator": sources["annotator"] if self._answer_rows else (),
        }

    def finished(self, path: Path) -> Examples:
        if self._reworded:
            warn(
                f"{path}: the rows of {counted(len(self._reworded), 'id')}, such as "
                f"{shown(next(iter(self._reworded)))}, differ in their sentences. Each id is read "
                "as one item, with its first sentences. Give other items other ids."
            )
        none = np.full(len(self.uids), NO_LABEL)
        return Examples(
            uids=self.uids,
            labels=NLI_LABELS,
            counts=np.zeros((len(self.uids), len(NLI_LABELS)), np.int64),
            groups=np.array(self._groups),
            plurality=none,
            original=none,
            texts=self._texts,
            numbered=self._numbered,
            stated=none,
            answer_rows=self._answer_rows,
        )


class VoteBuilder(ItemBuilder):
    """Votes and labels too. They go by the file's own names until all of those are known."""

    advice_on_repeats = ""

    def __init__(self, labels: LabelSet, reading: Reading, from_columns: bool) -> None:
        super().__init__(reading.merge_answers)
        self._reading = reading
        self.labels = labels
        self.finder = VoteFinder(labels, from_columns, reading.known_labels)
        self._box = BallotBox(self.finder) if reading.for_audit else None
        self._numbers: dict[str | None, int] = {None: 0}  # None: left to the votes
        self._votes = array("q")  # item, name, count; item, name, count; ...
        self._named = array("q")  # plurality, original, stated; plurality, original, stated; ...

    def counts(self, row: Row, item: int, is_one_answer: bool) -> Counts:
        """The row's votes, if they serve the purpose."""
        raise NotImplementedError

    def declare_labels(self, row: Row, plurality: object, original: object, stated: object) -> None:
        """Add to `labels` those that the purpose will use. The others may hold anything."""
        raise NotImplementedError

    def add_labels(self, row: Row, item: int, is_one_answer: bool) -> None:
        counts = self.counts(row, item, is_one_answer)
        for name, count in counts.items():
            self._votes.extend((item, self._number(name), count))
        if self._box:
            self._box.note(row, item, counts, is_one_answer)
        if len(self._named) > 3 * item:
            return  # a further answer
        fields = row.fields
        plurality = fields.get("majority_label")
        original = fields.get("old_label", fields.get("label") if "answers" in fields else None)
        stated = fields.get("majority_label", fields.get("label"))
        is_stated = has_label(row)
        if is_one_answer and plurality is None and len(self.finder.labels_in(stated)) > 1:
            stated, is_stated = None, False
        self.declare_labels(row, plurality, original, stated)
        names = _name(plurality), _name(original), _name(stated) if is_stated else None
        self._named.extend(map(self._number, names))

    def add_further_answer(self, row: Row, item: int, is_first_of_its_annotator: bool) -> None:
        uid = self.uids[item]
        check_further_answer(row, uid, is_first_of_its_annotator, self.advice_on_repeats)
        if "majority_label" not in row.fields:  # the first answer is one among several
            self._named[3 * item + 2] = self._number(None)

    @property
    def answer_names(self) -> set[str]:
        """The labels that got a vote, as the file spells them."""
        names = list(self._numbers)
        return {names[number] or "" for number in set(self._votes[1::3])}

    def _number(self, name: str | None) -> int:
        return self._numbers.setdefault(name, len(self._numbers))

    def finished(self, path: Path) -> Examples:
        labels, index_of = self.labels.resolved(path)
        index = np.array([UNSTATED if name is None else index_of(name) for name in self._numbers])
        items, names, votes = np.frombuffer(self._votes, np.int64).reshape(-1, 3).T
        with_blanks = np.zeros((len(self.uids), len(labels) + 1), np.int64)
        np.add.at(with_blanks, (items, index[names]), votes)  # NO_LABEL is the last column
        counts, blanks = with_blanks[:, :-1], with_blanks[:, -1]
        self._doubt_columns(labels, counts, path)
        for caveat in self._caveats(blanks[counts.any(axis=1)].sum(), index_of, path):
            warn(f"{path}: {caveat}.")
        plurality, original, stated = index[np.frombuffer(self._named, np.int64)].reshape(-1, 3).T
        as_read = replace(
            super().finished(path),
            labels=labels,
            counts=counts,
            plurality=plurality,
            original=original,
            stated=stated,
            order=self.labels.order,
            votes=self._box.finished(index_of) if self._box else None,
            annotators=Annotators(self._box.names if self._box else []),
        )
        return self.checked(as_read, mapped_votes(as_read, self._reading.map, str(path)), path)

    def _caveats(self, skipped: int, index_of: Indexer, path: Path) -> Iterator[str]:
        yield from dict.fromkeys(self.finder.guesses)
        if skipped:
            marks = sorted(one for one in self.answer_names if one and index_of(one) == NO_LABEL)
            such = f", such as {shown(marks[0])}" if marks else ""
            yield f"skipped {counted(skipped, 'answer')} with no label{such}"
        if blank_counts := self.finder.blank_counts(path):
            yield f"read {counted(blank_counts, 'blank count')} as 0"

    def _doubt_columns(self, labels: tuple[str, ...], counts: np.ndarray, path: Path) -> None:
        """If only their being numbers made them labels. An audit would give a plausible alpha."""
        columns = self.finder.columns_used
        are_known = set(labels) <= {*NLI_LABELS, *(self.labels.order or ())}
        are_known |= set(labels) <= self._reading.known_labels
        if are_known or not columns.keys() >= set(labels) or not look_like_ratings(counts):
            return
        answers = shlex.quote("answers=" + "+".join(columns))
        doubt = (
            f"{path}: the columns {listed(columns)} look more like ratings than counts of votes. "
            f"If each is one person's, give --columns {answers}. "
            f"If they are counts, name them with {self.labels.option}."
        )
        if self._reading.for_audit:
            raise InputError(doubt)
        warn(doubt)

    def checked(self, as_read: Examples, mapped: Examples, path: Path) -> Examples:
        """`mapped`, as the purpose needs it."""
        raise NotImplementedError

    def roles(self, sources: Sources, contents: Contents) -> dict[str, Collection[str]]:
        used = self.finder.fields_used
        roles = super().roles(sources, contents) | {
            "counts of votes": [
                *(
                    key
                    for field in ("votes", "label_count")
                    if field in used
                    for key in sources[field]
                ),
                *contents.keys_named(self.finder.columns_used),
            ],
            "answers": sources["answers"] if "answers" in used else (),
            "the majority label": sources.get("majority_label", ()),
            "the source corpus's label": sources.get("old_label", ()),
        }
        if self._box:
            roles["who gave the answers"] = contents.keys_named([ANNOTATORS])
        if "label" in used:
            roles["an answer" if self._answer_rows else "one vote"] = sources["label"]
        return roles


def has_label(row: Row) -> bool:
    return "label" in row.fields or "majority_label" in row.fields


def _name(label: object) -> str:
    return "" if label is None or isinstance(label, list | dict) else label_name(label)


def _group(row: Row, texts: tuple[str, ...]) -> object:
    """What the items of one group have in common, or None for an item that stands alone."""
    if "group" in row.fields and not values.is_blank(row.fields["group"]):
        return "group", values.as_key(row.fields["group"])
    if len(texts) == 2 or (texts and (reads_as_a_pair(row) or "obs1" in row.other)):
        return texts[0].strip() or None
    return None
