"""Make one of everything that users stored with release 9ca052d, for tests/release.

Run it with the Python of an environment that has the release installed, and not this checkout:

    python3 -m venv /tmp/old
    /tmp/old/bin/pip install --constraint constraints.txt "git+file://$PWD@9ca052d"
    /tmp/old/bin/python scripts/freeze_9ca052d.py tests/release/9ca052d

`stored/` is a user's working folder. `expected/` is what the release makes of it when it goes on.
All the data is synthetic and model-labelled.
"""

import gzip
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import torch
import transformers

from aeae.corpora.sample import write_sample_predictions
from aeae.study.runs import RunFolder
from aeae.study.slurm import Task

WORK = Path("/tmp/aeae-frozen")
"""A study stores absolute paths, so the work is done where they say nothing of the machine."""

ROWS = {"anli-r1/train": 48, "anli-r1/dev": 12, "snli/train": 48, "chaos-snli/dev": 30}

RUN = {
    "train_data_path": ["anli-r1"],
    "validation_data_path": ["anli-r1"],
    "data_loader.examples_per_round": 32,
    "trainer.num_epochs": 3,
    "trainer.cuda_device": -1,
    "trainer.optimizer.lr": 0.01,
    "trainer.optimizer.eps": 1e-4,  # or Adam would swell the rounding of another CPU
    "trainer.validation_metric": "-loss",
}
TIES = [{"corpus": "ties.jsonl", "targets": "votes"}]
RUNS = {
    "stopped": RUN,
    "stopped-on-answers": RUN | {"train_data_path": ["answers.csv"]},
    "stopped-on-ties": RUN | {"train_data_path": TIES, "validation_data_path": TIES},
}

STUDY = """\
local recipe = import 'training_config/recipe.libsonnet';
local config(mix) = recipe.config(mix, ['anli-r1']) + {
  data_loader+: { examples_per_round: 32 },
  trainer+: { num_epochs: 3, validation_metric: '-loss', optimizer+: { lr: 0.01, eps: 1e-4 } },
};
{
  seeds: [0, 1],
  conditions: [
    { name: 'Plain', config: config([{ corpus: 'snli', share: 1, labels: 'e,n,c' }]) },
    // The second corpus holds the scored items, which the study takes out.
    { name: 'With votes', config: config(['anli-r1', { corpus: 'chaos-snli/dev', targets: 'votes' }]) },
  ],
  evaluation: [{ corpus: 'chaos-snli', count: 20 }],
}
"""  # noqa: E501

TIED_STUDY = """\
(import 'study.jsonnet') + {
  conditions: [super.conditions[0] { config+: { train_data_path: %s } }],
}
"""

STOPPER = """\
import itertools, os, signal, sys

if os.environ["STOP_IN"] in " ".join(sys.orig_argv):
    from torch.optim.optimizer import register_optimizer_step_post_hook

    steps = itertools.count(1)

    def stop(*_):
        if next(steps) == 6:
            os.kill(os.getpid(), signal.SIGTERM)
            if "worker" in " ".join(sys.orig_argv):
                os.kill(os.getppid(), signal.SIGTERM)

    register_optimizer_step_post_hook(stop)
"""
"""As `sitecustomize`, this stops a run in the middle of its second round, and its study with it."""

LOGS = shutil.ignore_patterns("log", "*.log", "log.txt", "analysis", "experiments")
"""Logs name the machine, and nothing reads them."""


def run(program: str, *arguments: object, stop_in: str = "") -> str:
    stopping = {"STOP_IN": stop_in, "PYTHONPATH": str(WORK / "stopper")} if stop_in else {}
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    ended = subprocess.run(command, env=os.environ | stopping, stdout=subprocess.PIPE, text=True)
    if ended.returncode != (143 if stop_in else 0):
        sys.exit(f"{command} ended with status {ended.returncode}")
    return ended.stdout


def train(config: str, folder: str, overrides: dict, *flags: str, stop_in: str = "") -> None:
    arguments = [f"training_config/{config}.jsonnet", "-s", folder, "-o", json.dumps(overrides)]
    run("allennlp", "train", *arguments, *flags, stop_in=stop_in)


def write_data() -> list[dict]:
    write_sample_predictions(WORK / "sample")
    items = []
    for split, count in ROWS.items():
        lines = (WORK / f"sample/{split}.jsonl").read_text().splitlines(keepends=True)[:count]
        Path("data", split).parent.mkdir(parents=True, exist_ok=True)
        Path(f"data/{split}.jsonl").write_text("".join(lines))
        items += map(json.loads, lines)
    shutil.copy(WORK / "sample/SYNTHETIC.txt", "data")
    answers = [
        f"{item['uid']},{item['premise']},{item['hypothesis']},{annotator},{label}\n"
        for item in items[:16]
        for annotator, label in enumerate([item["label"], "neutral", item["label"]])
    ]
    Path("answers.csv").write_text("".join(["id,premise,hypothesis,annotator,label\n", *answers]))
    tied = [
        {"premise": item["premise"], "hypothesis": item["hypothesis"]}
        | {"votes": {"e": 2, "n": number % 3, "c": 1}}
        for number, item in enumerate(items[:24])
    ]
    Path("ties.jsonl").write_text("".join(json.dumps(item) + "\n" for item in tied))
    return items


