"""Which numbers go in which table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from aeae.analysis.decisions.coverage import Coverage
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.metrics.catalog import CALIBRATION, DISTANCE, metrics_for
from aeae.analysis.metrics.held_out import HELD_OUT
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.metrics.strata import AGREEMENT, CONFIDENCE
from aeae.analysis.results import Scores, Slice
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.groups import nearness_tables, slice_key, vote_tables
from aeae.analysis.tables.table import Cell, Row, Table
from aeae.formats import InputError
from aeae.system.errors import counted
from aeae.system.names import slug

SLICED = ("plurality_accuracy", "kl", "cross_entropy", "manhattan", "confidence_gap")
"""The metrics in a table of slices. The JSON has them all."""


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
    return list(_stratified(card, differences) if strata else _overall(card, differences))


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


def coverage_tables(card: Scorecard) -> list[Table]:
    """One for each recipe that gives sets of labels."""

    def table(name: str, found: Coverage) -> Table:
        rows = {"All items": found.whole} | {
            f"{AGREEMENT.name} {low:.2f}–{high:.2f}": own
            for (low, high), own in found.by_agreement.items()
            if own.items
        }
        return Table(
            "label-sets",
            f"{card.title}: the sets of labels of {name}, with 95% intervals",
            ["Items", "Coverage", "Mean size"],
            [Row(row, [own.items, own.coverage, own.size]) for row, own in rows.items()],
        )

    return [table(name, found) for name, found in card.coverage.items()]


def sliced_tables(card: Scorecard, field: str, views: Iterable[bool]) -> list[Table]:
    """Those of any groups' own votes, and then of the scores, the differences or both."""
    found = vote_tables(card.groups[field], card.title) if field in card.groups else []
    return found + [own for less in views for own in tables(card, differences=less, by=field)]


def _overall(card: Scorecard, differences: bool) -> Iterator[Table]:
    """A table for each kind of metric, and after the third, one for the slopes."""
    votes = card.evaluation.votes
    scale = list(votes.shown_labels.values()) if votes.scale else None
    shown = metrics_for([votes], card.is_plain(differences))
    for kind in dict.fromkeys(metric.table for metric in shown.values()):
        keys = [key for key, metric in shown.items() if metric.table == kind]
        columns = [METRICS[key].title for key in keys]
        along = f" (Wasserstein along {', '.join(scale)})" if scale and kind == DISTANCE else ""
        rows = _rows(card, differences, partial(_picked, "metrics", keys))
        yield _table(card, differences, slug(kind), kind + along, columns, rows)
        if kind == CALIBRATION:
            columns = [f"{METRICS[key].name} on {STRATA[key][1].name.lower()}" for key in SLOPES]
            rows = _rows(card, differences, partial(_picked, "slopes", SLOPES))
            yield _table(card, differences, "slopes", "least-squares slopes", columns, rows)


def _picked(part: str, keys: Sequence[str], scores: Scores) -> list[Estimate]:
    return [getattr(scores, part)[key] for key in keys]


def _bins(key: str, scores: Scores) -> Sequence[Estimate]:
    return scores.strata[key]


def _stratified(card: Scorecard, differences: bool) -> Iterator[Table]:
    is_plain = card.is_plain(differences)
    for key, (metric, axis) in STRATA.items():
        if is_plain and (axis is CONFIDENCE or not METRICS[metric].label_suffices):
            continue
        bins = {f"Items, {name}": scores.strata[key] for name, scores in card.scores.items()}
        # Plain labels leave the bins of some metrics empty. The other recipes' are all alike.
        fullest = max(bins.values(), key=lambda own: sum(bin.count for bin in own))
        sizes = bins if axis is CONFIDENCE else {"Items": fullest}
        rows = _rows(card, differences, partial(_bins, key))
        rows += [Row(name, [bin.count for bin in own], True) for name, own in sizes.items()]
        title = f"{METRICS[metric].title} by {axis.name.lower()}"
        columns = [f"{bin.low:.2f}–{bin.high:.2f}" for bin in fullest]
        yield _table(card, differences, slug(f"strata {key}"), title, columns, rows, metric)


def _sliced(card: Scorecard, field: str, differences: bool) -> Table:
    if field not in card.evaluation.votes.fields:
        raise InputError(f"There are no slices by {field}. Give by={field!r} to load.")
    recipes = card.scores_or_differences(differences)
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
    return _table(card, differences, slice_key(field), f"{subject} by {field}", columns, rows)


def _of_groups(card: Scorecard, trait: str, differences: bool) -> list[Table]:
    recipes = card.scores_or_differences(differences)
    scores: Any = {name: own.by[trait] for name, own in recipes.items()}
    baseline = card.comparison.baseline if differences else None
    return nearness_tables(trait, card.title, scores, baseline, card.is_plain(differences))


def metrics_in(shown: Iterable[Table]) -> set[str]:
    """The keys of those that fill a table or a column, with any of `slopes` and `strata`."""
    keys: set[str] = set()
    for table in shown:
        keys |= {key for key, metric in METRICS.items() if metric.title in table.columns}
        if table.metric:
            keys |= {table.metric, "strata"}
        if table.key in ("slopes", "differences-slopes"):
            keys.add("slopes")
    return keys


def brackets(rows: Sequence[Row]) -> str:
    """What they hold, for a caption."""
    floor = (row for row in rows if row.is_reference and row.name == REFERENCES["floor"].name)
    has_range = any(isinstance(cell, Estimate) and cell.ci for row in floor for cell in row.cells)
    return "95% intervals" + ", and the floor's possible range" * has_range


def _table(
    card: Scorecard,
    differences: bool,
    key: str,
    title: str,
    columns: list[str],
    rows: list[Row],
    metric: str | None = None,
) -> Table:
    if differences:
        key, title = f"differences-{key}", f"{title}, less {card.comparison.baseline}"
    caption = f"{card.title}: {title}, with {brackets(rows)}"
    return Table(key, caption, columns, rows, differences, metric)


def _rows(
    card: Scorecard, differences: bool, cells: Callable[[Scores], Sequence[Estimate]]
) -> list[Row]:
    """The recipes, and then the references. With `differences`, each is less the baseline."""
    rows = [Row(name, cells(own)) for name, own in card.scores_or_differences(differences).items()]
    references = {REFERENCES[key].name: cells(own) for key, own in card.references.items()}
    if differences:
        baseline = cells(card.scores[card.comparison.baseline])
        references = {name: list(map(_less, own, baseline)) for name, own in references.items()}
    else:
        for name, own in card.if_right.items():
            if name not in card.evaluation.plain:
                references[f"If {name} were right"] = cells(own)
    return rows + [Row(name, own, is_reference=True) for name, own in references.items()]


def _less(own: Estimate, other: Estimate) -> Estimate:
    return Estimate(None if own.mean is None or other.mean is None else own.mean - other.mean)
