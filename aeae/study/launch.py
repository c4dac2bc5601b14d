"""A study's folder, and the way from a design to its report."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.study.design import Design
from aeae.study.disk import Disk
from aeae.study.local import Local
from aeae.study.plan import SEED_KEYS, Plan
from aeae.study.planned import Run
from aeae.study.report import set_aside_reports, write_reports
from aeae.study.slurm import Slurm
from aeae.system.errors import counted, listed
from aeae.system.folders import STUDY, STUDY_MARK, check_kind
from aeae.system.locks import claimed
from aeae.system.output import write_json
from aeae.system.warnings import warn
from aeae.training.rehearsal import rehearse_without_data

# isort: split
from allennlp.common.plugins import import_plugins

logger = logging.getLogger(__name__)

STUDY_FORMAT = 1


@dataclass(frozen=True)
class Outcome:
    """A page for each track in which enough runs finished, and why each failed run did."""

    pages: list[Path]
    failures: dict[str, str]


def dry_run(design: Design, folder: Path) -> Plan:
    _check_folder(folder)
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        plan = Plan(design, folder, Path(scratch))
    import_plugins()  # as a worker does
    seeds = dict.fromkeys(SEED_KEYS, 0)
    rehearse_without_data(
        {f"In the condition {run.condition.title}": run.config | seeds for run in plan.pending}
    )
    return plan


def launch(
    design: Design, folder: Path, place: Local | Slurm, drop_weights: bool, packages: list[str]
) -> Outcome:
    """Each worker imports `packages`, as this process has."""
    _check_folder(folder)
    with claimed(folder, f"Another `aeae run` is at work in {folder}."):
        write_json(folder / STUDY_MARK, {"aeae_study": STUDY_FORMAT})
        plan = Plan(design, folder.absolute(), folder.absolute() / "sets")
        _tell_of(plan)
        pending = plan.pending
        for run in plan.runs:
            if drop_weights and run.finished:
                run.folder.tidy(drop_weights)
        failures = {}
        if pending:
            Disk.of(pending, folder, drop_weights).check(place.at_once)
            set_aside_reports(folder)  # they are not about these runs
            for run in pending:
                sets = [one.write(plan.sets) for one in run.sets]
                run.folder.assign(run.first_name, run.config, sets, packages)
            failures = _work(pending, place, drop_weights)
        return Outcome(write_reports(plan, failures), failures)


def _work(runs: list[Run], place: Local | Slurm, drop_weights: bool) -> dict[str, str]:
    """Returns why each run that failed did."""
    run_in = {run.folder: run for run in runs}
    failures = {}
    for count, folder in enumerate(place.work(list(run_in), drop_weights), 1):
        run = run_in[folder]
        if run.finished:
            logger.info(f"Finished {run} ({count} of {len(runs)}).")
        else:
            failures[str(run)] = folder.failure()
            warn(f"Failed: {run}. {folder.failure()} See {folder.log}")
    return failures


def _tell_of(plan: Plan) -> None:
    for one in plan.shared:
        line = f"{one.corpus} ({one.role}) shares {counted(one.either, 'row')} with {one.other}"
        if plan.design.overlap == "exclude":
            logger.info(f"{line}, which are left out.")
        else:
            warn(f"{line}, which are kept.")
        if by_id_alone := one.either - one.by_text:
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