def write_encoder(items: list[dict]) -> None:
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    blank = transformers.RobertaTokenizer({token: at for at, token in enumerate(special)}, [])
    texts = [item[side] for item in items for side in ("premise", "hypothesis")]
    tokenizer = blank.train_new_from_iterator(texts, 300, show_progress=False)
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=66,
        type_vocab_size=1,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    transformers.RobertaModel(config).save_pretrained("encoder")
    tokenizer.save_pretrained("encoder")


def store() -> None:
    run("aeae", "init", ".")
    write_encoder(write_data())
    for config in ("adversarial", "stock"):
        train(config, str(WORK / config), RUN)
        shutil.copy(WORK / config / "model.tar.gz", f"{config}.tar.gz")
        run("aeae", "predict", f"{config}.tar.gz", "chaos-snli", "-o", f"{config}.jsonl")
    for method in ("temperature", "dirichlet"):
        fit = ["--gold", "chaos-snli", "--method", method, "--save", f"{method}.json"]
        run("aeae", "calibrate", "adversarial.jsonl", "-o", f"crossed-{method}.jsonl", *fit)
    recipes = ["raw=adversarial.jsonl,stock.jsonl", "calibrated=crossed-dirichlet.jsonl"]
    run("aeae", "report", "--gold", "chaos-snli", *recipes, "-o", WORK / "report")
    Path("report").mkdir()
    shutil.copy(WORK / "report/metrics.json", "report")
    for folder, overrides in RUNS.items():
        Path(f"{folder}.json").write_text(json.dumps(overrides, indent=2) + "\n")
        train("adversarial", folder, overrides, stop_in="allennlp")
    Path("study.jsonnet").write_text(STUDY)
    run("aeae", "run", "study.jsonnet", "-o", "study", stop_in="with-votes-seed-0")
    Path("tied-study.jsonnet").write_text(TIED_STUDY % json.dumps(TIES))
    run("aeae", "run", "tied-study.jsonnet", "-o", "tied-study", stop_in="plain-seed-0")
    [waiting] = Path("study/runs").glob("with-votes-seed-1-*")
    Path("slurm-task.pickle").write_bytes(pickle.dumps(Task(RunFolder(waiting), False)))


def go_on(expected: Path) -> None:
    expected.mkdir()
    for folder, overrides in RUNS.items():
        train("adversarial", folder, overrides, "--recover")
        with tarfile.open(f"{folder}/model.tar.gz") as archive:
            (expected / f"{folder}.th").write_bytes(archive.extractfile("weights.th").read())
        shutil.copy(f"{folder}/metrics.json", expected / f"{folder}.json")
    for method in ("temperature", "dirichlet"):
        output = WORK / f"{method}.jsonl"
        run("aeae", "calibrate", "stock.jsonl", "-o", output, "--load", f"{method}.json")
        shutil.copy(output, expected)
    run("aeae", "run", "study.jsonnet", "-o", "study")
    metrics = gzip.compress(Path("study/metrics.json").read_bytes(), mtime=0)
    (expected / "study.json.gz").write_bytes(metrics)
    (expected / "flags.json").write_text(json.dumps(flags(), indent=2) + "\n")


def flags() -> dict[str, list[str]]:
    """The long flags of each command, as its help lists them."""
    commands = [("aeae", name) for name in re.findall(r"^    (\w+)", run("aeae", "--help"), re.M)]
    commands += [("allennlp", name) for name in ("train", "predict", "evaluate")]
    option = re.compile(r"^  (?:-\w[^,]*, )?(--[\w-]+)", re.M)
    return {" ".join(command): option.findall(run(*command, "--help")) for command in commands}


def main() -> None:
    target = Path(sys.argv[1]).absolute()
    (WORK / "stored").mkdir(parents=True)
    try:
        (WORK / "stopper").mkdir()
        (WORK / "stopper/sitecustomize.py").write_text(STOPPER)
        os.chdir(WORK / "stored")
        os.environ.update(AEAE_DATA="data", AEAE_ENCODER="encoder", AEAE_OFFLINE="1")
        os.environ.update(AEAE_EXAMPLES="", AEAE_SEED="", OMP_NUM_THREADS="1")
        store()
        shutil.copytree(".", target / "stored", ignore=LOGS)
        go_on(target / "expected")
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
