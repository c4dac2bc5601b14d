"""Train, predict and report on a whole study. Run it again to go on where it stopped."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.formats import InputError
from aeae.system.console import show_messages
from aeae.system.warnings import warn


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.jsonnet")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--scale", choices=("full", "cpu"), default="full", help="default: full")
    parser.add_argument(
        "--dry-run", action="store_true", help="check the runs, and estimate their cost"
    )
    parser.add_argument(
        "--drop-weights", action="store_true", help="delete a run's weights once it has predicted"
    )
    parser.add_argument(
        "--jobs", type=int, help="runs side by side (default: one a GPU, or as Slurm allows)"
    )
    parser.add_argument("--slurm", metavar="PARTITION", help="submit the runs as a job array")
    parser.add_argument(
        "--sbatch",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an option for sbatch, as in account=lab; may be repeated",
    )


def run(args: Namespace) -> None:
    if args.jobs is not None and args.jobs < 1:
        raise InputError("--jobs must be at least 1.")
    if args.sbatch and args.slurm is None:
        raise InputError("--sbatch needs --slurm PARTITION.")

    from aeae.study.cost import estimate
    from aeae.study.design import read_design
    from aeae.study.disk import Disk
    from aeae.study.launch import dry_run, launch
    from aeae.study.local import Local
    from aeae.study.report.runs import overlap_table, runs_table
    from aeae.study.slurm import Slurm

    show_messages()
    design = read_design(args.study, args.scale)
    place: Local | Slurm = Local(args.jobs)
    if args.slurm is not None:
        options = dict(option.lstrip("-").partition("=")[::2] for option in args.sbatch)
        place = Slurm(args.slurm, args.output / "slurm", args.jobs, options)
    if args.dry_run:
        plan = dry_run(design, args.output)
        print(runs_table(plan, {}).to_text(), end="\n\n", flush=True)
        if runs := plan.pending:
            disk = Disk.of(runs, args.output, args.drop_weights)
            print(estimate(runs), disk.describe(place.at_once or len(runs)), "", sep="\n")
        print(overlap_table(plan).to_text())
        return
    outcome = launch(design, args.output, place, args.drop_weights, args.include_package)
    for page in outcome.pages:
        print(page)
    if outcome.failures:
        effect = "The report lacks these runs" if outcome.pages else "No report was written"
        warn(f"{effect}. Failed: {'; '.join(outcome.failures)}.")
        sys.exit(1)
