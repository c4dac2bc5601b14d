"""The time and memory of `aeae score`, on ChaosNLI and on generated items."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from aeae.corpora import locate
from aeae.formats import NLI_LABELS, Predictions, read_votes, write_predictions
from benchmarks.speed.timing import interleaved, spread

AEAE = str(Path(sys.executable).with_name("aeae"))
peak_gb: list[float] = []


def seconds(*command: object) -> float:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    peak_gb.append(usage.ru_maxrss / 2**20)
    return time.perf_counter() - start


def guess(uids: list[str], path: Path) -> Path:
    probs = np.random.default_rng(1).dirichlet([1, 1, 1], len(uids))
    write_predictions(Predictions(uids, NLI_LABELS, probs), path)
    return path


def generate(items: int, folder: Path) -> tuple[Path, Path]:
    """Votes with sentences of ChaosNLI's length, and predictions for them."""
    rng, gold = np.random.default_rng(0), folder / f"gold-{items}.jsonl"
    with gold.open("w") as file:
        for item, votes in enumerate(rng.multinomial(100, rng.dirichlet([1, 1, 1], items))):
            row = {"uid": str(item), "premise": f"{item // 2:>100}.", "hypothesis": f"{item:>50}."}
            votes = dict(zip(NLI_LABELS, votes.tolist(), strict=True))
            file.write(json.dumps(row | {"votes": votes}) + "\n")
    return gold, guess(list(map(str, range(items))), folder / f"guess-{items}.jsonl")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        guesses = guess(read_votes(locate("chaos-mnli")).uids, folder / "chaos.jsonl")
        jobs = {
            "import numpy, scipy.stats": partial(
                seconds, sys.executable, "-c", "import numpy, scipy.stats"
            ),
            "Chaos-MNLI": partial(seconds, AEAE, "score", "chaos-mnli", guesses),
        }
        times = interleaved(jobs, 7)
        jobs = {
            f"{items:,} items": partial(seconds, AEAE, "score", *generate(items, folder))
            for items in (100_000, 1_000_000)
        }
        times |= interleaved(jobs, 3)
    print("| Work | Seconds |\n| :-- | --: |")
    for name, values in times.items():
        print(f"| {name} | {spread(values, 2)} |")
    imports, chaos, small, large = map(statistics.median, times.values())
    print(
        f"\nChaos-MNLI takes {chaos / imports:.2f} times the imports. Ten times the items take "
        f"{large / small:.1f} times as long, and a million peak at {max(peak_gb):.2f} GB."
    )


if __name__ == "__main__":
    main()
