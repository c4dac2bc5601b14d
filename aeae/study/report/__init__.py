"""A study's report: the usual one, below a section for each question that the study asks."""

from collections.abc import Container
from pathlib import Path

from aeae.analysis.findings import MIXES
from aeae.analysis.report import Report
from aeae.analysis.report.folder import PAGE_FILE, set_aside
from aeae.corpora.provenance import NOT_THE_RELEASE, SYNTHETIC
from aeae.study.plan import Plan
from aeae.study.report import comparisons, curve, runs
from aeae.study.report.views import views_of
from aeae.system.folders import STUDY
from aeae.system.names import slugs

_TRACKS = "tracks"


def write_reports(plan: Plan, failures: dict[str, str]) -> list[Path]:
    """One for each track that has a finished condition. Returns their pages."""
    pages, tracks = [], plan.design.tracks
    for track, stem in zip(tracks, slugs(tracks), strict=True):
        own = plan.of_track(track)
        if own.finished_conditions():
            failed = {str(run): failures[str(run)] for run in own.runs if str(run) in failures}
            folder = plan.folder / _TRACKS / stem if track else plan.folder
            pages.append(_write_report(own, failed, folder))
    set_aside_reports(plan.folder, but=[page.parent for page in pages])
    return pages


def set_aside_reports(study: Path, but: Container[Path] = ()) -> None:
    for folder in (study, *study.glob(f"{_TRACKS}/*/")):
        if folder not in but:
            set_aside(folder, folder / "earlier-report")


def _write_report(plan: Plan, failures: dict[str, str], folder: Path) -> Path:
    design, views = plan.design, views_of(plan)
    stamp = _stamp(plan)
    sections = []
    if design.curve:
        sections.append(curve.section(design.curve, design.conditions, views))
    if design.pairs:
        sections.append(comparisons.contrasts(plan, views))
    sections += [comparisons.temperatures(plan, views), runs.section(plan, failures)]
    notes = [
        f"FAILED, and missing from every number: {run}. {why}" for run, why in failures.items()
    ]
    begun = dict.fromkeys(run.condition.name for run in plan.runs if run.finished)
    if lacking := [name for name in begun if name not in views.raw[0].evaluation.recipes]:
        notes.append(f"Left out, since some task has no finished run of it: {', '.join(lacking)}.")
    if design.overlap == "keep" and plan.shared:
        notes.append("Training, dev and evaluation items overlap, and the overlap was kept.")
    if crossed := dict.fromkeys(own.name for own in design.conditions if own.folds):
        notes.append(
            f"Cross-fitted on the evaluation sets' own votes: {', '.join(crossed)}. Each item is "
            "predicted by a model that saw neither it, nor its group in that set, nor any row with "
            "its premise. These scores do not compare with those of models that saw none of the "
            "votes."
        )
    notes += [*design.notes, f"{stamp}."]
    mixes = MIXES if design.findings else ()
    Report.of(views.raw, design.title, notes, stamp, mixes, sections).write(folder, kind=STUDY)
    return folder / PAGE_FILE


def _stamp(plan: Plan) -> str:
    """What a figure or a table must say if it travels alone."""
    finished = [run for run in plan.runs if run.finished]
    whole = [own for tasks in plan.finished_conditions().values() for own in tasks.values()]
    seeds = [*map(len, whole), *[0] * (len(plan.design.conditions) - len(whole))]

    def span(numbers: list[int]) -> str:
        return " to ".join(f"{number:,}" for number in sorted({min(numbers), max(numbers)}))

    parts = [
        ", ".join(plan.encoders),
        f"{span([run.size.rows for run in finished])} training rows",
        "1 seed a condition" if set(seeds) == {1} else f"{span(seeds)} seeds a condition",
    ]
    if any(data.is_synthetic for data in plan.data):
        parts.append(f"{SYNTHETIC} data")
    elif any(data.status.startswith(NOT_THE_RELEASE) for data in plan.data):
        parts.append("not the official corpora")
    if len(finished) < len(plan.runs):
        parts.append(f"{len(plan.runs) - len(finished)} of {len(plan.runs)} runs FAILED")
    return ("Reduced scale: " if plan.design.is_reduced else "") + "; ".join(parts)
