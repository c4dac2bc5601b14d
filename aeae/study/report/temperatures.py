"""Every condition raw, with a temperature from its dev set, and with one from the votes."""

from aeae.analysis.figures import charts
from aeae.analysis.figures.curves import Curve
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.report.section import Section
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from aeae.study.plan import Plan
from aeae.study.report.views import CROSS_FITTED, RAW, Views, dev_caveats

_TEXT = (
    "The dev temperature is fitted to a run's own dev labels, or to dev's votes where those are "
    "its targets, so a user could deploy it. {} Every other section is raw unless it says "
    "otherwise."
)
_CROSS_FITTED = (
    "The cross-fitted one is fitted to the scored votes, in five folds, and is the best case."
)
_NONE_CROSS_FITTED = "No temperature is fitted to the scored votes."


def section(plan: Plan, views: Views) -> Section:
    names = list(views.raw[0].scores)
    sets = {own[RAW].evaluation.name: own for own in views.sets}
    scores = {
        name: {
            view: {condition: card.scores[condition].metrics for condition in names}
            for view, card in own.items()
        }
        for name, own in sets.items()
    }
    panels = {
        name: {
            view: Curve.of(range(len(names)), [metrics["kl"] for metrics in conditions.values()])
            for view, conditions in own.items()
        }
        for name, own in scores.items()
    }
    uniform = {
        name: own[RAW].references["uniform"].metrics["kl"].mean or 0 for name, own in sets.items()
    }
    figure = charts.forest(
        panels, names, (REFERENCES["uniform"].name, uniform), METRICS["kl"].title, 0
    )
    rows = [
        Row(name, [", ".join(f"{temperature:.2f}" for temperature in own.values())])
        for name, own in views.temperatures.items()
    ]
    fitted = Table("dev-temperatures", "Temperatures fitted on dev", ["Seed by seed"], rows)
    data = {
        "dev_temperatures": views.temperatures,
        "scores": {
            name: {
                view: {
                    condition: {key: value.to_json() for key, value in metrics.items()}
                    for condition, metrics in conditions.items()
                }
                for view, conditions in own.items()
            }
            for name, own in scores.items()
        },
    }
    figures = {"temperatures": ("KL from the votes to each condition, with 95% intervals.", figure)}
    keys, caveats = plan.design.metrics, dev_caveats(plan)
    tables = [*(_table(stem, own, keys, caveats) for stem, own in views.by_stem.items()), fitted]
    text = _TEXT.format(_CROSS_FITTED if CROSS_FITTED in views.sets[0] else _NONE_CROSS_FITTED)
    return Section("temperatures", "Temperatures", text, tables, figures, data)


def _table(stem: str, views: dict[str, Scorecard], keys: list[str], caveats: str) -> Table:
    raw = views[RAW]
    rows = [
        Row(f"{condition} ({view})", [card.scores[condition].metrics[key] for key in keys])
        for condition in raw.scores
        for view, card in views.items()
    ]
    rows += [
        Row(REFERENCES[reference].name, [scores.metrics[key] for key in keys], is_reference=True)
        for reference, scores in raw.references.items()
    ]
    name = raw.evaluation.name
    under = "two temperatures" if CROSS_FITTED in views else "its dev temperature"
    caption = f"{name}: each condition raw and under {under}, with 95% intervals."
    return Table(
        f"temperatures-{stem}", caption + caveats, [METRICS[key].title for key in keys], rows
    )
