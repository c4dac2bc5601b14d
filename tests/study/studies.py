"""Tiny studies, as a user would write them."""

import json
import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from aeae.study.design import read_design
from aeae.study.plan import Plan
from aeae.study.worker import work
from tests.commands import aeae, installed, program
from tests.files import ROOT, jsonl, load, rows, write

_TEMPLATE = """
local recipe = import %(recipe)s;
local config(mix, dev='snli', lr=3e-3) = recipe.config(mix, dev) + {
  data_loader+: { examples_per_round: 240 },
  trainer+: { num_epochs: 6, optimizer+: { lr: lr }, cuda_device: -1 },
};
local condition(name, mix='snli') = { name: name, config: config(mix) };
{
  conditions: [condition('classical'), condition('adversarial', 'anli-r1')],
  seeds: [0, 1],
  evaluation: ['chaos-snli'],
} + { %(changes)s }
"""
SHORT = """
conditions: [{ name: 'a', config: config('snli') + { trainer+: { num_epochs: 1 } } }], seeds: [0]
"""


def study(changes="", name="study.jsonnet"):
    recipe = json.dumps(str(ROOT / "training_config/recipe.libsonnet"))
    return write(name, _TEMPLATE % {"recipe": recipe, "changes": changes})


def plan(file, scale="full"):
    return Plan(read_design(file, scale), Path("out"), Path("sets"))


def run(changes="", *flags, folder="out"):
    return aeae("run", study(changes), "-o", folder, *flags)


def dry_run(changes="", *flags, folder="out"):
    return run(changes, "--dry-run", *flags, folder=folder)


def run_folders(folder="out"):
    return sorted(Path(folder).glob("runs/*"))


def finished(folder="out"):
    return [one for one in run_folders(folder) if len([*one.glob("predictions/*.meta.json")]) == 2]


def attempts(run_folder):
    return len(load(run_folder / "model/run.json")["attempts"])


@contextmanager
def launched(*arguments, **options):
    """`aeae run` in a process of its own. What is left of it is killed at the end."""
    with subprocess.Popen([program("aeae"), "run", *arguments], **options) as launcher:
        try:
            yield launcher
        finally:
            if launcher.poll() is None:
                parent = psutil.Process(launcher.pid)
                for process in [parent, *parent.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


@contextmanager
def one_node_slurm(folder):
    """Gives the value for SLURM_CONF."""
    installed("sbatch")
    script = [ROOT / "scripts/one-node-slurm.sh", folder]
    with subprocess.Popen(script, stdout=subprocess.PIPE, text=True) as cluster:
        try:
            assert cluster.stdout.readline().startswith("Ready")
            yield str(folder / "slurm.conf")
        finally:
            cluster.terminate()


def wait_for(condition, launcher):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert launcher.poll() is None, "the launch ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def worker_of(run_folder):
    wanted = ["aeae.study.worker", os.fspath(run_folder.absolute())]
    [worker] = [
        p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [])[3:5] == wanted
    ]
    return worker


def enlarge_snli_dev(data):
    """Our CPU studies score a sample of it, and need some rows left over."""
    dev = rows(data / "snli/dev.jsonl")
    more = [dev[at % 60] | {"uid": f"dev-{at}", "premise": f"Pair {at}."} for at in range(600)]
    jsonl(data / "snli/dev.jsonl", more)


def finish(changes):
    """Do a study's runs as workers would, without the seconds that starting one takes."""
    write("out/study.json", '{"aeae_study": 1}')
    runs = plan(study(changes)).runs
    for run in runs:
        sets = [items.write(Path("sets")) for items in run.sets]
        run.folder.assign(run.first_name, run.config, sets, [])
        work(run.folder, drop_weights=False)
    return runs
