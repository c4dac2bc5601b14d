"""What `score` and `compare` print: by default, a few headline numbers beside their references."""

import textwrap
from collections.abc import Iterator, Mapping

from tabulate import tabulate

from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.added import ADDED
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.layouts import sliced_tables, tables
from aeae.analysis.tables.table import one_line, printed

WIDTH = 100
HEADLINE = (
    "plurality_accuracy",
    "expected_accuracy",
    "kl",
    "squared_error",
    "wasserstein",
    "confidence_gap",
    "perplexity",
)
_REFERENCES = {"uniform": "Uniform", "prior": "Prior", "floor": "Floor", "if_right": "If right"}
_LEGEND = "The floor is what a perfect model would score on these votes. --all shows every metric."


def screen(card: Scorecard, all_metrics: bool, strata: bool) -> str:
    """The scores of one recipe, or the differences of several from the first."""
    gold, differences = card.evaluation, len(card.evaluation.recipes) > 1
    shown = tables(card, differences=differences) if all_metrics else []
    if strata:
        shown += tables(card, differences=differences, strata=True)
    headlines = [] if shown else list(_headlines(card))
    for field in gold.votes.sliced_by:
        shown += sliced_tables(card, field, [differences])
    notes = card.notes
    if headlines and gold.votes.scale:
        scale = ", ".join(gold.votes.shown_labels.values())
        notes = [f"Wasserstein along {scale}.", *notes]
    if headlines:
        notes = [_LEGEND, *notes]
    blocks = [
        wrapped(card.summary, card.scope),
        *headlines,
        *(table.to_text() for table in shown),
        wrapped(*notes),
    ]
    return "\n\n".join(filter(None, blocks))


def wrapped(*paragraphs: str) -> str:
    lines = (textwrap.fill(one_line(text), WIDTH, break_on_hyphens=False) for text in paragraphs)
    return "\n".join(lines)


def _headlines(card: Scorecard) -> Iterator[str]:
    first, *others = card.evaluation.recipes
    if not others:
        references = card.references | {"if_right": card.if_right[first]}
        beside = {_REFERENCES[key]: scores for key, scores in references.items()}
        yield f"{wrapped(f'{card.title}: {first}')}\n{headline(card.scores[first], beside)}"
    for name in others:
        beside = {"Recipe": card.scores[name], "Baseline": card.scores[first]}
        beside |= {_REFERENCES[key]: card.references[key] for key in ("prior", "floor")}
        table = headline(card.comparison.differences[name], beside, is_difference=True)
        yield f"{wrapped(f'{card.title}: {name}, less {first}')}\n{table}"


def headline(scores: Scores, beside: Mapping[str, Scores], is_difference: bool = False) -> str:
    """A row for each headline metric that has a value, and for each that a user has added."""
    added = [key for key, metric in METRICS.items() if metric.table == ADDED]
    keys = [
        key
        for key in (*HEADLINE, *added)
        if key in scores.metrics and scores.metrics[key].mean is not None
    ]
    values, spans = zip(*(printed(scores.metrics[key], is_difference) for key in keys), strict=True)
    columns = [
        ["", *(one_line(METRICS[key].title) for key in keys)],
        ["Difference" if is_difference else "Score", *values],
        ["95% interval", *spans],
    ]
    for heading, other in beside.items():
        values, spans = zip(*(printed(other.metrics[key]) for key in keys), strict=True)
        columns.append([heading, *values])
        if heading == _REFERENCES["floor"] and any(spans) and not is_difference:
            columns.append(["Floor's range", *spans])
    alignment = ["left", *["right"] * (len(columns) - 1)]
    rows = zip(*columns, strict=True)
    return tabulate(rows, tablefmt="plain", colalign=alignment, disable_numparse=True)
