"""Which numbers go in which table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from aeae.analysis.intervals import Estimate
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.metrics.catalog import CALIBRATION, DISTANCE, metrics_for
from aeae.analysis.metrics.held_out import HELD_OUT
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.metrics.strata import CONFIDENCE
from aeae.analysis.results import Scores, Slice
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.groups import nearness_tables, vote_tables
from aeae.analysis.tables.table import Cell, Row, Table
from aeae.formats import Examples, InputError
from aeae.system.errors import counted
from aeae.system.names import slug

SLICED = ("plurality_accuracy", "kl", "cross_entropy", "manhattan", "confidence_gap")
"""The metrics in a table of slices. The JSON has them all."""


@dataclass(frozen=True)
class _Layout:
    key: str
    title: str
    columns: Sequence[str]
    cells: Callable[[Scores], Sequence[Estimate]]
    counts: Sequence[Row] = ()
    metric: str | None = None


def tables(
    evaluation: Evaluation | Scorecard,
    *,
    differences: bool = False,
    strata: bool = False,
    by: str | None = None,
) -> list[Table]:
    """Each recipe's scores, or its difference from the first; overall, or by stratum.

    With `by`, one table for the values of a field that `load` was given, or several for a trait.
    """
    card = Scorecard.of(evaluation)
    if by is not None and by in card.groups:
        return _of_groups(card, by, differences)
    if by is not None:
        return [_sliced(card, by, differences)]
    is_plain = card.is_plain(differences)
    layouts = _stratified(card, is_plain) if strata else _overall(card.evaluation.votes, is_plain)
    tabulate = _differences if differences else _scores
    return [tabulate(card, layout) for layout in layouts]


def human_tables(card: Scorecard) -> list[Table]:
    """One table, or none if the gold has no vote to hold out."""
    human = next(iter(card.held_out.values()))
    if not human.items:
        return []
    keys = list(human.model)
    rows = [
        Row(title, [part[key] for key in keys])
        for name, own in card.held_out.items()
        for title, part in ((name, own.model), (f"{name}, less the annotator", own.difference))
    ]
    rows.append(Row("Held-out annotator", [human.metrics[key] for key in keys], True))
    caption = (
        f"{card.title}: against the other votes when one is held out, on "
        f"{counted(human.items, 'item')}, with 95% intervals"
    )
    return [Table("human", caption, [METRICS[key].title for key in keys], rows)]


def sliced_tables(card: Scorecard, field: str, views: Iterable[bool]) -> list[Table]:
    """Those of any groups' own votes, and then of the scores, the differences or both."""
    found = vote_tables(card.groups[field], card.title) if field in card.groups else []
    return found + [own for less in views for own in tables(card, differences=less, by=field)]


def _overall(votes: Examples, is_plain: bool) -> Iterator[_Layout]:
    """A table for each kind of metric, and after the third, one for the slopes."""
    scale = list(votes.shown_labels.values()) if votes.scale else None
    shown = metrics_for([votes], is_plain)
    for table in dict.fromkeys(metric.table for metric in shown.values()):
        keys = [key for key, metric in shown.items() if metric.table == table]
        columns = [METRICS[key].title for key in keys]
        along = f" (Wasserstein along {', '.join(scale)})" if scale and table == DISTANCE else ""
        yield _Layout(slug(table), table + along, columns, partial(_picked, "metrics", keys))
        if table == CALIBRATION:
            columns = [f"{METRICS[key].name} on {STRATA[key][1].name.lower()}" for key in SLOPES]
            yield _Layout(
                "slopes", "least-squares slopes", columns, partial(_picked, "slopes", SLOPES)
            )


def _picked(part: str, keys: Sequence[str], scores: Scores) -> list[Estimate]:
    return [getattr(scores, part)[key] for key in keys]


def _bins(key: str, scores: Scores) -> Sequence[Estimate]:
    return scores.strata[key]


