"""The report's HTML page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import aeae
from aeae.analysis.figures import style
from aeae.analysis.metrics.catalog import Metric, metrics_for
from aeae.analysis.metrics.meanings import MEANINGS
from aeae.analysis.metrics.strata import AGREEMENT
from aeae.analysis.report.answer import Answer
from aeae.analysis.report.browser import browser_data
from aeae.analysis.report.exhibits import Image
from aeae.analysis.report.origins import origin
from aeae.analysis.report.section import Section
from aeae.analysis.report.sentences import Sentence
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.rounding import printed
from aeae.analysis.tables.table import Table
from aeae.system.errors import counted


@dataclass(frozen=True)
class Group:
    """Figures and tables under one heading."""

    title: str
    tables: Sequence[Table]
    images: Sequence[Image] = ()
    is_folded: bool = False


@dataclass(frozen=True)
class GoldPart:
    """What the page says of one gold set."""

    card: Scorecard
    answer: Answer
    paragraphs: Sequence[Sequence[Sentence]]
    summary: Table
    groups: Sequence[Group]


def render_page(
    title: str,
    notes: Sequence[str],
    warnings: Sequence[str],
    golds: Sequence[GoldPart],
    sections: Sequence[tuple[Section, Group]],
    images: Sequence[Image],
) -> str:
    evaluations = [gold.card.evaluation for gold in golds]
    return render(
        "index.html",
        metrics_for(any(one.votes.scale for one in evaluations)),
        title=title,
        notes=notes,
        warnings=warnings,
        golds=golds,
        sections=sections,
        images=images,
        recipes=_recipes([gold.card for gold in golds]),
        browser=browser_data(evaluations),
    )


def render(template: str, metrics: Mapping[str, Metric] | None = None, **values: Any) -> str:
    """A page that extends `base.html`. A column with the title of one of `metrics` links to it."""
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {
        "printed": printed,
        "counted": counted,
        "metrics": metrics,
        "meanings": MEANINGS,
        "key_of_title": {metric.title: key for key, metric in (metrics or {}).items()},
        "agreement": AGREEMENT.name,
        "version": aeae.__version__,
    }
    return environment.get_template(template).render(**values)


def _recipes(cards: Sequence[Scorecard]) -> list[dict[str, Any]]:
    return [
        {"name": name, "colour": style.colour(number), "seeds": len(probs)}
        | origin([meta for card in cards for meta in card.evaluation.meta.get(name, [])])
        for number, (name, probs) in enumerate(cards[0].evaluation.recipes.items())
    ]
