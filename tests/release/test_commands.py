"""Every command, flag and config key of the release."""

import json
import shlex
from pathlib import Path

import pytest

from tests import commands
from tests.files import load, write
from tests.release.frozen import EXPECTED

READING = "--labels e,n,c --columns id=uid"
JOINING = f"{READING} --gold-labels e,n,c --allow-missing"
RECIPES = "a=adversarial.jsonl b=stock.jsonl"
TRAIN = "allennlp train training_config/adversarial.jsonnet"
RUN = '--overrides \'{"train_data_path": "anli-r1", "validation_data_path": null}\''

# A command line, and what it prints or the file that it writes.
CALLS = {
    "aeae init new": "new/training_config/stock.jsonnet",
    "aeae data anli-r1": "16,946",
    "aeae predict adversarial.tar.gz chaos-snli anli-r1 --output out --columns id=uid "
    "--labels e,n,c --batch-size 4 --cuda-device -1 --bf16": "out.meta.json",
    "aeae export adversarial.tar.gz out --labels e,n,c": "out/model.safetensors",
    f"aeae score chaos-snli stock.jsonl --strata {JOINING}": "by human entropy",
    "aeae score chaos-snli stock.jsonl --json": '"references"',
    f"aeae compare chaos-snli {RECIPES} --strata {JOINING}": "less a",
    f"aeae compare chaos-snli {RECIPES} --json": '"baseline": "a"',
    f"aeae report --gold chaos-snli {RECIPES} --output out --note N {JOINING}": "out/index.html",
    "aeae calibrate stock.jsonl --output out --gold chaos-snli --method temperature --folds 3 "
    f"--save saved {JOINING}": "saved",
    "aeae calibrate stock.jsonl --output out --load dirichlet.json": "out",
    f"aeae ensemble stock.jsonl adversarial.jsonl --output out {READING}": "out",
    f"aeae submission stock.jsonl --output out --name mine {READING}": "out",
    "aeae run study.jsonnet --output study --scale full --dry-run --drop-weights --jobs 1 "
    "--slurm main --sbatch time=5": "4 runs",
    f"{TRAIN} --serialization-dir out {RUN} --force --file-friendly-logging --node-rank 0 "
    "--include-package json": "out/model.tar.gz",
    f"{TRAIN} -s out {RUN} --recover": "out/model.tar.gz",
    f"{TRAIN} -s out {RUN} --dry-run": "using 8 of 48 rows",
    "allennlp predict adversarial.tar.gz chaos-snli --output-file out --batch-size 4 --silent "
    "--weights-file stopped/best.th --cuda-device -1 --use-dataset-reader --columns id=uid "
    "--dataset-reader-choice train --overrides {} --predictor nli --predictor-args {} "
    "--multitask-head none --file-friendly-logging --include-package json": "out",
    "allennlp evaluate adversarial.tar.gz anli-r1 --output-file out --predictions-output-file rows "
    "--weights-file stopped/best.th --cuda-device -1 --overrides {} --batch-size 4 "
    "--batch-weight-key pairs --extend-vocab --embedding-sources-mapping {} "
    "--file-friendly-logging --include-package json": "rows",
    "allennlp evaluate adversarial.tar.gz data/anli-r1/dev.jsonl --output-file out "
    "--predictions-output-file rows --auto-names ALL": "data/anli-r1/dev.preds",
}


def command_of(line):
    return " ".join(line.split()[:2])


@pytest.mark.parametrize("line", CALLS, ids=command_of)
def test_a_command_line_of_the_release(line, monkeypatch):
    monkeypatch.setenv("AEAE_EXAMPLES", "8" if line.startswith(TRAIN) else "")
    program, *arguments = shlex.split(line)
    outcome = getattr(commands, program)(*arguments).ok()
    assert Path(CALLS[line]).is_file() or CALLS[line] in outcome.out + outcome.err


def test_those_lines_use_every_command_and_flag():
    for command, flags in load(EXPECTED / "flags.json").items():
        used = {word for line in CALLS if command_of(line) == command for word in line.split()}
        assert used and set(flags) - {"--help"} <= used, command


def test_every_key_of_a_config():
    reader = {"type": "nli", "encoder": "encoder", "max_length": 20, "seed": 1}
    entry = {"balanced": False, "min_agreement": 0.4, "targets": "votes", "without": ["anli-r1"]}
    entry |= {"corpus": "chaos-snli/dev", "labels": ["e", "n", "c"], "columns": {"id": "uid"}}
    config = {
        "random_seed": 3,
        "train_data_path": [entry | {"count": 6}, {"corpus": "snli", "share": 0.5}, "anli-r1"],
        "validation_data_path": "anli-r1",
        "dataset_reader": reader | {"split": "train", "examples": 40},
        "validation_dataset_reader": reader | {"split": "dev", "max_instances": 5},
        "vocabulary": {"tokens_to_add": {"labels": ["contradiction", "neutral", "entailment"]}},
        "datasets_for_vocab_creation": [],
        "model": {
            "type": "pair_classifier",
            "encoder": "encoder",
            "head": "new",
            "labels": "e,n,c",
            "packed": False,
            "regularizer": {"regexes": [["classifier", {"type": "l2", "alpha": 0.1}]]},
        },
        "data_loader": {"type": "pairs", "batch_size": 4, "shuffle": True, "examples_per_round": 8},
        "validation_data_loader": {"type": "pairs", "batch_size": 4},
        "trainer": {
            "type": "resumable",
            "num_epochs": 1,
            "precision": "float32",
            "run_confidence_checks": False,
            "checkpointer": {
                "type": "atomic",
                "save_every_num_seconds": None,
                "save_every_num_batches": 1,
            },
            "optimizer": {
                "type": "fused_adamw",
                "parameter_groups": [[["bias"], {"weight_decay": 0}]],
                "lr": 0.01,
                "betas": [0.9, 0.99],
                "eps": 1e-6,
                "weight_decay": 0.1,
            },
        },
        "include_in_archive": ["out.log"],
    }
    commands.allennlp("train", write("own.json", json.dumps(config))).ok()
    record = load("runs/own/run.json")
    assert [sum(source["used"] for source in record[role]) for role in ("train", "dev")] == [40, 5]
    assert (record["seed"], record["dev_truncated"]) == (3, 5)


def test_every_key_of_a_study():
    study = """
    local recipe = import 'training_config/recipe.libsonnet';
    local names = ['classical', 'adversarial', 'all'];
    { cpu: {
      title: 'Mine',
      notes: ['A note.'],
      seeds: [0],
      conditions: [
        { name: names[x], config: recipe.config(['snli'], null), dev: 'anli-r1', x: x, series: 's' }
        for x in [0, 1, 2]
      ],
      evaluation: [
        'chaos-snli',
        { corpus: 'anli-r1/train', labels: 'e,n,c', columns: 'id=uid', count: 9,
          temperature_from: 'chaos-snli' },
      ],
      overlap: 'keep',
      findings: true,
      curve: { axis: 'x', closing: 0.9 },
      contrasts: [['all', 'classical']],
    } }
    """
    arguments = [write("own.jsonnet", study), "-o", "out", "--scale", "cpu", "--dry-run"]
    assert "anli-r1/train sample (9)" in commands.aeae("run", *arguments).ok().out