def _stratified(card: Scorecard, is_plain: bool) -> Iterator[_Layout]:
    recipes = card.scores
    for key, (metric, axis) in STRATA.items():
        if is_plain and (axis is CONFIDENCE or not METRICS[metric].label_suffices):
            continue
        bins = {f"Items, {name}": scores.strata[key] for name, scores in recipes.items()}
        first = next(iter(bins.values()))
        sizes = bins if axis is CONFIDENCE else {"Items": first}
        yield _Layout(
            slug(f"strata {key}"),
            f"{METRICS[metric].title} by {axis.name.lower()}",
            [f"{bin.low:.2f}–{bin.high:.2f}" for bin in first],
            partial(_bins, key),
            [Row(name, [bin.count for bin in own], True) for name, own in sizes.items()],
            metric,
        )


def _sliced(card: Scorecard, field: str, differences: bool) -> Table:
    if field not in card.evaluation.votes.fields:
        raise InputError(f"There are no slices by {field}. Give by={field!r} to load.")
    recipes = card.comparison.differences if differences else card.scores

    keys = HELD_OUT if card.is_plain(differences) else SLICED

    def row(name: str, recipe: str, own: Scores | Slice) -> Row:
        cells: list[Cell] = [own.items, *(own.metrics[key] for key in keys)]
        label = name if len(recipes) == 1 else f"{name}: {recipe}"
        return Row(label, cells, is_reference=isinstance(own, Scores))

    values = next(iter(recipes.values())).by[field]
    rows = [
        row(value, name, own.by[field][value]) for value in values for name, own in recipes.items()
    ]
    rows += [row("All items", name, own) for name, own in recipes.items()]
    columns = ["Items", *(METRICS[key].title for key in keys)]
    subject = next(iter(recipes)) if len(recipes) == 1 else "scores"
    layout = _Layout(slice_key(card, field), f"{subject} by {field}", columns, lambda _: [])
    return _table(card, layout, rows, card.comparison.baseline if differences else None)


def _of_groups(card: Scorecard, trait: str, differences: bool) -> list[Table]:
    recipes = card.comparison.differences if differences else card.scores
    scores: Any = {name: own.by[trait] for name, own in recipes.items()}
    baseline = card.comparison.baseline if differences else None
    return nearness_tables(trait, card.title, scores, baseline, card.is_plain(differences))


def slice_key(card: Scorecard, field: str) -> str:
    """For files' names. Fields whose names are alike once made safe get their number too."""
    fields = card.evaluation.votes.sliced_by
    is_alone = [slug(name) for name in fields].count(slug(field)) == 1
    return f"by-{slug(field)}" + ("" if is_alone else f"-{fields.index(field) + 1}")


def brackets(rows: Sequence[Row]) -> str:
    """What they hold, for a caption."""
    floor = (row for row in rows if row.is_reference and row.name == REFERENCES["floor"].name)
    has_range = any(isinstance(cell, Estimate) and cell.ci for row in floor for cell in row.cells)
    return "95% intervals" + ", and the floor's possible range" * has_range


def _table(card: Scorecard, layout: _Layout, rows: list[Row], baseline: str | None) -> Table:
    rows += layout.counts
    less = "" if baseline is None else f", less {baseline}"
    caption = f"{card.title}: {layout.title}{less}, with {brackets(rows)}"
    key = layout.key if baseline is None else f"differences-{layout.key}"
    return Table(key, caption, layout.columns, rows, baseline is not None, layout.metric)


def _scores(card: Scorecard, layout: _Layout) -> Table:
    rows = [Row(name, layout.cells(scores)) for name, scores in card.scores.items()]
    for key, scores in card.references.items():
        rows.append(Row(REFERENCES[key].name, layout.cells(scores), is_reference=True))
    for name, scores in card.if_right.items():
        if name not in card.evaluation.plain:
            rows.append(Row(f"If {name} were right", layout.cells(scores), is_reference=True))
    return _table(card, layout, rows, None)


def _differences(card: Scorecard, layout: _Layout) -> Table:
    comparison = card.comparison
    rows = [Row(name, layout.cells(scores)) for name, scores in comparison.differences.items()]
    base = layout.cells(card.scores[comparison.baseline])
    for key, scores in card.references.items():
        cells = [
            Estimate(None if own.mean is None or other.mean is None else own.mean - other.mean)
            for own, other in zip(layout.cells(scores), base, strict=True)
        ]
        rows.append(Row(REFERENCES[key].name, cells, is_reference=True))
    return _table(card, layout, rows, comparison.baseline)
