"""The top of the suspect votes and of the ambiguous items, as the page and its tables give them."""

from dataclasses import dataclass, replace

import numpy as np

from aeae.analysis.audit import lists
from aeae.analysis.audit.ranking import NOBODY, tie_sizes
from aeae.analysis.audit.results import SetAudit
from aeae.analysis.intervals import Estimate
from aeae.analysis.tables import Cell, Row, Table
from aeae.analysis.tables.captions import text_captions
from aeae.system.errors import counted

SHOWN = 20
"""Of a long list. Its CSV file has them all."""
_LONGEST_ON_THE_PAGE, _LONGEST_IN_A_TABLE = 400, 160


@dataclass(frozen=True)
class LabelVotes:
    """`names` are those of the voters that the file names."""

    label: str
    votes: int
    names: list[str]


@dataclass(frozen=True)
class ListedItem:
    """`texts` have their captions. `tie` counts the whole list's rows that have this score.

    `votes` are all the item's but the `suspect` ones.
    """

    item: int
    uid: str
    texts: list[tuple[str, str]]
    suspect: LabelVotes | None
    votes: list[LabelVotes]
    score: Estimate
    tie: int


@dataclass(frozen=True)
class ItemList:
    """`table` is what the list's files hold, and `ties` says in a sentence what is tied."""

    table: Table
    caption: str
    ties: str
    rows: list[ListedItem]


def suspect_list(own: SetAudit) -> ItemList:
    """Only contested votes are listed, however few those are."""
    contested, noun = own.ranked[own.ranked.is_contested], "vote" if own.annotators else "label"
    top, labels = contested[:SHOWN], lists.spelt_labels(own.votes)
    rows = []
    for row, label, annotator in zip(
        _rows(own, contested.items, contested.scores), top.labels, top.annotators, strict=True
    ):
        names = [] if annotator == NOBODY else [own.votes.annotators.names[annotator]]
        votes = 1 if own.votes.votes is not None else int(own.votes.counts[row.item, label])
        rows.append(_with_suspect(row, LabelVotes(labels[label], votes, names)))
    if len(contested) > SHOWN:
        caption = f"the {SHOWN} most suspect of {len(contested):,} contested {noun}s"
    else:
        caption = f"{counted(len(rows), noun)} {_is(len(rows))} contested"
    suspects = [row.suspect for row in rows if row.suspect]
    columns: dict[str, list[Cell]] = {"Suspect label": [vote.label for vote in suspects]}
    if own.annotators:
        columns["Annotator"] = ["".join(vote.names) for vote in suspects]
    columns["Score"] = [row.score for row in rows]
    return _list("suspects", own, caption, rows, columns, contested.scores)


def ambiguous_list(own: SetAudit) -> ItemList:
    items = lists.ambiguous_items(own)
    scores = own.suspicion.ambiguity[items]
    rows = _rows(own, items, scores)
    caption = f"{len(items):,} of {counted(len(own.votes), 'item')} {_is(len(items))} likely"
    caption += (
        f" ambiguous, and these are the first {SHOWN}" if items[SHOWN:].size else " ambiguous"
    )
    columns: dict[str, list[Cell]] = {"Ambiguity": [row.score for row in rows]}
    return _list("ambiguous", own, caption, rows, columns, scores)


def _is(number: int) -> str:
    return "is" if number == 1 else "are"


def _rows(own: SetAudit, items: np.ndarray, scores: np.ndarray) -> list[ListedItem]:
    votes, top = own.votes, items[:SHOWN]
    labels, order = lists.spelt_labels(votes), lists.label_order(votes)
    names = {(item, label): found for item, label, found in lists.voters(votes, top)}
    return [
        ListedItem(
            item,
            votes.uids[item],
            _texts(own, item, _LONGEST_ON_THE_PAGE),
            None,
            [
                LabelVotes(labels[at], int(votes.counts[item, at]), names.get((item, at), []))
                for at in order
                if votes.counts[item, at]
            ],
            Estimate(float(score)),
            tie,
        )
        for item, score, tie in zip(
            top.tolist(), scores[:SHOWN], tie_sizes(scores, SHOWN), strict=True
        )
    ]


def _with_suspect(row: ListedItem, suspect: LabelVotes) -> ListedItem:
    def without_it(own: LabelVotes) -> LabelVotes:
        names = list(own.names)
        for name in suspect.names:
            names.remove(name)
        return LabelVotes(own.label, own.votes - suspect.votes, names)

    others = [without_it(own) if own.label == suspect.label else own for own in row.votes]
    return replace(row, suspect=suspect, votes=[own for own in others if own.votes])


def _list(
    key: str,
    own: SetAudit,
    caption: str,
    rows: list[ListedItem],
    more: dict[str, list[Cell]],
    scores: np.ndarray,
) -> ItemList:
    """Its table has each item's text and votes, and `more` columns."""
    caption, ties = f"{own.name}: {caption}", _ties(rows, scores)
    votes = lists.votes_in_words(own.votes, own.votes.counts[[row.item for row in rows]])
    lines = [
        Row(row.uid, [_text_in_a_line(own, row.item), *cells])
        for row, *cells in zip(rows, votes.to_array(), *more.values(), strict=True)
    ]
    table = Table(key, f"{caption}. {ties}" if ties else caption, ["Text", "Votes", *more], lines)
    return ItemList(table, caption, ties, rows)


def _ties(rows: list[ListedItem], scores: np.ndarray) -> str:
    if not (tied := sum(row.tie > 1 for row in rows)):
        return ""
    here = tie_sizes(scores[: len(rows)], len(rows))[-1]
    left_out = rows[-1].tie - here
    order = "The order within a tie means nothing."
    if left_out and here == len(rows):
        return f"All {here} are tied with {left_out:,} more that {_is(left_out)} not shown. {order}"
    sentence = f"{tied} of these {len(rows)} {_is(tied)} in a tie"
    if tied == len(rows):
        sentence = f"Each of these {tied} is in a tie"
    if left_out:
        last = "the last is" if here == 1 else f"the last {here} are"
        sentence += f", and {last} tied with {left_out:,} more that {_is(left_out)} not shown"
    return f"{sentence}. {order}"


def _texts(own: SetAudit, item: int, longest: int) -> list[tuple[str, str]]:
    """The beginning of each, counted in characters, since some scripts have no spaces."""
    lines = [" ".join(text.split()) for text in own.votes.texts[item]]
    texts = [line if len(line) <= longest else f"{line[: longest - 1]}…" for line in lines]
    return list(zip(text_captions(own.votes, item), texts, strict=True))


def _text_in_a_line(own: SetAudit, item: int) -> str:
    texts = _texts(own, item, _LONGEST_IN_A_TABLE)
    return " / ".join(f"{caption}: {text}" if texts[1:] else text for caption, text in texts)
