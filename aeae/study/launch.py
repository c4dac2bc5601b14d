"""The way from a study's file to its report."""

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.study.cost import Disk, estimate
from aeae.study.design import read_design
from aeae.study.local import Local
from aeae.study.plan import Plan
from aeae.study.report import set_aside_reports, write_reports
from aeae.study.report.runs import overlap_table, runs_table, section
from aeae.study.slurm import Slurm
from aeae.system.errors import counted, listed
from aeae.system.extensions import include_packages
from aeae.system.folders import STUDY, STUDY_MARK, check_kind, claimed
from aeae.system.output import write_json
from aeae.system.results import Result, data_frame
from aeae.system.warnings import gathering, warn
from aeae.training.workers import random_states_restored

# isort: split
from allennlp.common.plugins import import_plugins

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

STUDY_FORMAT = 1


@dataclass(frozen=True, repr=False)
class StudyResult(Result):
    """`pages` has a report for each track in which enough runs finished, and `failures` says why
    each failed run did. `runs` and `overlap` are as under `study` in a report's `metrics.json`.

    After a dry run, `forecast` holds the tables of runs, cost and overlap.
    """

    pages: list[Path]
    failures: dict[str, str]
    runs: list[dict[str, Any]]
    overlap: dict[str, Any]
    forecast: str
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"pages": list(map(str, self.pages))}

    def to_frame(self) -> "DataFrame":
        """A row for each run, with its size, state and folder."""
        return data_frame(self.runs)

    def to_text(self) -> str:
        failed = [f"Failed: {run}. {why}" for run, why in self.failures.items()]
        return self.forecast or "\n".join([*map(str, self.pages), *failed])


def run_study(
    study: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    scale: str = "full",
    dry_run: bool = False,
    drop_weights: bool = False,
    jobs: int | None = None,
    slurm: str | None = None,
    sbatch: Mapping[str, object] | None = None,
    include_package: Sequence[str] | str = (),
) -> StudyResult:
    """Train, predict and report on a study, or go on with it, as `aeae run` does.

    `output` is its folder, by default `runs/STUDY_NAME`. `slurm` names a partition, and `sbatch`
    holds that command's options. A run that fails raises no error, and stands in `failures`.

    Each config must use our trainer, on one device. Data files count by their contents, and a hub
    model by its commit. A run whose predictions no longer match their checksum predicts again. A
    launch is refused while another is at work in the folder, or if the disk is too small: a run in
    training needs seven copies of its weights, or three with LoRA. A quota cannot be seen.

    The folder holds:

    - `index.html`, `metrics.json`, `figures/` and `tables/`: the report. The study's own sections
      are under the keys `findings`, `curve`, `contrasts`, `temperatures` and `study`.
    - `runs/CONDITION-seed-N-HASH/`: a run's `config.json`, `log.txt`, `predictions/` and `model/`.
      Delete a failed run's folder to have it start afresh.
    - `tracks/NAME/`: each named track's report.
    - `joined/`: each cross-fitted seed's predictions, and in `calibrated/` the same at each fold's
      dev temperature. A seed counts once all its folds are done.
    - `sets/`: the items that are predicted, and those that are held out.
    - `earlier-report/`: the last report, which is moved here when a launch has runs to do.
    - `slurm/`: the jobs' scripts and logs.
    - `study.json`: the version of the folder's format.
    """
    folder = Path(output or Path("runs", Path(study).stem))
    packages = [include_package] if isinstance(include_package, str) else list(include_package)
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1.")
    if sbatch and slurm is None:
        raise InputError("--sbatch needs --slurm PARTITION.")
    place = Local(jobs) if slurm is None else Slurm(slurm, folder / "slurm", jobs, sbatch or {})
    with gathering() as warnings:
        include_packages(packages)
        design = read_design(Path(study), scale)
        _check_folder(folder)
        if dry_run:
            with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
                plan = Plan(design, folder, Path(scratch))
            pages, failures, forecast = [], {}, _forecast(plan, place.jobs, drop_weights)
        else:
            with claimed(folder, f"Another `aeae run` is at work in {folder}."):
                write_json(folder / STUDY_MARK, {"aeae_study": STUDY_FORMAT})
                plan = Plan(design, folder.absolute(), folder.absolute() / "sets")
                failures = _launch(plan, place, drop_weights, packages)
                pages, forecast = write_reports(plan, failures), ""
        if failures:
            effect = "The report lacks these runs" if pages else "No report was written"
            warn(f"{effect}. Failed: {'; '.join(failures)}.")
    listing = section(plan, failures).data
    return StudyResult(pages, failures, listing["runs"], listing["overlap"], forecast, warnings)


