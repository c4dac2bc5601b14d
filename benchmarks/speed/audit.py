"""The time and memory of `aeae audit` on a million generated votes, with predictions."""

import csv
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from aeae.formats import NLI_LABELS
from benchmarks.speed import scoring
from benchmarks.speed.timing import interleaved, spread

VOTES, ANNOTATORS = 1_000_000, 2_000


def answers(each: int) -> np.ndarray:
    """`[items, each]`."""
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.5] * 3, VOTES // each).cumsum(axis=1)
    return (rng.random((len(truth), each, 1)) > truth[:, None, :-1]).sum(axis=2)


def a_row_an_answer(each: int, folder: Path) -> Path:
    with (file := folder / "answers.csv").open("w") as out:
        writer = csv.writer(out)
        writer.writerow(["uid", "text", "annotator", "label"])
        for item, own in enumerate(answers(each)):
            for at, label in enumerate(own):
                annotator = (item + 7 * at) % ANNOTATORS
                writer.writerow([item, f"{item:>100}.", f"a{annotator}", NLI_LABELS[label]])
    return file


def a_row_an_item(each: int, folder: Path) -> Path:
    with (file := folder / f"items-{each}.jsonl").open("w") as out:
        for item, own in enumerate(answers(each)):
            votes = dict(zip(NLI_LABELS, np.bincount(own, minlength=3).tolist(), strict=True))
            print(json.dumps({"uid": item, "text": f"{item:>100}.", "votes": votes}), file=out)
    return file


def main() -> None:
    jobs = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for write, each in [(a_row_an_answer, 5), (a_row_an_item, 2), (a_row_an_item, 100)]:
            uids = list(map(str, range(VOTES // each)))
            guesses = scoring.guess(uids, folder / f"guess-{each}.jsonl")
            command = ["audit", write(each, folder), "--pred", guesses, "-o", folder / "audit"]
            name = f"{len(uids):,} items of {each} votes, {write.__name__.replace('_', ' ')}"
            jobs[name] = partial(scoring.seconds, scoring.AEAE, *command)
        times = interleaved(jobs, 3)
    peaks = np.reshape(scoring.peak_gb, (-1, len(jobs))).max(axis=0)
    print("| A million votes | Seconds | Peak GB |\n| :-- | --: | --: |")
    for (name, values), peak in zip(times.items(), peaks, strict=True):
        print(f"| {name} | {spread(values)} | {peak:.2f} |")


if __name__ == "__main__":
    main()
