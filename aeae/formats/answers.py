"""Files with a row for each annotator's answer, where several rows make one item."""

from aeae.formats import values
from aeae.formats.columns import Row
from aeae.formats.errors import InputError, shown


def is_answer(row: Row) -> bool:
    return "annotator" in row.fields and "label" in row.fields


class Answers:
    """Finds the item that each answer is about: by its id, or with no id by its pair.

    Some corpora give one id to different pairs, and those stay different items. A row that leaves
    its pair blank is about the latest item with its id.
    """

    def __init__(self) -> None:
        self._by_id_and_pair: dict[tuple[str | None, str], int] = {}
        self._latest: dict[str | None, tuple[int, str]] = {}
        self._first_annotators: dict[int, object] = {}
        self._later_annotators: set[tuple[int, str]] = set()

    def item_of(self, row: Row, texts: tuple[str, ...], new_item: int) -> int:
        """An earlier item's number, or else `new_item`."""
        has_pair = "premise" in row.fields and len(texts) == 2 and "".join(texts).strip()
        if has_pair and "uid" not in row.fields:
            uid, pair = None, "\t".join(texts)
        else:
            uid = values.uid(row.require("uid"))
            pair = values.plain(*texts) if has_pair else ""
        item, known_pair = self._latest.get(uid, (new_item, ""))
        if pair and known_pair:
            item = self._by_id_and_pair.get((uid, pair), new_item)
        self._by_id_and_pair[uid, pair] = item
        self._latest[uid] = item, pair or known_pair
        self._first_annotators.setdefault(item, row.fields["annotator"])
        return item

    def check_further(self, row: Row, item: int, uid: str) -> None:
        """An item's second or later row must be another person's own answer."""
        if row.guessed.get("label") in ("goldlabel", "gold"):
            raise InputError(
                "with one row an answer, the gold label is no annotator's own. "
                "Name the answers' column with --columns label=NAME"
            )
        annotator = values.uid(row.fields["annotator"])
        first = values.uid(self._first_annotators[item])
        if annotator == first or (item, annotator) in self._later_annotators:
            raise InputError(f"{shown(annotator)} has answered the item {shown(uid)} before")
        self._later_annotators.add((item, annotator))
