"""A study's report: the usual one, below a section for each question that the study asks."""

from pathlib import Path

from aeae.analysis.report import findings, write_report
from aeae.corpora.provenance import NOT_THE_RELEASE, SYNTHETIC
from aeae.study.plan import Plan
from aeae.study.report import contrasts, curve, ledger, temperatures
from aeae.study.report.views import views_of


def write_study_report(plan: Plan, failures: dict[str, str]) -> Path:
    design, views = plan.design, views_of(plan)
    label = _scale(plan)
    sections = []
    if design.findings:
        sections.append(findings.section(views.raw))
    if design.curve:
        sections.append(curve.section(design.curve, design.conditions, views))
    if design.pairs:
        sections.append(contrasts.section(plan, views))
    sections += [temperatures.section(plan, views), ledger.section(plan, failures)]
    notes = [
        f"FAILED, and missing from every number: {run}. {why}" for run, why in failures.items()
    ]
    begun = dict.fromkeys(run.condition.name for run in plan.runs if run.finished)
    if lacking := [name for name in begun if name not in views.raw[0].evaluation.recipes]:
        notes.append(f"Left out, since some task has no finished run of it: {', '.join(lacking)}.")
    if design.overlap == "keep" and plan.shared:
        notes.append("Training, dev and evaluation items overlap, and the overlap was kept.")
    notes += [*design.notes, f"{label}."]
    return write_report(
        views.raw, plan.folder, title=design.title, notes=notes, stamp=label, sections=sections
    )


def _scale(plan: Plan) -> str:
    """What a figure or a table must say if it travels alone."""
    runs = [run for run in plan.runs if run.finished]
    seeds = [sum(run.condition is one for run in runs) for one in plan.design.conditions]

    def span(numbers: list[int]) -> str:
        return " to ".join(f"{number:,}" for number in sorted({min(numbers), max(numbers)}))

    parts = [
        ", ".join(plan.encoders),
        f"{span([run.size.rows for run in runs])} training rows",
        "1 seed a condition" if set(seeds) == {1} else f"{span(seeds)} seeds a condition",
    ]
    if any(data.is_synthetic for data in plan.data):
        parts.append(f"{SYNTHETIC} data")
    elif any(data.status.startswith(NOT_THE_RELEASE) for data in plan.data):
        parts.append("not the official corpora")
    if len(runs) < len(plan.runs):
        parts.append(f"{len(plan.runs) - len(runs)} of {len(plan.runs)} runs FAILED")
    return ("Reduced scale: " if plan.design.is_reduced else "") + "; ".join(parts)
