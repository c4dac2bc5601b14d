"""A study's conditions side by side in each view: their differences, and their scores."""

from typing import Any

from aeae.analysis import intervals
from aeae.analysis.figures import charts
from aeae.analysis.figures.curves import Curve
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.references import REFERENCES, prior
from aeae.analysis.report.page import Plot, Section
from aeae.analysis.results import as_json
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from aeae.study.design import PRIOR
from aeae.study.plan import Plan
from aeae.study.report.views import CROSS_FITTED, RAW, Views, dev_caveats

_ON_TEMPERATURES = (
    "The dev temperature is fitted to a run's own dev labels, or to dev's votes where those are "
    "its targets, so a user could deploy it. {} Every other section is raw unless it says "
    "otherwise."
)
_CROSS_FITTED = (
    "The cross-fitted one is fitted to the scored votes, in five folds, and is the best case."
)
_NONE_CROSS_FITTED = "No temperature is fitted to the scored votes."


def contrasts(plan: Plan, views: Views) -> Section:
    tables, keys = [], plan.design.metrics
    data: dict[str, list[dict[str, Any]]] = {}
    for stem, own in views.by_stem.items():
        name, rows = own[RAW].evaluation.name, []
        for view, card in own.items():
            for condition, baseline in plan.design.pairs:
                cells = _differences(card.evaluation, keys, condition, baseline)
                rows.append(Row(f"{condition} less {baseline} ({view})", list(cells.values())))
                data.setdefault(name, []).append(
                    {"condition": condition, "baseline": baseline, "view": view} | as_json(cells)
                )
        caption = f"{name}: differences between conditions, with 95% intervals.{dev_caveats(plan)}"
        columns = [METRICS[key].title for key in keys]
        tables.append(Table(f"contrasts-{stem}", caption, columns, rows, signed=True))
    text = f"Differences are paired over items. {views.raw[0].scope}"
    return Section("Contrasts", tables, key="contrasts", text=text, data=data)


def _differences(evaluation: Evaluation, keys: list[str], *names: str) -> dict[str, Estimate]:
    if not set(names) <= {*evaluation.recipes, PRIOR}:
        return dict.fromkeys(keys, Estimate())
    own, baseline = (
        evaluation.distributions(name) if name in evaluation.recipes else prior(evaluation.votes)
        for name in names
    )
    return {
        key: intervals.difference(
            METRICS[key].statistic(own), METRICS[key].statistic(baseline), evaluation.votes.groups
        )
        for key in keys
    }


def temperatures(plan: Plan, views: Views) -> Section:
    """Every condition raw, with a temperature from its dev set, and with one from the votes."""
    conditions, caveats = list(views.raw[0].scores), dev_caveats(plan)
    tables, panels, uniform, scores = [], {}, {}, {}
    for stem, cards in views.by_stem.items():
        name = cards[RAW].evaluation.name
        tables.append(_table(stem, cards, plan.design.metrics, caveats))
        uniform[name] = cards[RAW].references["uniform"].metrics["kl"].mean or 0
        panels[name] = {view: _kl_of_each(card) for view, card in cards.items()}
        scores[name] = {
            view: {condition: as_json(own.metrics) for condition, own in card.scores.items()}
            for view, card in cards.items()
        }
    rows = [
        Row(name, [", ".join(f"{temperature:.2f}" for temperature in by_seed.values())])
        for name, by_seed in views.temperatures.items()
    ]
    tables.append(Table("dev-temperatures", "Temperatures fitted on dev", ["Seed by seed"], rows))
    guide = REFERENCES["uniform"].name, uniform
    figure = charts.forest(panels, conditions, guide, METRICS["kl"].title, 0)
    plot = Plot("temperatures", "KL from the votes to each condition, with 95% intervals.", figure)
    crossed = _CROSS_FITTED if CROSS_FITTED in views.sets[0] else _NONE_CROSS_FITTED
    text = _ON_TEMPERATURES.format(crossed)
    data = {"dev_temperatures": views.temperatures, "scores": scores}
    return Section("Temperatures", tables, [plot], "temperatures", text, data)


def _kl_of_each(card: Scorecard) -> Curve:
    return Curve.of(range(len(card.scores)), [own.metrics["kl"] for own in card.scores.values()])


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
