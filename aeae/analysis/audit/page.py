"""An audit's folder: its page, with the tables, figures and lists that stand there."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeae.analysis.audit import lists
from aeae.analysis.audit.results import Audit, SetAudit
from aeae.analysis.audit.suspects import RARE, SIZEABLE
from aeae.analysis.figures import style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Evaluation
from aeae.analysis.report.browser import Orders, browser_data
from aeae.analysis.report.folder import PAGE_FILE
from aeae.analysis.report.page import Page, Plot, Section
from aeae.analysis.tables import Cell, Row, Table
from aeae.analysis.tables.captions import text_captions
from aeae.corpora.provenance import SYNTHETIC
from aeae.system.errors import counted
from aeae.system.folders import AUDIT, check_kind
from aeae.system.names import slugs

SHOWN = 20
"""Of a long list. Its CSV file has them all."""
_LONGEST_TEXT = 160
_MOST_POINTS = 25_000


def write_audit(audit: Audit, folder: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """Returns the page's path. None of the files in `inputs` will be overwritten."""
    check_kind(Path(folder), AUDIT)
    written(audit, Path(folder), inputs)
    return Path(folder) / PAGE_FILE


def written(audit: Audit, folder: Path, inputs: Iterable[str | Path]) -> Audit:
    """Returns the audit with its `path`, and with any warnings that drawing gave."""
    page, sets = Page("audit.html", audit.stamp), list(audit.sets.values())
    overall = [audit.agreement_table(with_sizes=True), *audit.comparison_tables()]
    parts = {
        "agreement": [
            page.add_section(Section("Agreement", overall)),
            page.add_section(_spread(sets)),
        ]
    }
    for stem, own in zip(slugs(audit.sets), sets, strict=True):
        for key, part in _PARTS.items():
            if section := part(own):
                parts.setdefault(key, []).append(page.add_section(section, f"{stem}-"))
    for name in lists.LISTS:
        columns = lists.whole_list(name, sets)
        if len(columns.get("set", ())):
            page.lists[f"{name}.csv"] = lists.as_csv(columns)
    warnings = page.write(
        folder,
        AUDIT,
        inputs,
        audit.warnings,
        {"kind": AUDIT} | audit.to_json(),
        title="Audit of the votes",
        notes=[f"The data is {SYNTHETIC}."] * audit.is_synthetic,
        audit=audit,
        parts=parts,
        rare=RARE,
        sizeable=SIZEABLE,
        browser=browser_data(list(map(_evaluation, sets)), _item_orders(sets)),
    )
    return replace(audit, warnings=warnings, path=folder / PAGE_FILE)


def _spread(sets: list[SetAudit]) -> Section:
    number, width = sets[0].number, 0.8 / len(sets)
    names = [str(low) if low == high else f"{low} to {high}" for low, high in sets[0].ranges]
    entries = [
        (own.name, {"color": style.colour(at), "linewidth": 6}) for at, own in enumerate(sets)
    ]
    with style.styled():
        figure = style.with_legend(entries, 5.5, 2.6)
        ax = figure.add_subplot()
        for at, own in enumerate(sets):
            bars = Curve.of(np.arange(len(names)) + (at + 0.5) * width - 0.4, own.spread)
            ax.bar(bars.x, bars.y, width, color=style.colour(at))
            ax.vlines(bars.x, bars.low, bars.high, "black", linewidth=0.8)
        ax.set_xticks(range(len(names)), names)
        ax.set(xlabel=f"Votes for the top label, out of {number}", ylabel="Share of items")
    plot = Plot("spread", "How many votes each item's top label gets, with 95% intervals.", figure)
    caption = f"The share of items by their top label's votes, out of {number}"
    table = Table("spread", caption, names, [Row(own.name, own.spread) for own in sets])
    return Section("Spread", [table], [plot])


def _slices(own: SetAudit) -> Section:
    return Section("Slices", own.slice_tables())


def _suspects(own: SetAudit) -> Section:
    items, labels = (column[:SHOWN] for column in lists.suspect_labels(own))
    names = [own.votes.shown_labels[own.votes.labels[label]] for label in labels]
    scores = list(map(Estimate, own.suspicion.scores[items, labels].tolist()))
    most = "most suspect label" if len(items) == 1 else f"{len(items)} most suspect labels"
    columns: dict[str, Sequence[Cell]] = {"Suspect label": names, "Score": scores}
    return _item_table("suspects", f"the {most}", own, items, columns)


