"""Finished runs joined to each evaluation set: raw, and under two temperatures."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from more_itertools import collapse
from scipy.special import softmax

from aeae.analysis.calibration.fitting import CrossFit
from aeae.analysis.loading import join
from aeae.analysis.loading.evaluation import Evaluation, load
from aeae.analysis.metrics.temperature import fit_temperature, with_temperature
from aeae.analysis.scorecard import Scorecard
from aeae.formats import Predictions, read_predictions, write_predictions
from aeae.study import folds
from aeae.study.plan import Plan, Run
from aeae.study.sets import EvaluationSet
from aeae.system.names import slugs

logger = logging.getLogger(__name__)

RAW, DEV, CROSS_FITTED = "raw", "dev temperature", "cross-fitted temperature"

Temperatures = dict[str, dict[int, float]]


@dataclass(frozen=True)
class Views:
    """`sets` holds each evaluation set's scorecard by view. `temperatures` are those fitted on dev,
    by the condition's title and by seed."""

    sets: list[dict[str, Scorecard]]
    temperatures: Temperatures

    @property
    def raw(self) -> list[Scorecard]:
        return [views[RAW] for views in self.sets]

    @property
    def by_stem(self) -> dict[str, dict[str, Scorecard]]:
        """`sets`, by the part of a file's name that stands for each."""
        return dict(zip(slugs(card.evaluation.name for card in self.raw), self.sets, strict=True))


def views_of(plan: Plan) -> Views:
    """A cross-fitted model's other folds carry an item's votes, so no temperature is cross-fitted
    after it."""
    finished = plan.finished_conditions()
    temperatures: Temperatures = {}
    for run in collapse(seeds for tasks in finished.values() for seeds in tasks.values()):
        temperatures.setdefault(_title(run), {})[run.seed] = _dev_temperature(run)
    seeds = {
        gold.entry.corpus: {name: tasks[gold.entry.task] for name, tasks in finished.items()}
        for gold in plan.golds
    }
    raw = {
        gold.entry.corpus: _joined(plan, gold, seeds[gold.entry.corpus], temperatures)
        for gold in plan.golds
    }
    may_cross = plan.design.cross_fit_temperature and not any(run.fold for run in plan.runs)
    crossed = _cross_fitted(plan.golds, raw) if may_cross else {}
    sets = []
    for gold in plan.golds:
        corpus = gold.entry.corpus
        tempered = {
            name: _tempered(gold, probs, seeds[corpus][name], temperatures)
            for name, probs in raw[corpus].recipes.items()
        }
        views = {RAW: raw[corpus].recipes, DEV: tempered}
        views |= {CROSS_FITTED: crossed[corpus]} if crossed else {}
        sets.append(
            {view: Scorecard(replace(raw[corpus], recipes=own)) for view, own in views.items()}
        )
    return Views(sets, temperatures)


def _title(run: Run) -> str:
    return f"{run.condition.title}, {run.fold}" if run.fold else run.condition.title


def _joined(
    plan: Plan, gold: EvaluationSet, seeds: dict[str, list[list[Run]]], temperatures: Temperatures
) -> Evaluation:
    files = {
        name: [_file_of(plan, gold, runs, temperatures) for runs in own]
        for name, own in seeds.items()
    }
    # Overlap that was not left out was asked for, and is stated.
    return replace(load(gold.examples, files, name=gold.title, allow_seen=True), data=gold.data)


def _file_of(plan: Plan, gold: EvaluationSet, runs: list[Run], temperatures: Temperatures) -> Path:
    """One seed's predictions. Those of its folds are joined here, and also calibrated.

    Users could not do the latter, since each fold's dev temperature is the only fair one.
    """
    first = runs[0]
    if not first.fold:
        return first.folder.predictions(gold.file_name)
    files = [run.folder.predictions(run.fold.part_of(gold).file_name) for run in runs if run.fold]
    file = plan.joined_folder(first) / gold.file_name
    parts, tempered = list(map(read_predictions, files)), file.parent / "calibrated" / file.name
    write_predictions(folds.joined(gold, parts), file)
    fitted = [temperatures[_title(run)][run.seed] for run in runs]
    write_predictions(folds.joined(gold, list(map(_at_dev_temperature, fitted, parts))), tempered)
    logger.info(f"The predictions of {gold.title} are in {file}, and calibrated in {tempered}.")
    return file


