"""An audit's tables."""

from collections.abc import Iterable, Mapping

from aeae.analysis.audit import lists
from aeae.analysis.audit.agreement import TITLES
from aeae.analysis.audit.findings import Audit, Measures, SetAudit
from aeae.analysis.intervals import Estimate
from aeae.analysis.tables import Cell, Row, Table
from aeae.analysis.tables.captions import text_captions
from aeae.system.errors import counted
from aeae.system.names import slug

SHOWN = 20
"""Of a long list. Its CSV file has them all."""
_LONGEST_TEXT = 160


def of_agreement(audit: Audit) -> list[Table]:
    """The table at equal votes is left out where it would repeat the first."""
    sets, at = audit.sets.values(), f"at {counted(audit.number, 'vote')} an item"
    measures = {one.name: one.measures for one in sets}
    found = [_table("agreement", "Agreement", measures, *_sizes(sets))]
    if any((one.votes.counts.sum(axis=1) != audit.number).any() for one in sets):
        equal = {one.name: one.at_equal_votes for one in sets}
        found.append(_table("agreement-at-equal-votes", f"Agreement {at}", equal))
    if audit.differences:
        caption = f"Each set less {next(iter(audit.sets))}, {at}"
        found.append(_table("differences", caption, audit.differences, signed=True))
    return found


def of_slices(own: SetAudit) -> list[Table]:
    return [
        _table(
            f"by-{slug(field)}",
            f"{own.name} by {field}, at {counted(own.number, 'vote')} an item",
            {value: measures for value, (_, measures) in values.items()},
            ["Items"],
            {value: [items] for value, (items, _) in values.items()},
        )
        for field, values in own.slices.items()
    ]


def _table(
    key: str,
    caption: str,
    rows: Mapping[str, Measures],
    first_columns: Iterable[str] = (),
    first_cells: Mapping[str, list[Cell]] | None = None,
    signed: bool = False,
) -> Table:
    keys = [one for one in TITLES if any(one in own for own in rows.values())]
    made = [
        Row(name, [*(first_cells or {}).get(name, []), *(own.get(one, Estimate()) for one in keys)])
        for name, own in rows.items()
    ]
    columns = [*first_columns, *(TITLES[one] for one in keys)]
    return Table(key, f"{caption}, with 95% intervals", columns, made, signed)


def _sizes(sets: Iterable[SetAudit]) -> tuple[list[str], dict[str, list[Cell]]]:
    """The columns' names, and each set's counts."""
    totals = {one.name: one.votes.counts.sum(axis=1).tolist() for one in sets}
    if all(min(own) == max(own) for own in totals.values()):
        return ["Items", "Votes an item"], {
            name: [len(own), own[0]] for name, own in totals.items()
        }
    columns = ["Items", "Fewest votes an item", "Most votes an item"]
    return columns, {name: [len(own), min(own), max(own)] for name, own in totals.items()}


def range_names(own: SetAudit) -> list[str]:
    return [str(low) if low == high else f"{low} to {high}" for low, high in own.ranges]


def of_spread(audit: Audit) -> Table:
    caption = f"The share of items by their top label's votes, out of {audit.number}"
    rows = [Row(one.name, one.spread) for one in audit.sets.values()]
    return Table("spread", caption, range_names(next(iter(audit.sets.values()))), rows)


def of_suspects(own: SetAudit) -> Table:
    labels = [own.votes.shown_labels[label] for label in own.votes.labels]
    rows = [
        _item_row(own, item, labels[label], Estimate(float(own.suspicion.scores[item, label])))
        for item, label in lists.suspects(own)[:SHOWN]
    ]
    most = "most suspect label" if len(rows) == 1 else f"{len(rows)} most suspect labels"
    caption = f"{own.name}: the {most}"
    return Table("suspects", caption, ["Text", "Votes", "Suspect label", "Score"], rows)


def of_ambiguous(own: SetAudit) -> Table:
    items = lists.ambiguous(own)
    rows = [
        _item_row(own, item, Estimate(float(own.suspicion.ambiguity[item])))
        for item in items[:SHOWN]
    ]
    share = f"{len(items):,} of {counted(len(own.votes), 'item')}"
    caption = f"{own.name}: {share} {'is' if len(items) == 1 else 'are'} likely ambiguous"
    caption += f", and these are the first {SHOWN}" if len(items) > SHOWN else ""
    return Table("ambiguous", caption, ["Text", "Votes", "Ambiguity"], rows)


def _item_row(own: SetAudit, item: int, *more: Estimate | str) -> Row:
    texts = list(map(_beginning, own.votes.texts[item]))
    if len(texts) > 1:
        captions = text_captions(own.votes.labels, len(texts))
        texts = [f"{caption}: {text}" for caption, text in zip(captions, texts, strict=True)]
    return Row(own.votes.uids[item], [" / ".join(texts), lists.votes_of(own, item), *more])


def _beginning(text: str) -> str:
    """Counted in characters, since some scripts have no spaces."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[: _LONGEST_TEXT - 1]}…"


def of_annotators(own: SetAudit) -> Table:
    rows = [
        Row(one.name, [one.items, one.agreement, Estimate(one.gap)])
        for one in own.annotators[:SHOWN]
    ]
    caption = f"{own.name}: {counted(len(own.annotators), 'annotator')}, with 95% intervals"
    caption += f". These {SHOWN} most surely agree little" if len(own.annotators) > SHOWN else ""
    columns = ["Shared items", "Agrees with another", "Gap to the others"]
    return Table("annotators", caption, columns, rows)
