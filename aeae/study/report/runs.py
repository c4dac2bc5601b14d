"""What a study runs, and which of its data overlaps."""

from dataclasses import asdict

from aeae.analysis.report.page import Section
from aeae.analysis.tables import Row, Table
from aeae.study.plan import Plan, Run
from aeae.system.errors import counted


def runs_table(plan: Plan, failures: dict[str, str]) -> Table:
    def row(run: Run) -> Row:
        size, weights = run.size, "best on dev" if run.size.selects else "final"
        counts = [size.rows, size.seen, size.updates, size.dev]
        return Row(str(run), [*counts, weights, _state(run, failures)])

    sets = ", ".join(f"{gold.title} ({len(gold.examples):,})" for gold in plan.golds)
    if len({gold.entry.task for gold in plan.golds}) > 1:
        sets = f"its task's sets among {sets},"
    runs, each = counted(len(plan.runs), "run"), "It" if len(plan.runs) == 1 else "Each"
    caption = f"{runs} of {', '.join(plan.encoders)}. {each} predicts {sets} and dev"
    if any(run.fold for run in plan.runs):
        caption += ". A run with a fold predicts only that fold of each set, and never reads it"
    bound = ", at most" if any(run.size.selects for run in plan.runs) else ""
    columns = ["Training rows", f"Examples seen{bound}", f"Updates{bound}", "Dev rows"]
    columns += ["Weights", "State"]
    return Table("runs", caption, columns, list(map(row, plan.runs)))


def overlap_table(plan: Plan) -> Table:
    excluded = plan.design.overlap == "exclude"
    fate = "All are left out of training and dev" if excluded else "All are KEPT"
    caption = f"Rows that are items of another set too. {fate}"
    rows = [
        Row(f"{own.corpus} ({own.role})", [own.other, own.by_id, own.by_text, own.either])
        for own in plan.shared
    ]
    if not rows:
        apart = ", apart from cross-fitting" if any(run.fold for run in plan.runs) else ""
        return Table("overlap", f"Training, dev and evaluation share no item{apart}", [], [])
    return Table("overlap", caption, ["Other set", "By id", "By text", "Either"], rows)


def section(plan: Plan, failures: dict[str, str]) -> Section:
    runs = [
        {
            "condition": run.condition.title,
            "seed": run.seed,
            "folder": f"runs/{run.folder.path.name}",
        }
        | _of_fold(plan, run)
        | asdict(run.size)
        | {"state": _state(run, failures), "error": failures.get(str(run))}
        for run in plan.runs
    ]
    shared = list(map(asdict, plan.shared))
    data = {"runs": runs, "overlap": {"treatment": plan.design.overlap, "found": shared}}
    text = "Overlap is looked for by id and by text, in the whole of each file that a mix draws on."
    tables = [runs_table(plan, failures), overlap_table(plan)]
    return Section("Runs", tables, key="study", text=text, data=data)


def _of_fold(plan: Plan, run: Run) -> dict[str, int | str]:
    if not run.fold:
        return {}
    return {"fold": run.fold.number, "joined": f"joined/{plan.joined_folder(run).name}"}


def _state(run: Run, failures: dict[str, str]) -> str:
    if run.finished:
        return "finished"
    if str(run) in failures:
        return "failed"
    return "begun" if run.folder.model.exists() else "new"
