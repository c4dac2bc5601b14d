"""An audit's folder: its page, with the tables, figures and lists that stand there."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from aeae.analysis.audit import lists
from aeae.analysis.audit.annotators import Note
from aeae.analysis.audit.item_lists import SHOWN, ItemList, ambiguous_list, suspect_list
from aeae.analysis.audit.list_files import ListFile, list_file
from aeae.analysis.audit.page_data import ShownSet, page_data
from aeae.analysis.audit.results import Audit, SetAudit
from aeae.analysis.audit.suspects import SIZEABLE, DataMap
from aeae.analysis.figures import style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.report.folder import PAGE_FILE
from aeae.analysis.report.page import Page, Plot, Section
from aeae.analysis.tables import Row, Table
from aeae.corpora.provenance import SYNTHETIC
from aeae.system.errors import counted
from aeae.system.folders import AUDIT, check_kind
from aeae.system.names import slugs

_MOST_POINTS = 10_000
"""On a data map. The page holds the item of each."""


@dataclass(frozen=True)
class _SetParts:
    """What one set adds to the page. audit.html has the parts' words."""

    shown: ShownSet
    notes: list[Note]
    slices: Section
    suspects: ItemList
    ambiguous: ItemList
    annotators: Table | None
    data_map: Plot | None


def write_audit(audit: Audit, folder: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """Write an audit's folder, and return its page's path. No file in `inputs` is overwritten.

    Beside `index.html` stand `metrics.json`, `tables/`, `figures/`, and a CSV file for each list of
    `Audit.to_frame` that has rows. A second audit replaces the first, unless one of its lists was
    edited. A cell is cut at 32,000 characters, and a file's later rows have no text once it holds
    50 million characters of that. Excel changes an id such as `007`, unless its column is imported
    as text.

    The page lists the 20 most suspect of the contested votes: those whose label did not win, those
    for the winner that are more suspect than a vote against it, and an item's only vote if the
    models prefer another label. The order within a tie means nothing.

    Of over 10,000 items, the page holds a sample, and every item that it links to. The data map has
    at most as many. A person's counts and ten commonest confusions are of all their votes.
    """
    check_kind(Path(folder), AUDIT)
    written(audit, Path(folder), inputs)
    return Path(folder) / PAGE_FILE


def written(audit: Audit, folder: Path, inputs: Iterable[str | Path]) -> Audit:
    """Returns the audit with its `path`, and with any warnings that drawing gave."""
    page, sets = Page("audit.html", audit.stamp), list(audit.sets.values())
    tables = [audit.agreement_table(with_sizes=True), *audit.comparison_tables()]
    overall = [page.add_section(Section("Agreement", tables)), page.add_section(_spread(sets))]
    stems = slugs(audit.sets)
    parts = [_add_set(page, own, f"{stem}-") for stem, own in zip(stems, sets, strict=True)]
    list_files = _list_files(sets)
    page.lists = {name: file.content for name, file in list_files.items()}
    warnings = page.write(
        folder,
        AUDIT,
        inputs,
        audit.warnings,
        {"kind": AUDIT} | audit.to_json(),
        title="Audit of the votes",
        notes=[f"The data is {SYNTHETIC}."] * audit.is_synthetic,
        audit=audit,
        overall=overall,
        parts=parts,
        list_files=list_files,
        sizeable=SIZEABLE,
        browser=page_data([part.shown for part in parts]),
    )
    return replace(audit, warnings=warnings, path=folder / PAGE_FILE)


def _add_set(page: Page, own: SetAudit, prefix: str) -> _SetParts:
    slices = page.add_section(Section("Slices", own.slice_tables()), prefix)
    points = _points(own)
    suspects, ambiguous = (
        replace(found, table=page.add_table(found.table, prefix))
        for found in (suspect_list(own), ambiguous_list(own))
    )
    in_lists = np.array([row.item for row in suspects.rows + ambiguous.rows], int)
    annotators = page.add_table(_annotators(own), prefix) if own.annotators else None
    data_map = None
    if own.data_map and len(points):
        data_map = page.add_plot(_data_map(own.name, own.data_map, points), prefix)
        _fix_layout(data_map.figure)
    shown = ShownSet(own, in_lists, points)
    return _SetParts(shown, own.notes_in_parts, slices, suspects, ambiguous, annotators, data_map)


def _list_files(sets: list[SetAudit]) -> dict[str, ListFile]:
    found = ((name, lists.list_columns(name, sets)) for name in lists.LISTS)
    return {f"{name}.csv": list_file(own) for name, own in found if len(own.get("set", ()))}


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


def _annotators(own: SetAudit) -> Table:
    rows = [
        Row(person.name, [person.items, person.agreement, person.gap, person.pattern or ""])
        for person in own.annotators[:SHOWN]
    ]
    caption = f"{own.name}: {counted(len(own.annotators), 'annotator')}, with 95% intervals"
    caption += f". These {SHOWN} most need a look" if len(own.annotators) > SHOWN else ""
    columns = ["Shared items", "Agrees with another", "Gap to the others", "Pattern"]
    return Table("annotators", caption, columns, rows)


def _points(own: SetAudit) -> np.ndarray:
    """The items on the data map. A large set is shown by evenly spaced ones."""
    if own.data_map is None:
        return np.array([], int)
    items = np.flatnonzero(own.data_map.sightings > 1)
    return items[:: 1 + len(items) // (_MOST_POINTS + 1)]


def _data_map(name: str, found: DataMap, items: np.ndarray) -> Plot:
    with style.styled():
        figure = style.Picture(figsize=(4.5, 3.6), layout="constrained")
        ax = figure.add_subplot()
        x, y, shade = found.variability[items], found.confidence[items], found.correctness[items]
        size = 8 if len(items) < 2000 else 2
        points = ax.scatter(
            x, y, size, shade, vmin=0, vmax=1, linewidths=0, rasterized=True, clip_on=False
        )
        figure.colorbar(points, label="Correctness")
        ax.set(xlabel="Variability", ylabel="Confidence", xlim=(0, None), ylim=(0, 1))
    caption = f"The data map of {name}. Each point is an item."
    if len(items) < (mapped := int((found.sightings > 1).sum())):
        caption += f" These are {len(items):,} evenly spaced items of {mapped:,}."
    return Plot("data-map", caption, figure)


def _fix_layout(figure: Figure) -> None:
    """The page finds a point by where the axes lie, so saving the figure must not move them."""
    with style.styled():
        figure.draw_without_rendering()
    figure.set_layout_engine("none")
