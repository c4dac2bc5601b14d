"""Scores along the conditions' `x`, and how soon the gap between its ends is closed."""

from collections.abc import Sequence

from aeae.analysis.figures import charts
from aeae.analysis.figures.curves import Curve
from aeae.analysis.gaps import Closing, closing
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import METRICS
from aeae.analysis.report.page import Plot, Section
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Cell, Row, Table
from aeae.study import design
from aeae.study.report.views import Views
from aeae.system.names import slug

DRAWN = ("kl", "perplexity", "confidence_gap", "plurality_accuracy")
CLOSED = ("kl", "perplexity")


def section(curve: design.Curve, conditions: Sequence[design.Condition], views: Views) -> Section:
    series: dict[str, dict[float, str]] = {}
    for condition in conditions:
        if condition.x is not None:
            points = series.setdefault(condition.series or "mean and 95% band", {})
            points[condition.x] = condition.name
    plots = []
    for key in DRAWN:
        panels = {
            card.evaluation.name: {name: _line(card, key, on) for name, on in series.items()}
            for card in views.raw
        }
        caption = f"{METRICS[key].title} along the study's axis, with 95% bands."
        figure = charts.curves(panels, curve.axis, METRICS[key].title)
        plots.append(Plot(f"curve-{slug(key)}", caption, figure))
    text = "Each point is one condition, uncalibrated."
    if curve.closing is None:
        return Section("Curves", plots=plots, key="curve", text=text, data={"axis": curve.axis})
    [points] = series.values()
    closed = {
        card.evaluation.name: {key: _closing(card, key, points, curve.closing) for key in CLOSED}
        for card in views.raw
    }
    rows = [
        Row(f"{name}, {METRICS[key].title}", _cells(found, max(points)))
        for name, own in closed.items()
        for key, found in own.items()
    ]
    caption = f"{curve.axis}: the least from which on {curve.closing * 100:g}% of the gap is closed"
    columns = ["Gap, last less first", "The score", "By its mean", "By its 95% interval"]
    columns.append("Only the last closes it")
    text += (
        " The least value is among those that were run. It is undetermined if the gap may be 0, "
        "or if any point has fewer than two seeds."
    )
    data = {
        name: {key: vars(found) | {"gap": found.gap.to_json()} for key, found in own.items()}
        for name, own in closed.items()
    }
    table = Table("closing", caption, columns, rows, signed=True)
    return Section("Curves", [table], plots, "curve", text, curve.model_dump() | {"gaps": data})


def _line(card: Scorecard, key: str, points: dict[float, str]) -> Curve:
    scores = [card.scores.get(points[x]) for x in sorted(points)]
    return Curve.of(sorted(points), [own.metrics[key] if own else Estimate() for own in scores])


def _closing(card: Scorecard, key: str, points: dict[float, str], share: float) -> Closing:
    evaluation = card.evaluation
    if any(len(evaluation.recipes.get(name, ())) < 2 for name in points.values()):
        return Closing(Estimate())
    statistics = {
        x: METRICS[key].statistic(evaluation.distributions(name)) for x, name in points.items()
    }
    return closing(statistics, evaluation.votes.groups, share)


def _cells(found: Closing, last: float) -> list[Cell]:
    gap, smallest, surely = found.gap, found.smallest, found.surely
    if smallest is None:
        return [gap, *["undetermined"] * 4]
    only_last = "by both" if smallest == last else "by interval" if surely == last else "no"
    way = "rises" if (gap.mean or 0) > 0 else "falls"
    return [gap, way, f"{smallest:.15g}", f"{surely:.15g}", only_last]
