"""The differences between conditions that a study is about, in each view."""

from typing import Any

from aeae.analysis import intervals
from aeae.analysis.intervals import Estimate
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.references import prior
from aeae.analysis.report.section import Section
from aeae.analysis.tables import Row, Table
from aeae.study.design import PRIOR
from aeae.study.plan import Plan
from aeae.study.report.views import RAW, Views, dev_caveats


def section(plan: Plan, views: Views) -> Section:
    tables, keys = [], plan.design.metrics
    data: dict[str, list[dict[str, Any]]] = {}
    for stem, own in views.by_stem.items():
        name, rows = own[RAW].evaluation.name, []
        for view, card in own.items():
            for condition, baseline in plan.design.pairs:
                cells = _differences(card.evaluation, keys, condition, baseline)
                rows.append(Row(f"{condition} less {baseline} ({view})", list(cells.values())))
                data.setdefault(name, []).append(
                    {"condition": condition, "baseline": baseline, "view": view}
                    | {key: cell.to_json() for key, cell in cells.items()}
                )
        caption = f"{name}: differences between conditions, with 95% intervals.{dev_caveats(plan)}"
        columns = [METRICS[key].title for key in keys]
        tables.append(Table(f"contrasts-{stem}", caption, columns, rows, signed=True))
    text = f"Differences are paired over items. {views.raw[0].scope}"
    return Section("contrasts", "Contrasts", text, tables, data=data)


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
