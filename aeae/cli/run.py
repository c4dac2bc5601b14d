"""Train, predict and report on a whole study. Run it again to go on where it stopped."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import aeae


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.jsonnet", help="the study's file")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="for the runs and report"
    )
    parser.add_argument(
        "--scale",
        choices=("full", "cpu"),
        default="full",
        help="which of the file's two designs to run (default: full)",
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="check the runs, and estimate their cost from a few updates on this machine; the "
        "hours assume one device and no early stop, count a half-trained run as a whole one, allow "
        "each run 10 seconds to start, and leave out reading data and writing to disk",
    )
    parser.add_argument(
        "--drop-weights",
        action="store_true",
        help="delete a run's weights once it has predicted; a new evaluation set then trains again",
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
        help="an option for sbatch, as in account=lab, gres=gpu:a100:1 or signal=USR2@1200 (the "
        "seconds that a job gets to save its place; default: a quarter of its time, from 90 to "
        "600); may be repeated. SBATCH_* variables apply too, but the SLURM_* and SRUN_* variables "
        "of a job that you launch from are not passed on",
    )


def run(sbatch: list[str], **options: Any) -> None:
    pairs = dict(option.lstrip("-").partition("=")[::2] for option in sbatch)
    result = aeae.run_study(sbatch=pairs, **options)
    print(result.to_text())
    if result.failures:
        sys.exit(1)
