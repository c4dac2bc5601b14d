"""Files with a row for each annotator's answer, where several rows make one item."""

from aeae.formats import values
from aeae.formats.fields import Row
from aeae.system.errors import InputError, shown


def is_answer(row: Row) -> bool:
    return "annotator" in row.fields and "label" in row.fields


def has_only_the_gold_label(row: Row) -> bool:
    return row.guessed.get("label") in ("goldlabel", "gold")


class Answers:
    """Finds the item that each answer is about: by its id, or with no id by its pair."""

    def __init__(self) -> None:
        self._items: dict[str | tuple[str, ...], int] = {}
        self._annotators: set[tuple[int, str]] = set()

    def item_of(self, row: Row, texts: tuple[str, ...], new_item: int) -> int:
        """An earlier item's number, or else `new_item`."""
        has_pair = "premise" in row.fields and len(texts) == 2
        if "uid" in row.fields or not has_pair:
            return self._items.setdefault(values.uid(row.require("uid")), new_item)
        item = self._items.setdefault(texts, new_item)
        # The "annotator" may be the pair's writer, and a corpus may hold a pair twice.
        is_a_copy = has_only_the_gold_label(row) or (item, _annotator(row)) in self._annotators
        return new_item if is_a_copy else item

    def note(self, row: Row, item: int) -> bool:
        """Whether this is the annotator's first answer to the item."""
        answer = item, _annotator(row)
        is_first = answer not in self._annotators
        self._annotators.add(answer)
        return is_first


def check_further_answer(row: Row, uid: str, is_first_of_its_annotator: bool, advice: str) -> None:
    """An item's second or later row must be another person's own answer."""
    if has_only_the_gold_label(row):
        raise InputError(
            "with one row an answer, the gold label is no annotator's own. "
            f"Name the answers' column with --columns label=NAME{advice}"
        )
    annotator = values.uid(row.fields["annotator"])
    if not is_first_of_its_annotator:
        raise InputError(f"{shown(annotator)} has answered the item {shown(uid)} before{advice}")


def _annotator(row: Row) -> str:
    return values.as_key(row.fields["annotator"])
