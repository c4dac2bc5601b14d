"""An audit's tables."""

import textwrap
from collections.abc import Iterable, Mapping

from aeae.analysis.audit import lists
from aeae.analysis.audit.agreement import TITLES
from aeae.analysis.audit.findings import Audit, Measures, SetAudit
from aeae.analysis.intervals import Estimate
from aeae.analysis.tables import Row, Table
from aeae.formats.names import slug

SHOWN = 20
"""Of a long list. Its CSV file has them all."""


def of_agreement(audit: Audit) -> list[Table]:
    """The table at equal votes is left out where it would repeat the first."""
    sets, at = audit.sets.values(), f"at {audit.number} votes an item"
    sizes = {one.name: [f"{len(one.votes):,}", _votes_each(one)] for one in sets}
    measures = {one.name: one.measures for one in sets}
    found = [_table("agreement", "Agreement", measures, ["Items", "Votes an item"], sizes)]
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
            f"{own.name} by {field}, at {own.number} votes an item",
            {value: measures for value, (_, measures) in values.items()},
            ["Items"],
            {value: [f"{items:,}"] for value, (items, _) in values.items()},
        )
        for field, values in own.slices.items()
    ]


def _table(
    key: str,
    caption: str,
    rows: Mapping[str, Measures],
    first_columns: Iterable[str] = (),
    first_cells: Mapping[str, list[str]] | None = None,
    signed: bool = False,
) -> Table:
    keys = [one for one in TITLES if any(one in own for own in rows.values())]
    made = [
        Row(name, [*(first_cells or {}).get(name, []), *(own.get(one, Estimate()) for one in keys)])
        for name, own in rows.items()
    ]
    columns = [*first_columns, *(TITLES[one] for one in keys)]
    return Table(key, f"{caption}, with 95% intervals", columns, made, signed)


def _votes_each(own: SetAudit) -> str:
    totals = own.votes.counts.sum(axis=1)
    return " to ".join(f"{number:,}" for number in sorted({totals.min(), totals.max()}))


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
    caption = f"{own.name}: the {len(rows)} most suspect labels"
    return Table("suspects", caption, ["Text", "Votes", "Suspect label", "Score"], rows)


def of_ambiguous(own: SetAudit) -> Table:
    items = lists.ambiguous(own)
    rows = [
        _item_row(own, item, Estimate(float(own.suspicion.ambiguity[item])))
        for item in items[:SHOWN]
    ]
    caption = f"{own.name}: {len(items):,} of {len(own.votes):,} items are likely ambiguous"
    caption += f", and these are the first {SHOWN}" if len(items) > SHOWN else ""
    return Table("ambiguous", caption, ["Text", "Votes", "Ambiguity"], rows)


def _item_row(own: SetAudit, item: int, *more: Estimate | str) -> Row:
    texts = [textwrap.shorten(one[:400], 160, placeholder="…") for one in own.votes.texts[item]]
    return Row(own.votes.uids[item], [" / ".join(texts), lists.votes_of(own, item), *more])


def of_annotators(own: SetAudit) -> Table:
    rows = [
        Row(one.name, [f"{one.items:,}", one.agreement, Estimate(one.gap)])
        for one in own.annotators[:SHOWN]
    ]
    caption = f"{own.name}: {len(own.annotators):,} annotators, with 95% intervals"
    caption += f". These {SHOWN} most surely agree little" if len(own.annotators) > SHOWN else ""
    columns = ["Shared items", "Agrees with another", "Gap to the others"]
    return Table("annotators", caption, columns, rows)