def _at_dev_temperature(temperature: float, part: Predictions) -> Predictions:
    probs = with_temperature(part.probs, temperature, part.offered)
    step = {"method": "temperature", "on": [{"name": "dev"}], "folds": None}
    meta = part.meta | {"calibrators": [*part.meta.get("calibrators", []), step]}
    return replace(part, probs=probs, logits=None, meta=meta)


def _tempered(
    gold: EvaluationSet,
    probs: np.ndarray,
    seeds: list[list[Run]],
    temperatures: Temperatures,
) -> np.ndarray:
    """`probs` `[seeds, items, labels]`, each item at the dev temperature of the run behind it."""
    tempered = np.empty_like(probs)
    offered = gold.examples.offered if gold.examples.has_choices else np.ones(probs.shape[1:], bool)
    for at, runs in enumerate(seeds):
        for run in runs:
            items = run.fold.items_of(gold) if run.fold else slice(None)
            temperature = temperatures[_title(run)][run.seed]
            tempered[at, items] = with_temperature(probs[at, items], temperature, offered[items])
    return tempered


def _dev_temperature(run: Run) -> float:
    predictions = read_predictions(run.folder.predictions(run.dev.file_name))
    row_of = predictions.index()
    q = join.probs_in_order(predictions, run.dev.examples.labels, "dev")
    dev = run.dev.examples
    return fit_temperature(run.dev.targets, q[[row_of[uid] for uid in dev.uids]], dev.offered)


def _cross_fitted(
    golds: list[EvaluationSet], raw: dict[str, Evaluation]
) -> dict[str, dict[str, np.ndarray]]:
    """Each set's recipes under a temperature from its own votes, or from `temperature_from`."""
    fits = {
        corpus: {
            name: [CrossFit.of("temperature", raw[corpus].votes, q) for q in seeds]
            for name, seeds in raw[corpus].recipes.items()
        }
        for corpus in (gold.entry.corpus for gold in golds if gold.entry.temperature_from is None)
    }
    crossed: dict[str, dict[str, np.ndarray]] = {}
    for gold in golds:
        own, source = raw[gold.entry.corpus], gold.entry.temperature_from or gold.entry.corpus
        item_of = {text: item for item, text in enumerate(raw[source].votes.texts)}
        items = np.array([item_of.get(text, -1) for text in own.votes.texts])
        for name, seeds in own.recipes.items():
            logits = [
                fit.logits(q, items, own.votes.offered)
                for fit, q in zip(fits[source][name], seeds, strict=True)
            ]
            crossed.setdefault(gold.entry.corpus, {})[name] = softmax(logits, axis=-1)
    return crossed


def dev_caveats(plan: Plan) -> str:
    """What a reader must know beside any number under the dev temperature."""
    caveats = ""
    places = [(run.condition.task, str(run.fold)) for run in plan.runs]
    devs = [(run.dev.file_name, run.dev.targets.tobytes()) for run in plan.runs]
    is_mixed = len({own.folds for own in plan.design.conditions}) > 1 and len(set(devs)) > 1
    if is_mixed or len(set(zip(places, devs, strict=True))) > len(set(places)):
        caveats += " The conditions have different dev sets, which their dev temperatures reflect."
    if plan.design.overlap == "exclude" and any(own.role == "dev" for own in plan.shared):
        caveats += (
            " The scored items were taken out of dev: if they are its ambiguous ones, the dev "
            "temperature is lower than a whole dev set would give."
        )
    return caveats
