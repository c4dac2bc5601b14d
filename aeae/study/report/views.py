"""Finished runs joined to each evaluation set: raw, and under two temperatures."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from aeae.analysis.calibration.cross_fitting import CrossFit
from aeae.analysis.loading import join
from aeae.analysis.loading.evaluation import Evaluation, load
from aeae.analysis.metrics.temperature import fit_temperature, with_temperature
from aeae.analysis.scorecard import Scorecard
from aeae.formats import read_predictions
from aeae.formats.names import slugs
from aeae.study.plan import Plan, Run
from aeae.study.sets import EvaluationSet

RAW, DEV, CROSS_FITTED = "raw", "dev temperature", "cross-fitted temperature"


@dataclass(frozen=True)
class Views:
    """`sets` holds each evaluation set's scorecard by view. `temperatures` are those fitted on dev,
    by the condition's title and by seed."""

    sets: list[dict[str, Scorecard]]
    temperatures: dict[str, dict[int, float]]

    @property
    def raw(self) -> list[Scorecard]:
        return [views[RAW] for views in self.sets]

    @property
    def by_stem(self) -> dict[str, dict[str, Scorecard]]:
        """`sets`, by the part of a file's name that stands for each."""
        return dict(zip(slugs(card.evaluation.name for card in self.raw), self.sets, strict=True))


def views_of(plan: Plan) -> Views:
    finished = plan.finished_conditions()
    temperatures = {
        own[0].condition.title: {run.seed: _dev_temperature(run) for run in own}
        for tasks in finished.values()
        for own in tasks.values()
    }
    runs = {
        gold.entry.corpus: {name: tasks[gold.entry.task] for name, tasks in finished.items()}
        for gold in plan.golds
    }
    raw = {gold.entry.corpus: _joined(gold, runs[gold.entry.corpus]) for gold in plan.golds}
    fits = {
        gold.entry.corpus: _cross_fits(raw[gold.entry.corpus])
        for gold in plan.golds
        if gold.entry.temperature_from is None
    }
    sets = []
    for gold in plan.golds:
        own = raw[gold.entry.corpus]
        source = gold.entry.temperature_from or gold.entry.corpus
        item_of = {text: item for item, text in enumerate(raw[source].votes.texts)}
        items = np.array([item_of.get(text, -1) for text in own.votes.texts])
        cooled, crossed = {}, {}
        for name, seeds in own.recipes.items():
            fitted = temperatures[runs[gold.entry.corpus][name][0].condition.title]
            cooled[name] = np.stack(list(map(with_temperature, seeds, fitted.values())))
            logits = [
                fit.logits(q, items) for fit, q in zip(fits[source][name], seeds, strict=True)
            ]
            crossed[name] = softmax(logits, axis=-1)
        views = {RAW: own.recipes, DEV: cooled, CROSS_FITTED: crossed}
        sets.append({view: Scorecard(replace(own, recipes=one)) for view, one in views.items()})
    return Views(sets, temperatures)


def _joined(gold: EvaluationSet, runs: dict[str, list[Run]]) -> Evaluation:
    files = {
        name: [run.folder.predictions(gold.file_name) for run in own] for name, own in runs.items()
    }
    return replace(load(gold.examples, files, name=gold.title), data=gold.data)


def _dev_temperature(run: Run) -> float:
    predictions = read_predictions(run.folder.predictions(run.dev.file_name))
    row_of = predictions.index()
    q = join.probs_in_order(predictions, run.dev.examples.labels, "dev")
    return fit_temperature(run.dev.targets, q[[row_of[uid] for uid in run.dev.examples.uids]])


def _cross_fits(evaluation: Evaluation) -> dict[str, list[CrossFit]]:
    """For each seed of each condition."""
    return {
        name: [CrossFit.of("temperature", evaluation.votes, q) for q in seeds]
        for name, seeds in evaluation.recipes.items()
    }


def dev_caveats(plan: Plan) -> str:
    """What a reader must know beside any number under the dev temperature."""
    caveats = ""
    devs = {(run.condition.task, run.dev.file_name, run.dev.targets.tobytes()) for run in plan.runs}
    if len(devs) > len({run.condition.task for run in plan.runs}):
        caveats += " The conditions have different dev sets, which their dev temperatures reflect."
    if plan.design.overlap == "exclude" and any(one.role == "dev" for one in plan.shared):
        caveats += (
            " The scored items were taken out of dev: if they are its ambiguous ones, the dev "
            "temperature is lower than a whole dev set would give."
        )
    return caveats
