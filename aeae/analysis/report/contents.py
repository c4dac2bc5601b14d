"""What a report holds."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import aeae
from aeae.analysis.figures.drawing import caption, figures
from aeae.analysis.figures.slices import forest_plot
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.report.answer import Answer
from aeae.analysis.report.exhibits import Exhibits
from aeae.analysis.report.folder import METRICS_FILE, write_files
from aeae.analysis.report.page import GoldPart, Group, render_page
from aeae.analysis.report.section import Section
from aeae.analysis.report.sentences import paragraphs
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Table, tables
from aeae.analysis.tables.layouts import slice_key
from aeae.corpora.provenance import SYNTHETIC
from aeae.formats import InputError
from aeae.system.folders import REPORT
from aeae.system.names import apart, slugs
from aeae.system.warnings import for_a_page, gathering, keep, warnings_so_far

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
    kind: str = REPORT,
) -> Path:
    """Write `index.html`, `metrics.json`, `figures/` and `tables/`; return the page's path.

    `notes` stand at the top of the page, and `stamp` on each figure and table file, which may
    travel alone. None of the files in `inputs` will be overwritten. `sections` and `kind` are a
    study's, and not public.
    """
    cards = named_apart(list(map(Scorecard.of, evaluations)))
    golds = [card.evaluation for card in cards.values()]
    if any(gold.data and gold.data.is_synthetic for gold in golds):
        notes = [f"The data is {SYNTHETIC}. These numbers say nothing about real corpora.", *notes]
    exhibits = Exhibits(stamp)
    with gathering():  # drawing may warn too
        keep(warning for gold in golds for warning in gold.warnings)
        six = figures(list(cards.values()))
        images = [exhibits.figure(name, caption(name), figure) for name, figure in six.items()]
        added = [(section, _section_group(section, exhibits)) for section in sections]
        judged = next((one.judged for one in sections if one.judged), [{}] * len(cards))
        parts = [
            _gold_part(key, Answer.of(card, findings), exhibits)
            for (key, card), findings in zip(cards.items(), judged, strict=True)
        ]
        warnings = for_a_page(warnings_so_far())
    metrics = {
        "format": REPORT_FORMAT,
        "aeae": aeae.__version__,
        "notes": list(notes),
        "warnings": warnings,
        "recipes": golds[0].meta,
        "gold": {part.card.evaluation.name: _gold_json(part) for part in parts},
        **{section.key: section.data for section in sections},
        "files": list(exhibits.files),
    }
    page = render_page(title, notes, warnings, parts, added, images)
    files = exhibits.files | {"index.html": page.encode(errors="replace")}
    files[METRICS_FILE] = (json.dumps(metrics, indent=1, allow_nan=False) + "\n").encode()
    write_files(Path(folder), files, list(inputs), kind)
    return Path(folder) / "index.html"


def named_apart(given: Sequence[Scorecard]) -> dict[str, Scorecard]:
    """Each gold set under a key that is fit for a file's name, and is its alone."""
    if len({tuple(card.evaluation.recipes) for card in given}) != 1:
        raise InputError("A report needs one or more gold sets, each with the same recipes.")
    keys, cards = slugs(card.evaluation.name for card in given), dict[str, Scorecard]()
    for number, (key, card) in enumerate(zip(keys, given, strict=True), 1):
        gold, taken = card.evaluation, [one.evaluation.name for one in cards.values()]
        name = apart(gold.name, taken, number, "{} ({})")
        cards[key] = card if name == gold.name else Scorecard(replace(gold, name=name))
    return cards


def _section_group(section: Section, exhibits: Exhibits) -> Group:
    images = [exhibits.figure(name, *drawn) for name, drawn in section.figures.items()]
    return Group(section.title, list(map(exhibits.table, section.tables)), images)


def _gold_json(part: GoldPart) -> dict[str, Any]:
    said = [str(sentence) for paragraph in part.paragraphs for sentence in paragraph]
    return part.card.to_json() | {"answer": part.answer.to_json() | {"sentences": said}}


def _gold_part(key: str, answer: Answer, exhibits: Exhibits) -> GoldPart:
    def shown(given: Iterable[Table]) -> list[Table]:
        return [exhibits.table(table, f"{key}-") for table in given]

    card = answer.card
    views = {"Scores": False} | ({"Differences": True} if len(card.scores) > 1 else {})
    groups = [Group(name, shown(tables(card, differences=less))) for name, less in views.items()]
    for field in card.evaluation.votes.fields:
        sliced, plots = [], []
        for less in views.values():
            sliced += shown(tables(card, differences=less, by=field))
            name = f"{key}-{'differences-' * less}{slice_key(card, field)}"
            plots.append(exhibits.figure(name, *forest_plot(card, [field], less)))
        groups.append(Group(f"Slices by {field}", sliced, plots))
    for name, less in views.items():
        strata = shown(tables(card, differences=less, strata=True))
        groups.append(Group(f"{name} by stratum", strata, is_folded=True))
    summary = exhibits.table(answer.table(), f"{key}-")
    return GoldPart(card, answer, paragraphs(answer), summary, groups)
