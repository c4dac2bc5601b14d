"""What `score` and `compare` print: by default, a few headline numbers beside their references."""

import textwrap
from collections.abc import Iterator, Mapping

from tabulate import tabulate

from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.added import ADDED
from aeae.analysis.metrics.held_out import HELD_OUT
from aeae.analysis.results import Human, Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.layouts import (
    coverage_tables,
    human_tables,
    metrics_in,
    sliced_tables,
    tables,
)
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
    shown = tables(card, differences=differences) + human_tables(card) if all_metrics else []
    if strata:
        shown += tables(card, differences=differences, strata=True)
    headlines = [] if shown else list(_headlines(card))
    shown += coverage_tables(card)
    for field in gold.votes.sliced_by:
        shown += sliced_tables(card, field, [differences])
    in_headlines = card.scores_or_differences(differences).values() if headlines else ()
    keys = {key for scores in in_headlines for key in _keys(scores)}
    notes = card.notes_on(keys | metrics_in(shown))
    if "wasserstein" in keys:
        notes = [f"Wasserstein along {', '.join(gold.votes.shown_labels.values())}.", *notes]
    if headlines:
        notes = [_LEGEND, *notes]
    if headlines and not differences:
        notes = [
            *(_beside_an_annotator(own) for own in card.held_out.values() if own.items),
            *notes,
        ]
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
        references = card.references.copy()
        if not card.evaluation.plain:
            references["if_right"] = card.if_right[first]
        beside = {_REFERENCES[key]: scores for key, scores in references.items()}
        yield f"{wrapped(f'{card.title}: {first}')}\n{headline(card.scores[first], beside)}"
    for name in others:
        beside = {"Recipe": card.scores[name], "Baseline": card.scores[first]}
        beside |= {_REFERENCES[key]: card.references[key] for key in ("prior", "floor")}
        table = headline(card.comparison.differences[name], beside, is_difference=True)
        yield f"{wrapped(f'{card.title}: {name}, less {first}')}\n{table}"


def _beside_an_annotator(human: Human) -> str:
    key = "plurality_accuracy"
    theirs, ours = (printed(own[key])[0] for own in (human.metrics, human.model))
    difference = " ".join(printed(human.difference[key], signed=True)).strip()
    return (
        f"Against an item's other votes, one held-out annotator has a plurality accuracy of "
        f"{theirs}, and the model {ours}: a difference of {difference}."
    )


def _keys(scores: Scores) -> list[str]:
    """The headline metrics that have a value, and each that a user has added."""
    known = {key for key, own in scores.metrics.items() if own.mean is not None}
    added = [key for key, metric in METRICS.items() if metric.table == ADDED]
    return [key for key in ((*HEADLINE, *added) if "kl" in known else HELD_OUT) if key in known]


def headline(scores: Scores, beside: Mapping[str, Scores], is_difference: bool = False) -> str:
    keys = _keys(scores)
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
