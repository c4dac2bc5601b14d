"""The verb `report`, and what a report holds."""

from __future__ import annotations  # so that help() shows the types by their names

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from matplotlib.figure import Figure

from aeae.analysis.arguments import (
    Golds,
    LoadOptions,
    as_list,
    check_keywords,
    input_files,
    named_golds,
)
from aeae.analysis.decisions.judging import Judgement, judged
from aeae.analysis.figures import drawing, style
from aeae.analysis.figures.charts import forest_plot
from aeae.analysis.findings import judge_findings
from aeae.analysis.loading import Evaluation, Gold, Recipe, load
from aeae.analysis.loading.inputs import as_seeds, for_all_files
from aeae.analysis.metrics.catalog import metrics_for
from aeae.analysis.report.answer import Answer
from aeae.analysis.report.browser import browser_data
from aeae.analysis.report.findings import section as findings_section
from aeae.analysis.report.folder import PAGE_FILE
from aeae.analysis.report.origins import origin
from aeae.analysis.report.page import Page, Plot, Section
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Table, tables
from aeae.analysis.tables.groups import slice_key
from aeae.analysis.tables.layouts import coverage_tables, human_tables, metrics_in, sliced_tables
from aeae.analysis.tables.terminal import wrapped
from aeae.corpora.provenance import SYNTHETIC
from aeae.formats import InputError
from aeae.formats.slices import By, check_found, field_names
from aeae.system.folders import REPORT, check_kind
from aeae.system.names import slugs, unique_name
from aeae.system.results import Result
from aeae.system.warnings import gathering

if TYPE_CHECKING:
    from pandas import DataFrame

TITLE = "Models against human votes"


@dataclass(frozen=True)
class GoldPart:
    """What the page says of one gold set."""

    answer: Answer
    summary: Table
    sections: Sequence[Section]
    judgement: Judgement | None

    @property
    def card(self) -> Scorecard:
        return self.answer.card

    def to_json(self) -> dict[str, Any]:
        judged = {"judge": self.judgement.to_json()} if self.judgement else {}
        return self.card.to_json() | {"answer": self.answer.to_json()} | judged