def _forecast(plan: Plan, jobs: int | None, drop_weights: bool) -> str:
    parts = [runs_table(plan, {}).to_text()]
    if runs := plan.pending:
        import_plugins()  # as a worker does
        with random_states_restored():
            cost = estimate(runs)
        disk = Disk.of(runs, plan.folder, drop_weights).describe(jobs or len(runs))
        parts.append(f"{cost}\n{disk}")
    return "\n\n".join([*parts, overlap_table(plan).to_text()])


def _launch(
    plan: Plan, place: Local | Slurm, drop_weights: bool, packages: list[str]
) -> dict[str, str]:
    """Do the runs that are left, and return why each that failed did. Workers import `packages`."""
    _log_plan(plan)
    for run in plan.runs:
        if drop_weights and run.finished:
            run.folder.tidy(drop_weights)
    if not (pending := {run.folder: run for run in plan.pending}):
        return {}
    Disk.of(list(pending.values()), plan.folder, drop_weights).check(place.jobs)
    set_aside_reports(plan.folder)  # they are not about these runs
    for folder, run in pending.items():
        sets = [items.write(plan.sets) for items in run.sets]
        folder.assign(run.first_name, run.config, sets, packages)
    failures = {}
    for count, folder in enumerate(place.work(list(pending), drop_weights), 1):
        run = pending[folder]
        if run.finished:
            logger.info(f"Finished {run} ({count} of {len(pending)}).")
        else:
            failures[str(run)] = folder.failure()
            warn(f"Failed: {run}. {folder.failure()} See {folder.log}")
    return failures


def _log_plan(plan: Plan) -> None:
    for shared in plan.shared:
        rows = counted(shared.either, "row")
        line = f"{shared.corpus} ({shared.role}) shares {rows} with {shared.other}"
        if plan.design.overlap == "exclude":
            logger.info(f"{line}, which are left out.")
        else:
            warn(f"{line}, which are kept.")
        if by_id_alone := shared.either - shared.by_text:
            warn(
                f"{by_id_alone:,} of those share only their id. If they are other items, "
                "give the two files different ids."
            )
    logger.info(f"{sum(run.finished for run in plan.runs)} of {len(plan.runs)} runs are finished.")
    for now, then in dict.fromkeys((run.condition.title, run.first_name) for run in plan.runs):
        if now != then:
            logger.info(f"The condition {now} uses the runs that were made as {then}.")
    others = set(plan.folder.glob("runs/*")) - {run.folder.path for run in plan.runs}
    if others:
        names = listed(sorted(path.name for path in others), 3)
        logger.info(f"Runs of another config or other data are kept, and not used: {names}.")


def _check_folder(folder: Path) -> None:
    check_kind(folder, STUDY)
    if (folder / STUDY_MARK).is_file():
        mark = read_json(folder / STUDY_MARK)
        if not isinstance(mark, dict) or type(mark.get("aeae_study")) is not int:
            raise InputError(f"{folder} is not a study's folder, and has its own {STUDY_MARK}.")
        if mark["aeae_study"] > STUDY_FORMAT:
            raise InputError(f"{folder} was written by a newer aeae. Upgrade to go on with it.")
    elif names := sorted(path.name for path in folder.glob("[!.]*")):
        raise InputError(f"{folder} is not a study's folder, and holds {listed(names, 3)}.")
