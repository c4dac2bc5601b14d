"""Learning curves in bf16 and in float32, over three seeds, on a part of the `classical` mix."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from aeae.formats.files import read_json
from benchmarks.commands import ROOT, print_table, program

CONFIG = ROOT / "training_config" / "classical.jsonnet"
WORK = Path("runs/precision")
ROUNDS, EXAMPLES_A_ROUND, DEV_PAIRS = 4, 600, 600
SEEDS = (0, 1, 2)


def curve(precision: str, seed: int) -> list[dict[str, float]]:
    folder = WORK / f"{precision}-{seed}"
    overrides = {
        "data_loader.examples_per_round": EXAMPLES_A_ROUND,
        "validation_dataset_reader.examples": DEV_PAIRS,
        "trainer.num_epochs": ROUNDS,
        "trainer.optimizer.lr": 2e-5,
        "trainer.precision": precision,
    }
    variables = {
        "AEAE_ENCODER": "distilbert/distilroberta-base",
        "AEAE_EXAMPLES": str(ROUNDS * EXAMPLES_A_ROUND),
        "AEAE_SEED": str(seed),
    }
    command: list[str | Path] = [program("allennlp"), "train", CONFIG, "-s", folder]
    command += ["--recover", "-o", json.dumps(overrides)]
    subprocess.run(command, env=os.environ | variables, stdout=sys.stderr, check=True)
    return [read_json(folder / f"metrics_epoch_{number}.json") for number in range(ROUNDS)]


def main() -> None:
    curves = {
        precision: [curve(precision, seed) for seed in SEEDS] for precision in ("float32", "bf16")
    }
    keys = {"training_loss": "Training loss", "validation_loss": "Dev loss"}
    keys["validation_accuracy"] = "Dev accuracy"
    seen = [f"{EXAMPLES_A_ROUND * (number + 1):,}" for number in range(ROUNDS)]
    rows = []
    for key, name in keys.items():
        for precision, seeds in curves.items():
            rounds = [[seed[number][key] for seed in seeds] for number in range(ROUNDS)]
            cells = [
                f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}"
                for values in rounds
            ]
            rows.append([f"{name}, {precision}", *cells])
    print_table(["After so many pairs", *seen], rows)


if __name__ == "__main__":
    main()
