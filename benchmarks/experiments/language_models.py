"""Two small language models on a seeded sample of ChaosNLI, for docs/results.md.

The prompt is the default one, which was not tuned, and the models run in float32. For `stated` it
gains three examples from SNLI's test set. A row covers only the items with a usable answer, so one
with fewer items is not comparable with the others. The last column's temperature is cross-fitted on
these very votes. Replies are kept in runs/language-models, so a second run asks nothing again.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from aeae.analysis import load
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.table import printed
from aeae.corpora import read_corpus
from aeae.formats import read_predictions
from aeae.formats.reader import Purpose
from benchmarks.commands import print_table, program

WORK = Path("runs/language-models")
ITEMS_OF_EACH = 100
MODELS = ("HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-base")
METHODS = ("logprobs", "sample", "stated")
ENCODER = "cross-encoder/nli-MiniLM2-L6-H768"


def aeae(*arguments: object) -> bool:
    """Whether it went through. A model may give no usable answer at all."""
    command = [str(word) for word in (program("aeae"), *arguments)]
    outcome = subprocess.run(command, stdout=sys.stderr, stderr=subprocess.PIPE, text=True)
    print(outcome.stderr, file=sys.stderr)
    if "No item has a usable answer" not in outcome.stderr:
        outcome.check_returncode()
    return outcome.returncode == 0


def sample(name: str, corpora: list[str], each: int) -> Path:
    rng, rows = np.random.default_rng(0), []
    for corpus in corpora:
        votes, _ = read_corpus(corpus, Purpose.SCORE)
        for at in sorted(rng.choice(len(votes), each, replace=False)):
            (premise, hypothesis), counts = votes.texts[at], votes.counts[at].tolist()
            row = {"uid": votes.uids[at], "premise": premise, "hypothesis": hypothesis}
            rows.append(row | {"votes": dict(zip(votes.labels, counts, strict=True))})
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return WORK / name


def cells(scores: Scores, *keys: str) -> list[str]:
    return [" ".join(printed(scores.metrics[key])).strip() for key in keys]


def scored(gold: Path, raw: Path) -> list[str]:
    """On the items that have an answer."""
    answered, tempered = len(read_predictions(raw)), raw.with_suffix(".tempered.jsonl")
    if answered < ITEMS_OF_EACH:
        return [str(answered), *["too few"] * 5]
    aeae(
        "calibrate",
        raw,
        "-o",
        tempered,
        "--gold",
        gold,
        "--method",
        "temperature",
        "--allow-missing",
    )
    scores = Scorecard(load(gold, {"raw": raw, "tempered": tempered}, allow_missing=True)).scores
    own = cells(scores["raw"], "plurality_accuracy", "confidence_gap", "jsd", "kl")
    return [str(answered), *own, *cells(scores["tempered"], "kl")]


def unusable(raw: Path) -> str:
    replies = read_predictions(raw).meta["replies"]
    if "mass_outside" in replies:
        return f"{replies['mass_outside']:.0%} of the mass"
    return f"{replies['unreadable'] / replies['asked']:.0%} of replies"


def main() -> None:
    gold, rows = sample("sample.jsonl", ["chaos-snli", "chaos-mnli"], ITEMS_OF_EACH), []
    examples = ["--examples", sample("examples.jsonl", ["snli/test"], 3)]  # to show the form
    for model in sys.argv[1:] or MODELS:
        for method in METHODS:
            raw, name = WORK / f"{Path(model).name}-{method}.jsonl", f"{Path(model).name}, {method}"
            flags = ["--method", method, *examples * (method == "stated")]
            if aeae("predict", model, gold, "-o", raw, *flags):
                rows.append([name, unusable(raw), *scored(gold, raw)])
            else:
                rows.append([name, "every reply", "0", *["none"] * 5])
                Path(f"{raw}.answers.jsonl").unlink()  # or the next run would not stop early
    aeae("predict", ENCODER, gold, "-o", raw := WORK / "encoder.jsonl")
    rows.append([Path(ENCODER).name, "", *scored(gold, raw)])
    for key, scores in Scorecard(load(gold, {"encoder": raw})).references.items():
        own = cells(scores, "plurality_accuracy", "confidence_gap", "jsd", "kl")
        rows.append([f"*{REFERENCES[key].name}*", "", "", *own, ""])
    columns = ["Model", "Not usable", "Items", "Accuracy", "Confidence gap", "JSD", "KL"]
    print_table([*columns, "KL, calibrated"], rows)


if __name__ == "__main__":
    main()
