"""The time to the first update, and the memory, with 1.1 million generated pairs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from aeae.corpora import CORPORA
from aeae.corpora.sample import DOINGS, PEOPLE, PLACES, THINGS
from aeae.formats import NLI_LABELS
from benchmarks.commands import ROOT

CONFIG = ROOT / "training_config" / "all.jsonnet"
PREMISE_WORDS = {"snli": 14, "mnli": 22, "anli-r1": 56, "anli-r2": 56, "anli-r3": 56}

# Run in place of `allennlp`: says when the first update is done, and how much memory there was
# before the data was read and at the peak before the model was loaded.
PROBE = """
import os, resource, sys
from pathlib import Path
from aeae.training.config import read_config
from aeae.training.run import train_job
from aeae.training.workers import Job
from aeae.system.console import show_messages
from aeae.modeling.pair_classifier import PairClassifier
from allennlp.training.callbacks import TrainerCallback

def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

before, marks, build = peak(), [], PairClassifier.from_params
PairClassifier.from_params = lambda **given: marks.append(peak()) or build(**given)

@TrainerCallback.register("probe")
class Probe(TrainerCallback):
    def on_batch(self, *args, **kwargs):
        print(marks[0] - before, peak(), file=sys.__stdout__, flush=True)
        os._exit(0)

show_messages()
train_job(Job(read_config(sys.argv[1], '{"trainer.callbacks": ["probe"]}'), Path(sys.argv[2])))
"""


def generate(folder: Path) -> int:
    """Files of the official sizes. SNLI's and MultiNLI's rows carry parses, as the real ones do."""
    rng, words, rows = np.random.default_rng(0), [*PEOPLE, *DOINGS, *THINGS, *PLACES], 0
    for corpus, length in PREMISE_WORDS.items():
        (folder / corpus).mkdir()
        for split in ("train", "dev"):
            size = CORPORA[corpus][split].rows or 0
            rows += size * (split == "train")
            with (folder / corpus / f"{split}.jsonl").open("w") as file:
                for number, picks in enumerate(rng.integers(len(words), size=(size, length + 9))):
                    text = [words[pick] for pick in picks.tolist()]
                    premise, hypothesis = " ".join(text[9:]), " ".join(text[:9])
                    label = NLI_LABELS[number % 3]
                    row: dict[str, object] = {
                        "pairID": f"{corpus}-{split}-{number}",
                        "gold_label": label,
                    }
                    row |= {"sentence1": premise, "sentence2": hypothesis}
                    if length < 50:
                        row |= {"annotator_labels": [label], "sentence1_parse": premise * 4}
                        row |= {"sentence2_parse": hypothesis * 4}
                    file.write(json.dumps(row) + "\n")
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        rows = generate(Path(scratch))
        encoder = os.environ.get("AEAE_ENCODER") or "distilbert/distilroberta-base"
        variables = {"AEAE_DATA": scratch, "AEAE_ENCODER": encoder, "AEAE_EXAMPLES": ""}
        command = [str(CONFIG), f"{scratch}/run"]
        start = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", PROBE, *command], env=os.environ | variables, text=True
        )
        seconds = time.perf_counter() - start
    data, whole = map(float, output.split())
    print(
        f"{rows:,} pairs: the first update ends {seconds:.0f} s after launch. The data takes "
        f"{data:.2f} GB at its peak, and the whole process {whole:.2f} GB."
    )


if __name__ == "__main__":
    main()
