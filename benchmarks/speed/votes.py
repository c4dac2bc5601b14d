"""The time and memory of the commands that work on votes, beside their targets.

All votes but Chaos-SNLI's are generated, and so are all predictions. Each time is the median over
whole new processes, and only `read` leaves out the imports. The release that some parts are
compared with comes from the checkout's git history. Dirichlet calibration can take several times
as long on items with a few votes each. It exits with status 1 if a target is missed.
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks.commands import ROOT, print_table
from benchmarks.speed import vote_files
from benchmarks.speed.timing import interleaved, spread

RELEASE = "7cdf0e5"
MOST_GB, MOST_SECONDS = 1.5, 20

AEAE = "from aeae.cli.main import main; main()"
# It leaves out the imports, and fails if the reading is quick but wrong.
READ = """
import sys, time
import numpy.ma, polars  # they are imported on first use
from {module} import {function}
start = time.perf_counter()
found = {function}(sys.argv[1])
print(time.perf_counter() - start)
assert {votes} == int(sys.argv[2])
"""


@dataclass
class Job:
    """Python `code` in a new process, with the package aeae that lies in `source`."""

    code: str
    arguments: tuple[object, ...] = ()
    source: Path = ROOT
    prints_its_time: bool = False
    seconds: list[float] = field(default_factory=list)
    peak_gb: float = 0

    def __call__(self) -> float:
        command = [sys.executable, "-P", "-c", self.code, *map(str, self.arguments)]
        variables = os.environ | {"PYTHONPATH": str(self.source)}
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            start = time.perf_counter()
            process = subprocess.Popen(command, env=variables, stdout=out, stderr=err)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            out.seek(0)
            err.seek(0)
            if status:
                sys.exit(f"{command} failed:\n{err.read()}")
            self.seconds.append(float(out.read()) if self.prints_its_time else seconds)
        self.peak_gb = max(self.peak_gb, usage.ru_maxrss * 1024 / 1e9)
        return self.seconds[-1]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Target:
    name: str
    found: float
    limit: float
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.found >= self.limit if self.at_least else self.found <= self.limit

    def row(self) -> list[str]:
        target = f"at {'least' if self.at_least else 'most'} {self.limit}"
        return [self.name, f"{self.found:.2f}", target, "pass" if self.is_met else "fail"]


@dataclass
class Bench:
    """`scale` multiplies the numbers of generated items. `jobs` are those that have been timed."""

    folder: Path
    scale: float
    repeats: int
    jobs: dict[str, Job] = field(default_factory=dict)

    @cached_property
    def release(self) -> Path:
        archive, folder = self.folder / "release.tar", self.folder / "release"
        subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, RELEASE, "aeae"], check=True)
        with tarfile.open(archive) as files:
            files.extractall(folder)
        compileall.compile_dir(folder, quiet=1)
        return folder

    def items(self, at_full_scale: int) -> int:
        return max(round(at_full_scale * self.scale), 50)

    def files(self, write: Callable[..., vote_files.Files], *sizes: int) -> vote_files.Files:
        """Written by another process, since a child's peak memory starts from its parent's."""
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(write, Path(tempfile.mkdtemp(dir=self.folder)), *sizes).result()

    def time(self, jobs: dict[str, Job], times_as_often: int = 1) -> None:
        interleaved(jobs, self.repeats * times_as_often)
        self.jobs |= jobs


def read(bench: Bench) -> Iterator[Target]:
    items = bench.items(200_000)
    gold, _ = bench.files(vote_files.a_row_an_answer, items, 5)

    def job(**names: str) -> Job:
        return Job(READ.format(**names), (gold, 5 * items), prints_its_time=True)

    ours = job(module="aeae", function="read_votes", votes="found.counts.sum()")
    pandas = job(module="pandas", function="read_csv", votes="len(found)")
    size = f"{5 * items:,} answers"
    bench.time({f"`aeae.read_votes`, {size}": ours, f"`pandas.read_csv`, {size}": pandas})
    yield Target("Reading: times as long as `pandas.read_csv`", ours.median / pandas.median, 5)
    yield Target("Reading: peak GB", ours.peak_gb, MOST_GB)


def audit(bench: Bench) -> Iterator[Target]:
    items = bench.items(200_000)
    files = bench.files(vote_files.a_row_an_answer, items, 5)
    ours, old = _audit(*files), _audit(*files, bench.release)
    name = f"`aeae audit`, {items:,} items of 5 votes, a row for each answer"
    bench.time({name: ours, f"{name}, in {RELEASE}": old})
    yield Target(f"Audit: times as fast as {RELEASE}", old.median / ours.median, 3, at_least=True)
    yield Target("Audit: peak GB", ours.peak_gb, MOST_GB)


def audit_items(bench: Bench) -> Iterator[Target]:
    for each in (2, 100):
        items = bench.items(1_000_000 // each)
        ours = _audit(*bench.files(vote_files.a_row_an_item, items, each))
        bench.time({f"`aeae audit`, {items:,} items of {each} votes, a row for each item": ours})
        yield Target(f"Audit, {each} votes in each row: peak GB", ours.peak_gb, MOST_GB)


def _audit(gold: Path, model: Path, source: Path = ROOT) -> Job:
    output = gold.with_name(f"audit-by-{source.name}")
    return Job(AEAE, ("audit", gold, "--pred", model, "-o", output), source)


def score(bench: Bench) -> Iterator[Target]:
    fewer, items = bench.items(100_000), bench.items(1_000_000)
    small = Job(AEAE, ("score", *bench.files(vote_files.a_row_an_item, fewer, 100)))
    command = ("score", *bench.files(vote_files.a_row_an_item, items, 100))
    ours, old = Job(AEAE, command), Job(AEAE, command, bench.release)
    name = f"`aeae score`, {items:,} items"
    bench.time({f"`aeae score`, {fewer:,} items": small, name: ours, f"{name}, in {RELEASE}": old})
    yield Target(f"Scoring: times as fast as {RELEASE}", old.median / ours.median, 2, at_least=True)
    yield Target("Scoring: peak GB", ours.peak_gb, MOST_GB)


def labels(bench: Bench) -> Iterator[Target]:
    items = bench.items(2_000)
    few, many = (bench.files(vote_files.many_labels, items, count) for count in (30, 300))
    jobs = {
        f"`aeae audit --pred`, {items:,} items of 300 labels": _audit(*many),
        f"Dirichlet calibration, {items:,} items of 300 labels": _calibration(*many),
    }
    bench.time(jobs | {f"Dirichlet calibration, {items:,} items of 30 labels": _calibration(*few)})
    for name, job in jobs.items():
        yield Target(f"{name}: seconds", job.median, MOST_SECONDS)
        yield Target(f"{name}: peak GB", job.peak_gb, MOST_GB)


def _calibration(gold: Path, model: Path) -> Job:
    output = model.with_stem("calibrated")
    return Job(AEAE, ("calibrate", model, "-o", output, "--gold", gold, "--method", "dirichlet"))


def people(bench: Bench) -> Iterator[Target]:
    items = bench.items(200_000)
    gold, model = bench.files(vote_files.a_row_an_answer, items, 5, 10_000)
    output, size = ("-o", gold.with_name("best.jsonl")), f"{5 * items:,} votes by 10,000 people"
    jobs = {
        f"`aeae aggregate --target {target} --pred`, {size}": Job(
            AEAE, ("aggregate", gold, *output, "--target", target, "--pred", model)
        )
        for target in ("shares", "truth")
    }
    tilts = Job(AEAE, ("calibrate", model, *output, "--gold", gold, "--method", "annotator"))
    bench.time(jobs | {f"`aeae calibrate --method annotator`, {size}": tilts})
    yield from _in_a_minute(jobs)


def decisions(bench: Bench) -> Iterator[Target]:
    items = bench.items(1_000_000)
    gold, model = bench.files(vote_files.a_labelled_sample, items)
    sets = "-o", gold.with_name("sets.jsonl"), "--method", "dirichlet", "--coverage", 0.9
    commands = {
        "judge": ("judge", gold, model),
        "prevalence": ("prevalence", gold, model),
        "calibrate --coverage": ("calibrate", model, "--gold", gold, *sets),
    }
    jobs = {
        f"`aeae {name}`, {items:,} predictions": Job(AEAE, own) for name, own in commands.items()
    }
    bench.time(jobs)
    yield from _in_a_minute(jobs)


def select(bench: Bench) -> Iterator[Target]:
    items = bench.items(1_000_000)
    gold, model = bench.files(vote_files.a_row_an_item, items, 3)
    own = "select", gold, "--pred", model, "-n", 10_000, "-o", gold.with_name("next.csv")
    jobs = {
        f"`aeae select --goal {goal}`, {items:,} predictions": Job(AEAE, (*own, "--goal", goal))
        for goal in ("votes", "adversarial")
    }
    bench.time(jobs)
    yield from _in_a_minute(jobs)


def _in_a_minute(jobs: dict[str, Job]) -> Iterator[Target]:
    for name, job in jobs.items():
        yield Target(f"{name}: seconds", job.median, 60)
        yield Target(f"{name}: peak GB", job.peak_gb, 2)


def chaos(bench: Bench) -> Iterator[Target]:
    _, model = bench.files(vote_files.chaos_snli)
    ours, imports = Job(AEAE, ("score", "chaos-snli", model)), Job("import scipy.stats")
    bench.time({"`aeae score`, Chaos-SNLI": ours, "`import scipy.stats`": imports}, 3)
    yield Target(
        "Chaos-SNLI: times as long as `import scipy.stats`", ours.median / imports.median, 2
    )


PARTS = {
    part.__name__: part
    for part in (read, audit, audit_items, score, labels, people, decisions, select, chaos)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--scale", type=float, default=1, help="0.01 takes a hundredth of the items"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    compileall.compile_dir(ROOT / "aeae", quiet=2)  # as an installed package is
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), args.scale, args.repeats)
        targets = [target for name in args.parts or PARTS for target in PARTS[name](bench)]
    times = (
        [name, spread(job.seconds, 2), f"{job.peak_gb:.2f}"] for name, job in bench.jobs.items()
    )
    print_table(["Work", "Seconds", "Peak GB"], times)
    print_table(["Measure", "Found", "Target", "Verdict"], (target.row() for target in targets))
    if args.scale != 1:
        print(f"The targets are meant for the full scale, and this was {args.scale} of it.")
    sys.exit(not all(target.is_met for target in targets))


if __name__ == "__main__":
    main()