@dataclass(frozen=True, repr=False)
class Report(Result):
    """Recipes against one or more gold sets. `path` is that of the page, if one was written.

    In `to_json()`, each of `gold` has what `score` and `compare` give, and an `answer`:

    - `sentences`, as plain text; the `nearest` recipe and its `kl`; `groups` and `votes_an_item`.
    - `leads.RIVAL`: its `kl` and `kl_residual` less the nearest's. The `verdict` is `nearer`,
      `unclear` or `tied`. `at_best_temperature` the lead `stays`, is `no longer clear`, `reverses`,
      `appears` or is `still unclear`.
    - `prior_lead`: the same for the label prior, which may also be `further`.
    - `confidence.RECIPE`: its `confidence_gap`, and `overconfident`, `unclear` or `underconfident`.

    A verdict is `unknown` if there are too few items for an interval.
    """

    title: str
    notes: list[str]
    golds: list[GoldPart]
    sections: list[Section]
    plots: list[Plot]
    page: Page
    warnings: tuple[str, ...]
    path: Path | None = None

    @classmethod
    def of(
        cls,
        cards: Sequence[Scorecard],
        title: str = TITLE,
        notes: Sequence[str] = (),
        stamp: str = "",
        mixes: Collection[str] = (),
        sections: Sequence[Section] = (),
    ) -> Report:
        """The paper's findings are judged on any `mixes`. A study adds its own `sections`."""
        by_stem, page = _uniquely_named(cards), Page("index.html", stamp)
        evaluations = [card.evaluation for card in by_stem.values()]
        if any(gold.data and gold.data.is_synthetic for gold in evaluations):
            caveat = f"The data is {SYNTHETIC}. These numbers say nothing about real corpora."
            notes = [caveat, *notes]
        six = drawing.figures(list(by_stem.values()))
        plots = [page.add_plot(Plot(key, drawing.caption(key), six[key])) for key in six]
        answers = {
            stem: Answer.of(card, judge_findings(card.evaluation, mixes) if mixes else {})
            for stem, card in by_stem.items()
        }
        if mixes:
            sections = [findings_section(list(answers.values()), mixes), *sections]
        sections = list(map(page.add_section, sections))
        golds = [_gold_part(answer, page, f"{stem}-") for stem, answer in answers.items()]
        warnings = tuple(warning for gold in evaluations for warning in gold.warnings)
        return cls(title, list(notes), golds, sections, plots, page, warnings)

    @property
    def figures(self) -> dict[str, Figure]:
        """By their files' names."""
        return self.page.figures

    @property
    def tables(self) -> dict[str, Table]:
        """By their files' names."""
        return self.page.tables

    def to_json(self) -> dict[str, Any]:
        """What the page's metrics.json holds."""
        return json.loads(self.page.metrics(self._numbers(), self.warnings))

    def to_frame(self, part: str = "metrics") -> DataFrame:
        """As `Scores.to_frame`, for each gold set and recipe."""
        frames = {
            (gold.card.evaluation.name, recipe): scores.to_frame(part)
            for gold in self.golds
            for recipe, scores in gold.card.scores.items()
        }
        import pandas  # only now, so that `to_frame` has said how to get it

        return pandas.concat(frames, names=["gold", "recipe"])

    def to_text(self) -> str:
        """Each gold set's answer, summary, slices and notes, and any verdicts on the findings."""
        parts = []
        for gold in self.golds:
            shown = [gold.answer.table(with_leads=False)]
            for field in gold.card.evaluation.votes.sliced_by:
                shown += sliced_tables(gold.card, field, [False])
            parts.append(wrapped(gold.card.summary, *gold.answer.sentences))
            parts += [table.to_text() for table in shown]
            parts.append(wrapped(*gold.card.notes_on(metrics_in(shown))))
        if "findings" in self.tables:
            parts.append(self.tables["findings"].to_text())
        return "\n\n".join(filter(None, [*parts, str(self.path or "")]))

    def write(self, folder: Path, inputs: Iterable[str | Path] = (), kind: str = REPORT) -> Report:
        """Returns the report with its `path`, and with any warnings that drawing gave."""
        evaluations = [gold.card.evaluation for gold in self.golds]
        recipes = [
            {"name": name, "colour": style.colour(number), "seeds": len(probs)}
            | origin([meta for gold in evaluations for meta in gold.meta.get(name, [])])
            for number, (name, probs) in enumerate(evaluations[0].recipes.items())
        ]
        metrics = metrics_for([gold.votes for gold in evaluations])
        warnings = self.page.write(
            folder,
            kind,
            inputs,
            self.warnings,
            self._numbers(),
            report=self,
            title=self.title,
            notes=self.notes,
            recipes=recipes,
            metrics=metrics,
            has_totals=any(gold.votes.has_totals for gold in evaluations),
            browser=browser_data(evaluations),
        )
        return replace(self, warnings=warnings, path=folder / PAGE_FILE)

    def _numbers(self) -> dict[str, Any]:
        return {
            "notes": self.notes,
            "recipes": self.golds[0].card.evaluation.meta,
            "gold": {gold.card.evaluation.name: gold.to_json() for gold in self.golds},
            **{section.key: section.data for section in self.sections},
        }


