"""The time of `aeae calibrate --method dirichlet` on 1,500 generated items, by number of labels."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

from aeae.formats import Predictions, write_predictions
from benchmarks.speed.scoring import AEAE, seconds
from benchmarks.speed.timing import interleaved, spread

ITEMS = 1500


def command(labels: int, folder: Path) -> list[object]:
    """On 50 votes an item, and a noisy model that is too sure of itself."""
    rng, names = np.random.default_rng(0), tuple(f"label-{at}" for at in range(labels))
    truth = rng.normal(0, 2, (ITEMS, labels))
    votes = rng.multinomial(50, softmax(truth, axis=1))
    probs = softmax(2 * (truth + rng.normal(0, 1, truth.shape)), axis=1)
    gold, raw = folder / f"gold-{labels}.csv", folder / f"raw-{labels}.jsonl"
    table = np.column_stack([np.arange(ITEMS), votes])
    np.savetxt(gold, table, "%d", ",", header=",".join(["id", *names]), comments="")
    write_predictions(Predictions(list(map(str, range(ITEMS))), names, probs), raw)
    return [AEAE, "calibrate", raw, "-o", folder / "out", "--gold", gold, "--method", "dirichlet"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {f"{n} labels": partial(seconds, *command(n, Path(scratch))) for n in (30, 300)}
        times = interleaved(jobs, 3)
    print("| Work | Seconds |\n| :-- | --: |")
    for name, values in times.items():
        print(f"| {name} | {spread(values)} |")


if __name__ == "__main__":
    main()
