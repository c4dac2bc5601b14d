"""What a report holds."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from matplotlib.figure import Figure

import aeae
from aeae.analysis.figures import style
from aeae.analysis.figures.drawing import caption, figures
from aeae.analysis.figures.slices import forest_plot
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.report.folder import METRICS_FILE, write_files
from aeae.analysis.report.page import render_page
from aeae.analysis.report.section import Section
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import tables
from aeae.analysis.tables.layouts import slice_key
from aeae.analysis.tables.table import Table
from aeae.corpora.provenance import SYNTHETIC
from aeae.formats import InputError
from aeae.formats.names import slug

REPORT_FORMAT = 1


def write_report(
    evaluations: Sequence[Evaluation | Scorecard],
    folder: str | Path,
    *,
    title: str = "Models against human votes",
    notes: Sequence[str] = (),
    inputs: Iterable[str | Path] = (),
    stamp: str = "",
    sections: Sequence[Section] = (),
) -> Path:
    """Write `index.html`, `metrics.json`, `figures/` and `tables/`; return the page's path.

    `notes` stand at the top of the page, and `stamp` on each figure and table file, which may
    travel alone. None of the files in `inputs` will be overwritten. `sections` is not public.
    """
    cards = named_apart(list(map(Scorecard.of, evaluations)))
    golds = [card.evaluation for card in cards.values()]
    if any(gold.data and gold.data.is_synthetic for gold in golds):
        notes = [f"The data is {SYNTHETIC}. These numbers say nothing about real corpora.", *notes]
    six = figures(list(cards.values()))
    drawn = {name: (caption(name), figure) for name, figure in six.items()}
    for key, card in cards.items():
        drawn |= _forest_plots(key, card)
    sets = {key: _tables_by_kind(card) for key, card in cards.items()}

    files: dict[str, bytes] = {}
    for group in (drawn, *(section.figures for section in sections)):
        for name, (_, figure) in group.items():
            files |= _figure_files(name, figure, stamp)
    for key, kinds in sets.items():
        for table in chain.from_iterable(kinds.values()):
            files |= _table_files(f"{key}-{table.key}", table, stamp)
    for section in sections:
        for table in section.tables:
            files |= _table_files(table.key, table, stamp)

    metrics = {
        "format": REPORT_FORMAT,
        "aeae": aeae.__version__,
        "notes": list(notes),
        "recipes": golds[0].meta,
        "gold": {card.evaluation.name: card.to_json() for card in cards.values()},
        **{section.key: section.data for section in sections},
        "files": list(files),
    }
    page = render_page(title, notes, cards, sets, drawn, sections, files)
    files["index.html"] = page.encode(errors="replace")
    files[METRICS_FILE] = (json.dumps(metrics, indent=1, allow_nan=False) + "\n").encode()
    write_files(Path(folder), files, list(inputs))
    return Path(folder) / "index.html"


def named_apart(given: Sequence[Scorecard]) -> dict[str, Scorecard]:
    """Each gold set under a key that is fit for a file's name, and is its alone."""
    if len({tuple(card.evaluation.recipes) for card in given}) != 1:
        raise InputError("A report needs one or more gold sets, each with the same recipes.")
    cards: dict[str, Scorecard] = {}
    for number, card in enumerate(given, 1):
        name = card.evaluation.name
        if slug(name) in cards:
            renamed = replace(card.evaluation, name=f"{name} ({number})")
            cards[f"{slug(name)}-{number}"] = Scorecard(renamed)
        else:
            cards[slug(name)] = card
    return cards


def _tables_by_kind(card: Scorecard) -> dict[str, list[Table]]:
    kinds = {"Scores": tables(card), "Scores by stratum": tables(card, strata=True)}
    if len(card.scores) > 1:
        kinds["Differences"] = tables(card, differences=True)
        kinds["Differences by stratum"] = tables(card, differences=True, strata=True)
    for field in card.evaluation.votes.fields:
        kinds[f"Slices by {field}"] = [
            table
            for differences in _views(card)
            for table in tables(card, differences=differences, by=field)
        ]
    return kinds


def _views(card: Scorecard) -> list[bool]:
    """Scores, and then differences if there are recipes to compare."""
    return [False, True] if len(card.scores) > 1 else [False]


def _forest_plots(key: str, card: Scorecard) -> dict[str, tuple[str, Figure]]:
    return {
        f"{key}-{'differences-' * differences}{slice_key(card, field)}": forest_plot(
            card, [field], differences
        )
        for field in card.evaluation.votes.fields
        for differences in _views(card)
    }


def _figure_files(name: str, figure: Figure, stamp: str) -> dict[str, bytes]:
    style.stamp(figure, stamp)
    return {f"figures/{name}.{kind}": style.rendered(figure, kind) for kind in ("png", "pdf")}


def _table_files(name: str, table: Table, stamp: str) -> dict[str, bytes]:
    if stamp:
        table = replace(table, caption=f"{table.caption.rstrip('.')}. {stamp}.")
    forms = {"csv": table.to_csv(stamp), "md": table.to_markdown(), "tex": table.to_latex()}
    return {f"tables/{name}.{kind}": text.encode() for kind, text in forms.items()}