def _ambiguous(own: SetAudit) -> Section:
    items = lists.ambiguous_items(own)
    share = f"{len(items):,} of {counted(len(own.votes), 'item')}"
    caption = f"{share} {'is' if len(items) == 1 else 'are'} likely ambiguous"
    caption += f", and these are the first {SHOWN}" if len(items) > SHOWN else ""
    chances = list(map(Estimate, own.suspicion.ambiguity[items[:SHOWN]].tolist()))
    return _item_table("ambiguous", caption, own, items[:SHOWN], {"Ambiguity": chances})


def _item_table(
    key: str, caption: str, own: SetAudit, items: np.ndarray, more: dict[str, Sequence[Cell]]
) -> Section:
    """Each item's text and votes, and `more` columns."""
    votes = lists.votes_in_words(own.votes, items)
    rows = [
        Row(own.votes.uids[item], [_text(own, item), *cells])
        for item, *cells in zip(items, votes, *more.values(), strict=True)
    ]
    return Section(key, [Table(key, f"{own.name}: {caption}", ["Text", "Votes", *more], rows)])


def _text(own: SetAudit, item: int) -> str:
    """The beginning of each, counted in characters, since some scripts have no spaces."""
    lines = (" ".join(text.split()) for text in own.votes.texts[item])
    texts = [
        line if len(line) <= _LONGEST_TEXT else f"{line[: _LONGEST_TEXT - 1]}…" for line in lines
    ]
    if len(texts) > 1:
        captions = text_captions(own.votes.labels, len(texts))
        texts = [f"{caption}: {text}" for caption, text in zip(captions, texts, strict=True)]
    return " / ".join(texts)


def _annotators(own: SetAudit) -> Section | None:
    if not own.annotators:
        return None
    rows = [
        Row(person.name, [person.items, person.agreement, person.gap])
        for person in own.annotators[:SHOWN]
    ]
    caption = f"{own.name}: {counted(len(own.annotators), 'annotator')}, with 95% intervals"
    caption += f". These {SHOWN} most surely agree little" if len(own.annotators) > SHOWN else ""
    columns = ["Shared items", "Agrees with another", "Gap to the others"]
    return Section("Annotators", [Table("annotators", caption, columns, rows)])


def _data_map(own: SetAudit) -> Section | None:
    """A large set is shown by evenly spaced items."""
    if (found := own.data_map) is None or not len(items := np.flatnonzero(found.sightings > 1)):
        return None
    items = items[:: 1 + len(items) // (_MOST_POINTS + 1)]
    with style.styled():
        figure = style.Picture(figsize=(5.5, 3.6), layout="constrained")
        ax = figure.add_subplot()
        x, y, shade = found.variability[items], found.confidence[items], found.correctness[items]
        size = 8 if len(items) < 2000 else 2
        points = ax.scatter(x, y, size, shade, vmin=0, vmax=1, linewidths=0, rasterized=True)
        figure.colorbar(points, label="Correctness")
        ax.set(xlabel="Variability", ylabel="Confidence", xlim=(0, None), ylim=(0, 1))
    caption = f"The data map of {own.name}. Each point is an item."
    return Section("Data map", plots=[Plot("data-map", caption, figure)])


_PARTS = {
    "agreement": _slices,
    "suspects": _suspects,
    "ambiguous": _ambiguous,
    "annotators": _annotators,
    "data-map": _data_map,
}
"""What each set adds to each part of the page, if anything. audit.html has the parts' words."""


def _evaluation(own: SetAudit) -> Evaluation:
    recipes = {"Expected": own.suspicion.expected[None]} if own.models else {}
    return Evaluation(own.name, own.votes, recipes)


def _item_orders(sets: list[SetAudit]) -> Orders:
    orders = {
        "suspect": ("Suspect score", [np.nanmax(own.suspicion.scores, axis=1) for own in sets]),
        "ambiguity": ("Ambiguity", [own.suspicion.ambiguity for own in sets]),
    }
    if any(own.data_map for own in sets):
        for key in ("confidence", "variability"):
            values = [getattr(own.data_map, key, np.full(len(own.votes), np.nan)) for own in sets]
            orders[key] = f"{key.capitalize()} in training", values
    return orders
