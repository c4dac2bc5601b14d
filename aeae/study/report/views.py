"""Finished runs joined to each evaluation set: raw, and under two temperatures."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from aeae.analysis import join
from aeae.analysis.calibration import held_out_logits
from aeae.analysis.evaluation import Evaluation, load
from aeae.analysis.results import Results
from aeae.analysis.temperature import fit_temperature, with_temperature
from aeae.formats import NLI_LABELS, read_predictions
from aeae.study.plan import Plan, Run
from aeae.study.sets import FOLDS, EvaluationSet

RAW, DEV, CROSS_FITTED = "raw", "dev temperature", "cross-fitted temperature"
SHOWN = ("kl", "jsd", "perplexity", "confidence_gap", "plurality_accuracy")
"""The metrics in a study's own tables."""


@dataclass(frozen=True)
class Views:
    """`sets` holds each evaluation set's results by view. `temperatures` are those fitted on dev,
    by condition and seed."""

    sets: list[dict[str, Results]]
    temperatures: dict[str, dict[int, float]]

    @property
    def raw(self) -> list[Results]:
        return [views[RAW] for views in self.sets]


def views_of(plan: Plan) -> Views:
    runs: dict[str, list[Run]] = {}
    for run in plan.runs:
        if run.finished:
            runs.setdefault(run.condition, []).append(run)
    temperatures = {
        name: {run.seed: _dev_temperature(run) for run in own} for name, own in runs.items()
    }
    raw = {gold.gold.corpus: _joined(gold, runs) for gold in plan.golds}
    sets = []
    for gold in plan.golds:
        own, source = raw[gold.gold.corpus], raw[gold.gold.temperature_from or gold.gold.corpus]
        dev = {
            name: np.stack(list(map(with_temperature, probs, temperatures[name].values())))
            for name, probs in own.recipes.items()
        }
        crossed = {name: _cross_fitted(own, source, name) for name in own.recipes}
        recipes = {RAW: own.recipes, DEV: dev, CROSS_FITTED: crossed}
        sets.append({view: Results(replace(own, recipes=one)) for view, one in recipes.items()})
    return Views(sets, temperatures)


def _joined(gold: EvaluationSet, runs: dict[str, list[Run]]) -> Evaluation:
    files = {
        name: [run.folder.predictions(gold.file_name) for run in own] for name, own in runs.items()
    }
    return replace(load(gold.votes, files, name=gold.name), data=gold.data)


def _dev_temperature(run: Run) -> float:
    predictions = read_predictions(run.folder.predictions(run.dev.file_name))
    row_of = predictions.index()
    q = join.probs_in_order(predictions, NLI_LABELS, "dev")
    labels = np.eye(len(NLI_LABELS))[run.dev.pairs.labels]
    return fit_temperature(labels, q[[row_of[uid] for uid in run.dev.pairs.uids]])


def _cross_fitted(own: Evaluation, source: Evaluation, recipe: str) -> np.ndarray:
    """An item of the source gets the temperature of the other folds; any other, that of all."""
    row_of = {text: row for row, text in enumerate(source.votes.texts)}
    rows = np.array([row_of.get(text, -1) for text in own.votes.texts])
    seeds = []
    for q, theirs in zip(own.recipes[recipe], source.recipes[recipe], strict=True):
        held_out = softmax(held_out_logits(source.votes, theirs, "temperature", FOLDS), axis=1)
        whole = with_temperature(q, fit_temperature(source.votes.shares, theirs))
        seeds.append(np.where(rows[:, None] >= 0, held_out[rows], whole))
    return np.stack(seeds)


def dev_caveats(plan: Plan) -> str:
    """What a reader must know beside any number under the dev temperature."""
    caveats = ""
    if len({run.dev.file_name for run in plan.runs}) > 1:
        caveats += " The conditions have different dev sets, which their dev temperatures reflect."
    if plan.design.overlap == "exclude" and any(one.role == "dev" for one in plan.shared):
        caveats += (
            " The scored items were taken out of dev: if they are its ambiguous ones, the dev "
            "temperature is lower than a whole dev set would give."
        )
    return caveats