def report(
    recipes: Mapping[str, Recipe],
    *,
    gold: Golds,
    output: str | Path | None = None,
    note: str | Sequence[str] = (),
    findings: bool = False,
    by: By = None,
    **options: Unpack[LoadOptions],
) -> Report:
    """Score recipes on one gold set, a list of them, or a dict of them by name.

    With `output`, the page and its files are written into that folder. Each `note` stands at the
    top of the page. `findings` judges the paper's findings, on the recipes `classical`,
    `adversarial` and `all`. `load` explains the other arguments.
    """
    check_keywords(options)
    if not isinstance(recipes, Mapping) or not recipes:
        raise InputError("Expected recipes by name, as in {'mine': 'predictions.jsonl'}.")
    if findings and not {"classical", "adversarial"} <= recipes.keys():
        raise InputError(
            "--findings needs recipes named classical and adversarial, as in "
            "classical=c0.jsonl,c1.jsonl adversarial=a0.jsonl,a1.jsonl. Finding 5 needs `all` too."
        )
    if output is not None:
        check_kind(Path(output), REPORT)
    golds, fields = named_golds(gold), field_names(by)
    options = for_all_files(options, *(gold for _, gold in golds))

    def loaded(name: str | None, gold: Gold) -> Evaluation:
        named: LoadOptions = {**options, "name": name or options.get("name")}
        return load(gold, seeds, by=fields, may_lack_fields=True, **named)

    with gathering() as warnings:
        unmapped: LoadOptions = {**options, "map": None, "bins": None}  # `load` applies them
        seeds = {name: as_seeds(recipe, unmapped) for name, recipe in recipes.items()}
        evaluations = [loaded(name, gold) for name, gold in golds]
        check_found(fields, [(gold.name, gold.votes.sliced_by) for gold in evaluations])
        notes = [note] if isinstance(note, str) else note
        cards = list(map(Scorecard, evaluations))
        result = Report.of(cards, notes=notes, mixes=recipes if findings else ())
    result = replace(result, warnings=tuple(warnings))
    if output is None:
        return result
    files = [seed for recipe in recipes.values() for seed in as_list(recipe)]
    return result.write(Path(output), input_files([gold for _, gold in golds], files, options))


def write_report(
    evaluations: Evaluation | Sequence[Evaluation | Scorecard],
    folder: str | Path,
    *,
    title: str = TITLE,
    notes: Sequence[str] = (),
    inputs: Iterable[str | Path] = (),
    stamp: str = "",
) -> Path:
    """Write a report of what `load` returned, or of a list of such. Returns the page's path.

    `notes` stand at the top of the page, and `stamp` on each figure and table file, which may
    travel alone. None of the files in `inputs` will be overwritten.
    """
    check_kind(Path(folder), REPORT)
    Report.of(drawing.as_cards(evaluations), title, notes, stamp).write(Path(folder), inputs)
    return Path(folder) / PAGE_FILE


def _uniquely_named(cards: Sequence[Scorecard]) -> dict[str, Scorecard]:
    """Each gold set under a stem that is fit for a file's name, and is its alone."""
    if len({tuple(card.evaluation.recipes) for card in cards}) != 1:
        raise InputError("A report needs one or more gold sets, each with the same recipes.")
    named: dict[str, Scorecard] = {}
    for number, card in enumerate(cards, 1):
        gold = card.evaluation
        name = unique_name(gold.name, named, number, "{} ({})")
        named[name] = card if name == gold.name else Scorecard(replace(gold, name=name))
    return dict(zip(slugs(card.evaluation.name for card in cards), named.values(), strict=True))


def _gold_part(answer: Answer, page: Page, prefix: str) -> GoldPart:
    card = answer.card
    views = {"Scores": False} | ({"Differences": True} if len(card.scores) > 1 else {})
    sections = [Section(name, tables(card, differences=less)) for name, less in views.items()]
    if human := human_tables(card):
        sections.append(Section("Beside one more annotator", human))
    if judgement := judged(card.evaluation):
        text = f"{judgement.verdict} The command aeae judge takes other allowances and scorings."
        sections.append(Section("In place of an annotator", [judgement.table()], text=text))
    if card.coverage:
        sections.append(Section("Sets of labels", coverage_tables(card)))
    for field in card.evaluation.votes.sliced_by:
        sliced, plots = sliced_tables(card, field, views.values()), []
        for less in views.values():
            key = f"{'differences-' * less}{slice_key(field)}"
            plots.append(Plot(key, *forest_plot(card, [field], less)))
        sections.append(Section(f"Slices by {field}", sliced, plots))
    for name, less in views.items():
        strata = tables(card, differences=less, strata=True)
        sections.append(Section(f"{name} by stratum", strata, is_folded=True))
    sections = [page.add_section(section, prefix) for section in sections]
    return GoldPart(answer, page.add_table(answer.table(), prefix), sections, judgement)
