"""An item's text: one, or two that a model reads as a pair."""

from typing import Any

from aeae.formats import values
from aeae.formats.examples import Examples
from aeae.formats.fields import Row
from aeae.system.errors import InputError, listed

_PAIR = ("premise", "hypothesis")
_ALPHA_TEXT = ("obs1", "hyp1", "hyp2", "obs2")

KINDS = {1: "one text", 2: "a pair of texts"}
"""What an item is called, by its number of texts."""


class TextFinder:
    """For the rows of one file, in turn."""

    def __init__(self) -> None:
        self._part_orders: dict[frozenset[str], list[str]] = {}

    def texts(self, row: Row) -> tuple[str, ...]:
        """Whatever text the row has, which for scoring may be none."""
        fields = row.fields
        if reads_as_a_pair(row):
            given = [field for field in _PAIR if fields.get(field) is not None]
            return tuple(values.sentence(fields[field], field) for field in given)
        if isinstance(fields.get("text"), dict):
            parts = self._in_one_order(fields["text"])
        elif "text" in fields:
            parts = [fields["text"]]
        else:
            parts = [row.other.get(name) for name in _ALPHA_TEXT]
        return tuple(values.sentence(part, "text") for part in parts if part is not None)

    @property
    def first_parts(self) -> list[str]:
        """The keys of a text that is an object, in the order that they are read in."""
        return next(iter(self._part_orders.values()), [])

    def _in_one_order(self, parts: dict[str, Any]) -> list[Any]:
        """That of the first row with these keys, or some pairs would be read backwards."""
        return [parts[key] for key in self._part_orders.setdefault(frozenset(parts), list(parts))]


def reads_as_a_pair(row: Row) -> bool:
    """From the premise and the hypothesis, unless the user has named a text in their place."""
    return "premise" in row.fields and ("text" not in row.named or "premise" in row.named)


def check_same_kind(train: Examples, other: Examples, name: str) -> None:
    if train.texts_each != other.texts_each:
        raise InputError(
            f"A training item is {KINDS[train.texts_each]}, and an item of {name} is "
            f"{KINDS[other.texts_each]}. One model cannot take both."
        )


def check_for_a_model(row: Row) -> None:
    """A model takes one text or two, and none of an item's text may be passed over."""
    fields = row.fields
    if "obs1" in row.other:
        raise InputError("αNLI is no task on pairs, so it can be scored but not predicted")
    halves = [field for field in _PAIR if field in fields]
    if not halves and "text" not in fields:
        raise InputError(
            f"no premise and no text among the columns {listed([*fields, *row.other])}. Name one "
            "text with --columns text=NAME, or two with --columns premise=NAME,hypothesis=NAME"
        )
    is_chosen = "text" in row.named and not any(half in row.named for half in halves)
    if len(halves) == 1 and "text" in fields and not is_chosen:
        [absent] = set(_PAIR) - set(halves)
        raise InputError(
            f"there is a text and a {halves[0]}, but no {absent}. To read a pair, give "
            f"--columns {absent}=NAME. To read the text alone, give --columns text=NAME"
        )
    if halves and not is_chosen:
        parts = {field: row.require(field) for field in _PAIR}
    else:
        text = fields["text"]
        parts = text if isinstance(text, dict) else {"text": text}
    if len(parts) not in KINDS:
        raise InputError(
            f"the text has {len(parts)} parts ({listed(parts)}), and a model takes one or two. "
            "Choose, as in --columns premise=text.A+text.B,hypothesis=text.C"
        )
    for name, part in parts.items():
        if part is None:
            raise InputError(f"expected text as the {name}, found None")
