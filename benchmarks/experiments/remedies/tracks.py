"""Every remedy's predictions on ChaosNLI, in two tracks."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from aeae.analysis import fit_calibrator
from aeae.analysis.calibration.methods import STACK
from aeae.formats import read_votes, write_predictions
from aeae.system.names import slug
from benchmarks.commands import aeae
from benchmarks.experiments.public import (
    CHAOS,
    COMMITS,
    SMALL,
    WORK,
    five_votes,
    predicted,
)

NO_VOTES, CROSS_FITTED = "No ChaosNLI votes", "Cross-fitted on ChaosNLI"
SIX = "six models"
PASSES = 10
METHODS = ("temperature", "dirichlet", "matrix")
STUDY = WORK / "study"
_GOLDS = [word for gold in CHAOS for word in ("--gold", gold)]


@dataclass(frozen=True)
class Remedy:
    """`seeds` holds the prediction files for each gold set. `untreated` is where it began."""

    model: str
    treatment: str
    seeds: dict[str, list[Path]]
    untreated: Path

    @classmethod
    def of(cls, model: str, treatment: str, file: Path, untreated: Path) -> "Remedy":
        return cls(Path(model).name, treatment, {gold: [file] for gold in CHAOS}, untreated)

    @property
    def name(self) -> str:
        return f"{self.model}, {self.treatment}"


def members(kind: str) -> list[Path]:
    return [predicted(model, kind) for model in COMMITS]


def without_chaos_votes() -> Iterator[Remedy]:
    small, mean = predicted(SMALL), _mean("chaos")
    for model, file in zip(COMMITS, members("chaos"), strict=True):
        yield Remedy.of(model, "as it comes", file, file)
    yield Remedy.of(SMALL, "Monte Carlo dropout", predicted(SMALL, passes=PASSES), small)
    yield Remedy.of(SMALL, "temperature, ordinary labels", _on_plain_labels(small), small)
    for method, kind in [
        ("temperature", "ordinary"),
        *((method, "contested") for method in METHODS),
    ]:
        file = _deployed(predicted(SMALL, kind), small, method, kind)
        yield Remedy.of(SMALL, f"{method}, {kind} votes", file, small)
    yield from _trained(NO_VOTES, small)
    yield Remedy.of(SIX, "mean", mean, mean)
    file = _deployed(_mean("contested"), mean, "temperature", "contested")
    yield Remedy.of(SIX, "mean, temperature, contested votes", file, mean)
    yield Remedy.of(SIX, f"{STACK}, contested votes", deployed_stack(), mean)
    ordinary = fit_calibrator(five_votes("ordinary"), members("ordinary"), STACK)
    write_predictions(ordinary.apply(members("chaos")), file := WORK / "deployed" / "other.jsonl")
    yield Remedy.of(
        SIX, f"{STACK}, ordinary votes (added after the others were scored)", file, mean
    )


def cross_fitted() -> Iterator[Remedy]:
    small, mean = predicted(SMALL), _mean("chaos")
    for method in METHODS:
        yield Remedy.of(SMALL, method, _cross_fitted(small, method), small)
    yield from _trained(CROSS_FITTED, small)
    for model, file in zip(COMMITS, members("chaos"), strict=True):
        if model != SMALL:
            yield Remedy.of(model, "dirichlet", _cross_fitted(file, "dirichlet"), file)
    for method in ("temperature", "dirichlet"):
        yield Remedy.of(SIX, f"mean, {method}", _cross_fitted(mean, method), mean)
    aeae("ensemble", *members("chaos"), "-o", stack := WORK / "crossed" / "stack.jsonl", *_GOLDS)
    yield Remedy.of(SIX, STACK, stack, mean)


def run_study() -> None:
    os.environ.update(AEAE_TEACHER=str(teacher()), AEAE_ENCODER="", AEAE_EXAMPLES="")
    aeae("run", "experiments/remedies.jsonnet", "-o", STUDY, "--jobs", "2", "--drop-weights")


def teacher() -> Path:
    """The stack on the contested items. It is kept, since other bytes would be another teacher."""
    file = WORK / "teacher.jsonl"
    if not file.exists():
        fit = ["--gold", five_votes("contested"), "--save", WORK / "stack.json"]
        aeae("ensemble", *members("contested"), "-o", file, *fit)
    return file


def deployed_stack() -> Path:
    teacher()
    file = WORK / "deployed" / "stack.jsonl"
    aeae("ensemble", *members("chaos"), "-o", file, "--load", WORK / "stack.json")
    return file


def _mean(kind: str) -> Path:
    aeae("ensemble", *members(kind), "-o", file := WORK / f"mean-{kind}.jsonl")
    return file


def _deployed(on_five_votes: Path, on_chaos: Path, method: str, kind: str) -> Path:
    file = WORK / "deployed" / f"{on_five_votes.stem}-{method}.jsonl"
    write_predictions(fit_calibrator(five_votes(kind), on_five_votes, method).apply(on_chaos), file)
    return file


def _on_plain_labels(on_chaos: Path) -> Path:
    """The usual temperature: to each ordinary item's majority label."""
    votes = read_votes(five_votes("ordinary"))
    votes = votes.take((votes.hard_labels >= 0).nonzero()[0])
    labels = replace(votes, counts=(votes.hard_labels[:, None] == range(3)).astype(int))
    calibrator = fit_calibrator(labels, predicted(SMALL, "ordinary"), "temperature")
    write_predictions(calibrator.apply(on_chaos), file := WORK / "deployed" / "plain-labels.jsonl")
    return file


def _cross_fitted(raw: Path, method: str) -> Path:
    file = WORK / "crossed" / f"{raw.stem}-{method}.jsonl"
    aeae("calibrate", raw, "-o", file, *_GOLDS, "--method", method)
    return file


def _trained(track: str, untreated: Path) -> Iterator[Remedy]:
    """The study's conditions."""
    report = json.loads((STUDY / "tracks" / slug(track) / "metrics.json").read_text())
    folders: dict[str, list[Path]] = {}
    for run in report["study"]["runs"]:
        folder = STUDY / run.get("joined", f"{run['folder']}/predictions")
        if folder not in folders.setdefault(run["condition"], []):
            folders[run["condition"]].append(folder)
    for condition, own in folders.items():
        seeds = {gold: [next(place.glob(f"{gold}-*.jsonl")) for place in own] for gold in CHAOS}
        yield Remedy(Path(SMALL).name, f"trained: {condition}", seeds, untreated)
