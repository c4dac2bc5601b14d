"""Which numbers go in which table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from aeae.analysis.evaluation import Evaluation
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.references import REFERENCES
from aeae.analysis.results import Results
from aeae.analysis.scores import Scores
from aeae.analysis.strata import CONFIDENCE
from aeae.analysis.table import Row, Table
from aeae.corpora.provenance import SYNTHETIC

GROUPS = {
    "accuracy": ("expected_accuracy", "plurality_accuracy", "original_accuracy", "rank_cs"),
    "uncertainty": ("perplexity", "kl", "kl_removable", "kl_residual"),
    "calibration": ("jsd", "dist_ce", "ent_ce", "ece", "confidence_gap"),
}


@dataclass(frozen=True)
class _Layout:
    key: str
    title: str
    columns: Sequence[str]
    cells: Callable[[Scores], Sequence[Estimate]]
    counts: Sequence[Row] = ()


def tables(
    evaluation: Evaluation | Results, *, differences: bool = False, strata: bool = False
) -> list[Table]:
    """Each recipe's scores, or its difference from the first; overall, or by stratum."""
    results = Results.of(evaluation)
    layouts = _stratified(results.scores) if strata else _overall()
    return [(_differences if differences else _scores)(results, layout) for layout in layouts]


def _overall() -> Iterator[_Layout]:
    for group, keys in GROUPS.items():
        columns = [METRICS[key].title for key in keys]
        yield _Layout(group, group, columns, partial(_pick, "metrics", keys))
    columns = [f"{METRICS[key].name} on {STRATA[key][1].name.lower()}" for key in SLOPES]
    yield _Layout("slopes", "least-squares slopes", columns, partial(_pick, "slopes", SLOPES))


def _pick(section: str, keys: Sequence[str], scores: Scores) -> list[Estimate]:
    return [getattr(scores, section)[key] for key in keys]


def _bins(key: str, scores: Scores) -> Sequence[Estimate]:
    return scores.strata[key]


def _stratified(recipes: dict[str, Scores]) -> Iterator[_Layout]:
    for key, (metric, axis) in STRATA.items():
        bins = {f"Items, {name}": scores.strata[key] for name, scores in recipes.items()}
        first = next(iter(bins.values()))
        counted = bins if axis is CONFIDENCE else {"Items": first}
        yield _Layout(
            f"strata-{key.replace('_', '-')}",
            f"{METRICS[metric].title} by {axis.name.lower()}",
            [f"{one.low:.2f}–{one.high:.2f}" for one in first],
            partial(_bins, key),
            [Row(name, [str(one.count) for one in own], True) for name, own in counted.items()],
        )


def _table(results: Results, layout: _Layout, rows: list[Row], baseline: str | None) -> Table:
    rows += layout.counts
    gold = results.evaluation
    less = "" if baseline is None else f", less {baseline}"
    standing = f" ({gold.data.status})" if gold.data and gold.data.status == SYNTHETIC else ""
    caption = f"{gold.name}{standing}: {layout.title}{less}, with 95% intervals"
    key = layout.key if baseline is None else f"differences-{layout.key}"
    return Table(key, caption, layout.columns, rows, signed=baseline is not None)


def _scores(results: Results, layout: _Layout) -> Table:
    rows = [Row(name, layout.cells(scores)) for name, scores in results.scores.items()]
    for key, scores in results.references.items():
        rows.append(Row(REFERENCES[key][0], layout.cells(scores), is_reference=True))
    return _table(results, layout, rows, None)


def _differences(results: Results, layout: _Layout) -> Table:
    comparison = results.comparison
    rows = [Row(name, layout.cells(scores)) for name, scores in comparison.differences.items()]
    base = layout.cells(results.scores[comparison.baseline])
    for key, scores in results.references.items():
        cells = [
            Estimate(None if own.mean is None or other.mean is None else own.mean - other.mean)
            for own, other in zip(layout.cells(scores), base, strict=True)
        ]
        rows.append(Row(REFERENCES[key][0], cells, is_reference=True))
    return _table(results, layout, rows, comparison.baseline)
